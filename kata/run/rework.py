"""Send work back: open a new round in which one step, or a stage and all after it, is done again."""

from typing import Any

from kata.errors import InvalidInput
from kata.models.artifact import Artifact
from kata.models.base import StageName
from kata.models.run import FINISHED, PendingGate
from kata.run.checkout import known_tree, tree_id
from kata.run.editor import RunEditor
from kata.run.rules import rework_target
from kata.store.copies import is_recorded_as, masked_copy
from kata.store.runs import SYNTHESIS
from kata.workspace import Workspace


def send_back(workspace: Workspace, editor: RunEditor, to: str, reason: str, *, by_kata: bool = False) -> None:
    """Redo the stage `to` and all after it, with the flavors that they had."""
    stage, sequence = editor.stage(to).category, editor.run.stage_sequence
    if editor.run.status == "failed":
        workspace.require_a_person("reopen a run that has failed")
    if not editor.has_begun or sequence.index(stage) > sequence.index(editor.current or sequence[-1]):
        raise InvalidInput(
            f"The run has not reached its {stage} stage, so there is nothing of it to redo.",
            f"See `kata run status {editor.id}`.",
        )
    stages = sequence[sequence.index(stage) :]
    artifacts = [artifact for artifact in editor.folder.current_artifacts() if artifact.stage_category in stages]
    _open_round(
        workspace, editor, artifacts, stages, stage=stage, stages=stages, reason=reason, by_kata=by_kata or None
    )
    editor.withdraw(lambda gate: gate.scope in ("work", "landing"))
    editor.begin_stage(stage)


def redo_after_rejection(
    workspace: Workspace, editor: RunEditor, stage: StageName, gate: PendingGate, why: str
) -> None:
    """Redo the step that the run is at, by preference in the hold's own flavor. Of a finished stage, redo all.

    A review only judges what was built, so a no to its work redoes the build.
    """
    if editor.run.status == "failed":
        return
    target = rework_target(editor, stage)
    if gate.scope == "work" and editor.kind(stage) == "review" and target and editor.kind(target) == "build":
        send_back(workspace, editor, target, why)
        return
    if editor.stages[stage].status in FINISHED:
        send_back(workspace, editor, stage, why)
        return
    current = editor.stage(None).category
    steps = editor.open_steps(current) or [ref for ref in editor.completed_steps() if ref.stage == current][::-1]
    if steps:
        ref = next((one for one in steps if one.flavor.name == gate.required_by), steps[0])
        artifacts = [one for one in editor.folder.current_artifacts() if one.file_path in ref.step.artifacts]
        _open_round(workspace, editor, artifacts, [current], stages=[], reason=why, **ref.place)
        editor.withdraw(lambda other: other.scope == "work" and other.required_by == ref.flavor.name)


def _open_round(
    workspace: Workspace, editor: RunEditor, artifacts: list[Artifact], redone: list[StageName], **fields: Any
) -> None:
    """Emit `run-reworked`. The `artifacts` stay where they are, but no longer satisfy a gate."""
    for stage in redone:
        _set_synthesis_aside(editor, stage)
    _remove_drafts(editor, artifacts)
    tree, ids = tree_id(workspace, known_tree(workspace, editor)), [artifact.id for artifact in artifacts]
    editor.emit("run-reworked", round=editor.run.round + 1, superseded=ids, tree=tree, **fields)


def _set_synthesis_aside(editor: RunEditor, stage: StageName) -> None:
    folder = editor.folder
    if synthesis := folder.synthesis(stage):
        with masked_copy(editor.store.files, synthesis) as copy:
            editor.change.place(copy, folder.path / "rounds" / str(editor.run.round) / "stages" / stage / SYNTHESIS)
        if all(artifact.file_path != folder.stored_path(synthesis) for artifact in folder.artifacts()):
            editor.change.remove(synthesis)


def _remove_drafts(editor: RunEditor, artifacts: list[Artifact]) -> None:
    """Remove the drafts that these artifacts are copies of, so that the next round does not hand them in again."""
    copies = [editor.folder.file(artifact.file_path) for artifact in artifacts]
    for stage, flavor in {(artifact.stage_category, artifact.flavor) for artifact in artifacts if artifact.flavor}:
        for draft in sorted(editor.store.output_dir(editor.id, stage, flavor).rglob("*")):
            if draft.is_file() and not draft.is_symlink() and is_recorded_as(editor.store.files, draft, copies):
                editor.change.remove(draft)
