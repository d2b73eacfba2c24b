"""`project.artifacts`: copy files into a run and index them."""

from collections.abc import Iterator
from pathlib import Path

from kata.engine.lookup import find_run, runs_of
from kata.engine.run.state import RunState, StepRef
from kata.engine.workspace import ProjectAPI
from kata.models.artifact import Artifact
from kata.models.base import new_id, now
from kata.store.copies import free_place, staged_copy
from kata.store.paths import checked_name
from kata.store.runs import ARTIFACT_INDEX, SYNTHESIS


class Artifacts(ProjectAPI):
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
        store, source = self._store, self._workspace.cwd / file
        folder = find_run(store, run)
        where = (stage, flavor, step)
        _spot(RunState(store, folder), *where)  # A wrong name is refused before a large file is copied.
        with staged_copy(store.files, source, self._workspace.work_dir) as staged, store.change(folder.id) as change:
            position = RunState(store, folder)
            category, spot = position.stage(stage).category, _spot(position, *where)
            home = folder.folder(category, spot.flavor.name if spot else None)
            is_synthesis = type.strip().lower() == "synthesis"
            wanted = home / SYNTHESIS if is_synthesis else home / "artifacts" / checked_name(source.name, "file name")
            place = free_place(store.files, wanted, staged)
            artifact = Artifact.build(
                id=new_id(),
                stage_category=category,
                flavor=spot.flavor.name if spot else None,
                step=spot.step.type if spot and not is_synthesis else None,
                name=source.stem if name is None else name,
                file_name=place.name,
                file_path=folder.stored_path(place),
                summary=summary,
                agent_id=agent,
                type=type,
                recorded_at=now(),
            )
            newest = [known for known in folder.artifacts() if known.logical_name == artifact.name][-1:]
            if not place.exists():
                change.place(staged, place)
            elif newest and newest[0].replace(id=artifact.id, recorded_at=artifact.recorded_at) == artifact:
                return newest[0]
            if spot and not is_synthesis and artifact.file_path not in spot.step.artifacts:
                listed = spot.step.replace(artifacts=[*spot.step.artifacts, artifact.file_path])
                position.save_flavor(change, spot.flavor.with_step(spot.index, listed))
            change.append(home / ARTIFACT_INDEX, artifact)
            # Gates read the run's index, so it comes last.
            change.append(folder.artifact_log, artifact)
        return artifact

    def all(self, *, run: str | None = None, cycle: str | None = None) -> Iterator[tuple[str, Artifact]]:
        """Each artifact with its run's id."""
        return ((folder.id, found) for folder in runs_of(self._store, run, cycle) for found in folder.artifacts())


def _spot(position: RunState, stage: str | None, flavor: str | None, step: str | None) -> StepRef | None:
    """Before a stage has flavors, an artifact belongs to the stage as a whole."""
    if flavor is None and step is None and not position.stage(stage).selected_flavors:
        return None
    return position.spot(stage, flavor, step)
