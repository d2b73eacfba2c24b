"""`kata run verify`: run the completed steps' gate commands again, on the tree as it now is."""

from collections.abc import Iterator

from kata.engine.run.gates import StepGates
from kata.engine.run.state import RunState, StepRef
from kata.engine.workspace import Workspace
from kata.errors import Blocked
from kata.models.base import Model, StageCategory
from kata.models.run import CheckedCondition


class Recheck(CheckedCondition):
    stage: StageCategory
    flavor: str
    step: str


class Verification(Model):
    run_id: str
    checks: list[Recheck]


def verify(workspace: Workspace, position: RunState) -> Verification:
    """Raises `Blocked` if one fails. Nothing is stored."""
    checks = [
        Recheck(**dict(verdict), stage=spot.stage, flavor=spot.flavor.name, step=spot.step.type)
        for spot in _completed(position)
        for verdict in _verdicts(StepGates(workspace, position, spot), spot)
    ]
    if failed := [check for check in checks if check.status != "met"]:
        listing = "".join(f"\n  - step {check.step}: {check.report}" for check in failed)
        message = f"Run {position.run.id} does not hold on this tree:{listing}"
        raise Blocked(message, "Fix the code, then verify again.", code="verify-failed", unmet=failed, checks=checks)
    return Verification(run_id=position.run.id, checks=checks)


def _completed(position: RunState) -> Iterator[StepRef]:
    for stage, state in position.stages.items():
        for name in state.selected_flavors:
            if flavor := position.folder.flavor(stage, name):
                yield from (
                    StepRef(flavor, index) for index, step in enumerate(flavor.steps) if step.status == "completed"
                )


def _verdicts(gates: StepGates, spot: StepRef) -> Iterator[CheckedCondition]:
    if gates.definition is None:
        yield CheckedCondition(type="step-defined", status="unmet", detail=f"Step {spot.step.type} has no definition.")
    for gate in (*gates.declared("entry"), *gates.declared("exit")):
        for condition in gate.conditions if gate.required else ():
            if condition.type == "command-passes" and condition.verify is not False:
                yield gates.check(condition, dry=False)
