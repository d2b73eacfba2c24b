"""Take back a transaction's writes without needing free space, since a full disk is the usual reason."""

import filecmp
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from kata.store import disk


class Undo:
    def __init__(self, spares: Path) -> None:
        """`spares` is a folder for the old files, which belongs to whoever holds the lock."""
        self._spares = spares
        self._steps: list[Callable[[], None]] = []

    def before_replace(self, path: Path) -> None:
        path = Path(os.path.realpath(path))
        if not path.exists():
            self._before_create(path)
            return
        spare = self._spares / str(len(self._steps))
        disk.keep(path, spare)
        self._steps.append(lambda: _bring_back(spare, path))

    def before_append(self, log: Path) -> None:
        if not log.exists():
            self._before_create(log)
            return
        size = log.stat().st_size
        self._steps.append(lambda: _shorten(log, size))

    def _before_create(self, path: Path) -> None:
        new_folders = list(takewhile(lambda folder: not folder.exists(), path.parents))
        self._steps.append(lambda: _take_away(path, new_folders))

    def restore(self) -> None:
        while self._steps:
            self._steps.pop()()

    def forget(self) -> None:
        shutil.rmtree(self._spares, ignore_errors=True)


def _bring_back(spare: Path, path: Path) -> None:
    # A file that refused to be replaced is still the old one, and would refuse this too.
    filecmp.clear_cache()
    if not path.exists() or not filecmp.cmp(spare, path, shallow=False):
        disk.move(spare, path)


def _shorten(log: Path, size: int) -> None:
    # A log that refused the append would refuse this too.
    if log.stat().st_size > size:
        os.truncate(log, size)


def _take_away(path: Path, new_folders: list[Path]) -> None:
    if path.exists():
        disk.remove(path)
    for folder in new_folders:
        with suppress(OSError):
            folder.rmdir()
