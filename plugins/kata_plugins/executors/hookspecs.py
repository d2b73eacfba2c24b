"""The hook through which plugins offer workers."""

from __future__ import annotations

from collections.abc import Iterable

from kata import hookspec
from kata_plugins.executors.work import Executor


@hookspec
def kata_executors() -> Iterable[Executor] | None:
    """Collect: named workers for `kata run drive`. Of two with one name, the more local is used."""
