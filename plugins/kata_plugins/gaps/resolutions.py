"""Work out when a gap was resolved: by hand, by the bet that was made for it, or by its proposal's change.

Only the first is stored with the gap. So reverting the change, or removing the bet, opens the gap again.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from kata import Cycle, DamagedFile, Gap, KataError, Proposal, Store, until_changed
from kata_plugins.gaps.excerpt import CooldownExcerpt
from kata_plugins.gaps.known import KnownGaps
from kata_plugins.improve.api import method_changes


class Resolutions(KnownGaps):
    """The gaps, with those that a proposal's bet or change has resolved."""

    def __init__(self, store: Store, cycles: Sequence[Cycle]) -> None:
        super().__init__(store)
        self._cycles = cycles
        self._excerpts: dict[str, CooldownExcerpt] = {}
        self._bets = {bet.id: (cycle, bet) for cycle in cycles for bet in cycle.bets}

    def resolved_at(self, gap: Gap) -> datetime | None:
        return super().resolved_at(gap) or self._by_proposals.get(gap.id)

    def excerpt(self, cycle_id: str) -> CooldownExcerpt | None:
        if cycle_id not in self._excerpts:
            with suppress(DamagedFile):  # This is also raised for a cycle that has had no cooldown.
                file = f"{self.store.cooldowns_dir}/{cycle_id}.json"
                self._excerpts[cycle_id] = until_changed(file, "excerpt", lambda: self._read_excerpt(cycle_id))
        return self._excerpts.get(cycle_id)

    def _read_excerpt(self, cycle_id: str) -> CooldownExcerpt:
        return self.store.files.machine_record(self.store.cooldown_file(cycle_id), CooldownExcerpt)

    @cached_property
    def _ruled(self) -> list[tuple[datetime | None, Proposal]]:
        """Each proposal that was ruled on, after the time of its cooldown."""
        ruled = []
        for cycle in self._cycles:
            if cooldown := self.excerpt(cycle.id):
                ruled += [(cooldown.generated_at, one) for one in cooldown.proposals if isinstance(one, Proposal)]
        return ruled

    @cached_property
    def _by_proposals(self) -> dict[str | None, datetime]:
        applied = {change.id: change.applied_at for change in method_changes(self.store)}
        resolved: dict[str | None, datetime] = {}
        for made_at, proposal in self._ruled:
            if any(item.kind == "gap" for item in proposal.evidence):
                at = applied.get(proposal.change_id or "") or self._finished_at(proposal.bet_id)
                if at:
                    resolved |= {gap.id: at for gap in self._gaps_behind(proposal, made_at)}
        return resolved

    def _finished_at(self, bet_id: str | None) -> datetime | None:
        """Return when the bet was completed, or the later one that took it up again."""
        if bet_id not in self._bets:
            return None
        cycle, bet = self._bets[bet_id]
        if bet.outcome in ("pending", bet.derived_outcome) and bet.run_id:
            with suppress(KataError):
                run = self.store.run(bet.run_id).run()
                if run.status == "completed":
                    return run.completed_at or cycle.updated_at
        elif bet.outcome == "complete":
            return cycle.updated_at
        later = (self._finished_at(one.bet_id) for _, one in self._ruled if one.continues == bet_id != one.bet_id)
        return next(filter(None, later), None)

    def _gaps_behind(self, proposal: Proposal, made_at: datetime | None) -> list[Gap]:
        cited = [item for item in proposal.evidence if item.kind == "gap"]
        gaps = [self.by_id[item.id] for item in cited if item.id in self.by_id]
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
            keys = {self.key(item.text) for item in cited}
            rest = [gap for gap in self.by_id.values() if self.key(gap.description) in keys]
        return gaps + [gap for gap in rest if not (made_at and gap.recorded_at and gap.recorded_at > made_at)]

    def _gaps_of(self, bet_id: str | None) -> list[Gap]:
        run_id = self._bets[bet_id][1].run_id if bet_id in self._bets else None
        return self.by_run.get(run_id or "", [])
