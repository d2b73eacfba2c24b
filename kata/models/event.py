"""The lines of a run's event log."""

from typing import Literal

from kata.models.base import Count, Model, StageName, Text, Timestamp
from kata.models.definitions import Side
from kata.models.parsing import parse
from kata.models.run import CheckedCondition, PendingGate

#: Who acted. Kata takes a caller for a human unless something says otherwise.
Actor = Literal["human", "agent", "driver"]


class Bypass(Model):
    """The record of going round a gate or skipping work, with the reason given."""

    id: Text
    kind: Literal["force", "yolo", "flavor-skip", "stage-skip", "gate-changed"]
    stage_category: StageName
    flavor: str | None = None
    step: str | None = None
    reason: str
    #: What stood in the way.
    unmet: list[str] = []
    #: Of `gate-changed`: the conditions or the setting that the run had, and what took their place.
    before: list[str] | None = None
    after: list[str] | None = None
    decision_id: str | None = None
    recorded_at: Timestamp

    @property
    def place(self) -> str:
        """Such as `build/implement/write-change`."""
        return "/".join(part for part in (self.stage_category, self.flavor, self.step) if part)


class Event(Model):
    """One thing that happened to a run. Types with more to say have a subclass."""

    id: Text
    #: Such as `step-completed`. Later releases may add types.
    type: Text
    at: Timestamp
    run_id: Text
    actor: Actor
    #: The run's round, from 1.
    round: Count = 1
    stage: StageName | None = None
    flavor: str | None = None
    #: The step's type.
    step: str | None = None
    #: The step's place in its flavor, from 1.
    step_number: Count | None = None
    #: Why, for an event that has a reason, as `run-failed` does.
    reason: str | None = None
    #: In git, the id of the files that were checked, approved or left, from `kata_tree_id`.
    tree: str | None = None
    #: The other machine's worker on which it happened.
    worker: str | None = None

    @property
    def place(self) -> str:
        """Such as `build/implement/write-change`. Empty for an event of the whole run."""
        return "/".join(part for part in (self.stage, self.flavor, self.step) if part)

    @property
    def detail(self) -> str:
        """What happened, in words, beyond its type and place. May be empty."""
        return self.reason or ""


class GateChecked(Event):
    """`gate-checked`: a step's gate was checked, and not as a dry run. A run's last check names no step."""

    side: Side
    #: Whether the step got past the gate.
    passed: bool
    #: True when it passed only by `--force`.
    forced: bool | None = None
    #: Each verdict. A command's `facts` have `command`, `durationMs` and `exitCode`, which is None if it timed out.
    conditions: list[CheckedCondition] = []

    @property
    def detail(self) -> str:
        """The result, and each condition that was not met."""
        result = "was forced" if self.forced else "passed" if self.passed else "blocked"
        unmet = [str(condition) for condition in self.conditions if condition.status != "met"]
        return " ".join([f"The {self.side} gate {result}.", *unmet])


class GateEvent(Event):
    """`gate-raised`, `gate-approved`, `gate-rejected` or `gate-withdrawn`. `reason` is the answer's note or reason."""

    gate: PendingGate
    #: Of an answer: git's `user.name`.
    by: str | None = None

    @property
    def detail(self) -> str:
        """The gate, and what was asked or answered."""
        said = self.gate.reason if self.type == "gate-raised" else self.reason
        return f"{self.gate.gate_id}: {said or self.gate.gate_type}"


class RunReworked(Event):
    """`run-reworked`: work was sent back to `stage`, or to one step of it, and `round` begins."""

    #: The stages that are redone whole. Empty when only the event's step is.
    stages: list[StageName] = []
    #: The ids of the artifacts that no longer satisfy a gate.
    superseded: list[str] = []
    #: True if kata found the reason itself, such as a conflict, even though a person's command led to it.
    by_kata: bool | None = None


class BypassEvent(Event):
    """`bypass`: someone went round a gate."""

    bypass: Bypass

    @property
    def detail(self) -> str:
        """The kind of bypass, and its reason."""
        return f"{self.bypass.kind}: {self.reason}"


class AttemptEnded(Event):
    """`attempt-ended`: an executor has finished one try at a step. If it failed, `reason` says why."""

    executor: str
    #: The model that it was told to use, if any.
    model: str | None = None
    #: Which try of its drive it was, from 1.
    attempt: Count
    duration_ms: Count
    #: Whether the executor saw no problem. The gates have yet to judge the work.
    ok: bool

    @property
    def detail(self) -> str:
        """How long it took, and how it ended."""
        result = "ended" if self.ok else f"failed: {self.reason}"
        return f"After {self.duration_ms / 1000:.1f} s, attempt {self.attempt} by {self.executor} {result}"


_CLASSES: dict[str, type[Event]] = {
    "gate-checked": GateChecked,
    "gate-raised": GateEvent,
    "gate-approved": GateEvent,
    "gate-rejected": GateEvent,
    "gate-withdrawn": GateEvent,
    "run-reworked": RunReworked,
    "bypass": BypassEvent,
    "attempt-ended": AttemptEnded,
}


def class_of(event_type: str) -> type[Event]:
    return _CLASSES.get(event_type, Event)


def typed_event(event: Event) -> Event:
    """Return the event as the class of its type. Raises `Rejected` if it lacks what that needs."""
    kind = class_of(event.type)
    return event if isinstance(event, kind) else parse(kind, dict(event))
