"""Redirects, certificates and proxies, and how a refusal is labelled."""

import asyncio
import json
import os
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kata_agent.provider import failures, transport
from kata_agent.provider.calls import Failure


class Handler(BaseHTTPRequestHandler):
    """`/STATUS/TARGET` redirects, and `/echo` streams the key and the body back."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.paths.append(self.path)
        status, _, target = self.path[1:].partition("/")
        self.send_response(int(status) if target else 200)
        self.send_header("location", target)
        self.end_headers()
        if not target:
            self.wfile.write(f"data: {self.headers['x-api-key']} {body}\n\n".encode())


@contextmanager
def serving(tls=None, handler=Handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        server.paths = []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def post(url):
    async def read():
        return [data async for data in transport.events(url, {"x-api-key": "key"}, {}, 20)]

    return asyncio.run(read())


def assert_fails_for_good(url, problem):
    with pytest.raises(Failure, match=problem) as raised:
        post(url)
    assert not raised.value.is_retryable


@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_is_followed_only_within_its_origin(status):
    with serving() as server, serving() as other:
        assert post(f"{server.url}/{status}//echo") == ["key {}"]
        assert_fails_for_good(f"{server.url}/{status}/{other.url}/echo", f"redirects to {other.url}/echo")
        assert_fails_for_good(f"{server.url}/302//echo", "redirects to")
    assert other.paths == []


def test_a_certificate_is_refused_for_good_until_ssl_cert_file_names_it(tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with serving(tls) as server:
        assert_fails_for_good(f"{server.url}/echo", "certificate of .* was refused")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing"))
        assert_fails_for_good(f"{server.url}/echo", "Check SSL_CERT_FILE")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert post(f"{server.url}/echo") == ["key {}"]


class Socks(Handler):
    """A SOCKS5 proxy that answers the tunnelled request itself."""

    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"\5\0")
        length = self.rfile.read(5)[4]
        self.server.paths.append(self.rfile.read(length + 2)[:-2].decode())
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle()


class NotSocks(Handler):
    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")


@pytest.fixture
def as_if_hosted(monkeypatch):
    """Lets a loopback address go through the proxy."""
    monkeypatch.setattr(transport, "is_loopback", lambda _: False)


def test_a_socks_proxy_carries_the_request(monkeypatch, as_if_hosted):
    with serving(handler=Socks) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5h"))
        assert post(f"http://localhost:{proxy.server_port}/echo") == ["key {}"]
    assert proxy.paths == ["localhost", "/echo"]


@pytest.mark.parametrize("scheme", ["socks4", "socks5"])
def test_a_proxy_that_cannot_be_used_is_named_as_the_cause(monkeypatch, as_if_hosted, scheme):
    with serving(handler=NotSocks) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", scheme))
        assert_fails_for_good(f"{proxy.url}/echo", "ALL_PROXY")


def test_loopback_skips_the_proxy(monkeypatch):
    with serving() as server, serving() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert post(f"{server.url}/echo") == ["key {}"]
    assert proxy.paths == []


@pytest.mark.parametrize(
    ("status", "header", "is_retried"),
    [(400, "true", True), (409, "false", False), (500, "false", False), (429, "false", False)],
)
def test_x_should_retry_overrules_the_status(status, header, is_retried):
    assert failures.from_response(status, "", {}).is_retryable != is_retried
    assert failures.from_response(status, "", {"x-should-retry": header}).is_retryable == is_retried


@pytest.mark.parametrize(
    "message",
    [
        "The input token count (9) exceeds the maximum number of tokens allowed (8)",
        "This model's maximum prompt length is 8 but the request contains 9 tokens",
        "Please reduce the length of the messages or completion",
        "Input is too long for requested model",
        "Input length 9 exceeds the maximum allowed input length of 8 tokens.",
        "The input (9 tokens) is longer than the model's context length (8 tokens).",
        "tokens to keep from the initial prompt is greater than the context length",
        "Context Window exceeded for given call.",
        "invalid params, context window exceeds limit",
        "prompt token count of 9 exceeds the limit of 8",
        "Your request exceeded model token limit: 8 (requested: 9)",
        "Prompt too long",
        "Prompt exceeds max length",
        "Range of input length should be [1, 8]",
        "Prompt has 9 tokens, but the configured context size is 8 tokens",
        "Prompt contains 9 tokens, too large for model with 8 maximum context length",
        "prompt too long; exceeded max context length by 1 tokens",
    ],
)
def test_each_vendors_overflow_is_one_unless_it_comes_as_a_rate_limit(message):
    body = json.dumps({"error": {"message": message}})
    assert [failures.from_response(status, body, {}).kind for status in (400, 429)] == ["overflow", "rate-limit"]


def test_an_error_in_a_list_gives_its_message():
    assert str(failures.from_response(400, '[{"error": {"message": "No."}}]', {})).endswith("400: No.")
