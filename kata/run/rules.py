"""The rules that every move forward obeys, whichever command makes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from kata.errors import Blocked, InvalidInput, KataError, Waiting
from kata.models.base import StageName
from kata.models.manifest import Action
from kata.models.run import CheckedCondition
from kata.run import actions
from kata.run.state import RunState, StepRef, read_run
from kata.store.state import Store
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.models.cycle import Bet


def require_current(state: RunState, stage: StageName) -> None:
    run = state.run
    if run.is_over:
        raise KataError(
            f"Run {run.id} has {run.status}.", "To reopen it, see `kata run rework --help`.", code="run-over"
        )
    if stage != state.current:
        raise Blocked(
            f"The run is at its {state.current} stage, not {stage}.",
            f"See `kata step next {run.id}`.",
            code="out-of-order",
        )
    if bets := awaited_bets(state):
        names = "; ".join(bet.label for bet in bets)
        raise Waiting(f"The run waits for these bets: {names}.", "Complete them first.", code="prerequisite")


def require_no_waiting_gate(state: RunState, stage: StageName) -> None:
    if gates := state.stages[stage].blocking_gates:
        raise refusal(state, stage, f"The run waits for approval of {', '.join(one.gate_id for one in gates)}.", "", [])


def refusal(
    state: RunState, stage: StageName, message: str, hint: str, offers: list[Action], **details: Any
) -> Blocked:
    """Return the error for a gate that did not pass. If the stage now waits for a person, it says that instead."""
    gates = state.stages[stage].blocking_gates
    if gates:
        hint, details["code"] = f"{actions.how_to_answer(state.id, gates[0])} Then repeat the command.", "gate-pending"
        offers = [actions.approve(state.id, gate) for gate in gates]
    details |= {"gates": gates, "next": [offer.command for offer in offers if not offer.for_human]}
    details["forHuman"] = [offer.command for offer in offers if offer.for_human]
    return (Waiting if gates else Blocked)(message, hint, **{key: value for key, value in details.items() if value})


def require_turn(state: RunState, ref: StepRef) -> None:
    """Refuse a step unless it is the one to do now."""
    require_current(state, ref.stage)
    require_no_waiting_gate(state, ref.stage)
    flavor, hint = ref.flavor, f"See `kata step next {state.id}`."
    if flavor.open_step is None:
        raise KataError(f"Flavor {flavor.name} was skipped.", hint, code="flavor-skipped")
    ahead = state.open_flavors(ref.stage)
    if flavor not in ahead:
        raise Blocked(f"Flavor {ahead[0].name} comes before {flavor.name}.", hint, code="out-of-order")
    if ref.index != flavor.open_step:
        first = flavor.steps[flavor.open_step].label
        raise Blocked(f"Step {first} comes before {ref.step.label}.", hint, code="out-of-order")


def rework_target(state: RunState, stage: StageName) -> StageName | None:
    """Return the stage to redo when `stage` rejects the work: the first that builds, or else the one before it."""
    sequence = state.run.stage_sequence
    so_far = sequence[: sequence.index(stage) + 1]
    builds = [one for one in so_far if state.kind(one) == "build"]
    if builds:
        return builds[0]
    return so_far[-2] if len(so_far) > 1 else None


def after_needs_work(state: RunState, ref: StepRef, unmet: list[CheckedCondition]) -> Action:
    """Return the rework that a step's verdict calls for. With no stage to redo, a person may force the step."""
    # Without its quotes, the offered command is one that a person can read.
    reason = " ".join(condition.detail for condition in unmet if condition.send_back).replace("'", "")
    target = rework_target(state, ref.stage)
    if target is None:
        forcing: dict[str, str | bool] = {"force": True, "reason": f"Accepted as it is. {reason}"}
        return actions.for_a_person("step complete", {"run": state.id, **ref.arguments, **forcing})
    return actions.on_run("run rework", state.id, to=target, reason=reason or "The work was sent back.")


def after_last_check(state: RunState, stage: StageName, failed: Sequence[CheckedCondition]) -> Action:
    reason = f"The last check failed: {' '.join(condition.detail for condition in failed)}"
    return actions.on_run("run rework", state.id, to=rework_target(state, stage) or stage, reason=reason)


def require_same_round(state: RunState, before: RunState) -> None:
    if state.run.round != before.run.round:
        hint = f"See `kata step next {state.id}`."
        raise Blocked("The work was sent back while it was being checked.", hint, code="out-of-order")


def stated_reason(reason: str | None, action: str) -> str:
    if not (reason and reason.strip()):
        raise InvalidInput(f"{action} needs a reason.", "Add --reason TEXT; it is kept for the cooldown.")
    return reason.strip()


def bypass_reason(workspace: Workspace, run: str, kind: Literal["force", "skip"], reason: str | None) -> str:
    """Return the reason for a force or a skip. Raise unless both the config and the run's plan allow one."""
    action, setting = ("--force", "allowForce") if kind == "force" else ("skipping", "allowSkip")
    plan = read_run(workspace.store, run).folder.plan()
    for gates in (workspace.config.gates, *([plan.gates] if plan else [])):
        when = "does not" if gates is workspace.config.gates else "did not, when this run began,"
        if not (gates.allow_force if kind == "force" else gates.allow_skip):
            raise KataError(f"This project {when} allow {action}.", f"See `gates.{setting}`.", code=f"{kind}-disabled")
        if workspace.is_agent and not gates.agent_bypass:
            raise Blocked(
                f"This project {when} allow {action} by an agent, and KATA_RUN is set.",
                f"Meet the gate, or say why you can't with `kata ask {run} TEXT`.",
                code="human-required",
            )
    return stated_reason(reason, action.capitalize())


def awaited_bets(state: RunState) -> list[Bet]:
    """Return the unfinished bets that the run waits for before it can begin."""
    run, store = state.run, state.store
    if state.has_begun or not store.files.exists(store.cycle_file(run.cycle_id)):
        return []
    bets = {bet.id: bet for bet in store.cycle(run.cycle_id).bets}
    after = bets[run.bet_id].after if run.bet_id in bets else None
    return [bets[other] for other in after or () if other in bets and not _is_complete(store, bets[other])]


def _is_complete(store: Store, bet: Bet) -> bool:
    # An outcome that a cooldown derived is out of date once the run is reworked.
    if bet.outcome == "complete" and bet.derived_outcome != "complete":
        return True
    return bet.run_id is not None and RunState(store, store.run(bet.run_id)).run.status == "completed"
