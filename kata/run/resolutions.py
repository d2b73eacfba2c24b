"""When a gap was resolved: by hand, by the bet that was made for it, or by its proposal's change.

Only the first is stored with the gap. So reverting the change, or removing the bet, opens the gap again.
"""

from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property

from kata.errors import DamagedFile, KataError
from kata.models.cycle import Cycle
from kata.models.excerpt import CooldownExcerpt
from kata.models.proposal import Proposal
from kata.models.run import G, Gap, gap_with_id
from kata.run.known_gaps import KnownGaps
from kata.store.method import method_changes
from kata.store.state import Store


class Resolutions:
    def __init__(self, store: Store, cycles: list[Cycle]) -> None:
        self._store = store
        self._cycles = cycles
        self._bets = {bet.id: (cycle, bet) for cycle in cycles for bet in cycle.bets}
        self.known = KnownGaps(store)
        self.excerpt = cache(store.cooldown_excerpt)

    def current(self, gap: G, run_id: str) -> G:
        """A gap of that run, or a cooldown's copy of one, with its id and its `resolved_at` as they now are."""
        gap = gap_with_id(gap, run_id)
        stored = self.known.by_id.get(gap.id or "", gap)
        resolved_at = gap.resolved_at or stored.resolved_at or self._by_proposals.get(gap.id)
        return gap if resolved_at == gap.resolved_at else gap.model_copy(update={"resolved_at": resolved_at})

    @cached_property
    def _ruled(self) -> list[tuple[CooldownExcerpt, Proposal]]:
        ruled = []
        for cycle in self._cycles:
            with suppress(DamagedFile):  # Also raised for a cycle that has had no cooldown.
                cooldown = self.excerpt(cycle.id)
                ruled += [(cooldown, one) for one in cooldown.proposals if isinstance(one, Proposal)]
        return ruled

    @cached_property
    def _by_proposals(self) -> dict[str | None, datetime]:
        applied = {change.id: change.applied_at for change in method_changes(self._store)}
        resolved: dict[str | None, datetime] = {}
        for cooldown, proposal in self._ruled:
            if any(item.kind == "gap" for item in proposal.evidence):
                at = applied.get(proposal.change_id or "") or self._finished_at(proposal.bet_id)
                if at:
                    resolved |= {gap.id: at for gap in self._gaps_behind(proposal, cooldown)}
        return resolved

    def _finished_at(self, bet_id: str | None) -> datetime | None:
        """When the bet was completed, or the later one that took it up again."""
        if bet_id not in self._bets:
            return None
        cycle, bet = self._bets[bet_id]
        if bet.outcome in ("pending", bet.derived_outcome) and bet.run_id:
            with suppress(KataError):
                run = self._store.run(bet.run_id).run()
                if run.status == "completed":
                    return run.completed_at or cycle.updated_at
        elif bet.outcome == "complete":
            return cycle.updated_at
        later = (self._finished_at(one.bet_id) for _, one in self._ruled if one.continues == bet_id != one.bet_id)
        return next(filter(None, later), None)

    def _gaps_behind(self, proposal: Proposal, cooldown: CooldownExcerpt) -> list[Gap]:
        cited = [item for item in proposal.evidence if item.kind == "gap"]
        gaps = [self.known.by_id[item.id] for item in cited if item.id in self.known.by_id]
        for item in cited:
            if item.id is None:
                gaps += [gap for gap in self._gaps_of(item.bet_id) if gap.description == item.text]
        if proposal.evidence_total <= len(proposal.evidence):
            return gaps
        # Only the start of its evidence was stored.
        is_about_whole_runs = proposal.subject in self._bets
        if is_about_whole_runs:
            rest = [gap for bet_id in proposal.related_bet_ids for gap in self._gaps_of(bet_id) if gap.kind == "method"]
        else:
            keys = {self.known.key(item.text) for item in cited}
            rest = [gap for gap in self.known.by_id.values() if self.known.key(gap.description) in keys]
        made_at = cooldown.generated_at
        return gaps + [gap for gap in rest if not (made_at and gap.recorded_at and gap.recorded_at > made_at)]

    def _gaps_of(self, bet_id: str | None) -> list[Gap]:
        run_id = self._bets[bet_id][1].run_id if bet_id in self._bets else None
        return self.known.by_run.get(run_id or "", [])
