"""What the driver was told to do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

from kata import Executor
from kata_plugins.driver.pause import Pause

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
    jobs: int = 1
    say: Callable[[str], None] = lambda _: None
    cancel: Event = field(default_factory=Event)
    #: The stages that have a worker of their own.
    stages: dict[str, Worker] = field(default_factory=dict)
    worktree: bool = False
    land: bool = False
    sandbox: bool = False
    max_wait: float = DEFAULT_MAX_WAIT
    pause: Pause = field(default_factory=Pause)

    @property
    def wants_worktrees(self) -> bool:
        return self.worktree or self.land or self.jobs > 1

    def worker_for(self, stage: str | None) -> Worker:
        return self.stages.get(stage or "") or Worker(self.executor, self.arguments, self.model)

    def tell(self, run_id: str, text: str) -> None:
        self.say(f"[{run_id[:8]}] {text}")
