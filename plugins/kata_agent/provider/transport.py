"""Post a request, and read the server-sent events that answer it."""

import json
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from kata_agent.provider import failures
from kata_agent.provider.calls import Failure
from kata_agent.provider.endpoints import is_loopback

if TYPE_CHECKING:
    import httpx2

_CONNECT_LIMIT = 30
_BAD_PROXY = "The proxy can't be used. HTTPS_PROXY, HTTP_PROXY and ALL_PROXY take an HTTP or SOCKS5 proxy"


async def events(url: str, headers: dict[str, str], body: dict[str, Any], silence: float) -> AsyncGenerator[str, None]:
    """The data of each event. Closing the generator closes the connection."""
    import httpx2
    from socksio import SOCKSError

    server = urlsplit(url).netloc.rpartition("@")[2]
    try:
        async with (
            _client(url, silence) as client,
            client.stream(
                "POST",
                url,
                headers={"content-type": "application/json", "accept": "text/event-stream", **headers},
                content=json.dumps(body, ensure_ascii=False).encode(errors="replace"),
            ) as response,
        ):
            if not response.is_success:
                await response.aread()
                raise failures.from_response(response.status_code, response.text, response.headers)
            if response.headers.get("content-type", "").startswith(("text/html", "application/json")):
                await response.aread()
                raise Failure("other", f"{server} did not answer with a stream. Check the base URL: {response.text}")
            async with aclosing(response.aiter_bytes()) as chunks, aclosing(_data(chunks)) as found:
                async for data in found:
                    yield data
    except httpx2.ReadTimeout:
        raise Failure("network", f"{server} sent nothing for {silence:g} s.") from None
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError, httpx2.TooManyRedirects) as error:
        raise Failure("other", f"The request to {server} could not be made: {error}") from None
    except (httpx2.RequestError, OSError, SOCKSError) as error:
        if _is_caused_by(error, SOCKSError):
            raise Failure("other", f"{_BAD_PROXY}: {error}") from None
        if _is_caused_by(error, ssl.SSLCertVerificationError):
            hint = "To trust a private authority, set SSL_CERT_FILE."
            raise Failure("other", f"The certificate of {server} was refused. {hint} {error}") from None
        raise Failure("network", f"The connection to {server} failed: {str(error) or type(error).__name__}") from None


def _client(url: str, silence: float) -> "httpx2.AsyncClient":
    import httpx2

    try:
        # Loading certificates is slow. Given no context, httpx2 makes a verifying one only if it meets TLS.
        verify: Any = httpx2.create_ssl_context() if urlsplit(url).scheme == "https" else None
    except OSError as error:
        raise Failure("other", f"The certificates can't be loaded. Check SSL_CERT_FILE: {error}") from None
    try:
        return httpx2.AsyncClient(
            verify=verify,
            timeout=httpx2.Timeout(silence, connect=_CONNECT_LIMIT),
            # A proxy can't reach this machine's loopback.
            trust_env=not is_loopback(url),
            follow_redirects=True,
            event_hooks={"response": [_check_redirect]},
        )
    except (ValueError, httpx2.InvalidURL) as error:
        raise Failure("other", f"{_BAD_PROXY}: {error}") from None


async def _check_redirect(response: "httpx2.Response") -> None:
    """Only 307 and 308 keep the body. Another origin must get neither the key nor the conversation."""
    if not response.has_redirect_location:
        return
    target = response.url.join(response.headers["location"])
    if response.status_code not in (307, 308) or target.origin != response.url.origin:
        shown = target.copy_with(query=None, userinfo=b"")
        raise Failure("other", f"The model's server redirects to {shown}. If you trust it, change the base URL.")


def _is_caused_by(error: BaseException | None, kind: type[BaseException]) -> bool:
    while error is not None and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error is not None


async def _data(chunks: AsyncIterator[bytes]) -> AsyncGenerator[str, None]:
    """Lines are split as bytes, since text would also split at a U+2028 inside the JSON."""
    pending = b""
    fields: list[bytes] = []
    async for chunk in chunks:
        # A CR at the very end may be half of a CRLF.
        *lines, pending = re.split(rb"\r\n|\n|\r(?!\Z)", pending + chunk)
        for line in lines:
            if line.startswith(b"data:"):
                fields.append(line[5:].removeprefix(b" "))
            elif not line:
                if data := b"\n".join(fields).strip():
                    yield data.decode(errors="replace")
                fields = []
