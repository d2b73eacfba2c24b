"""Keep what a round left in `rounds/<number>/`, laid out as the run is, before its work is sent back."""

from collections.abc import Sequence

from kata.models.artifact import Artifact
from kata.models.run import FlavorState, StageState
from kata.store.copies import same_content, staged_copy
from kata.store.runs import ROUNDS, STATE, SYNTHESIS, RunFolder
from kata.store.state import Store
from kata.store.transaction import Transaction


def keep_round(
    store: Store, change: Transaction, run: RunFolder, number: int, stage: StageState, flavors: Sequence[FlavorState]
) -> None:
    """Artifacts stay where they are, so that their stored paths stay valid."""
    kept = run.path / ROUNDS / str(number) / "stages" / stage.category
    if synthesis := run.synthesis(stage.category):
        with staged_copy(store.files, synthesis, store.path) as copy:
            change.place(copy, kept / SYNTHESIS)
        stage = stage.replace(synthesis_artifact=run.stored_path(kept / SYNTHESIS))
        if all(artifact.file_path != run.stored_path(synthesis) for artifact in run.artifacts()):
            change.remove(synthesis)
    change.write(kept / STATE, stage)
    for flavor in flavors:
        change.write(kept / "flavors" / flavor.name / STATE, flavor)


def clear_drafts(store: Store, change: Transaction, run: RunFolder, artifacts: Sequence[Artifact]) -> None:
    """Remove the drafts that these artifacts are copies of, so that the next round does not hand them in again."""
    copies = [run.file(artifact.file_path) for artifact in artifacts]
    for stage, flavor in {(artifact.stage_category, artifact.flavor) for artifact in artifacts if artifact.flavor}:
        for draft in sorted(store.output_dir(run.id, stage, flavor).rglob("*")):
            if draft.is_file() and not draft.is_symlink() and any(same_content(copy, draft) for copy in copies):
                change.remove(draft)
