"""`project.gaps`: what the method did not cover, and the defects that were found on the way."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kata.errors import InvalidInput, NotFound
from kata.lookup import all_cycles, by_prefix
from kata.models.base import StageName, new_id, now
from kata.models.run import Gap, gap_with_id
from kata.run.editor import edit_run
from kata.run.state import RunState, read_run, read_runs
from kata.workspace import ProjectAPI

if TYPE_CHECKING:
    from kata.contexts.gaps import GapIndex


class PlacedGap(Gap):
    """A gap, and where it was recorded."""

    run_id: str
    stage: StageName


class Gaps(ProjectAPI):
    """What the method did not cover, and the defects that were found on the way."""

    def record(
        self,
        run: str,
        description: str,
        *,
        severity: str,
        stage: str | None = None,
        once: bool = False,
        kind: str = "method",
        same_as: str | None = None,
        id: str | None = None,
    ) -> PlacedGap:
        """Record a gap of the kind `method` or `defect`. `same_as` is the id of an earlier gap to link it to.

        With `once`, one that the run already has is returned instead, and is open again. `id` is a UUID to store it by.
        """
        links = None if same_as is None else [_find(self.index(), same_as)[1]]
        gap_id = id or new_id()
        gap = Gap.build(
            id=gap_id, description=description, severity=severity, kind=kind, same_as=links, recorded_at=now()
        )
        with edit_run(self._workspace, run) as editor:
            same = [one for one in _placed(editor) if (one.description, one.kind) == (gap.description, gap.kind)]
            if once and same:
                known = next((one for one in same if one.resolved_at is None), same[0])
                editor.change_gap(known.id, resolved_at=None, same_as=_joined(known, links or []))
                return _one(editor, known.id)
            category = editor.stage(stage).category
            editor.add_gap(category, gap)
        return PlacedGap(**dict(gap), run_id=editor.id, stage=category)

    def link(self, gap: str, same_as: str) -> PlacedGap:
        """Store that two gaps, given by their ids, are one problem. Returns the first."""
        index = self.index()
        run_id, gap_id = _find(index, gap)
        _, other_id = _find(index, same_as)
        if gap_id == other_id:
            raise InvalidInput("A gap can't be linked to itself.", "Give two ids from `kata gap list`.")
        with edit_run(self._workspace, run_id) as editor:
            editor.change_gap(gap_id, same_as=_joined(_one(editor, gap_id), [other_id]))
        return _one(editor, gap_id)

    def resolve(self, gap: str) -> PlacedGap:
        """Mark the gap that has this id as resolved. A repeat changes nothing."""
        run_id, gap_id = _find(self.index(), gap)
        with edit_run(self._workspace, run_id) as editor:
            editor.change_gap(gap_id, resolved_at=_one(editor, gap_id).resolved_at or now())
        return _one(editor, gap_id)

    def resolve_described(self, run: str, description: str) -> None:
        """Mark the run's open gaps that have this description as resolved. If it has none, nothing is written."""
        gaps = [gap for gap in _placed(read_run(self._store, run)) if gap.description == description.strip()]
        open_ids = [gap.id for gap in gaps if gap.resolved_at is None]
        if open_ids:
            with edit_run(self._workspace, run) as editor:
                for gap_id in open_ids:
                    editor.change_gap(gap_id, resolved_at=now())

    def all(self, *, run: str | None = None, cycle: str | None = None) -> list[PlacedGap]:
        """The gaps of one run, of one cycle or of every run, resolved ones included."""
        gaps = [gap for state in read_runs(self._store, run, cycle) for gap in _placed(state)]
        if not gaps:
            return []
        index = self.index()
        return [index.current(gap, gap.run_id) for gap in gaps]

    def index(self) -> "GapIndex":
        """Return every gap of the project as it now stands, as the hook `kata_gap_index` gives it."""
        return self._workspace.host.gap_index(self._store, all_cycles(self._store))


def _find(index: "GapIndex", ref: str) -> tuple[str, str]:
    """Return the ids of the run and of the gap that an id, or the start of one, stands for."""
    runs = {gap.id: run_id for run_id, gaps in index.by_run.items() for gap in gaps if gap.id}
    gap_id = by_prefix("gap", ref, runs, "kata gap list")
    return runs[gap_id], gap_id


def _joined(gap: Gap, links: list[str]) -> list[str] | None:
    return [one for one in dict.fromkeys([*(gap.same_as or ()), *links]) if one != gap.id] or None


def _one(state: RunState, gap_id: str | None) -> PlacedGap:
    for gap in _placed(state):
        if gap.id == gap_id:
            return gap
    raise NotFound(f"Run {state.id} no longer has the gap {gap_id}.", "See `kata gap list`.")


def _placed(state: RunState) -> Iterator[PlacedGap]:
    for name, stage in state.stages.items():
        for gap in stage.gaps:
            yield PlacedGap(**{**dict(gap_with_id(gap, state.id)), "run_id": state.id, "stage": name})
