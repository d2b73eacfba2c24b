"""Change a file: in turn, with approval, atomically, and never over content that the model has not seen."""

import asyncio
import difflib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from weakref import WeakValueDictionary

from kata import replace_file
from kata_agent.toolkit.tool import Action, ToolContext, ToolError
from kata_agent.tools.access import confirm, shown
from kata_agent.tools.text_files import Text, require_text, unix

_queues: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, Path], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class Change:
    path: Path
    diff: str
    size: int


async def change(tool: str, given: str, context: ToolContext, revise: Callable[[Text | None], Text]) -> Change:
    """`revise` is given the present text, or None when there is no such file."""
    path = context.workplace.resolve(given)
    seen = context.workplace.seen

    def plan() -> tuple[Text | None, bytes, str]:
        old = _current(path, seen)
        new = revise(old)
        return old, new.encoded(), _diff(old.body if old else "", new.body, shown(path, context))

    async with _queues.setdefault((asyncio.get_running_loop(), path), asyncio.Lock()):
        try:
            before, data, diff = await asyncio.to_thread(plan)
        except (ToolError, OSError) as error:
            # Even "no match" or "does not exist" says something about a file that may be off limits.
            preview = f"Nothing will be written. A yes only tells the model why: {error}"
            await context.approve(Action(tool, path=path, writes=True, preview=preview))
            raise
        await context.approve(Action(tool, path=path, writes=True, preview=diff))
        # Nothing is awaited from here on, so cancellation can't part the write from its note.
        confirm(given, path, context)
        if _current(path, seen) != before:
            raise _stale(path)
        replace_file(path, data)
        seen[path] = sha256(data).hexdigest()
    return Change(path, diff, len(data))


def _current(path: Path, seen: dict[Path, str]) -> Text | None:
    if not path.exists():
        return None
    require_text(path)
    if path not in seen:
        raise ToolError(f"{path} exists and has not been read in this session. Read it first.")
    data = path.read_bytes()
    if sha256(data).hexdigest() != seen[path]:
        raise _stale(path)
    # A rename would get round the file's own permissions.
    if not os.access(path, os.W_OK):
        raise ToolError(f"{path} is read-only.")
    return Text.of(data)


def _stale(path: Path) -> ToolError:
    return ToolError(f"{path} has changed since it was read. Nothing was written. Read it again.")


def _diff(old: str, new: str, name: str) -> str:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", unix(text)) for text in (old, new))
    lines = difflib.unified_diff(before, after, name, name, n=4)
    diff = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return diff.encode(errors="replace").decode()
