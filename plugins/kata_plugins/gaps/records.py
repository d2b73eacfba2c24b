"""`project.gaps`: what the method did not cover, and the defects that were found on the way."""

from collections.abc import Iterator

from kata import (
    Gap,
    GapIndex,
    InvalidInput,
    Model,
    NotFound,
    Project,
    RunEditor,
    RunState,
    StageName,
    all_cycles,
    by_prefix,
    gap_with_id,
    instance_of,
    new_id,
    now,
    replayable,
)


class PlacedGap(Gap):
    """A gap, and where it was recorded."""

    run_id: str
    stage: StageName


class SimilarGap(Model):
    """An earlier gap that may be the same problem."""

    id: str
    description: str


class RecordedGap(PlacedGap):
    """A gap, with up to three earlier ones that are worded like it."""

    similar: list[SimilarGap]

    @property
    def advice(self) -> str:
        """Lines that list the similar gaps, to add to a reply. Empty if there are none."""
        lines = [f"\n  {one.id[:8]}  {' '.join(one.description[:200].split())}" for one in self.similar]
        return "".join(["\nSimilar gaps:", *lines]) if lines else ""


class Gaps:
    """What the method did not cover, and the defects that were found on the way."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @replayable(PlacedGap)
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
        gap_id, description = id or new_id(), self._project.store.masked(description)
        gap = Gap.build(
            id=gap_id, description=description, severity=severity, kind=kind, same_as=links, recorded_at=now()
        )
        with self._project.runs.edit(run, ("gap", description, severity, kind, stage, id)) as editor:
            same = [one for one in _placed(editor) if (one.description, one.kind) == (gap.description, gap.kind)]
            if once and same:
                known = next((one for one in same if one.resolved_at is None), same[0])
                _change(editor, known.id, resolved_at=None, same_as=_joined(known, links or []))
                return _one(editor, known.id)
            category = editor.stage(stage).category
            editor.emit("gap-recorded", stage=category, gap=gap)
            return editor.change.reply(PlacedGap(**dict(gap), run_id=editor.id, stage=category))

    def link(self, gap: str, same_as: str) -> PlacedGap:
        """Store that two gaps, given by their ids, are one problem. Returns the first."""
        index = self.index()
        run_id, gap_id = _find(index, gap)
        _, other_id = _find(index, same_as)
        if gap_id == other_id:
            raise InvalidInput("A gap can't be linked to itself.", "Give two ids from `kata gap list`.")
        with self._project.runs.edit(run_id) as editor:
            _change(editor, gap_id, same_as=_joined(_one(editor, gap_id), [other_id]))
        return _one(editor, gap_id)

    def resolve(self, gap: str) -> PlacedGap:
        """Mark the gap that has this id as resolved. A repeat changes nothing."""
        run_id, gap_id = _find(self.index(), gap)
        with self._project.runs.edit(run_id) as editor:
            _change(editor, gap_id, resolved_at=_one(editor, gap_id).resolved_at or now())
        return _one(editor, gap_id)

    def resolve_described(self, run: str, description: str) -> None:
        """Mark the run's open gaps that have this description as resolved. If it has none, nothing is written."""
        description = self._project.store.masked(description.strip())
        gaps = [gap for gap in _placed(self._project.runs.state(run)) if gap.description == description]
        open_ids = [gap.id for gap in gaps if gap.resolved_at is None]
        if open_ids:
            with self._project.runs.edit(run) as editor:
                for gap_id in open_ids:
                    _change(editor, gap_id, resolved_at=now())

    def all(self, *, run: str | None = None, cycle: str | None = None) -> list[PlacedGap]:
        """Return the gaps of one run, of one cycle or of every run, resolved ones included."""
        runs = self._project.runs
        states = runs.states(cycle=cycle) if run is None else [runs.state(run)]
        gaps = [gap for state in states for gap in _placed(state)]
        if not gaps:
            return []
        index = self.index()
        return [index.current(gap, gap.run_id) for gap in gaps]

    def with_similar(self, gap: PlacedGap) -> RecordedGap:
        """Return the gap with the project's others that are most like it in wording, resolved ones included."""
        [found] = self.index().similar([gap])
        similar = [SimilarGap(id=one.id or "", description=one.description[:1000]) for one in found]
        return RecordedGap(**dict(gap), similar=similar)

    def index(self) -> GapIndex:
        """Return every gap of the project as it now stands, as the hook `kata_gap_index` gives it."""
        store = self._project.store
        found = self._project.plugins.call(
            "kata_gap_index", instance_of(GapIndex), store=store, cycles=tuple(all_cycles(store))
        )
        return found[0].value if found else GapIndex(store)


def _find(index: GapIndex, ref: str) -> tuple[str, str]:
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


def _change(editor: RunEditor, gap_id: str | None, **changes: object) -> None:
    """Change fields of the gap that has this id."""
    for name, stage in editor.stages.items():
        for gap in stage.gaps:
            if gap.id == gap_id and gap.replace(**changes) != gap:
                editor.emit("gap-changed", stage=name, gap=gap.replace(**changes))
