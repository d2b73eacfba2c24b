"""A real `kata ui` process, and a client of it that needs no browser."""

import http.client
import re
import subprocess
from html import unescape
from urllib.parse import urlencode, urlsplit


class Server:
    def __init__(self, argv, cwd, env=None):
        self._process = subprocess.Popen(
            [*argv, "ui", "--no-open"], cwd=cwd, env=env, stdout=subprocess.PIPE, text=True
        )
        self.pid = self._process.pid
        self.address = self._process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.host, self.origin = parts.netloc, f"http://{parts.netloc}"
        self.cookie = ""
        self.exchange = self.request(f"/?{parts.query}")
        self.cookie = self.exchange.headers["set-cookie"].partition(";")[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._process.terminate()
        self._process.stdout.close()
        return self._process.wait()

    def request(self, path, form=None, **headers):
        """A header given as None is left out. The reply has its body as `text`."""
        usual = {"Host": self.host, "Cookie": self.cookie, "Origin": None if form is None else self.origin}
        sent = {name: value for name, value in (usual | headers).items() if value is not None}
        connection = http.client.HTTPConnection(self.host)
        connection.request("GET" if form is None else "POST", path, form and urlencode(form), sent)
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        connection.close()
        return reply

    def text(self, path):
        reply = self.request(path)
        assert reply.status == 200, reply.text
        return unescape(reply.text)

    def form(self, path, action):
        """The hidden fields of the page's first form for this action."""
        body = re.search(rf'<form [^>]*id="{action}.*?</form>', self.request(path).text, re.DOTALL)[0]
        return {name: unescape(value) for name, value in re.findall(r'hidden" name="(.*?)" value="(.*?)"', body)}
