"""Refuse whatever a driver on another machine has done that only a person may do."""

from collections.abc import Iterator, Sequence

from kata.engine.run.gates import StepGates
from kata.engine.run.kept import compare
from kata.engine.run.stages import would_select
from kata.engine.run.state import RunState, StepRef
from kata.engine.run.trees import known_tree
from kata.engine.run.watch import unsupported_claims
from kata.engine.workspace import Workspace
from kata.errors import InvalidInput
from kata.models.event import BypassEvent, Event, GateEvent
from kata.models.run import CONFIDENCE_GATE, FINISHED, ApprovedGate, FlavorState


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
    if event.actor == "human" or event.type in ("run-started", "gate-rejected"):
        return f"It has a {event.type} event that only a person can cause."
    if isinstance(event, GateEvent) and event.type == "gate-approved" and event.gate.gate_type != CONFIDENCE_GATE:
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
    known = {(gate.gate_id, gate.approved_at, gate.approver) for gate in _approvals(before)}
    for gate in _approvals(after):
        is_agents_own = (gate.approver, gate.gate_type) == ("agent", CONFIDENCE_GATE)
        if (gate.gate_id, gate.approved_at, gate.approver) not in known and not is_agents_own:
            yield f"It lists gate {gate.gate_id} as approved."
    for name, stage in after.stages.items():
        if stage.kind != before.stages[name].kind:
            yield f"It changes the kind of the {name} stage."
        if after.run.status == "completed" and stage.status not in FINISHED:
            yield f"It completes the run without its {name} stage."
        is_newly_finished = stage.status in FINISHED and before.stages[name].status not in FINISHED
        if is_newly_finished and any(place == name for place, _ in before.ledger.owed_gates):
            yield f"It ends the {name} stage without a gate that a person rejected."
        for waiting in before.stages[name].blocking_gates:
            if waiting not in stage.waiting_gates and waiting.gate_type != CONFIDENCE_GATE:
                yield f"It drops gate {waiting.gate_id}, which waits for a person."


def _approvals(state: RunState) -> list[ApprovedGate]:
    return [gate for stage in (*state.stages.values(), *state.folder.earlier_stages()) for gate in stage.approved_gates]


def _passed_approvals(workspace: Workspace, before: RunState, after: RunState) -> Iterator[str]:
    """The method is asked here which steps the run has, since the worker's own list could leave one out."""
    for name, stage in after.stages.items():
        if not stage.has_begun:
            continue
        for flavor in before.flavors(name) or would_select(workspace, before, name):
            for ref in (StepRef(flavor, index) for index in range(len(flavor.steps))):
                is_as_before = after.ledger.still_counts((name, flavor.name, ref.index + 1), before.run.round)
                if not _is_passed(after, ref) or (_is_passed(before, ref) and is_as_before):
                    continue
                gates = StepGates(workspace, before, ref, known_tree(workspace, before))
                lacks_entry = not (ref.step.has_entered and is_as_before) and gates.missing_approval("entry", after)
                if lacks_entry or gates.missing_approval("exit", after):
                    yield f"It passes step {ref.step.label} without its approval."


def _is_passed(state: RunState, ref: StepRef) -> bool:
    if state.stages[ref.stage].status in FINISHED:
        return True
    flavors: list[FlavorState] = [one for one in state.flavors(ref.stage) if one.name == ref.flavor.name]
    return any(one.open_step is None or one.open_step > ref.index for one in flavors)
