"""`project.artifacts`: copy files into a run and index them."""

from collections.abc import Iterator
from pathlib import Path

from kata.lookup import runs_of
from kata.models.artifact import Artifact
from kata.models.base import new_id, now
from kata.run.editor import edit_run
from kata.run.outputs import expected_names, present_artifacts
from kata.run.plan import plan_of
from kata.run.state import RunState, StepRef, read_run
from kata.store.copies import free_place, is_recorded_as, staged_copy
from kata.store.paths import checked_name
from kata.store.runs import ARTIFACT_INDEX, SYNTHESIS
from kata.workspace import ProjectAPI


class Artifacts(ProjectAPI):
    """The files that steps produce."""

    def record(
        self,
        run: str,
        file: Path | str,
        *,
        name: str | None = None,
        summary: str = "",
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        type: str = "artifact",
        agent: str | None = None,
    ) -> Artifact:
        """Keep a copy of `file`, known to gates by `name` or else its stem. An exact repeat adds nothing."""
        workspace, files = self._workspace, self._store.files
        source, where = workspace.cwd / file, (stage, flavor, step)
        before = read_run(self._store, run)
        _step_ref(before, *where)  # A wrong name is refused before a large file is copied.
        is_synthesis = type.strip().lower() == "synthesis"
        with staged_copy(files, source, workspace.work_dir) as staged, edit_run(workspace, before.id) as editor:
            folder, category, ref = editor.folder, editor.stage(stage).category, _step_ref(editor, *where)
            flavor_name = ref.flavor.name if ref else None
            home = folder.folder(category, flavor_name)
            wanted = home / SYNTHESIS if is_synthesis else home / "artifacts" / checked_name(source.name, "file name")
            place = free_place(files, wanted, staged)
            own_step = None if is_synthesis else ref
            artifact = Artifact.build(
                id=new_id(),
                stage_category=category,
                flavor=flavor_name,
                step=own_step.step.type if own_step else None,
                name=source.stem if name is None else name,
                file_name=place.name,
                file_path=folder.stored_path(place),
                # The original kata skips a line whose summary is empty.
                summary=self._store.masked(summary) if summary.strip() else "No summary was given.",
                agent_id=agent,
                type=type,
                recorded_at=now(),
            )
            if not place.exists():
                editor.change.place(staged, place)
            elif earlier := _repeated(editor, artifact):
                return earlier
            if own_step and artifact.file_path not in own_step.step.artifacts:
                editor.emit("artifact-recorded", file=artifact.file_path, **own_step.place)
            # Gates read the run's index, so that comes last.
            for index in (home / ARTIFACT_INDEX, folder.artifact_log):
                editor.change.append(index, artifact)
        return artifact

    def record_outputs(
        self,
        run: str,
        *,
        summary: str = "",
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
    ) -> list[Artifact]:
        """Record each file in a step's output folder that is not hidden, and not recorded as it is."""
        state = read_run(self._store, run)
        ref = state.step_ref(stage, flavor, step)
        folder = self._store.output_dir(state.id, ref.stage, ref.flavor.name)
        names = expected_names(plan_of(self._workspace, state), state, ref)
        present = present_artifacts(state, ref.stage, ref.flavor.name)
        copies = {artifact.logical_name: state.folder.file(artifact.file_path) for artifact in present}
        recorded = []
        for file in sorted(folder.rglob("*")):
            is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
            name = names.get(file, file.stem)
            earlier = [copies[name]] if name in copies else []
            if file.is_file() and not is_hidden and not is_recorded_as(self._store.files, file, earlier):
                recorded.append(self.record(state.id, file, name=name, summary=summary, **ref.arguments))
        return recorded

    def all(self, *, run: str | None = None, cycle: str | None = None) -> Iterator[tuple[str, Artifact]]:
        """Yield each artifact with its run's id."""
        return ((folder.id, found) for folder in runs_of(self._store, run, cycle) for found in folder.artifacts())


def _step_ref(state: RunState, stage: str | None, flavor: str | None, step: str | None) -> StepRef | None:
    """Return the step that an artifact belongs to, or None if the stage has no flavors yet."""
    if flavor is None and step is None and not state.stage(stage).selected_flavors:
        return None
    return state.step_ref(stage, flavor, step)


def _repeated(state: RunState, artifact: Artifact) -> Artifact | None:
    """Return the newest artifact of this name, if it differs only in its id and time."""
    named = [known for known in state.folder.current_artifacts() if known.logical_name == artifact.name]
    if named and named[-1].replace(id=artifact.id, recorded_at=artifact.recorded_at) == artifact:
        return named[-1]
    return None
