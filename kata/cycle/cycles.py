"""`project.cycles`: plan cycles and their bets."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

from kata.cycle.bets import bet_ids, choose_kata, default_kata, new_bet, stages_of
from kata.cycle.budget import budget_status
from kata.cycle.editor import CycleEditor, blank_cycle, edit_cycles
from kata.cycle.start import CycleStart, start_cycle
from kata.lookup import all_cycles, find_bet, find_cycle
from kata.models.base import StageName, title_of
from kata.models.cycle import Bet, Budget, Cycle, KataChoice
from kata.models.usage import CycleView
from kata.store.replay import replayable
from kata.store.state import Store
from kata.store.transaction import Transaction
from kata.workspace import ProjectAPI


class Cycles(ProjectAPI):
    """A cycle is named by its id, the start of it, its name or `latest`; a bet by its id or its description."""

    def get(self, cycle: str) -> Cycle:
        """One cycle, with its bets."""
        return find_cycle(self._store, cycle)

    def all(self) -> list[Cycle]:
        """Return every cycle, oldest first."""
        return all_cycles(self._store)

    def status(self, cycle: str | Cycle) -> CycleView:
        """A cycle, with what it and each of its bets have spent."""
        found = self.get(cycle) if isinstance(cycle, str) else cycle
        return CycleView(status=budget_status(self._workspace.host, self._store, found), cycle=found)

    def new(
        self,
        name: str | None = None,
        *,
        token_budget: int | None = None,
        cost_budget: float | None = None,
        time_budget: str | None = None,
        reserve: float | None = None,
        id: str | None = None,
    ) -> Cycle:
        """Make a cycle to plan. `reserve` is the percentage kept back for the cooldown. `id` is a UUID for it."""
        budget = Budget.build(token_budget=token_budget, cost_budget=cost_budget, time_budget=time_budget)
        with self.edit() as editor:
            cycle = blank_cycle(self.all(), name, budget, reserve)
            return editor.save(cycle.replace(id=id or cycle.id))

    def update(
        self,
        cycle: str,
        *,
        name: str | None = None,
        token_budget: int | None = None,
        cost_budget: float | None = None,
        time_budget: str | None = None,
        reserve: float | None = None,
    ) -> Cycle:
        """Change whichever of these are given."""
        with self.edit() as editor:
            before = self.get(cycle)
            budget = before.budget.replace(
                **_given(token_budget=token_budget, cost_budget=cost_budget, time_budget=time_budget)
            )
            after = before.replace(budget=budget, **_given(name=name, cooldown_reserve=reserve))
            return editor.save(after)

    @replayable(Cycle)
    def add_bet(
        self,
        cycle: str,
        description: str,
        *,
        appetite: float = 20,
        kata: str | None = None,
        stages: Sequence[str] | None = None,
        after: Sequence[str] = (),
        tags: Mapping[str, str] | None = None,
        title: str | None = None,
        body: str | None = None,
        issues: Sequence[str] = (),
        checks: Sequence[str] = (),
        id: str | None = None,
    ) -> Cycle:
        """Add a bet, to begin `after` other bets of the cycle. It is the last of the cycle returned.

        In an active cycle it gets its run at once, if it has a kata. Its build must pass the commands in `checks`.
        `id` is a UUID to store it by.
        """
        choice = choose_kata(self._store, kata, stages)
        bet = new_bet(description, title=title, body=body, issues=issues, checks=checks, appetite=appetite)
        bet = bet.replace(id=id or bet.id, kata=choice, domain_tags=tags or None)
        with self.edit(request=("add-bet", cycle, description)) as editor:
            before = self.get(cycle)
            return editor.transaction.reply(editor.add_bets(before, [bet.replace(after=bet_ids(before, after))]))

    def update_bet(
        self,
        bet: str,
        *,
        description: str | None = None,
        appetite: float | None = None,
        kata: str | None = None,
        stages: Sequence[str] | None = None,
        after: Sequence[str] | None = None,
        title: str | None = None,
    ) -> Cycle:
        """Change a bet. Once it has a run, only its appetite and what it waits for can change."""
        title = title and title_of(title)
        fixed_by_run = _given(description=description, title=title, kata=choose_kata(self._store, kata, stages))
        with self.edit() as editor:
            before, found = find_bet(self.all(), bet)
            if fixed_by_run and found.run_id:
                before.require_state("have a bet's text or kata changed", "planning")
            if description and found.title and found.label == title_of(found.description):
                fixed_by_run.setdefault("title", title_of(description) or None)
            order = {} if after is None else {"after": bet_ids(before, after)}
            updated = found.replace(**fixed_by_run, **_given(appetite=appetite), **order)
            changed = before.with_bet(editor.masked(updated) if description else updated)
            if after:
                changed.check_order()
            return editor.save(changed)

    @replayable(Cycle)
    def remove_bet(self, bet: str) -> Cycle:
        """Take out a bet that has no run. A proposal that it was made from is open again."""
        with self.edit(request=("remove-bet", bet)) as editor:
            before, found = find_bet(self.all(), bet)
            if found.run_id or before.state != "active":
                before.require_state("lose a bet", "planning")
            after = before.replace(bets=[other for other in before.bets if other is not found])
            after.check_order()
            after = editor.transaction.reply(editor.save(after))
            _reopen_proposal(self._store, editor.transaction, found)
        return after

    def start(self, cycle: str) -> CycleStart:
        """Check every bet, then give each a run. Repeating it makes only the runs that are missing."""
        return start_cycle(self._workspace, cycle)

    def edit(self, request: object = None) -> AbstractContextManager[CycleEditor]:
        """Lock the project, to change its cycles. `request` identifies the call of a `replayable` operation."""
        return edit_cycles(self._workspace, request)

    def choose_kata(self, name: str | None = None) -> KataChoice:
        """Return the kata of that name, or by default the methodology's. Raises if the project lacks it."""
        return choose_kata(self._store, name, None) or default_kata(self._workspace)

    def stages_of(self, kata: KataChoice) -> list[StageName]:
        """The stages that a bet with this kata would go through. Raises if the project lacks the kata or a stage."""
        return stages_of(self._store, kata)

    def set_run_id(self, cycle: str, bet: str, run_id: str) -> Cycle:
        """Point a bet at a run. The last call wins."""
        with self.edit() as editor:
            before, found = find_bet([self.get(cycle)], bet)
            return editor.save(before.with_bet(found.replace(run_id=self._store.run(run_id).id)))


def _reopen_proposal(store: Store, change: Transaction, removed: Bet) -> None:
    cooldown = store.cooldown(removed.proposal.cycle_id) if removed.proposal else None
    if cooldown is None:
        return
    proposals = []
    for proposal in cooldown.proposals:
        if proposal.bet_id == removed.id:
            proposal = proposal.replace(
                status="applied" if proposal.change_id else "open", bet_id=None, accepted_into=None
            )
        proposals.append(proposal)
    change.write(store.cooldown_file(cooldown.report.cycle_id), cooldown.replace(proposals=proposals))


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}
