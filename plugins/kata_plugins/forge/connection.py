"""Make requests to a forge's REST API. GitHub's and Gitea's are alike enough to share this."""

import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from threading import Event
from typing import Any

import httpx2

from kata import KataError, NotFound

_PAGE_SIZE = 100
_MAX_PAGES = 100
_MAX_REDIRECTS = 5
_MAX_REPLY_BYTES = 32 * 2**20
_LOG_END_BYTES = 2**20
_MAX_CACHED_REPLIES = 5000
_SILENCE_SECONDS = 30
_REPLY_SECONDS = 300
_RETRY_SECONDS = 1
_MAX_WAITS = 3
#: GitHub's allowance is renewed each hour.
_LONGEST_WAIT_SECONDS = 3700
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_HEADERS = {
    "accept": "application/vnd.github+json, application/json",
    "accept-encoding": "gzip",
    "user-agent": "kata",
    "x-github-api-version": "2022-11-28",
}


@dataclass(frozen=True)
class _Reply:
    status: int
    headers: httpx2.Headers
    content: bytes
    has_next_page: bool
    #: Where it redirects to.
    location: httpx2.URL | None


class Connection:
    """A forge's API, at one address and with one token. Threads may share it.

    A 404 raises `NotFound`. An outage, or a rate limit that was not waited out, raises a `KataError` of code
    `forge-unreachable`, and any other fault one of code `forge-refused`. Where the forge answered, the error's
    `details` hold the HTTP `status`.
    """

    def __init__(
        self, api_url: str, token: str, *, say: Callable[[str], None] = lambda _: None, cancel: Event | None = None
    ) -> None:
        self._api = httpx2.URL(api_url.rstrip("/") + "/")
        self._host = self._api.netloc.decode()
        self._token = token.strip()
        self._say = say
        self._cancel = cancel or Event()
        self._cached: dict[httpx2.URL, _Reply] = {}
        self._limited_until = 0.0
        # The HTTP library would quote such a token in its own error.
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise _refused(f"The token for {self._host} is empty or has characters that no token has.", "Set it again.")
        try:
            # A proxy can't reach this machine's loopback, and must not see a token that is sent there without TLS.
            direct = {f"all://{host}": None for host in _LOOPBACK}
            self._client = httpx2.Client(timeout=_SILENCE_SECONDS, mounts=direct)
        except (OSError, ValueError, httpx2.InvalidURL) as error:
            hint = "Check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY."
            raise _refused(f"No connection to {self._host} can be set up: {error}.", hint) from None

    def get(self, path: str, **params: str | int) -> Any:
        """Return the JSON at a path. The forge is asked each time, but need not send again what has not changed."""
        return self._json(self._get(self._url(path, params)))

    def pages(self, path: str, key: str | None = None, *, most: int | None = None, **params: str | int) -> list[Any]:
        """Return all items of a paged list, or the first `most`. If each page is an object, `key` names its list."""
        items: list[Any] = []
        for number in range(1, _MAX_PAGES + 1):
            # Pages are asked for by number, since a link to the next one may name another host.
            url = self._url(path, {"per_page": _PAGE_SIZE, **params, "page": number})
            reply = self._get(url)
            page = self._json(reply)
            if key and isinstance(page, dict):
                page = page.get(key)
            # Gitea sends null for some empty lists.
            if not isinstance(page, list | None):
                raise _refused(f"{self._host} did not answer {url.path} with a list.", "Check forge.kind.")
            items += page or []
            if most is not None and len(items) >= most:
                return items[:most]
            # Some of Gitea's lists give a total and no link.
            if page and (reply.has_next_page or len(items) < _number(reply.headers, "x-total-count")):
                continue
            if page and len(page) == _PAGE_SIZE:
                # A full page keeps its ETag when an item is added after it, so a 304 would hide the new page.
                self._cached.pop(url, None)
            return items
        raise _refused(f"The list at {path} on {self._host} has more than {_MAX_PAGES} pages, which kata can't read.")

    def send(self, method: str, path: str, body: object) -> Any:
        """Send JSON, and return the JSON of the reply, if any. It is sent again only if a rate limit turned it away."""
        # The escapes keep a lone surrogate in a worker's text from failing to encode.
        content = json.dumps(body).encode()
        headers = {"content-type": "application/json"}
        reply = self._ask(httpx2.Request(method, self._url(path, {}), headers=headers, content=content))
        return self._json(reply) if reply.content else None

    def text(self, path: str) -> str:
        """Return the text at a path, such as a job's log. Of a long one, return the last mebibyte."""
        reply = self._ask(httpx2.Request("GET", self._url(path, {})), only_end=True)
        return reply.content.decode("utf-8-sig", errors="replace")

    def _url(self, path: str, params: dict[str, str | int]) -> httpx2.URL:
        return self._api.join("./" + path.lstrip("/")).copy_merge_params(params)

    def _get(self, url: httpx2.URL) -> _Reply:
        known = self._cached.get(url)
        reply = self._ask(httpx2.Request("GET", url, headers={"if-none-match": known.headers["etag"]} if known else {}))
        if known and reply.status == 304:
            return known
        if "etag" in reply.headers:
            if len(self._cached) >= _MAX_CACHED_REPLIES:
                self._cached.clear()
            self._cached[url] = reply
        return reply

    def _json(self, reply: _Reply) -> Any:
        try:
            return json.loads(reply.content)
        except (ValueError, RecursionError):
            kind = reply.headers.get("content-type", "a reply of no type")
            hint = "Check the remote's address and forge.kind, and whether a proxy asks you to sign in."
            raise _refused(f"{self._host} answered with {kind}, which is not valid JSON.", hint) from None

    def _ask(self, request: httpx2.Request, *, only_end: bool = False) -> _Reply:
        """Return the successful reply to a request. Only a GET is tried a second time after an outage."""
        try:
            return self._within_limits(request, only_end)
        except _Outage:
            if request.method != "GET" or self._cancel.wait(_RETRY_SECONDS):
                raise
        return self._within_limits(request, only_end)

    def _within_limits(self, request: httpx2.Request, only_end: bool) -> _Reply:
        waits = 0
        while True:
            # A limit that one thread has met holds for all of them.
            remaining = self._limited_until - time.monotonic()
            if remaining > 0 and self._cancel.wait(remaining):
                raise _unreachable(f"Kata was stopped while it waited for the rate limit of {self._host}.")
            reply = self._follow(request, only_end)
            if reply.status < 300 or reply.status == 304:
                return reply
            seconds = _seconds_to_wait(reply, waits)
            if seconds is None:
                raise self._error(request, reply)
            if waits == _MAX_WAITS or seconds > _LONGEST_WAIT_SECONDS:
                raise _unreachable(f"The rate limit of {self._host} holds for {seconds} s more.", status=reply.status)
            waits += 1
            self._say(f"The rate limit of {self._host} is reached. Waiting {seconds} s.")
            self._limited_until = max(self._limited_until, time.monotonic() + seconds)

    def _follow(self, request: httpx2.Request, only_end: bool) -> _Reply:
        """Follow redirects. A write follows only one that stays on the host and keeps its method."""
        url = request.url
        for _ in range(_MAX_REDIRECTS + 1):
            reply = self._exchange(request, url, only_end)
            if reply.location is None:
                return reply
            url = reply.location
            if request.method != "GET" and (reply.status not in (307, 308) or url.origin != self._api.origin):
                break
        shown = url.copy_with(query=None, userinfo=b"")
        raise _refused(f"{self._host} redirects to {shown}.", "If the repository has moved, change the git remote.")

    def _exchange(self, request: httpx2.Request, url: httpx2.URL, only_end: bool) -> _Reply:
        """Send the request to `url`, with the token only if that is on the API's own scheme, host and port."""
        headers = {**_HEADERS, **request.headers}
        del headers["host"]
        if url.origin == self._api.origin:
            headers["authorization"] = f"Bearer {self._token}"
        outgoing = httpx2.Request(request.method, url, headers=headers, content=request.content)
        try:
            with closing(self._client.send(outgoing, stream=True)) as response:
                location = response.next_request.url if response.next_request else None
                content = self._read(response, only_end)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise _Outage(f"The connection to {url.netloc.decode()} failed: {cause}.", _LATER) from None
        return _Reply(response.status_code, response.headers, content, "next" in response.links, location)

    def _read(self, response: httpx2.Response, only_end: bool) -> bytes:
        deadline = time.monotonic() + _REPLY_SECONDS
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if only_end:
                del content[:-_LOG_END_BYTES]
            if len(content) > _MAX_REPLY_BYTES:
                raise _refused(f"{self._host} sent a reply of more than {_MAX_REPLY_BYTES // 2**20} MiB.")
            if time.monotonic() > deadline:
                raise _unreachable(f"{self._host} did not finish its reply in {_REPLY_SECONDS} s.")
        return bytes(content)

    def _error(self, request: httpx2.Request, reply: _Reply) -> KataError:
        reason = " ".join(_reason(reply).replace(self._token, "***").split())[:300].rstrip(".")
        what = f"{request.method} {request.url.path} ({reply.status}: {reason})"
        if reply.status == 404:
            hint = "A private repository also looks like this to a token that has no access to it."
            return NotFound(f"{self._host} found nothing for {what}.", hint, status=404)
        if reply.status >= 500:
            return _Outage(f"{self._host} failed to answer {what}.", _LATER, status=reply.status)
        if reply.status == 401:
            hint = "It may have expired. Set a new one."
            return _refused(f"{self._host} does not accept the token, for {what}.", hint, status=401)
        hint = ""
        if reply.status == 403:
            needed = reply.headers.get("x-accepted-github-permissions")
            hint = f"The token needs the permission {needed}." if needed else "Check what the token is allowed to do."
        return _refused(f"{self._host} refused {what}.", hint, status=reply.status)


_LATER = "Try again later."


class _Outage(KataError):
    """The forge did not answer, or failed. It may have carried out the request all the same."""

    code = "forge-unreachable"


def _unreachable(message: str, **details: Any) -> KataError:
    return KataError(message, _LATER, code="forge-unreachable", **details)


def _refused(message: str, hint: str = "", **details: Any) -> KataError:
    return KataError(message, hint, code="forge-refused", **details)


def _reason(reply: _Reply) -> str:
    """Return what the forge says of a failure. GitHub gives the cause of a 422 under `errors`."""
    with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
        body = json.loads(reply.content)
        causes = [
            cause.get("message", cause) if isinstance(cause, dict) else cause for cause in body.get("errors") or []
        ]
        return ": ".join(map(str, [body["message"], *causes]))
    return httpx2.codes.get_reason_phrase(reply.status)


def _seconds_to_wait(reply: _Reply, waits: int) -> int | None:
    """Return how long a rate limit asks for, by GitHub's rules, or None if the reply is not about one."""
    if reply.status not in (403, 429):
        return None
    if "retry-after" in reply.headers:
        return _number(reply.headers, "retry-after") or 60
    if reply.headers.get("x-ratelimit-remaining") == "0":
        seconds = _number(reply.headers, "x-ratelimit-reset") - int(time.time())
        # If the time has passed and the limit still holds, this machine's clock is ahead.
        return seconds + 1 if seconds >= 0 else 60 << waits
    if reply.status == 429 or "rate limit" in _reason(reply).lower():
        return 60 << waits
    return None


def _number(headers: httpx2.Headers, name: str) -> int:
    value = headers.get(name, "")
    return int(value) if value.isdecimal() else 0
