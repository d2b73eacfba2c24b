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
from kata.store.state import Store


class History:
    """Newest first. Each cycle is read when it is first reached, and once however many plugins ask."""

    def __init__(self, store: Store, cycles: list[Cycle], now: Cycle, summarise: Callable[[Cycle], Cooldown]) -> None:
        """`summarise` works out, from its runs, a cycle that has no cooldown to read."""
        self._store = store
        self._summarise = summarise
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
            source = self._store.cooldown_excerpt(cycle_id)
        except DamagedFile:
            source = self._cooldown(cycle_id)
        gaps = {run.bet_id: [gap for stage in run.stage_details for gap in stage.gaps] for run in source.run_summaries}
        return PastCycle(
            cycle_id=cycle_id,
            outcomes=frozen({bet.bet_id: bet.outcome for bet in source.report.bets}),
            gaps=frozen(gaps),
            ruled=frozen([one for one in source.proposals if isinstance(one, Proposal) and one.status != "open"]),
        )
