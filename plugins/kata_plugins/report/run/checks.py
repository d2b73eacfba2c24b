"""Read the newest result of each of a run's checks."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from kata import CheckedCondition, Event, GateCheck, GateChecked, Model, Side
from kata_plugins.overview.api import PROOF, RunStatus
from kata_plugins.processes.api import mask_secrets
from kata_plugins.report.run.code import Code

Result = Literal["passed", "flagged", "failed", "undetermined"]
_OUTPUT_LINES = 20
_OUTPUT_CHARACTERS = 2000


class Check(Model):
    """The newest result of one condition."""

    __keeps_null__ = ("tree", "is_present_tree")

    type: str
    stage: str | None
    #: None for the run's last check.
    step: str | None
    side: Side
    #: Its name in `project.checks`.
    name: str | None
    command: str | None
    result: Result
    detail: str
    advisory: bool
    forced: bool
    duration_ms: int | None
    tree: str | None
    is_present_tree: bool | None
    #: Of a command that did not meet its condition: the end of what it printed.
    output: str | None
    #: All of its output that was stored, whether or not it passed.
    printed: str = Field(default="", exclude=True)
    #: What a review said.
    verdict: str | None
    #: The change that a person is asked to judge.
    diff: str | None

    @property
    def blocks(self) -> bool:
        return self.result not in ("passed", "flagged") and not self.advisory and not self.forced


def read_checks(status: RunStatus, events: Sequence[Event], code: Code) -> list[Check]:
    return [*_step_checks(status, code), *_last_checks(status, events, code)]


def _step_checks(status: RunStatus, code: Code) -> Iterator[Check]:
    """Yield the newest check of each step's gates. A step keeps those until its work is sent back."""
    steps = [(stage.category, step) for stage in status.stages for flavor in stage.flavors for step in flavor.steps]
    for stage, step in steps:
        gates: dict[Side, GateCheck | None] = {"entry": step.entry_check, "exit": step.exit_check}
        for side, gate in gates.items():
            if gate is None:
                continue
            for condition in gate.conditions:
                if not _only_asks_a_person(condition) and not _only_repeats_proof(condition):
                    yield _check(condition, gate, code, stage=stage, step=step.label, side=side)


def _last_checks(status: RunStatus, events: Sequence[Event], code: Code) -> Iterator[Check]:
    """A repeated last check leaves out what has passed, so only the events have every command's newest result."""
    newest: dict[str | None, Check] = {}
    for event in events:
        if isinstance(event, GateChecked) and event.step is None and event.round == status.run.round:
            # A failure that this check did not meet again no longer stands in the run's way.
            newest = {command: check for command, check in newest.items() if not check.blocks and not check.forced}
            for condition in event.conditions:
                check = _check(condition, event, code, stage=event.stage, step=None, side="exit")
                newest[check.command or check.type] = check
                if _only_repeats_proof(condition):
                    del newest[check.type]
    yield from newest.values()


def _only_asks_a_person(condition: CheckedCondition) -> bool:
    """Nothing has failed in such a condition, and its question is shown with the gates that wait."""
    waits = condition.status == "unmet" and condition.approval is not None
    return condition.type == "human-approved" or (waits and condition.type != PROOF and not condition.facts)


def _only_repeats_proof(condition: CheckedCondition) -> bool:
    """The proof heads the report, so it is listed as a check only if it refuses the work or asks a person."""
    return condition.type == PROOF and _result(condition) == "passed"


def _check(
    condition: CheckedCondition,
    gate: GateCheck | GateChecked,
    code: Code,
    *,
    stage: str | None,
    step: str | None,
    side: Side,
) -> Check:
    facts, is_met = condition.facts or {}, condition.status == "met"
    differs = code.differs_from(gate.tree)
    duration = facts.get("durationMs")
    # A report is often published, so the output is also masked for the secrets that are known now.
    printed = mask_secrets(_text(facts.get("outputTail")) or "")
    return Check(
        type=condition.type,
        stage=stage,
        step=step,
        side=side,
        name=_text(facts.get("check")),
        command=_text(facts.get("command")),
        result=_result(condition),
        detail=condition.detail or condition.description or "",
        advisory=bool(condition.advisory),
        forced=bool(gate.forced) and not is_met and not condition.advisory,
        duration_ms=duration if isinstance(duration, int) else None,
        tree=gate.tree,
        is_present_tree=None if differs is None else not differs,
        output=None if is_met and not condition.approval else _ending(printed),
        printed=printed,
        verdict=_text(facts.get("verdict")),
        diff=_text(facts.get("diff")),
    )


def _result(condition: CheckedCondition) -> Result:
    if condition.status == "met":
        return "flagged" if condition.approval else "passed"
    return "failed" if condition.status == "unmet" else "undetermined"


def _text(fact: object) -> str | None:
    """A plugin's facts may hold anything."""
    return fact if isinstance(fact, str) else None


def _ending(output: str) -> str | None:
    lines = output.rstrip().splitlines()
    return "\n".join(lines[-_OUTPUT_LINES:])[-_OUTPUT_CHARACTERS:] or None
