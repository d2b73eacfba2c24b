"""Stop a bet that has spent its share of the budget."""

from kata import Blocked, Project


def check_budget(project: Project, run: str) -> None:
    """Raise `Blocked` once the run's bet has spent its share of the cycle's token or cost budget."""
    found = project.runs.folder(run).run()
    cycle = project.store.cycle(found.cycle_id)
    own = [bet for bet in cycle.bets if bet.id == found.bet_id]
    if not own or not (cycle.budget.token_budget or cycle.budget.cost_budget):
        return
    # A driver asks before every step, so the other bets' logs are left unread.
    [share] = project.cycles.status(cycle.model_copy(update={"bets": own})).status.per_bet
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
