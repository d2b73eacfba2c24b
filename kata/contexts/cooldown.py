"""What a cooldown's hooks get to look at."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kata.engine.cooldown.history import History, PastCycle
from kata.errors import NotFound
from kata.models.cooldown import Cooldown, DamagedRun
from kata.models.cycle import Bet, Cycle
from kata.models.decision import Decision
from kata.models.learning import Learning
from kata.models.summary import RunSummary
from kata.models.usage import BudgetStatus
from kata.store.runs import RunFolder


@dataclass(frozen=True, kw_only=True)
class CooldownContext:
    """`cycle` and `summaries` are an analyzer's main input. The rest is read only when it is asked for."""

    #: With its bets' outcomes settled.
    cycle: Cycle
    #: One for each bet whose run could be read, in the order of the bets.
    summaries: list[RunSummary]
    budget: BudgetStatus
    #: The project's folder in the caller's tree.
    work_dir: Path
    kata_dir: Path
    _learnings: Callable[[], Iterator[Learning]] = field(repr=False)
    _history: History = field(repr=False)
    #: The runs whose state can't be read. They have no summary, and their bets' outcomes don't follow them.
    damaged_runs: list[DamagedRun] = field(default_factory=list)

    def bet(self, bet_id: str) -> Bet:
        return {bet.id: bet for bet in self.cycle.bets}[bet_id]

    def summary(self, bet_id: str) -> RunSummary | None:
        return next((summary for summary in self.summaries if summary.bet_id == bet_id), None)

    def decisions(self, run_id: str | None = None) -> Iterator[Decision]:
        """Stream the decisions of one run, or of the whole cycle."""
        if run_id is not None and all(bet.run_id != run_id for bet in self.cycle.bets):
            raise NotFound(f"Cycle {self.cycle.label} has no run '{run_id}'.", "Give a bet's whole `run_id`.")
        for summary in self.summaries:
            if run_id in (None, summary.run_id):
                yield from RunFolder(self.kata_dir / "runs" / summary.run_id).decisions()

    def learnings(self) -> Iterator[Learning]:
        """Every learning that is not archived, with those that this cooldown is about to store."""
        return self._learnings()

    def earlier_cooldowns(self) -> Iterator[Cooldown]:
        """Earlier finished cycles, newest first. One with no stored cooldown is summarised from its runs."""
        return self._history.cooldowns()

    def earlier_cycles(self) -> Iterator[PastCycle]:
        """The same cycles in brief: outcomes, gaps and rulings. Over a long history this is much quicker."""
        return self._history.outlines()
