"""Review a worker's attempt: what it edited outside its work, and the steps that it completed itself."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from kata.errors import KataError
from kata.git import Git
from kata.models.base import new_id
from kata.models.definitions import HUMAN_APPROVED
from kata.models.run import FINISHED, STATE_EDITED_GATE, PendingGate
from kata.run.changes import keep_run
from kata.run.editor import edit_run
from kata.run.gates import StepGates
from kata.run.method_edits import ask_about_method, present_gates, require_method_unedited
from kata.run.rework import send_back
from kata.run.rules import rework_target
from kata.run.state import RunState, read_run
from kata.run.trees import tree_to_check
from kata.run.verify import LastCheck
from kata.store.ledger import place_in, plain_events
from kata.store.snapshots import Snapshot, digest, method_digests, read_snapshots, write_snapshot
from kata.workspace import Workspace


@contextmanager
def watch(workspace: Workspace, run_id: str) -> Iterator[None]:
    require_method_unedited(workspace)
    with edit_run(workspace, run_id) as editor:
        keep_run(workspace, editor, tree_to_check(workspace, editor))
    with workspace.store.read_lock(run_id):
        snapshot = {
            "id": new_id(),
            "pid": os.getpid(),
            "method": method_digests(workspace.store),
            "state": _state_facts(read_run(workspace.store, run_id)),
        }
    write_snapshot(workspace.store, run_id, snapshot)
    try:
        yield
    finally:
        _review(workspace, run_id, snapshot)


def review_unfinished_attempt(workspace: Workspace, run_id: str) -> None:
    """For the run's next driver: look at what was done in an attempt whose driver was killed."""
    snapshot = read_snapshots(workspace.store).get(run_id)
    if snapshot and "state" in snapshot:
        _review(workspace, run_id, snapshot)


def _review(workspace: Workspace, run_id: str, snapshot: Snapshot) -> None:
    # The worker may have removed it.
    write_snapshot(workspace.store, run_id, snapshot)
    is_edited = ask_about_method(workspace, run_id, snapshot) is not None
    with edit_run(workspace, run_id) as editor:
        events = _events_since(editor, snapshot["state"])
        if edits := _state_edits(workspace, editor, snapshot["state"], events):
            gate = PendingGate(
                gate_id=f"edited-{snapshot['id'][:8]}",
                gate_type=STATE_EDITED_GATE,
                required_by="driver",
                reason=f"The run's state was edited during a worker's attempt. {' '.join(edits)} Approve if it was you",
            )
            editor.raise_once(gate)
    # A person may approve an edit, so the work is checked all the same, unless the edit has broken a file.
    with suppress(KataError) if edits or is_edited else nullcontext():
        _check_again(workspace, editor, events)
    write_snapshot(workspace.store, run_id, {"id": snapshot["id"], "method": snapshot["method"]} if is_edited else None)


# The run's state


def _state_facts(state: RunState) -> dict[str, Any]:
    folder = state.folder
    sizes = {log: log.stat().st_size for log in (folder.event_log, folder.bypass_log) if log.exists()}
    return {
        "logs": {log.name: (size, digest(log, size)) for log, size in sizes.items()},
        "bet": state.run.bet_prompt,
        "unsupported": unsupported_claims(state),
    }


def unsupported_claims(state: RunState) -> list[str]:
    faults = [f"{state.folder.stored_path(file)}: {text}" for file, text in state.folder.unsupported()]
    for stage in state.stages.values():
        unlogged = sorted(state.ledger.approvals_without_event(stage))
        faults += [f"Gate {gate_id} is approved, but no event says so." for gate_id in unlogged]
    return faults


def _events_since(state: RunState, before: dict[str, Any]) -> list[dict[str, Any]]:
    log = state.folder.event_log
    size, _ = before["logs"].get(log.name, (0, ""))
    return list(plain_events(log, size)) if log.is_file() else []


def _state_edits(
    workspace: Workspace, state: RunState, before: dict[str, Any], events: list[dict[str, Any]]
) -> list[str]:
    """What has changed in a way that no command of a worker's would change it."""
    edits = [fault for fault in unsupported_claims(state) if fault not in before["unsupported"]]
    for name, (size, summed) in before["logs"].items():
        if digest(state.folder.path / name, size) != summed:
            edits.append(f"{name} was rewritten.")
    if state.run.bet_prompt != before["bet"]:
        edits.append("The bet's text was changed.")
    for event in events:
        if _is_out_of_place(workspace, state, event):
            edits.append(f"A {event.get('type')} event was added in the name of the {event.get('actor')}.")
    return list(dict.fromkeys(edits))


def _is_out_of_place(workspace: Workspace, state: RunState, event: dict[str, Any]) -> bool:
    """Whether it is an event that only the driver or a person can cause, and neither has reason to in an attempt."""
    match event:
        case {"type": "gate-raised" | "gate-withdrawn"}:
            return False  # Another run's driver may have seen the method change.
        case {"type": "run-blocked" | "drive-ended"}:
            return False  # The run's previous driver may end later. Neither moves the run.
        case {"actor": "driver"} | {"type": "run-placed"} | {"type": "gates-kept", "settings": _}:
            return True
        case {"type": "gates-kept"}:
            # A step that the worker completes takes up what was added to the method before the attempt.
            present = {gates.key: gates.present for gates in present_gates(workspace, state)}
            steps = event.get("steps")
            return not isinstance(steps, dict) or any(present.get(key) != step for key, step in steps.items())
        case {"type": "gate-approved", "gate": {"gateType": kind, "requiredBy": owner}}:
            return bool(kind == HUMAN_APPROVED and owner != "stage")
        case {"type": "bypass", "bypass": {"kind": "force" | "stage-skip" | "flavor-skip"}}:
            return event.get("actor") != "agent" or state.ledger.kept_settings.get("agentBypass") is False
    return False


# Checks that the driver did not see


def _check_again(workspace: Workspace, state: RunState, events: list[dict[str, Any]]) -> None:
    """Check the steps that the worker completed itself, and the run if it completed that. Send back what fails."""
    places = [place_in(event) for event in events if event.get("type") == "step-completed"]
    steps = [ref for ref in state.completed_steps() if ref.place in places]
    # Not its status, since a gate that asks about an edit has reopened it.
    is_completed = all(stage.status in FINISHED for stage in state.stages.values()) and state.run.status != "failed"
    if not (steps or is_completed):
        return
    work_dir = tree_to_check(workspace, state)
    failures = []
    for ref in steps:
        gates = StepGates(workspace, state, ref, work_dir)
        was_forced = ref.step.exit_check is not None and ref.step.exit_check.forced
        # What held only for a while, such as a failing test, can't be checked once a later step is done.
        if ref is steps[-1] and not was_forced:
            failures += [(ref.stage, str(condition)) for condition in gates.judge("exit", dry=False).blocking]
        if gates.missing_approval("entry", state) or gates.missing_approval("exit", state):
            failures.append((ref.stage, f"Step {ref.step.label} was not approved."))
    if is_completed and not failures:
        last = state.run.stage_sequence[-1]
        failed = LastCheck(workspace, state, work_dir, Git(work_dir).tree_id()).failed
        failures += [(rework_target(state, last) or last, str(check)) for check in failed]
    if failures:
        reason = f"The worker completed this itself, but it does not pass: {' '.join(text for _, text in failures)}"
        with edit_run(workspace, state.id) as editor:
            send_back(workspace, editor, failures[0][0], reason)
