"""The options of a drive."""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

from kata import Project, Run
from kata_plugins.drive.attempts import Attempts
from kata_plugins.drive.pause import Pause
from kata_plugins.executors.api import Choice, Executor
from kata_plugins.land.api import Requests, wants_request
from kata_plugins.overview.api import doing

DEFAULT_MAX_WAIT = 6 * 3600


class Worker(NamedTuple):
    executor: Executor
    arguments: list[str]
    model: str | None


@dataclass(frozen=True)
class DriveOptions:
    executor: Executor
    arguments: list[str]
    model: str | None
    attempts: int
    timeout: float
    rounds: int = 3
    #: How many runs are driven at once. The default is one on this machine, and no limit on a fleet.
    jobs: int | None = None
    say: Callable[[str], None] = lambda _: None
    cancel: Event = field(default_factory=Event)
    #: The stages that have a worker of their own.
    stages: dict[str, Worker] = field(default_factory=dict)
    #: The runs that are driven with options of their own, since they remember another worker.
    by_run: dict[str, "DriveOptions"] = field(default_factory=dict)
    #: What the run is to remember of these options.
    choice: Choice | None = None
    #: Whether to work in the user's own checkout. Outside a git repository there is no other place.
    in_place: bool = False
    #: Whether to fail outside a git repository.
    worktree: bool = False
    land: bool = False
    #: `--pr` or `--no-pr`, if one was given.
    pr: bool | None = None
    #: Only a drive that a person has started has this. A trial or a fleet's worker never reaches the forge.
    requests: Requests | None = None
    #: Whether the drive stays until every run is over, and takes up each one when it can go on.
    watch: bool = False
    sandbox: bool = False
    max_wait: float = DEFAULT_MAX_WAIT
    pause: Pause = field(default_factory=Pause)
    #: How many attempts have failed at each step. A watching drive keeps the count through a run's pauses.
    failures: Counter[Attempts] = field(default_factory=Counter)
    fleet: bool = False
    address: str | None = None
    remote: str = "origin"
    #: The driver calls this before each move except completing a stage. The run's state and tree agree then.
    before_work: Callable[[], None] = lambda: None

    @property
    def for_scheduler(self) -> dict[str, object]:
        names = ("jobs", "fleet", "address", "remote", "attempts", "rounds", "timeout", "max_wait", "say", "cancel")
        return {name: getattr(self, name) for name in names}

    @property
    def needs_git(self) -> bool:
        return self.worktree or self.land or bool(self.pr) or self.fleet or (self.jobs or 1) > 1

    @property
    def executors(self) -> list[Executor]:
        of_runs = [executor for own in self.by_run.values() for executor in own.executors]
        return [self.executor, *(worker.executor for worker in self.stages.values()), *of_runs]

    def requests_for(self, project: Project, run: Run | None) -> Requests | None:
        """Return the drive's pull requests if this run, or a new one, lands through one."""
        return self.requests if not self.in_place and wants_request(project.config, self.pr, run) else None

    def for_run(self, run_id: str) -> "DriveOptions":
        return self.by_run.get(run_id, self)

    def worker_for(self, stage: str | None) -> Worker:
        return self.stages.get(stage or "") or Worker(self.executor, self.arguments, self.model)

    def wait_out_pause(self, project: Project, run_id: str) -> None:
        """Do as `Pause.wait` does, and show meanwhile that the run waits at a cap."""
        with doing(project, run_id, "cap", until=self.pause.until) if self.pause.is_on else nullcontext():
            self.pause.wait(self.cancel)

    def tell(self, run_id: str, text: str) -> None:
        self.say(f"[{run_id[:8]}] {text}")
