"""MCP servers' tools, run as the agent runs them."""

import asyncio
from contextlib import asynccontextmanager

from kata_agent.mcp_client import Servers
from kata_agent.toolkit.registry import Registry
from support.tools import Bench


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


class McpBench(Bench):
    @asynccontextmanager
    async def serving(self, *, settle=True, **settings):
        self.servers = Servers(settings, self.root, self.env, is_attended=lambda: not settle)
        try:
            await self.servers.start()
            yield self.servers
        finally:
            await self.servers.close()

    def names(self):
        return [tool.name for tool in self.servers.tools()]

    async def call(self, tool, **arguments):
        self.registry = Registry(self.servers.tools())
        return await super().call(tool, **arguments)
