"""What a cooldown's hooks get to look at."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from kata.contexts.gaps import GapIndex
from kata.contexts.history import History, PastCycle
from kata.errors import NotFound
from kata.models.cooldown import Cooldown, DamagedRun
from kata.models.cycle import Bet, Cycle
from kata.models.decision import Decision
from kata.models.event import Event
from kata.models.learning import Learning
from kata.models.run import Gap
from kata.models.summary import RunSummary
from kata.models.usage import BudgetStatus
from kata.store.method import method_version
from kata.store.runs import RunFolder
from kata.store.state import Store

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class CooldownContext:
    """`cycle` and `summaries` are an analyzer's main input. The rest is read only when it is asked for."""

    #: The cycle, with its bets' outcomes settled.
    cycle: Cycle
    #: One for each bet whose run could be read, in the order of the bets.
    summaries: list[RunSummary]
    budget: BudgetStatus
    #: The project's folder in the caller's tree.
    work_dir: Path
    kata_dir: Path
    #: The files of `.kata/`. Only read them: a dry run must write nothing.
    store: Store = field(repr=False)
    _gaps: GapIndex = field(repr=False)
    _history: History = field(repr=False)
    _new_learnings: Sequence[Learning] = field(default=(), repr=False)
    #: The runs whose state can't be read. They have no summary, and their bets' outcomes don't follow them.
    damaged_runs: list[DamagedRun] = field(default_factory=list)
    _results: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, function: Callable[[Self], T]) -> T:
        """Return `function(context)`, calling it only the first time. Use it in a hook that is called many times."""
        if function not in self._results:
            self._results[function] = function(self)
        result: T = self._results[function]
        return result

    def bet(self, bet_id: str) -> Bet:
        """One of the cycle's bets."""
        return {bet.id: bet for bet in self.cycle.bets}[bet_id]

    def summary(self, bet_id: str) -> RunSummary | None:
        """The summary of a bet's run, if it has one."""
        return next((summary for summary in self.summaries if summary.bet_id == bet_id), None)

    def decisions(self, run_id: str | None = None) -> Iterator[Decision]:
        """Stream the decisions of one run, or of the whole cycle."""
        for folder in self._folders(run_id):
            yield from folder.decisions()

    def events(self, run_id: str | None = None) -> Iterator[Event]:
        """Stream the events of one run, or of the whole cycle, run by run."""
        for folder in self._folders(run_id):
            yield from folder.events()

    def _folders(self, run_id: str | None) -> list[RunFolder]:
        if run_id is not None and all(bet.run_id != run_id for bet in self.cycle.bets):
            raise NotFound(f"Cycle {self.cycle.label} has no run '{run_id}'.", "Give a bet's whole `run_id`.")
        wanted = [summary.run_id for summary in self.summaries if run_id in (None, summary.run_id)]
        return [self.store.run(one) for one in wanted]

    def learnings(self) -> Iterator[Learning]:
        """Every learning that is not archived, with those that this cooldown is about to store."""
        for learning in self.store.learnings():
            if not learning.archived and learning.cycle_id != self.cycle.id:
                yield learning
        yield from self._new_learnings

    def gap_key(self, description: str) -> str:
        """Return a key as `kata.gap_key` does, but the same one for gaps that are linked, even through others."""
        return self._gaps.key(description)

    def similar_gaps(self, gaps: Sequence[Gap]) -> Iterator[list[Gap]]:
        """For each gap, yield up to three of the project's that share two or more words with it, best first."""
        return self._gaps.similar(gaps, shared_words=2)

    def method_version(self) -> str:
        """The version of the method as it now is, to compare with a summary's."""
        return method_version(self.store)

    def earlier_cooldowns(self) -> Iterator[Cooldown]:
        """Earlier finished cycles, newest first. One with no stored cooldown is summarised from its runs."""
        return self._history.cooldowns()

    def earlier_cycles(self) -> Iterator[PastCycle]:
        """The same cycles in brief: outcomes, gaps and rulings. Over a long history this is much quicker."""
        return self._history.outlines()
