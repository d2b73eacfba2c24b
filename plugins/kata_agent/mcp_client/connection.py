"""One server's life: connect, keep its list of tools current, and stop."""

import asyncio
import logging
import math
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from pathlib import Path

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost

from kata import warn
from kata_agent.mcp_client import transports
from kata_agent.mcp_client.settings import Local, Remote
from kata_plugins.sandbox.api import Sandbox

# Without a handler, Python prints the SDK's tracebacks into the chat. Its session logs as `client`.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())

_SECONDS_BEFORE_LISTENING_AGAIN = 1


class Connection:
    """It runs in a task of its own, because the SDK's contexts must be left by the task that entered them."""

    def __init__(
        self, name: str, settings: Local | Remote, cwd: Path, env: Mapping[str, str], sandbox: Sandbox | None = None
    ) -> None:
        self.name = name
        self._sandbox = sandbox
        self.timeout = settings.timeout
        self.status = "connecting"
        self.client: Client | None = None
        self.listed: dict[str, types.Tool] = {}
        #: Done once the server has connected or failed.
        self.settled: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._stale = asyncio.Event()
        self._stderr = ""
        # Unlike `Task.cancel`, a scope lets the SDK finish its shutdown of the server.
        self._cancel_scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._run(settings, cwd, env))

    def stop(self) -> asyncio.Task[None]:
        """The task ends when the server is gone."""
        self._cancel_scope.cancel()
        return self._task

    async def _run(self, settings: Local | Remote, cwd: Path, env: Mapping[str, str]) -> None:
        try:
            with self._cancel_scope:
                if isinstance(settings, Local):
                    command, sandbox = settings.command, self._sandbox
                    with sandbox.confine(command, cwd) if sandbox else nullcontext(command) as words:
                        confined = settings.model_copy(update={"command": words})
                        problem = await self._use(transports.stdio(confined, cwd, env, self._keep_stderr))
                    problem += f" (stderr: {self._stderr})" if self._stderr else ""
                else:
                    problem = await self._use(transports.streamable_http(settings))
                    if not self.settled.done() and not self._cancel_scope.cancel_called:
                        second = await self._use(transports.sse(settings))
                        problem = second if self.settled.done() or second == problem else f"{problem}; SSE: {second}"
            if self._cancel_scope.cancel_called:
                self.status = "closed"
            else:
                self.status = f"failed: {problem}"
                warn(f"MCP server {self.name} {self.status}")
        finally:
            self._settle()

    async def _use(self, transport: transports.Transport) -> str:
        """Serve for as long as the transport lasts, and say why it ended."""
        problem = f"no answer in {self.timeout:g} s"
        scope = anyio.CancelScope(deadline=anyio.current_time() + self.timeout)

        def ended() -> None:
            nonlocal problem
            if not scope.cancel_called:
                problem = "the connection closed"
                # While connecting, the request under way fails with a better reason.
                if self.client:
                    scope.cancel()

        try:
            with scope:
                async with (
                    Client(
                        transports.watched(transport, ended), message_handler=self._on_message, cache=None
                    ) as client,
                    anyio.create_task_group() as group,
                ):
                    group.start_soon(self._listen, client)
                    self.listed = await _list(client)
                    scope.deadline = math.inf
                    self.client, self.status = client, "connected"
                    self._settle()
                    try:
                        await self._refresh(client)
                    finally:
                        self.client, self.listed = None, {}
        except Exception as error:
            return _reason(error)
        return problem

    async def _refresh(self, client: Client) -> None:
        while True:
            await self._stale.wait()
            self._stale.clear()
            try:
                with anyio.fail_after(self.timeout):
                    self.listed = await _list(client)
            except (MCPError, TimeoutError, ValueError) as error:
                warn(f"MCP server {self.name} did not list its tools again: {_reason(error)}")

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    async def _listen(self, client: Client) -> None:
        """Servers of the 2026 protocol announce a change only to those who ask. Older ones reach `_on_message`."""
        if not (client.server_capabilities.tools and client.server_capabilities.tools.list_changed):
            return
        with suppress(ListenNotSupportedError, MCPError):
            while True:
                with suppress(SubscriptionLost):
                    async with client.listen(tools_list_changed=True) as changes:
                        # A change from before the subscription is not announced.
                        self._stale.set()
                        async for _ in changes:
                            self._stale.set()
                await anyio.sleep(_SECONDS_BEFORE_LISTENING_AGAIN)

    def _keep_stderr(self, text: str) -> None:
        self._stderr = text

    def _settle(self) -> None:
        if not self.settled.done():
            self.settled.set_result(None)


async def _list(client: Client) -> dict[str, types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    used: set[str] = set()
    while client.server_capabilities.tools is not None:
        # An empty cursor is a valid one. But older servers end with it, and then refuse it or start again.
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError:
            if cursor == "":
                break
            raise
        tools |= {tool.name: tool for tool in page.tools}
        cursor = page.next_cursor
        if cursor is None or cursor in used:
            break
        used.add(cursor)
    return tools


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.HTTPStatusError):
        # Its own text holds the URL, which may hold a token.
        return f"HTTP {error.response.status_code}"
    return str(error).partition("\n")[0] or type(error).__name__
