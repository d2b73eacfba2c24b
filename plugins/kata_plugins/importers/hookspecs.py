"""The hook that reads a format for `kata cycle import`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from kata import hookspec
from kata_plugins.importers.backlog import BacklogItem


@hookspec(firstresult=True)
def kata_read_backlog(path: Path, text: str) -> Sequence[BacklogItem] | None:
    """First result: the items in a file given to `kata cycle import`, or None for a format that is not yours.

    `text` is the file's, decoded. If an implementation raises, or one item is invalid, nothing is imported.

        @hookimpl
        def kata_read_backlog(path, text):
            if path.name == "todo.txt":
                lines = [line for line in text.splitlines() if line.strip()]
                return [BacklogItem(title=line, skip="closed" if line.startswith("x ") else "") for line in lines]
    """
