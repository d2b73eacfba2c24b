"""Find lines by content."""

import json
import os
from base64 import b64decode
from functools import cache
from pathlib import Path

from pydantic import BaseModel, Field

from kata_agent.toolkit.tool import Output, Tool, ToolContext
from kata_agent.tools import ripgrep
from kata_agent.tools.access import approved, require_folder, shown

_MOST_LINES = 100
_MOST_CHARACTERS = 2000


class Parameters(BaseModel):
    pattern: str = Field(min_length=1, description="A regular expression")
    path: str = Field(default=".", description="The folder or file to search")
    include: str = Field(default="", description="Only files that match this glob, such as *.py")
    ignore_case: bool = False
    context: int = Field(default=0, ge=0, description="Lines to show before and after each match")


async def _run(given: Parameters, context: ToolContext) -> Output:
    target = await approved("grep", given.path, context)
    folder = target.parent if target.is_file() else target
    require_folder(folder)
    included = await ripgrep.files(folder, given.include, context) if given.include and target == folder else None
    lines: list[str] = []

    @cache
    def is_wanted(path: Path) -> bool:
        return (included is None or path in included) and ripgrep.is_readable(path, context)

    def take(record: bytes) -> bool:
        event = json.loads(record)
        if mark := {"match": ":", "context": "-"}.get(event["type"]):
            data = event["data"]
            if is_wanted(path := folder / os.fsdecode(_bytes(data["path"]))):
                text = _bytes(data["lines"]).decode(errors="replace").rstrip("\r\n")
                if len(text) > _MOST_CHARACTERS:
                    text = f"{text[:_MOST_CHARACTERS]} [cut]"
                lines.append(f"{shown(path, context)}{mark}{data['line_number']}{mark}{text}")
        return len(lines) <= _MOST_LINES

    options = ["--json", "--crlf", "--sort=path", f"--context={given.context}"]
    if given.ignore_case:
        options.append("--ignore-case")
    await ripgrep.search([*options, "-e", given.pattern, "--", str(target)], folder, context, b"\n", take)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"[Only the first {_MOST_LINES} lines are shown. Narrow the search.]"]
    return Output("\n".join(lines) or "No matches.")


def _bytes(field: dict[str, str]) -> bytes:
    """ripgrep gives base64 in place of text that is not UTF-8."""
    return field["text"].encode() if "text" in field else b64decode(field["bytes"])


TOOL = Tool(
    "grep",
    "Search file contents. Matches are shown as file:line:text. Skips what git ignores.",
    Parameters,
    _run,
)
