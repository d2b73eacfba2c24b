"""Measure what a cycle and its bets have spent against their budgets."""

from math import floor

from kata.errors import KataError, warn
from kata.models.cycle import Bet, Cycle
from kata.models.parsing import Rejected, parse
from kata.models.sizes import capped
from kata.models.usage import BetBudget, BudgetStatus, ForeignUsage, Spend
from kata.store.state import Store

_ALERTS = ((100, "critical"), (90, "warning"), (75, "info"))


def budget_status(store: Store, cycle: Cycle) -> BudgetStatus:
    history: dict[str | None, list[Spend]] = {}
    bet_ids = {bet.id for bet in cycle.bets}
    for entry in store.history():
        if entry.token_usage and (entry.cycle_id == cycle.id or entry.bet_id in bet_ids):
            history.setdefault(entry.bet_id if entry.bet_id in bet_ids else None, []).append(entry.token_usage.spend)
    spent = {bet.id: _spent(store, bet, history.get(bet.id, [])) for bet in cycle.bets}
    total = Spend.total([*spent.values(), *history.get(None, [])])
    budget = cycle.budget
    used = _percent(total.tokens, budget.token_budget)
    worst = max(used, _percent(total.cost, budget.cost_budget))
    return BudgetStatus.build(
        cycle_id=cycle.id,
        budget=budget,
        tokens_used=total.tokens or 0,
        cost_used=total.cost,
        utilization_percent=used,
        usage_recorded=total.tokens is not None,
        alert_level=next((level for floor_percent, level in _ALERTS if worst >= floor_percent), None),
        per_bet=[_share(cycle, bet, spent[bet.id]) for bet in cycle.bets],
    )


def _spent(store: Store, bet: Bet, history: list[Spend]) -> Spend:
    if bet.run_id is None:
        return Spend.total(history)
    parts = list(history)
    try:
        folder = store.run(bet.run_id)
        parts += [Spend(tokens=usage.input_tokens + usage.output_tokens, cost=usage.cost) for usage in folder.usage()]
        # The original kata writes a run's tokens both to its history and to `run.json`.
        if not history and (repeated := (folder.run().model_extra or {}).get("tokenUsage")):
            parts.append(parse(ForeignUsage, repeated).spend)
    except (KataError, Rejected) as error:
        warn(f"The usage of run {bet.run_id} may be incomplete. {error}")
    return Spend.total(parts)


def _share(cycle: Cycle, bet: Bet, spend: Spend) -> BetBudget:
    budget = cycle.budget
    allocated = floor((budget.token_budget or 0) * bet.appetite / 100 + 0.5)
    return BetBudget(
        bet_id=bet.id,
        allocated=allocated,
        used=spend.tokens or 0,
        utilization_percent=_percent(spend.tokens, allocated),
        cost_allocated=None if budget.cost_budget is None else round(budget.cost_budget * bet.appetite / 100, 9),
        cost_used=spend.cost,
        usage_recorded=spend.tokens is not None,
    )


def _percent(part: float | None, whole: float | None) -> float:
    return round(capped(100 * part / whole), 6) if part and whole else 0
