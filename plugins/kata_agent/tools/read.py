"""Show a text file's lines, and note what it held."""

import asyncio
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, Field

from kata_agent.toolkit.tool import Output, Tool, ToolContext, ToolError
from kata_agent.toolkit.truncation import MOST_BYTES, MOST_LINES
from kata_agent.tools.access import approved
from kata_agent.tools.text_files import BOM, require_text


class Parameters(BaseModel):
    file_path: str
    offset: int = Field(default=1, ge=1, description="The first line to show, counting from 1")
    limit: int = Field(default=MOST_LINES, ge=1, description="How many lines to show")


async def _run(given: Parameters, context: ToolContext) -> Output:
    path = await approved("read", given.file_path, context)
    lines, total, digest = await asyncio.to_thread(_page, path, given, context.cancel)
    if given.offset > max(total, 1):
        raise ToolError(f"Offset {given.offset} is past the end: the file has {total} lines.")
    context.workplace.seen[path] = digest
    if (following := given.offset + len(lines)) <= total:
        lines.append(f"[{total - following + 1} more lines. Continue with offset={following}.]")
    return Output("\n".join(lines) or "[The file is empty.]", {"read": str(path)}, is_cut=True)


def _page(path: Path, given: Parameters, cancel: asyncio.Event) -> tuple[list[str], int, str]:
    """The lines to show, the number in the file, and the hash of the very bytes that they came from."""
    require_text(path)
    lines: list[str] = []
    digest, number, room = sha256(), 0, MOST_BYTES
    with path.open("rb") as file:
        for number, raw in enumerate(file, 1):
            if cancel.is_set():
                raise ToolError("Cancelled.")
            digest.update(raw)
            if number < given.offset or room < 0 or len(lines) == min(given.limit, MOST_LINES):
                continue
            text = raw.decode(errors="replace").removesuffix("\n").removesuffix("\r")
            line = f"{number}\t{text.removeprefix(BOM) if number == 1 else text}".encode()
            room -= len(line) + 1
            if len(line) > MOST_BYTES and not lines:
                lines.append(f"{line[:MOST_BYTES].decode(errors='ignore')} [Cut: this line has {len(raw)} bytes.]")
            elif room >= 0 or not lines:
                lines.append(line.decode())
    return lines, number, digest.hexdigest()


TOOL = Tool(
    "read",
    "Read a text file, up to 2,000 lines at a time. Each line is shown after its number and a tab.",
    Parameters,
    _run,
)
