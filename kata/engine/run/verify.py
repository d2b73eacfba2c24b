"""`kata run verify`: run the completed steps' gate commands again, on the tree as it now is."""

from collections.abc import Iterator

from kata.engine.run.gates import StepGates
from kata.engine.run.state import RunState, StepRef
from kata.engine.workspace import Workspace
from kata.errors import Blocked
from kata.models.base import Model, StageName
from kata.models.run import CheckedCondition


class Recheck(CheckedCondition):
    """A gate command that was run again, and its step."""

    stage: StageName
    flavor: str
    step: str


class Verification(Model):
    """The commands that a run still passes."""

    run_id: str
    checks: list[Recheck]


def verify(workspace: Workspace, state: RunState) -> Verification:
    """Raises `Blocked` if one fails. Nothing is stored."""
    checks = [
        Recheck(**dict(verdict), stage=ref.stage, flavor=ref.flavor.name, step=ref.step.type)
        for ref in state.completed_steps()
        for verdict in _verdicts(StepGates(workspace, state, ref), ref)
    ]
    if failed := [check for check in checks if check.status != "met"]:
        listing = "".join(f"\n  - step {check.step}: {check.report}" for check in failed)
        message = f"Run {state.id} does not hold on this tree:{listing}"
        raise Blocked(message, "Fix the code, then verify again.", code="verify-failed", unmet=failed, checks=checks)
    return Verification(run_id=state.id, checks=checks)


def _verdicts(gates: StepGates, ref: StepRef) -> Iterator[CheckedCondition]:
    if gates.definition is None:
        yield CheckedCondition(type="step-defined", status="unmet", detail=f"Step {ref.step.type} has no definition.")
    for condition in (*gates.required("entry"), *gates.required("exit")):
        if condition.type == "command-passes" and condition.verify is not False:
            yield gates.check(condition, dry=False)
