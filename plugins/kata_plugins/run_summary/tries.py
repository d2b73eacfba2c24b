"""Work out, from a run's events and usage, how each step went."""

from dataclasses import dataclass, field

from kata import Artifact, AttemptEnded, Event, GateChecked, Run, RunFolder, RunReworked, StepTries
from kata_plugins.delivery.api import is_rejection
from kata_plugins.run_summary.checks import Checks
from kata_plugins.run_summary.findings import findings

#: A stage, a flavor and a step's number in it.
_Place = tuple[str | None, str | None, int | None]


@dataclass
class _Step:
    """One step's record, as it is gathered."""

    tree_before: str | None
    #: The event that ended each try.
    tries: list[Event] = field(default_factory=list)
    checks: list[GateChecked] = field(default_factory=list)
    attempts: list[AttemptEnded] = field(default_factory=list)
    #: Its work has passed, and waits only for a person. Checking that work again is no new try.
    awaits_approval: bool = False
    reworks: int = 0
    rejections: int = 0
    findings: list[str] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    #: The time that led up to its start and to each of its checks.
    elapsed: float = 0

    def add(self, event: Event, previous: Event) -> None:
        if event.type in ("step-started", "gate-checked"):
            self.elapsed += max(0, (event.at - previous.at).total_seconds())
        if isinstance(event, AttemptEnded):
            self.attempts.append(event)
            if not event.ok:
                self.tries.append(event)
        elif isinstance(event, GateChecked) and event.side == "exit":
            self.checks.append(event)
            if not self.awaits_approval:
                self.tries.append(event)
            self.awaits_approval = False
        elif event.type == "gate-raised" and self.tries:
            self.awaits_approval = True

    @property
    def seconds(self) -> float:
        if not self.attempts:
            return self.elapsed
        commands = [(one.facts or {}).get("durationMs", 0) for check in self.checks for one in check.conditions]
        return float(sum(attempt.duration_ms for attempt in self.attempts) + sum(commands)) / 1000

    def summary(self, checks: Checks) -> StepTries:
        first = self.tries[0]
        tree_after = self.checks[-1].tree if self.checks else None
        return StepTries.build(
            stage=first.stage,
            flavor=first.flavor,
            step=first.step,
            step_number=first.step_number,
            tries=len(self.tries),
            first_tried_at=first.at,
            passed_first=isinstance(first, GateChecked) and not any(one.is_failure for one in first.conditions),
            failed_first=checks.broken_by_the_work(self.checks[0]) if self.checks else {},
            flaky=sorted({command for check in self.checks for command in checks.flaky(check)}),
            reworks=self.reworks,
            rejections=self.rejections,
            findings=list(dict.fromkeys(self.findings)),
            changed_files=self.tree_before != tree_after if self.tree_before and tree_after else None,
            tokens=sum(self.tokens) if self.tokens else None,
            seconds=round(self.seconds, 3),
        )


def step_tries(folder: RunFolder, run: Run, events: list[Event], artifacts: list[Artifact]) -> list[StepTries]:
    steps: dict[_Place, _Step] = {}
    #: The step that was last tried, and the files as they last were.
    latest: _Step | None = None
    tree: str | None = None
    for index, event in enumerate(events):
        if isinstance(event, RunReworked):
            last_round = [one for one in events[:index] if one.round == event.round - 1]
            _send_back(steps, event, findings(event, last_round, folder, artifacts))
        elif event.step_number is not None:
            step = steps.setdefault(_place(event), _Step(tree))
            step.add(event, previous=events[max(0, index - 1)])
            latest = step if step.tries else latest
        if latest and is_rejection(event, events):
            latest.rejections += 1
        tree = event.tree or tree
    _add_tokens(steps, folder)
    checks = Checks(folder, run, events)
    return [step.summary(checks) for step in steps.values() if step.tries]


def _place(event: Event) -> _Place:
    return event.stage, event.flavor, event.step_number


def _send_back(steps: dict[_Place, _Step], rework: RunReworked, said: list[str]) -> None:
    """Count a rework for each step that is redone, and give its findings to the last step of its stage."""
    target = None
    for place, step in steps.items():
        step.awaits_approval = False
        if place[0] in rework.stages or place == _place(rework):
            # A step that still waits for its redo from an earlier round is not sent back twice.
            step.reworks = len({one.round for one in step.tries})
            if place[0] == rework.stage and step.tries:
                target = step
    if target:
        target.findings += said


def _add_tokens(steps: dict[_Place, _Step], folder: RunFolder) -> None:
    """Give each step its tokens. Usage that names no step counts only if its stage had a single one."""
    for usage in folder.usage():
        owners = [
            step
            for (stage, flavor, number), step in steps.items()
            if stage == usage.stage_category and usage.flavor in (None, flavor) and usage.step_number in (None, number)
        ]
        if len(owners) == 1:
            owners[0].tokens.append(usage.input_tokens + usage.output_tokens)
