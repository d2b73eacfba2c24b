"""Every configured server, as one source of tools."""

import asyncio
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kata import warn
from kata_agent.mcp_client.names import Names
from kata_agent.mcp_client.settings import parse
from kata_agent.toolkit.tool import Tool
from kata_plugins.sandbox.api import Sandbox

if TYPE_CHECKING:
    from mcp import types

    from kata_agent.mcp_client.connection import Connection

SECONDS_TO_WAIT_AT_START = 5.0


class Servers:
    def __init__(
        self,
        settings: dict[str, Any],
        cwd: Path,
        env: Mapping[str, str],
        sandbox: Sandbox | None = None,
        is_attended: Callable[[], bool] = lambda: False,
    ) -> None:
        self._settings = {name: parse(name, given) for name, given in settings.items()}
        self._cwd = cwd
        self._sandbox = sandbox
        self._env = env
        self._is_attended = is_attended
        self._names = Names()
        self._warned: set[str] = set()
        self._connections: dict[str, Connection] = {}

    async def start(self) -> None:
        """A person waits a few seconds, and a slower server joins later. An unattended agent waits for them all."""
        enabled = {name: one for name, one in self._settings.items() if one.enabled}
        if not enabled or self._connections:
            return
        # The SDK is slow to import, and most sessions have no server.
        from kata_agent.mcp_client.connection import Connection

        self._connections = {
            name: Connection(name, one, self._cwd, self._env, self._sandbox) for name, one in enabled.items()
        }
        limit = SECONDS_TO_WAIT_AT_START if self._is_attended() else None
        await asyncio.wait([one.settled for one in self._connections.values()], timeout=limit)
        for name, connection in self._connections.items():
            if not connection.settled.done():
                warn(f"MCP server {name} is still starting. Its tools are offered once it is ready.")

    def tools(
        self, taken: Collection[str] = (), is_hidden: Callable[[str], bool] = lambda _: False, room: int = sys.maxsize
    ) -> list[Tool[Any]]:
        """At most `room` tools. The server with the most gives way first, so that it crowds out no other."""
        if not self._connections:
            return []
        from kata_agent.mcp_client.calls import as_tool

        offers = {server: self._offer(server, taken, is_hidden) for server in self._connections}
        left_out: list[str] = []
        for _ in range(sum(map(len, offers.values())) - max(room, 0)):
            longest = max(offers.values(), key=len)
            left_out.insert(0, longest.popitem()[0])
        if left_out:
            self._warn_once(
                f"A request has room for {room} MCP tools. Left out: {', '.join(left_out)}. "
                "To make room, deny tools that you don't need."
            )
        return [
            as_tool(name, listed, self._connections[server], is_first=position == 0)
            for server, offer in offers.items()
            for position, (name, listed) in enumerate(offer.items())
        ]

    def _offer(self, server: str, taken: Collection[str], is_hidden: Callable[[str], bool]) -> "dict[str, types.Tool]":
        offer = {}
        for listed in self._connections[server].listed.values():
            name = self._names.of(server, listed.name)
            if name in taken:
                self._warn_once(f"MCP server {server}: left out {name}, as the agent has a tool of that name.")
            elif not is_hidden(name):
                offer[name] = listed
        return offer

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)

    def status(self) -> dict[str, str]:
        """By server: `disabled`, `not started`, `connecting`, `connected`, `failed: REASON` or `closed`."""
        idle = {name: "not started" if one.enabled else "disabled" for name, one in self._settings.items()}
        return idle | {name: one.status for name, one in self._connections.items()}

    async def close(self) -> None:
        if self._connections:
            await asyncio.wait([one.stop() for one in self._connections.values()])
