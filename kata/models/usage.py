"""Tokens and money: as recorded, and as measured against a budget."""

from collections.abc import Iterable
from math import fsum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from kata.models.base import Count, Model, StageName, Text, Timestamp
from kata.models.cycle import Budget, Cycle
from kata.models.sizes import capped

Cost = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False), AfterValidator(capped)]
Tokens = Annotated[Count, AfterValidator(capped)]


class Usage(Model):
    """One report of tokens and money spent on a run."""

    id: Text
    stage_category: StageName | None = None
    #: The step that it was spent on, if that is known: its flavor, and its place there from 1.
    flavor: str | None = None
    step_number: Count | None = None
    input_tokens: Tokens
    output_tokens: Tokens
    cost: Cost | None = None
    recorded_at: Timestamp


class Spend(Model):
    """A total. None means that nothing was recorded, which is not the same as zero."""

    tokens: int | None = None
    cost: float | None = None

    @classmethod
    def total(cls, parts: Iterable["Spend"]) -> Self:
        """The sum of `parts`. Tokens or cost stay None if no part has them."""
        listed = list(parts)
        tokens = [part.tokens for part in listed if part.tokens is not None]
        costs = [part.cost for part in listed if part.cost is not None]
        return cls(tokens=sum(tokens) if tokens else None, cost=round(fsum(costs), 9) if costs else None)


class OutsideSpend(Spend):
    """What a cycle spent that is in no run's usage log."""

    #: None if it belongs to none of the cycle's bets.
    bet_id: str | None = None


class BetBudget(Model):
    """A bet's share of the cycle's budgets, and what it has spent."""

    bet_id: str
    allocated: int
    used: int
    utilization_percent: float
    cost_allocated: float | None = None
    cost_used: float | None = None
    usage_recorded: bool


class BudgetStatus(Model):
    """What a cycle has spent against its budget, in all and bet by bet."""

    cycle_id: str
    budget: Budget
    tokens_used: int
    cost_used: float | None = None
    utilization_percent: float
    usage_recorded: bool
    alert_level: Literal["info", "warning", "critical"] | None = None
    per_bet: list[BetBudget]


class CycleView(Model):
    """A cycle together with how its budget stands."""

    status: BudgetStatus
    cycle: Cycle
