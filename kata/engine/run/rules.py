"""The rules that every move forward obeys, whichever command makes it."""

from typing import TYPE_CHECKING

from kata.engine.run.actions import approval
from kata.engine.run.state import RunState, StepRef
from kata.errors import Blocked, InvalidInput, KataError
from kata.models.base import StageCategory, new_id, now
from kata.models.run import FINISHED, StageState

if TYPE_CHECKING:
    from kata.store.transaction import Transaction


def require_current(position: RunState, stage: StageCategory) -> None:
    run = position.run
    if position.status in ("completed", "failed"):
        raise KataError(f"Run {run.id} has {position.status}.", "It takes no more work.", code="run-over")
    if stage != position.current:
        raise Blocked(
            f"The run is at its {position.current} stage, not {stage}.",
            f"See `kata step next {run.id}`.",
            code="out-of-order",
        )
    if not position.has_begun:
        from kata.engine.run.prerequisites import awaited

        if bets := awaited(position):
            names = "; ".join(bet.description for bet in bets)
            raise Blocked(f"The run waits for these bets: {names}.", "Complete them first.", code="prerequisite")


def require_no_waiting_gate(position: RunState, stage: StageCategory) -> None:
    if gates := position.stages[stage].waiting_gates:
        raise Blocked(
            f"The {stage} stage waits for approval of {', '.join(gate.gate_id for gate in gates)}.",
            f"Ask a human to run `{approval(position.run.id, gates[0])}`.",
            code="gate-pending",
            gates=gates,
            forHuman=[approval(position.run.id, gate) for gate in gates],
        )


def require_turn(position: RunState, spot: StepRef) -> None:
    """Refuse a step unless it is the one to do now."""
    require_current(position, spot.stage)
    require_no_waiting_gate(position, spot.stage)
    flavor, hint = spot.flavor, f"See `kata step next {position.run.id}`."
    if flavor.open_step is None:
        raise KataError(f"Flavor {flavor.name} was skipped.", hint, code="flavor-skipped")
    if flavor not in (ahead := position.open_flavors(spot.stage)):
        raise Blocked(f"Flavor {ahead[0].name} comes before {flavor.name}.", hint, code="out-of-order")
    if spot.index != flavor.open_step:
        first = flavor.steps[flavor.open_step].label
        raise Blocked(f"Step {first} comes before {spot.step.label}.", hint, code="out-of-order")


def begun(stage: StageState) -> StageState:
    return stage if stage.status == "running" else stage.replace(status="running", started_at=stage.started_at or now())


def save_run(position: RunState, change: "Transaction") -> None:
    """Bring `run.json` into line with the stages."""
    run = position.run
    if run.is_over:
        return
    if position.current is None:
        last = next(stage for stage in reversed(run.stage_sequence) if position.stages[stage].status in FINISHED)
        moved = run.replace(status="completed", current_stage=last, completed_at=now())
    else:
        moved = run.replace(status="running", current_stage=position.current)
    if moved != run:
        change.write(position.folder.run_file, moved)


def stated_reason(reason: str | None, action: str) -> str:
    if not (reason and reason.strip()):
        raise InvalidInput(f"{action} needs a reason.", "Add --reason TEXT; it is kept for the cooldown.")
    return reason.strip()


def record_bypass(position: RunState, change: "Transaction", **fields: object) -> None:
    """Call this before the write that opens the way, so that no reader sees the way open without it."""
    from kata.models.bypass import Bypass

    change.append(position.folder.bypass_log, Bypass.build(id=new_id(), recorded_at=now(), **fields))
