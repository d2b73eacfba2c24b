"""The hook that decides where a drive's runs are driven."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kata import Project, hookspec


@dataclass(frozen=True)
class Scheduler:
    """Decides where a drive's runs are driven, and how many at once."""

    slots: int
    #: Is called in a thread of its own with a run's id, and a function that drives that run on this machine.
    #: It returns when the run can go no further, and may raise a `KataError`.
    drive: Callable[[str, Callable[[], None]], None]
    #: Is called first. What it raises stops the whole drive.
    start: Callable[[], None] = lambda: None


@hookspec(firstresult=True)
def kata_scheduler(project: Project, options: Mapping[str, Any]) -> Scheduler | None:
    """First result: where a drive's runs are driven. `options` has the drive's flags, such as `jobs`."""
