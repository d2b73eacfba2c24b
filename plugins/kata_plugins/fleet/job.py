"""A job, as the worker that has taken it sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from kata import Project
from kata_plugins.drive.api import DriveOptions, Pause, drive_options
from kata_plugins.fleet.parcels import Remote
from kata_plugins.fleet.slots import Slot


@dataclass(frozen=True)
class Job:
    #: What the coordinator gave the server.
    order: Mapping[str, Any]
    #: Which of the server's attempts this is, from 1.
    attempt: int
    worker: str
    slot: Slot
    remote: Remote
    #: The worker's own: its executor, command, model and `max_wait`.
    flags: Mapping[str, Any]
    #: Shared by the worker's jobs, since they share its keys.
    pause: Pause
    say: Callable[[str], None]
    cancel: Event = field(default_factory=Event)
    #: What stops each drive of a replay.
    cancels: list[Event] = field(default_factory=list)

    @property
    def id(self) -> str:
        return str(self.order["job"])

    @property
    def drive_flags(self) -> dict[str, Any]:
        """Of the coordinator's, only the limits are taken."""
        return {**self.flags, **{name: self.order["settings"][name] for name in ("attempts", "rounds", "timeout")}}

    def drive_options(self, project: Project) -> DriveOptions:
        return drive_options(project, **self.drive_flags, say=self.say, cancel=self.cancel, pause=self.pause)
