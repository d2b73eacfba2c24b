"""Refuse whatever a driver on another machine has done that only a person may do."""

from collections.abc import Iterator, Sequence

from kata.errors import InvalidInput
from kata.models.event import BypassEvent, Event, GateEvent, RunReworked
from kata.models.run import CONFIDENCE_GATE, FINISHED, PendingGate, StageState
from kata.run.changes import may_drop_step
from kata.run.gates import StepGates
from kata.run.kept import compare
from kata.run.stages import would_select
from kata.run.state import RunState, StepRef, steps_of
from kata.run.trees import known_tree
from kata.run.watch import unsupported_claims
from kata.workspace import Workspace


def require_allowed(workspace: Workspace, before: RunState, after: RunState, events: Sequence[Event]) -> None:
    """`events` are the new ones. What a command printed, and whether it passed, can't be checked from here."""
    faults = [fault for event in events if (fault := _event_fault(workspace, before, event))]
    faults += [claim for claim in unsupported_claims(after) if claim not in unsupported_claims(before)]
    faults += _state_faults(before, after)
    faults += _passed_approvals(workspace, before, after)
    if faults:
        raise InvalidInput(" ".join(faults[:5]))


def _event_fault(workspace: Workspace, before: RunState, event: Event) -> str | None:
    if event.run_id != before.id:
        return f"An event is of another run, {event.run_id}."
    redoes_one_step = isinstance(event, RunReworked) and not event.stages
    if event.actor == "human" or redoes_one_step or event.type in ("run-started", "gate-rejected"):
        return f"It has a {event.type} event that only a person can cause."
    if isinstance(event, GateEvent) and event.type == "gate-approved" and not _is_of_a_decision(event.gate):
        return f"It approves gate {event.gate.gate_id}."
    may_bypass = workspace.config.gates.agent_bypass and before.ledger.kept_settings.get("agentBypass") is not False
    if isinstance(event, BypassEvent) and event.bypass.kind not in ("yolo", "gate-changed") and not may_bypass:
        return f"It has a {event.bypass.kind}, which this project allows only a person."
    if event.type == "gates-kept" and _weakens_gates(workspace, before, event):
        return "It changes the gates that the run keeps."
    return None


def _weakens_gates(workspace: Workspace, before: RunState, event: Event) -> bool:
    kept, fields = before.ledger.kept_steps, event.model_extra or {}
    try:
        changes = [compare(key, kept.get(key, step), step)[0] for key, step in fields.get("steps", {}).items()]
    except (AttributeError, LookupError, TypeError, ValueError):
        return True
    return "settings" in fields or any(change and not change.applies(workspace, before) for change in changes)


def _state_faults(before: RunState, after: RunState) -> Iterator[str]:
    yield from _new_approvals(after.folder.earlier_stages(), [*before.stages.values(), *before.folder.earlier_stages()])
    for name, stage in after.stages.items():
        yield from _new_approvals([stage], [before.stages[name]])
        if stage.kind != before.stages[name].kind:
            yield f"It changes the kind of the {name} stage."
        if after.run.status == "completed" and stage.status not in FINISHED:
            yield f"It completes the run without its {name} stage."
        is_newly_finished = stage.status in FINISHED and before.stages[name].status not in FINISHED
        if is_newly_finished and any(place == name for place, _ in before.ledger.owed_gates):
            yield f"It ends the {name} stage without a gate that a person rejected."
        for waiting in before.stages[name].blocking_gates:
            if waiting not in stage.waiting_gates and not _is_of_a_decision(waiting):
                yield f"It drops gate {waiting.gate_id}, which waits for a person."


def _new_approvals(stages: list[StageState], known: list[StageState]) -> Iterator[str]:
    given = [gate for stage in known for gate in stage.approved_gates]
    for gate in (gate for stage in stages for gate in stage.approved_gates):
        if gate not in given and not (gate.approver == "agent" and _is_of_a_decision(gate)):
            yield f"It lists gate {gate.gate_id} as approved."


def _is_of_a_decision(gate: PendingGate) -> bool:
    """The one kind that an agent may clear."""
    return gate.gate_type == CONFIDENCE_GATE and gate.gate_id.startswith("confidence-") and "." not in gate.gate_id


def _passed_approvals(workspace: Workspace, before: RunState, after: RunState) -> Iterator[str]:
    """The method is asked here which steps the run has, since the worker's own list could leave one out."""
    for name, stage in after.stages.items():
        if not (stage.selected_flavors or stage.status in FINISHED):
            continue
        for ref in steps_of(before.flavors(name) or would_select(workspace, before, name)):
            if _lacks_approval(workspace, before, after, ref):
                yield f"It passes step {ref.step.label} without its approval."


def _lacks_approval(workspace: Workspace, before: RunState, after: RunState, ref: StepRef) -> bool:
    """`ref` is the step as it was, or would have been."""
    is_same_work = after.ledger.still_counts(ref.place, before.run.round)
    if is_same_work and _is_passed(before, ref):
        return False
    theirs = _counterpart(after, ref)
    if theirs is None:
        if may_drop_step(workspace, before, ref):
            return False
    elif not _is_passed(after, theirs):
        return False
    gates = StepGates(workspace, before, theirs or ref, known_tree(workspace, before))
    lacks_entry = not (ref.step.has_entered and is_same_work) and gates.missing_approval("entry", after)
    return bool(lacks_entry or gates.missing_approval("exit", after))


def _counterpart(state: RunState, ref: StepRef) -> StepRef | None:
    """At the same place if it is there. It moves up when a step before it is dropped."""
    for flavor in state.flavors(ref.stage):
        same = [n for n, step in enumerate(flavor.steps) if (step.name, step.type) == (ref.step.name, ref.step.type)]
        if flavor.name == ref.flavor.name and same:
            return StepRef(flavor, ref.index if ref.index in same else same[0])
    return None


def _is_passed(state: RunState, ref: StepRef) -> bool:
    is_flavor_past_it = ref.flavor.open_step is None or ref.flavor.open_step > ref.index
    return is_flavor_past_it or ref.step.status in FINISHED or state.stages[ref.stage].status in FINISHED
