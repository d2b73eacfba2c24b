"""The ways to reach a server."""

import os
import signal
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import anyio
import httpx2
from mcp import StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from kata_agent.mcp_client.settings import Local, Remote
from kata_agent.provider.endpoints import is_loopback

Streams = tuple[Any, Any]
Transport = AbstractAsyncContextManager[Streams]

#: The SDK hides the process's id, and spares the children of a server that exits by itself. So a shell
#: writes the id, which is also the group's, as the first line of stderr, and then becomes the server.
_PID_WRAPPER = ["/bin/sh", "-c", 'echo $$ >&2; exec "$@"', "sh"]
_BYTES_OF_STDERR = 400


@asynccontextmanager
async def stdio(
    settings: Local, cwd: Path, env: Mapping[str, str], on_stderr: Callable[[str], None]
) -> AsyncIterator[Streams]:
    """`on_stderr` is given the end of the server's stderr, once the server is gone."""
    program, *args = *_PID_WRAPPER, *settings.command
    server = StdioServerParameters(command=program, args=args, cwd=cwd, env={**env, **settings.environment})
    with TemporaryFile("a+b") as log, open(log.fileno(), "a", closefd=False) as stderr:
        try:
            async with stdio_client(server, stderr) as streams:
                yield streams
        finally:
            log.seek(0)
            group = log.readline(20).strip()
            if group.isdigit():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(int(group), signal.SIGKILL)
            log.seek(max(log.tell(), os.fstat(log.fileno()).st_size - _BYTES_OF_STDERR))
            on_stderr(" ".join(log.read(_BYTES_OF_STDERR).decode(errors="replace").split()))


@asynccontextmanager
async def streamable_http(settings: Remote) -> AsyncIterator[Streams]:
    # A stream of notifications may be silent for as long as the session lasts.
    timeout = httpx2.Timeout(settings.timeout, read=None)
    async with (
        _http_client(settings.url, headers=settings.headers, timeout=timeout) as http,
        streamable_http_client(settings.url, http_client=http) as streams,
    ):
        yield streams


def sse(settings: Remote) -> Transport:
    # The SDK insists on a limit to a stream's silence.
    a_week = 7 * 24 * 3600
    client = partial(_http_client, settings.url)
    return sse_client(settings.url, settings.headers, settings.timeout, a_week, httpx_client_factory=client)


def _http_client(url: str, **options: Any) -> httpx2.AsyncClient:
    # A proxy can't reach this machine's loopback. A client that is given a transport uses no proxy.
    return httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport() if is_loopback(url) else None, **options)


@asynccontextmanager
async def watched(transport: Transport, on_end: Callable[[], None]) -> AsyncIterator[Streams]:
    """The SDK's client shows that a server has gone only by failing the next request."""
    sender, receiver = anyio.create_memory_object_stream[Any]()

    async def relay(incoming: Any) -> None:
        with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for message in incoming:
                await sender.send(message)
        on_end()

    with sender, receiver:
        async with transport as (incoming, outgoing), anyio.create_task_group() as group:
            group.start_soon(relay, incoming)
            yield receiver, outgoing
            group.cancel_scope.cancel()
