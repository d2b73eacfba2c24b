"""`project.cycles`: plan cycles and their bets."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from kata.cycle.bets import bet_ids, choose_kata, default_kata, new_bet, stages_of
from kata.cycle.budget import budget_status
from kata.cycle.editor import CycleEditor, blank_cycle, edit_cycles
from kata.cycle.importing import import_bets
from kata.cycle.start import CycleStart, start_cycle
from kata.errors import warn
from kata.lookup import all_cycles, find_bet, find_cycle
from kata.models.backlog import BetImport
from kata.models.base import StageName, title_of
from kata.models.cycle import Bet, Budget, Cycle, KataChoice
from kata.models.proposal import Draft
from kata.models.usage import CycleView
from kata.run.state import read_run
from kata.store.replay import replayable
from kata.workspace import ProjectAPI

_USUAL_APPETITE = 10


class Cycles(ProjectAPI):
    """A cycle is named by its id, the start of it, its name or `latest`; a bet by its id or its description."""

    def get(self, cycle: str) -> Cycle:
        """One cycle, with its bets."""
        return find_cycle(self._store, cycle)

    def all(self) -> list[Cycle]:
        """Oldest first."""
        return all_cycles(self._store)

    def status(self, cycle: str | Cycle) -> CycleView:
        """A cycle, with what it and each of its bets have spent."""
        found = self.get(cycle) if isinstance(cycle, str) else cycle
        return CycleView(status=budget_status(self._store, found), cycle=found)

    def new(
        self,
        name: str | None = None,
        *,
        token_budget: int | None = None,
        cost_budget: float | None = None,
        time_budget: str | None = None,
        reserve: float | None = None,
    ) -> Cycle:
        """Make a cycle to plan. `reserve` is the percentage kept back for the cooldown."""
        budget = Budget.build(token_budget=token_budget, cost_budget=cost_budget, time_budget=time_budget)
        with self.edit() as editor:
            cycle = blank_cycle(self.all(), name, budget, reserve)
            return editor.save(cycle)

    @replayable(Draft)
    def draft(
        self,
        source: str,
        name: str | None = None,
        *,
        token_budget: int | None = None,
        cost_budget: float | None = None,
        time_budget: str | None = None,
        reserve: float | None = None,
    ) -> Draft:
        """A new cycle of as many of `source`'s open proposals as fit, in rank order, by default on its budgets."""
        # Not before, since they bring the cooldown's models, which `kata begin` would pay for.
        from kata.cycle.drafts import draft
        from kata.cycle.proposals import stored_cooldown

        budgets = _given(token_budget=token_budget, cost_budget=cost_budget, time_budget=time_budget)
        with self.edit(request=("draft", source, name, budgets, reserve)) as editor:
            last = self.get(source)
            kept_back = last.cooldown_reserve if reserve is None else reserve
            cycle = blank_cycle(self.all(), name, last.budget.replace(**budgets), kept_back)
            return editor.transaction.reply(
                draft(self._workspace, editor, cycle, stored_cooldown(self._store, last.id))
            )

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
    ) -> Cycle:
        """Add a bet, to begin `after` other bets of the cycle. It is the last of the cycle returned.

        In an active cycle it gets its run at once, if it has a kata. Its build must pass the commands in `checks`.
        """
        choice = choose_kata(self._store, kata, stages)
        bet = new_bet(description, title=title, body=body, issues=issues, checks=checks, appetite=appetite)
        bet = bet.replace(kata=choice, domain_tags=tags or None)
        with self.edit(request=("add-bet", cycle, description)) as editor:
            before = self.get(cycle)
            return editor.transaction.reply(editor.add_bets(before, [bet.replace(after=bet_ids(before, after))]))

    def begin(
        self,
        description: str,
        *,
        kata: str,
        appetite: float | None = None,
        title: str | None = None,
        body: str | None = None,
        issues: Sequence[str] = (),
        checks: Sequence[str] = (),
    ) -> Bet:
        """Add a bet with its run to the newest active cycle, or to a new one. If the same bet is open, return that.

        By default it takes a tenth of the budget, or what is free if that is less.
        """
        choice = choose_kata(self._store, kata, None)
        bet = new_bet(description, appetite=0, kata=choice, title=title, body=body, issues=issues, checks=checks)
        with self.edit() as editor:
            cycles = self.all()
            active = [cycle for cycle in cycles if cycle.state == "active"]
            cycle = active[-1] if active else blank_cycle(cycles, None, Budget(), None).replace(state="active")
            for other in cycle.bets:
                is_same = (other.prompt, other.kata, other.checks) == (bet.prompt, bet.kata, bet.checks)
                if is_same and other.run_id and not read_run(self._store, other.run_id).run.is_over:
                    return other
            share = min(_USUAL_APPETITE, max(cycle.free_appetite, 0)) if appetite is None else appetite
            cycle = editor.add_bets(cycle, [bet.replace(appetite=share)])
        planned = [other for other in cycles if other.state == "planning" and other.bets]
        if planned and not active:
            warn(
                f"Cycle {planned[-1].label} has not been started, so this bet is in a new cycle, {cycle.label}, "
                f"which is now `latest`. To work on the planned bets: kata cycle start {planned[-1].id[:8]}"
            )
        if not share and (cycle.budget.token_budget or cycle.budget.cost_budget):
            fix = f"kata cycle update-bet {cycle.bets[-1].id[:8]} --appetite N"
            warn(f"The bet has 0% of the cycle's budget, so a drive will stop at once. Free some, then: {fix}")
        return cycle.bets[-1]

    def import_bets(self, cycle: str, file: str | Path, *, kata: str | None = None, dry_run: bool = False) -> BetImport:
        """Add a bet for each open item in a file that is not a bet yet. They share the free appetite equally.

        `kata` is by default the methodology's. If any item can't be read, none is added.
        """
        return import_bets(self._workspace, cycle, self._workspace.cwd / file, kata, dry_run=dry_run)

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
            changed = before.with_bet(found.replace(**fixed_by_run, **_given(appetite=appetite), **order))
            if after:
                changed.check_order()
            return editor.save(changed)

    @replayable(Cycle)
    def remove_bet(self, bet: str) -> Cycle:
        """Take out a bet that has no run. A proposal that it was made from is open again."""
        from kata.cycle.proposals import reopen

        with self.edit(request=("remove-bet", bet)) as editor:
            before, found = find_bet(self.all(), bet)
            if found.run_id or before.state != "active":
                before.require_state("lose a bet", "planning")
            after = before.replace(bets=[other for other in before.bets if other is not found])
            after.check_order()
            after = editor.transaction.reply(editor.save(after))
            reopen(self._store, editor.transaction, found)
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


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}
