"""While the method differs from what a worker's attempt began with, no run moves until a person has answered."""

import json
from collections.abc import Iterator
from contextlib import suppress
from zlib import crc32

from kata.errors import Blocked, KataError, NotFound
from kata.models.run import METHOD_EDITED_GATE, PendingGate
from kata.process import is_alive
from kata.run import actions
from kata.run.editor import edit_run
from kata.run.gates import StepGates
from kata.run.kept import Change, is_change_approved
from kata.run.state import RunState, read_run, steps_of
from kata.run.trees import known_tree
from kata.store.snapshots import Snapshot, method_digests, read_snapshots, write_snapshot
from kata.workspace import Workspace

_FILES_NAMED = 10


def require_method_unedited(workspace: Workspace) -> None:
    """Call this with no lock held, since it may raise a gate on another run."""
    for run_id, snapshot in read_snapshots(workspace.store).items():
        if gate := ask_about_method(workspace, run_id, snapshot):
            raise Blocked(
                f"No run moves until a person has answered this, in run {run_id[:8]}: {gate.reason}.",
                actions.ask_a_human(run_id, gate),
                code="method-edited",
                gates=[gate],
                forHuman=[actions.approve(run_id, gate).command],
            )
    forget_settled_edits(workspace)


def forget_settled_edits(workspace: Workspace) -> None:
    """Stop comparing the method for an attempt that is over, once its edit, if any, is approved or undone."""
    for run_id, snapshot in read_snapshots(workspace.store).items():
        if "state" not in snapshot:
            if _open_edit(workspace, run_id, snapshot) is None:
                write_snapshot(workspace.store, run_id, None)
        elif "method" in snapshot and not is_alive(snapshot["pid"]) and _open_edit(workspace, run_id, snapshot) is None:
            # Its driver was killed, and the next one still has the run's state to look at.
            write_snapshot(workspace.store, run_id, {key: snapshot[key] for key in snapshot if key != "method"})


def is_method_edited(workspace: Workspace, run_id: str) -> bool:
    snapshot = read_snapshots(workspace.store).get(run_id)
    return snapshot is not None and _open_edit(workspace, run_id, snapshot) is not None


def _open_edit(workspace: Workspace, run_id: str, snapshot: Snapshot) -> tuple[str, list[str]] | None:
    """The id of the gate for an edit that nobody has approved, and the edited files."""
    present = method_digests(workspace.store)
    before = snapshot.get("method", present)
    edited = sorted(name for name in {*before, *present} if before.get(name) != present.get(name))
    if not edited:
        return None
    gate_id = f"method-{crc32(json.dumps([snapshot['id'], present], sort_keys=True).encode()):08x}"
    try:
        state = read_run(workspace.store, run_id)
    except NotFound:
        return None  # The run has been removed.
    return None if is_change_approved(state, gate_id) else (gate_id, edited)


def ask_about_method(workspace: Workspace, run_id: str, snapshot: Snapshot) -> PendingGate | None:
    edit = _open_edit(workspace, run_id, snapshot)
    if edit is None:
        return None
    gate_id, edited = edit
    more = f" and {len(edited) - _FILES_NAMED} more" if len(edited) > _FILES_NAMED else ""
    with edit_run(workspace, run_id) as editor:
        changes = _gate_changes(workspace, editor)
        sentences = [
            f"The method was edited during a worker's attempt: {', '.join(edited[:_FILES_NAMED])}{more}",
            *map(str, changes),
            "Approve to accept the edit, or restore the files in .kata/ and reject",
        ]
        # Whoever approves this has been shown those changes, and is not asked of each again.
        covers = [change.gate.gate_id for change in changes]
        fields = {"gate_type": METHOD_EDITED_GATE, "required_by": "driver", "covers": covers}
        gate = PendingGate.build(gate_id=gate_id, reason=". ".join(sentences), **fields)
        editor.withdraw(lambda other: other.gate_type == METHOD_EDITED_GATE and other.gate_id != gate_id)
        editor.raise_once(gate)
    return gate


def _gate_changes(workspace: Workspace, state: RunState) -> list[Change]:
    """How the gates of the run's selected steps now differ from those that it keeps."""
    return [gates.change for gates in present_gates(workspace, state) if gates.change]


def present_gates(workspace: Workspace, state: RunState) -> Iterator[StepGates]:
    fresh = workspace.with_fresh_config()
    for ref in steps_of(state.stored_flavors()):
        with suppress(KataError):  # An edit may have broken a file, which is named anyway.
            yield StepGates(fresh, state, ref, known_tree(fresh, state))
