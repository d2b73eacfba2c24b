"""The hook that reads a format for `kata cycle import`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from kata import hookspec
from kata_plugins.importers.backlog import BacklogItem


@hookspec(firstresult=True)
def kata_read_backlog(path: Path, text: str) -> Sequence[BacklogItem] | None:
    """First result: the items in a file given to `kata cycle import`, or None for a format that is not yours."""
