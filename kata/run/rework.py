"""Decide what is redone when work is sent back."""

from kata.errors import Blocked, InvalidInput
from kata.git import Git
from kata.models.base import StageName
from kata.models.run import FINISHED, PendingGate
from kata.run.changes import keep_run
from kata.run.editor import RunEditor
from kata.run.state import RunState, StepRef
from kata.run.trees import known_tree
from kata.workspace import Workspace


def send_back(workspace: Workspace, editor: RunEditor, to: str, reason: str) -> None:
    """Redo the stage `to` and all after it."""
    stage, sequence = editor.stage(to).category, editor.run.stage_sequence
    if editor.run.status == "failed" and workspace.is_agent:
        raise Blocked("Only a person can reopen a run that has failed.", "Ask one to.", code="human-required")
    if not editor.has_begun or sequence.index(stage) > sequence.index(editor.current or sequence[-1]):
        raise InvalidInput(
            f"The run has not reached its {stage} stage, so there is nothing of it to redo.",
            f"See `kata run status {editor.id}`.",
        )
    editor.send_back(stage, reason, _prepare(workspace, editor))


def redo_current_step(
    workspace: Workspace, editor: RunEditor, stage: StageName, gate: PendingGate, reason: str
) -> None:
    """After a rejection: redo the step that the run is at. Of a finished stage, redo all."""
    if editor.run.status == "failed":
        return
    if editor.stages[stage].status in FINISHED:
        editor.send_back(stage, reason, _prepare(workspace, editor))
    elif ref := _current_step(editor, gate):
        editor.redo_step(ref, reason, _prepare(workspace, editor))


def _current_step(state: RunState, gate: PendingGate) -> StepRef | None:
    """An open step, by preference of the gate's own flavor; else the stage's last. None before the stage has any."""
    stage = state.stage(None).category
    candidates = state.open_steps(stage) or [ref for ref in state.completed_steps() if ref.stage == stage][::-1]
    own = [ref for ref in candidates if ref.flavor.name == gate.required_by]
    return next(iter(own or candidates), None)


def _prepare(workspace: Workspace, editor: RunEditor) -> str | None:
    """Have a run from before kata kept gates do so now. Returns the id of the files that the new round starts from."""
    work_dir = known_tree(workspace, editor)
    if not editor.ledger.is_binding:
        keep_run(workspace, editor, work_dir)
    return Git(work_dir).tree_id()
