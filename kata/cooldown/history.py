"""The finished cycles that a cooldown looks back on."""

from collections.abc import Callable, Iterator
from functools import cache

from kata.contexts.cooldown import PastCycle
from kata.errors import DamagedFile, warn
from kata.models.cooldown import Cooldown
from kata.models.cycle import Cycle
from kata.models.excerpt import CooldownExcerpt
from kata.models.frozen import frozen
from kata.models.proposal import Proposal
from kata.models.run import Gap
from kata.run.resolutions import Resolutions
from kata.store.state import Store


class History:
    """Newest first. Each cycle is read when it is first reached, and once however many plugins ask."""

    def __init__(
        self, store: Store, cycles: list[Cycle], now: Cycle, summarise: Callable[[Cycle], Cooldown], gaps: Resolutions
    ) -> None:
        """`summarise` works out, from its runs, a cycle that has no cooldown to read."""
        self._store = store
        self._summarise = summarise
        self._gaps = gaps
        self._earlier = {c.id: c for c in reversed(cycles) if c.state == "complete" and c.created_at < now.created_at}
        self._cooldown, self._outline = cache(self._read_cooldown), cache(self._read_outline)

    def cooldowns(self) -> Iterator[Cooldown]:
        return map(self._cooldown, self._earlier)

    def outlines(self) -> Iterator[PastCycle]:
        return map(self._outline, self._earlier)

    def _read_cooldown(self, cycle_id: str) -> Cooldown:
        try:
            stored = self._store.cooldown(cycle_id)
        except DamagedFile as error:
            warn(f"{error.message} The cycle's runs are read instead.")
            stored = None
        return frozen(stored or self._summarise(self._earlier[cycle_id]))

    def _read_outline(self, cycle_id: str) -> PastCycle:
        source: CooldownExcerpt | Cooldown
        try:
            source = self._gaps.excerpt(cycle_id)
        except DamagedFile:
            source = self._cooldown(cycle_id)
        gaps, defects = {}, {}
        for run in source.run_summaries:
            stored = [gap for stage in run.stage_details for gap in stage.gaps]
            gaps[run.bet_id] = [self._gaps.current(gap, run.run_id) for gap in stored]
            defects[run.bet_id] = self._open_defects(run.run_id)
        return PastCycle(
            cycle_id=cycle_id,
            outcomes=frozen({bet.bet_id: bet.outcome for bet in source.report.bets}),
            gaps=frozen(gaps),
            defects=frozen(defects),
            ruled=frozen([one for one in source.proposals if isinstance(one, Proposal) and one.status != "open"]),
        )

    def _open_defects(self, run_id: str) -> list[Gap]:
        """From the run itself, so that one recorded after its cooldown is not lost."""
        defects = [gap for gap in self._gaps.known.by_run.get(run_id, ()) if gap.kind == "defect"]
        return [gap for gap in defects if self._gaps.current(gap, run_id).resolved_at is None]
