"""Measure what a cycle and its bets have spent against their budgets."""

from collections import defaultdict
from math import floor

from kata.errors import KataError, warn
from kata.host.calls import Host
from kata.host.results import record_of
from kata.models.cycle import Bet, Cycle
from kata.models.sizes import capped
from kata.models.usage import BetBudget, BudgetStatus, OutsideSpend, Spend
from kata.store.state import Store

_ALERTS = ((100, "critical"), (90, "warning"), (75, "info"))


def budget_status(host: Host, store: Store, cycle: Cycle) -> BudgetStatus:
    outside: defaultdict[str | None, list[Spend]] = defaultdict(list)
    for _, spend in host.call("kata_outside_usage", record_of(OutsideSpend), cycle=cycle, store=store):
        outside[spend.bet_id].append(spend)
    spent = {bet.id: Spend.total([*outside[bet.id], *_logged(store, bet)]) for bet in cycle.bets}
    total = Spend.total([*spent.values(), *outside[None]])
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


def _logged(store: Store, bet: Bet) -> list[Spend]:
    try:
        log = store.run(bet.run_id).usage() if bet.run_id else ()
        return [Spend(tokens=usage.input_tokens + usage.output_tokens, cost=usage.cost) for usage in log]
    except KataError as error:
        warn(f"The usage of run {bet.run_id} may be incomplete. {error}")
        return []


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
