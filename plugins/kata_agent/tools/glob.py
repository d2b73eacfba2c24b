"""Find files by name."""

import asyncio
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from kata_agent.toolkit.tool import Output, Tool, ToolContext
from kata_agent.tools import ripgrep
from kata_agent.tools.access import approved, require_folder, shown

_MOST_PATHS = 100


class Parameters(BaseModel):
    pattern: str = Field(min_length=1, description="Relative to path, such as *.py or src/**/*.{ts,tsx}")
    path: str = Field(default=".", description="The folder to search")


async def _run(given: Parameters, context: ToolContext) -> Output:
    folder = await approved("glob", given.path, context)
    require_folder(folder)
    paths = await asyncio.to_thread(_newest_first, await ripgrep.files(folder, given.pattern, context), context)
    lines = [shown(path, context) for path in paths[:_MOST_PATHS]]
    if len(paths) > _MOST_PATHS:
        lines.append(f"[{len(paths) - _MOST_PATHS} more files. Narrow the pattern or the path.]")
    return Output("\n".join(lines) or "No files match.")


def _newest_first(paths: set[Path], context: ToolContext) -> list[Path]:
    dated = []
    for path in paths:
        if ripgrep.is_readable(path, context):
            # A file may be gone since it was listed.
            with suppress(OSError):
                dated.append((-path.stat().st_mtime_ns, path))
    return [path for _, path in sorted(dated)]


TOOL = Tool("glob", "Find files by name, newest first. Skips what git ignores.", Parameters, _run)
