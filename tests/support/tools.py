"""The built-in tools in a real folder, run as the agent runs them."""

import asyncio
import os
from pathlib import Path

from kata_agent.provider.messages import ToolCall
from kata_agent.toolkit.registry import Registry
from kata_agent.toolkit.tool import Refusal, ToolContext, Workplace
from kata_agent.tools import builtin


class Bench:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.registry = Registry(builtin())
        self.env = {"PATH": os.environ["PATH"]}
        self.workplace = Workplace(self.root, self.env)
        self.cancel = asyncio.Event()
        self.asked = []
        self.denied = lambda action: False
        self.while_asking = lambda: None
        self.on_progress = lambda text: None

    def file(self, name: str, content: bytes = b"") -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def seen(self, name: str, content: bytes) -> Path:
        """A file that the session has read."""
        path = self.file(name, content)
        assert not self.run("read", file_path=name).is_error
        return path

    async def call(self, tool: str, **arguments):
        context = ToolContext(self.workplace, self.cancel, self._approve, self.denied, self.on_progress)
        return await self.registry.run(ToolCall(id="call", name=tool, arguments=arguments), context)

    def run(self, tool: str, **arguments):
        return asyncio.run(self.call(tool, **arguments))

    def take_spill(self, text: str) -> str:
        """The content of the one spill file, which `text` must name."""
        (path,) = self.workplace.spills.paths
        assert path.name in text
        content = path.read_text()
        path.unlink()
        return content

    async def _approve(self, action) -> None:
        self.asked.append(action)
        await asyncio.sleep(0)
        if self.denied(action):
            raise Refusal("rule", "Denied.")
        self.while_asking()
