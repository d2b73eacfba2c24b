"""The project's gaps as they now stand. A plugin extends this to say which are one problem, and which are resolved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

from kata.errors import KataError
from kata.models.run import G, Gap, gap_with_id
from kata.models.summary import gap_key
from kata.store.state import Store


class GapIndex:
    """Every run's gaps, read when they are first needed. Here a gap is resolved only if it is stored so."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def by_run(self) -> dict[str, list[Gap]]:
        """The gaps as they are stored, each with an id, by their run's id."""
        found = {}
        for run_id in self.store.run_ids():
            folder = self.store.run(run_id)
            with suppress(KataError):  # Damage is reported by whatever reads the run itself.
                stages = map(folder.stage, folder.run().stage_sequence)
                found[run_id] = [gap_with_id(gap, run_id) for stage in stages for gap in stage.gaps]
        return found

    @cached_property
    def by_id(self) -> dict[str, Gap]:
        """The same gaps by their ids, oldest first."""
        gaps = [gap for gaps in self.by_run.values() for gap in gaps]
        gaps.sort(key=lambda gap: gap.recorded_at.timestamp() if gap.recorded_at else 0)
        return {gap.id: gap for gap in gaps if gap.id}

    def current(self, gap: G, run_id: str) -> G:
        """Return a gap of that run, or a cooldown's copy of one, with its id and its present `resolved_at`."""
        gap = gap_with_id(gap, run_id)
        resolved_at = gap.resolved_at or self.resolved_at(gap)
        return gap if resolved_at == gap.resolved_at else gap.model_copy(update={"resolved_at": resolved_at})

    def resolved_at(self, gap: Gap) -> datetime | None:
        """Return when the gap with this one's id was resolved, or None if it is open."""
        return self.by_id.get(gap.id or "", gap).resolved_at

    def excerpt(self, cycle_id: str) -> Any:
        """Return just a cooldown's `report`, `run_summaries` and `proposals`, or None to have all of it read."""
        return None

    def key(self, description: str) -> str:
        """Return what all the wordings of one problem share."""
        return gap_key(description)

    def similar(self, gaps: Sequence[Gap], shared_words: int = 1) -> Iterator[list[Gap]]:
        """For each gap, give a few others that share so many words with it, best first. Here there are none."""
        return ([] for _ in gaps)
