"""Let in the person who started the server, from its own pages, and nobody else."""

from secrets import compare_digest, token_urlsafe

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; script-src 'self'; style-src 'self'; connect-src 'self'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Access:
    """This middleware checks each request's host, origin and cookie, and adds the security headers to every reply."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._port = port
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self._token, self._session = token_urlsafe(32), token_urlsafe(32)
        self._single_use_token: str | None = token_urlsafe(32)
        # A browser shares cookies between ports, and each project has a server of its own.
        self._cookie = f"kata-{port}"

    def address(self, *, once: bool = False) -> str:
        return f"http://127.0.0.1:{self._port}/?token={self._single_use_token if once else self._token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._intercept(Request(scope)) or self._app
        await app(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        """Return a refusal, or the redirect that swaps a token for the cookie. Return None if the request may pass."""
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:
            return PlainTextResponse("Kata answers only at 127.0.0.1 and localhost, on its own port.", 403)
        is_reading = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and (origin is not None or not is_reading):
            return PlainTextResponse("Kata takes requests only from its own pages.", 403)
        if is_reading and self._accepts(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)
            response.set_cookie(self._cookie, self._session, httponly=True, samesite="strict")
            return response
        if not _same(request.cookies.get(self._cookie, ""), self._session):
            return PlainTextResponse("Open the address that `kata ui` printed. Each start has a new one.", 401)
        return None

    def _accepts(self, token: str) -> bool:
        if self._single_use_token and _same(token, self._single_use_token):
            self._single_use_token = None
            return True
        return _same(token, self._token)


def _same(given: str, secret: str) -> bool:
    return compare_digest(given.encode(errors="replace"), secret.encode())
