"""`project.gaps`: what the method did not cover."""

from collections.abc import Iterator

from kata.engine.lookup import find_run
from kata.engine.run.state import RunState
from kata.engine.run.surveys import positions
from kata.engine.workspace import ProjectAPI
from kata.models.base import StageCategory, new_id, now
from kata.models.run import Gap


class PlacedGap(Gap):
    run_id: str
    stage: StageCategory


class Gaps(ProjectAPI):
    def record(
        self, run: str, description: str, *, severity: str, stage: str | None = None, once: bool = False
    ) -> PlacedGap:
        """Record a gap. With `once`, one that the run already has is returned instead of being added again."""
        gap = Gap.build(id=new_id(), description=description, severity=severity, recorded_at=now())
        folder = find_run(self._store, run)
        with self._store.change(folder.id) as change:
            position = RunState(self._store, folder)
            if once and (same := [known for known in _placed(position) if known.description == gap.description]):
                return same[0]
            state = position.stage(stage)
            position.save_stage(change, state.replace(gaps=[*state.gaps, gap]))
        return PlacedGap(**dict(gap), run_id=folder.id, stage=state.category)

    def all(self, *, run: str | None = None, cycle: str | None = None) -> list[PlacedGap]:
        return [gap for position in positions(self._store, run, cycle) for gap in _placed(position)]


def _placed(position: RunState) -> Iterator[PlacedGap]:
    for stage, state in position.stages.items():
        for gap in state.gaps:
            yield PlacedGap(**{**dict(gap), "run_id": position.run.id, "stage": stage})
