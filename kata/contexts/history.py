"""The finished cycles that a cooldown looks back on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

from kata.contexts.gaps import GapIndex
from kata.errors import DamagedFile, warn
from kata.models.cooldown import Cooldown
from kata.models.cycle import BetOutcome, Cycle
from kata.models.frozen import frozen
from kata.models.proposal import Proposal
from kata.models.run import Gap


@dataclass(frozen=True, kw_only=True)
class PastCycle:
    """The outcomes, gaps and decided proposals of an earlier cycle."""

    cycle_id: str
    #: By the bet's id.
    outcomes: dict[str, BetOutcome]
    #: By the bet's id, for each run that was summarised. One that was resolved since has `resolved_at`.
    gaps: dict[str, list[Gap]]
    #: The proposals that were accepted, applied or dismissed.
    ruled: list[Proposal]
    #: By the bet's id, the defects that are still open.
    defects: dict[str, list[Gap]] = field(default_factory=dict)


class History:
    """The finished cycles before one, newest first. Each is read once, when it is first reached."""

    def __init__(self, gaps: GapIndex, cycles: list[Cycle], now: Cycle, summarise: Callable[[Cycle], Cooldown]) -> None:
        """`summarise` works out, from its runs, a cycle that has no cooldown to read."""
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
            stored = self._gaps.store.cooldown(cycle_id)
        except DamagedFile as error:
            warn(f"{error.message} The cycle's runs are read instead.")
            stored = None
        return frozen(stored or self._summarise(self._earlier[cycle_id]))

    def _read_outline(self, cycle_id: str) -> PastCycle:
        source: Cooldown = self._gaps.excerpt(cycle_id) or self._cooldown(cycle_id)
        gaps, defects = {}, {}
        for run in source.run_summaries:
            stored = [gap for stage in run.stage_details for gap in stage.gaps]
            gaps[run.bet_id] = [self._gaps.current(gap, run.run_id) for gap in stored]
            # These come from the run itself, so that one recorded after its cooldown is not lost.
            found = [gap for gap in self._gaps.by_run.get(run.run_id, ()) if gap.kind == "defect"]
            defects[run.bet_id] = [gap for gap in found if self._gaps.resolved_at(gap) is None]
        return PastCycle(
            cycle_id=cycle_id,
            outcomes=frozen({bet.bet_id: bet.outcome for bet in source.report.bets}),
            gaps=frozen(gaps),
            defects=frozen(defects),
            ruled=frozen([one for one in source.proposals if isinstance(one, Proposal) and one.status != "open"]),
        )
