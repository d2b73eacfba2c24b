"""What the driver was told to do, and how a run's drive ended."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event
from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from kata import Bypass, Executor

Status = Literal["completed", "waiting", "blocked", "over-budget", "failed", "busy", "error"]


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


class Stop(Exception):
    """Ends the drive of one run."""

    def __init__(self, status: Status, message: str, for_human: list[str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.for_human = for_human or []


class DriveResult(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, serialize_by_alias=True)

    run_id: str
    bet: str
    status: Status
    message: str
    for_human: list[str] = []
    branch: str | None = None
    worktree: str | None = None
    round: int = 1
    bypasses: list[Bypass] = []
    notices: list[str] = []

    def __str__(self) -> str:
        lines = [f"{self.run_id[:8]} {self.bet}: {self.status}.", *self.message.splitlines()]
        lines += [f"It has taken {self.round} rounds."] if self.round > 1 else []
        lines += [f"Bypass ({bypass.kind}, {bypass.stage_category}): {bypass.reason}" for bypass in self.bypasses]
        lines += self.notices
        lines += [f"For a human: {command}" for command in self.for_human]
        lines += [f"Its work is on branch {self.branch}, in {self.worktree}."] if self.branch else []
        return "\n    ".join(lines)
