"""Keep what was read from the whole history until it changes, since an open page is asked for twice a second."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from kata import Cycle, KataError, Project

T = TypeVar("T")
#: Kata writes a file by renaming it, which changes its folder's time. A change to a run leaves a journal in `locks`.
_FOLDERS = ("cooldowns", "proposals", "locks")
#: Two writes that are closer than this may get the same time, so what was read between them is not kept.
_CLOCK_TICK_NS = 50_000_000
_kept: dict[tuple[str, str], tuple[list[int], Any]] = {}


@dataclass(frozen=True)
class KnownCycles:
    newest_first: list[Cycle]
    #: Why each of the others can't be read, by its id.
    damaged: dict[str, str]


def remembered(project: Project, name: str, read: Callable[[], T]) -> T:
    """Return what `read` gave when it was last called under this name, unless the records have changed since."""
    key, times = (str(project.kata_dir), name), _times_of_change(project)
    kept_times, value = _kept.get(key, (None, None))
    if kept_times != times:
        is_settled = abs(time.time_ns() - max(times, default=0)) > _CLOCK_TICK_NS
        value = read()
        if is_settled:
            _kept[key] = (times, value)
    return value  # type: ignore[return-value]


def known_cycles(project: Project) -> KnownCycles:
    def read() -> KnownCycles:
        cycles, damaged = [], {}
        for cycle_id in project.store.cycle_ids():
            try:
                cycles.append(project.store.cycle(cycle_id))
            except KataError as error:
                damaged[cycle_id] = str(error)
        return KnownCycles(sorted(cycles, key=lambda cycle: cycle.created_at, reverse=True), damaged)

    return remembered(project, "cycles", read)


def _times_of_change(project: Project) -> list[int]:
    """Each cycle's file has its own time here, so that one which was damaged in place is noticed."""
    times = []
    for folder in _FOLDERS:
        with suppress(OSError):
            times.append((project.kata_dir / folder).stat().st_ctime_ns)
    with suppress(OSError), os.scandir(project.store.cycles_dir) as files:
        times += [file.stat(follow_symlinks=False).st_ctime_ns for file in files]
    return times
