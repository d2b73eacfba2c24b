"""Take a step through its gates: the work of `step start` and `step complete`."""

from typing import Literal

from kata.engine.lookup import find_run
from kata.engine.run.actions import approval
from kata.engine.run.gates import StepGates
from kata.engine.run.rules import begun, record_bypass, require_turn, save_run, stated_reason
from kata.engine.run.state import RunState, StepRef
from kata.engine.workspace import Workspace
from kata.errors import Blocked, KataError
from kata.models.base import Model, StageCategory, now
from kata.models.definitions import HUMAN_APPROVED, Side
from kata.models.run import FINISHED, CheckedCondition, GateCheck, PendingGate, Status, StepState
from kata.store.transaction import Transaction

Goal = Literal["start", "complete"]
#: For each side that was checked: every verdict, and those that block.
Verdicts = dict[Side, tuple[list[CheckedCondition], list[CheckedCondition]]]


class StepResult(Model):
    run_id: str
    stage: StageCategory
    flavor: str
    step: str
    status: Status
    #: The conditions that `--force` passed.
    forced: list[CheckedCondition] | None = None


def pass_gates(
    workspace: Workspace,
    goal: Goal,
    run: str,
    where: tuple[str | None, str | None, str | None],
    force: bool,
    reason: str | None,
) -> StepResult:
    if force and not workspace.config.gates.allow_force:
        raise KataError("This project does not allow --force.", "See `gates.allowForce`.", code="force-disabled")
    reason = stated_reason(reason, "--force") if force else None
    store = workspace.store
    folder = find_run(store, run)
    request = ("step", goal, *where)
    with store.change(folder.id, request) as change:
        position = RunState(store, folder)
        if change.interrupted_reply:
            return StepResult.model_validate(change.interrupted_reply)
        spot = position.spot(*where)
        if not (sides := _sides_to_check(spot.step, goal)):
            return _result(position, spot)
        require_turn(position, spot)

    # A gate command may take minutes, so no lock is held, and afterwards everything is read again.
    gates = StepGates(workspace, position, spot)
    verdicts = {side: gates.judge(side, dry=False) for side in sides}

    with store.change(folder.id, request) as change:
        position = RunState(store, folder)
        spot = StepRef(position.flavor(spot.stage, spot.flavor.name), spot.index)
        if not (sides := _sides_to_check(spot.step, goal)):
            return _result(position, spot)
        require_turn(position, spot)
        outcome = _settle(workspace, change, position, spot, {side: verdicts[side] for side in sides}, reason)
    if isinstance(outcome, Blocked):
        raise outcome
    return outcome


def _sides_to_check(step: StepState, goal: Goal) -> list[Side]:
    if step.status in FINISHED:
        return []
    entry: list[Side] = [] if step.has_entered else ["entry"]
    return [*entry, "exit"] if goal == "complete" else entry


def _settle(
    workspace: Workspace, change: Transaction, position: RunState, spot: StepRef, verdicts: Verdicts, reason: str | None
) -> StepResult | Blocked:
    """Store what was found, and move the step as far as that allows. `reason` is given when forcing."""
    gates = StepGates(workspace, position, spot)
    step = spot.step
    unmet: list[CheckedCondition] = []
    forced: list[CheckedCondition] = []
    raised: PendingGate | None = None
    for side, (checked, blocking) in verdicts.items():
        if reason is None:
            unmet += blocking
        if gate := gates.approval(side):
            verdict = _approval_verdict(gate, gates.is_approved(gate))
            checked = [*checked, verdict]
            if verdict.status != "met":
                if not unmet:
                    raised = _with_what_is_forced(gate, blocking, reason)
                unmet.append(verdict)
        passed = not unmet
        if passed and blocking:
            forced += blocking
            where = {"stage_category": spot.stage, "flavor": spot.flavor.name, "step": step.type}
            record_bypass(position, change, kind="force", reason=reason, unmet=list(map(str, blocking)), **where)
        check = GateCheck(
            passed=passed, forced=(passed and bool(blocking)) or None, checked_at=now(), conditions=checked
        )
        step = _moved(step, side, check)
        if side == "entry" and gates.definition is None:
            # Nothing was checked, so the entry gate must still hold when the definition comes back.
            step = step.replace(entry_check=None)

    stage = begun(position.stages[spot.stage])
    stage = stage.with_waiting([*stage.waiting_gates, raised]) if raised else stage
    if stage != position.stages[spot.stage]:
        position.save_stage(change, stage)
    flavor = spot.flavor.with_step(spot.index, step)
    flavor = flavor.replace(
        status="completed" if flavor.open_step is None else "running", current_step=flavor.open_step
    )
    position.save_flavor(change, flavor)
    save_run(position, change)
    if unmet:
        return _refusal(position, spot, unmet, raised)
    change.reply = result = _result(position, StepRef(flavor, spot.index)).replace(forced=forced or None)
    return result


def _moved(step: StepState, side: Side, check: GateCheck) -> StepState:
    if side == "entry":
        step = step.replace(entry_check=check)
        return step.replace(status="running", started_at=step.started_at or now()) if check.passed else step
    step = step.replace(exit_check=check)
    return step.replace(status="completed", completed_at=now()) if check.passed else step


def _approval_verdict(gate: PendingGate, approved: bool) -> CheckedCondition:
    if approved:
        return CheckedCondition(type=HUMAN_APPROVED, status="met", detail=f"A human approved {gate.gate_id}.")
    detail = f"A human must approve, once the other conditions pass. {gate.reason}."
    return CheckedCondition(type=HUMAN_APPROVED, status="unmet", description=gate.reason, detail=detail)


def _with_what_is_forced(gate: PendingGate, blocking: list[CheckedCondition], reason: str | None) -> PendingGate:
    """Whoever approves must know that the other conditions did not really pass."""
    if not blocking:
        return gate
    return gate.replace(reason=f"{gate.reason}. Being forced ({reason}) past: {'; '.join(map(str, blocking))}")


def _refusal(position: RunState, spot: StepRef, unmet: list[CheckedCondition], raised: PendingGate | None) -> Blocked:
    listing = "".join(f"\n  - {condition.report}" for condition in unmet)
    message = f"Step {spot.step.label} is blocked:{listing}"
    if raised is None:
        return Blocked(message, "Meet each condition, then repeat the command.", code="gate-unmet", unmet=unmet)
    command = approval(position.run.id, raised)
    hint = f"Ask a human to run `{command}`, then repeat the command."
    return Blocked(message, hint, code="gate-pending", unmet=unmet, gates=[raised], forHuman=[command])


def _result(position: RunState, spot: StepRef) -> StepResult:
    return StepResult(
        run_id=position.run.id, stage=spot.stage, flavor=spot.flavor.name, step=spot.step.type, status=spot.step.status
    )
