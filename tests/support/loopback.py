"""An HTTP server on loopback that answers each request by calling a function."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict = field(default_factory=dict)
    body: bytes = b""
    headers: Message = field(default_factory=Message)


@dataclass
class Reply:
    #: Bytes are sent as they are, and anything else as JSON.
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@contextmanager
def serving(answer):
    """Yield the server's address. If `answer` returns None, the connection is dropped without a reply."""

    class Handler(BaseHTTPRequestHandler):
        def handle_request(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            reply = answer(Request(self.command, url.path, dict(parse_qsl(url.query)), body, self.headers))
            if reply is None:
                return
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in {
                "content-type": "application/json",
                "content-length": len(content),
                **reply.headers,
            }.items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(content)

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = handle_request

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
