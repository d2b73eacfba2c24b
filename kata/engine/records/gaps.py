"""`project.gaps`: what the method did not cover."""

from collections.abc import Iterator

from kata.engine.run.editor import edit_run
from kata.engine.run.state import RunState, read_run, read_runs
from kata.engine.workspace import ProjectAPI
from kata.models.base import StageName, new_id, now
from kata.models.run import Gap


class PlacedGap(Gap):
    """A gap, and where it was recorded."""

    run_id: str
    stage: StageName


class Gaps(ProjectAPI):
    """What the method did not cover."""

    def record(
        self, run: str, description: str, *, severity: str, stage: str | None = None, once: bool = False
    ) -> PlacedGap:
        """Record a gap. With `once`, one that the run already has is returned instead, and is open again."""
        gap_id = self._workspace.record_id or new_id()
        gap = Gap.build(id=gap_id, description=description, severity=severity, recorded_at=now())
        with edit_run(self._workspace, run) as editor:
            same = [known for known in _placed(editor) if known.description == gap.description]
            if once and same:
                if all(known.resolved_at for known in same):
                    editor.set_gaps_resolved(gap.description, None)
                return next(one for one in _open(editor) if one.description == gap.description)
            category = editor.stage(stage).category
            editor.add_gap(category, gap)
        return PlacedGap(**dict(gap), run_id=editor.id, stage=category)

    def resolve(self, run: str, description: str) -> None:
        """Mark the run's open gaps that have this description as resolved. If it has none, nothing is written."""
        description = description.strip()  # As it was when it was recorded.
        if any(gap.description == description for gap in _open(read_run(self._store, run))):
            with edit_run(self._workspace, run) as editor:
                editor.set_gaps_resolved(description, now())

    def all(self, *, run: str | None = None, cycle: str | None = None) -> list[PlacedGap]:
        """The gaps of one run, of one cycle or of every run, resolved ones included."""
        return [gap for state in read_runs(self._store, run, cycle) for gap in _placed(state)]


def _open(state: RunState) -> Iterator[PlacedGap]:
    return (gap for gap in _placed(state) if gap.resolved_at is None)


def _placed(state: RunState) -> Iterator[PlacedGap]:
    for name, stage in state.stages.items():
        for gap in stage.gaps:
            yield PlacedGap(**{**dict(gap), "run_id": state.id, "stage": name})
