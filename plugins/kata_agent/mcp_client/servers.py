"""Every configured server, as one source of tools."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kata import Sandbox
from kata_agent.mcp_client.names import Names
from kata_agent.mcp_client.settings import parse
from kata_agent.toolkit.tool import Tool

if TYPE_CHECKING:
    from kata_agent.mcp_client.connection import Connection

SECONDS_TO_WAIT_AT_START = 5.0


class Servers:
    def __init__(
        self, settings: dict[str, Any], cwd: Path, env: Mapping[str, str], sandbox: Sandbox | None = None
    ) -> None:
        self._settings = {name: parse(name, given) for name, given in settings.items()}
        self._cwd = cwd
        self._sandbox = sandbox
        self._env = env
        self._names = Names()
        self._connections: dict[str, Connection] = {}

    async def start(self) -> None:
        """A server that is not ready in a few seconds goes on connecting, and its tools appear later."""
        enabled = {name: one for name, one in self._settings.items() if one.enabled}
        if not enabled or self._connections:
            return
        # The SDK is slow to import, and most sessions have no server.
        from kata_agent.mcp_client.connection import Connection

        self._connections = {
            name: Connection(name, one, self._cwd, self._env, self._sandbox) for name, one in enabled.items()
        }
        await asyncio.wait([one.settled for one in self._connections.values()], timeout=SECONDS_TO_WAIT_AT_START)

    def tools(self) -> list[Tool[Any]]:
        if not self._connections:
            return []
        from kata_agent.mcp_client.calls import as_tool

        return [
            as_tool(self._names.of(server, listed.name), listed, connection)
            for server, connection in self._connections.items()
            for listed in connection.listed.values()
        ]

    def status(self) -> dict[str, str]:
        """By server: `disabled`, `not started`, `connecting`, `connected`, `failed: REASON` or `closed`."""
        idle = {name: "not started" if one.enabled else "disabled" for name, one in self._settings.items()}
        return idle | {name: one.status for name, one in self._connections.items()}

    async def close(self) -> None:
        if self._connections:
            await asyncio.wait([one.stop() for one in self._connections.values()])
