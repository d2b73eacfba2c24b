"""`project.usage`: record tokens and cost, and stop a bet that has spent its share."""

from kata.cycle.budget import budget_status
from kata.errors import Blocked
from kata.lookup import find_run
from kata.models.base import new_id, now
from kata.models.usage import Usage
from kata.run.editor import edit_run
from kata.workspace import ProjectAPI


class UsageLog(ProjectAPI):
    """What runs have spent."""

    def record(
        self,
        run: str,
        *,
        input_tokens: int,
        output_tokens: int,
        cost: float | None = None,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
    ) -> Usage:
        """Add to what a run has spent. With `flavor` or `step`, it counts toward that step too."""
        with edit_run(self._workspace, run) as editor:
            ref = editor.step_ref(stage, flavor, step) if flavor or step else None
            usage = Usage.build(
                id=new_id(),
                stage_category=editor.stage(stage).category,
                flavor=ref.flavor.name if ref else None,
                step_number=ref.index + 1 if ref else None,
                input_tokens=input_tokens,
                output_tokens=output_tokens,
                cost=cost,
                recorded_at=now(),
            )
            editor.add_usage(usage)
        return usage

    def check(self, run: str) -> None:
        """Raise `Blocked` once the run's bet has spent its share of the cycle's token or cost budget."""
        found = find_run(self._store, run).run()
        cycle = self._store.cycle(found.cycle_id)
        own = [bet for bet in cycle.bets if bet.id == found.bet_id]
        if not own or not (cycle.budget.token_budget or cycle.budget.cost_budget):
            return
        # A driver asks before every step, so the other bets' logs are left unread.
        [share] = budget_status(self._workspace.host, self._store, cycle.model_copy(update={"bets": own})).per_bet
        if cycle.budget.token_budget and share.used >= share.allocated:
            spent, flag = f"{share.used:,} of its {share.allocated:,} tokens", "--budget TOKENS"
        elif share.cost_allocated is not None and (share.cost_used or 0) >= share.cost_allocated:
            spent = f"{share.cost_used or 0:g} of its cost budget of {share.cost_allocated:g}"
            flag = "--cost-budget AMOUNT"
        else:
            return
        raise Blocked(
            f"The bet has spent {spent}.",
            f"To go on, raise its appetite with `kata cycle update-bet {found.bet_id} --appetite PERCENT`, "
            f"or the budget with `kata cycle update {cycle.id} {flag}`.",
            code="over-budget",
        )
