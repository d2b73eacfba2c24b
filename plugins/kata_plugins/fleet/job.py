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
    #: The arguments that the coordinator started the job with.
    order: Mapping[str, Any]
    #: Which of the server's attempts this is, from 1.
    attempt: int
    worker: str
    slot: Slot
    remote: Remote
    #: The worker's own flags: its executor, command, model and `max_wait`.
    flags: Mapping[str, Any]
    #: All of a worker's jobs share one pause, since they share its API keys.
    pause: Pause
    say: Callable[[str], None]
    cancel: Event = field(default_factory=Event)

    @property
    def id(self) -> str:
        return str(self.order["job"])

    @property
    def drive_flags(self) -> dict[str, Any]:
        """Return the worker's own flags, with the coordinator's limits on attempts, rounds and time."""
        return {**self.flags, **{name: self.order["settings"][name] for name in ("attempts", "rounds", "timeout")}}

    def drive_options(self, project: Project) -> DriveOptions:
        return drive_options(project, **self.drive_flags, say=self.say, cancel=self.cancel, pause=self.pause)
