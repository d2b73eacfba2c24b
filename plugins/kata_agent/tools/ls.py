"""List a folder."""

import asyncio
import os
from pathlib import Path

from pydantic import BaseModel

from kata_agent.toolkit.tool import Output, Tool, ToolContext
from kata_agent.tools.access import approved, require_folder

_MOST_ENTRIES = 500


class Parameters(BaseModel):
    path: str


async def _run(given: Parameters, context: ToolContext) -> Output:
    return Output(await asyncio.to_thread(_listing, await approved("ls", given.path, context)))


def _listing(folder: Path) -> str:
    require_folder(folder)
    names = sorted(os.listdir(folder), key=lambda name: (name.casefold(), name))
    lines = [f"{name}/" if os.path.isdir(folder / name) else name for name in names[:_MOST_ENTRIES]]
    if len(names) > _MOST_ENTRIES:
        lines.append(f"[{len(names) - _MOST_ENTRIES} more entries. Use glob to narrow them.]")
    return "\n".join(lines) or "[The folder is empty.]"


TOOL = Tool("ls", "List a folder alphabetically. Folders end with a slash.", Parameters, _run)
