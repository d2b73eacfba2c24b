"""Compare each bet's tokens, cost and time with its appetite. What was not recorded is unknown, not zero."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel, Field

from kata import Bet, CooldownContext, Evidence, Learning, Observation, Proposal, Section, hookimpl, now

_SECONDS = {"minute": 60, "min": 60, "hour": 3600, "h": 3600, "day": 86400, "d": 86400, "week": 604800, "w": 604800}


class Settings(BaseModel):
    #: A bet is over its appetite when it spends more than this many times its share.
    over: float = Field(default=1, gt=0)
    #: A cycle had room to spare when it spent less than this part of its budget.
    under: float = Field(default=0.3, ge=0, le=1)


@dataclass(frozen=True)
class _Measure:
    name: str
    spent: float | None
    allowed: float | None

    @property
    def ratio(self) -> float | None:
        return None if self.spent is None or not self.allowed else self.spent / self.allowed

    def __str__(self) -> str:
        if self.spent is None:
            return "unknown"
        share = f" of {self._amount(self.allowed)} ({self.ratio:.0%})" if self.allowed else ""
        return self._amount(self.spent) + share

    def exceeds(self, ratio: float) -> bool:
        return self.ratio is not None and self.ratio > ratio

    def _amount(self, value: float) -> str:
        if self.name == "time":
            return _duration(value)
        return f"{value:,.0f}" if self.name == "tokens" else f"{value:,.2f}"


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    for bet, measures in _by_bet(context):
        over = [f"{measure.name}: {measure}" for measure in measures if measure.exceeds(settings.over)]
        if over:
            yield Proposal(
                description=f"Find out why it overran its appetite: {bet.label}",
                rationale=f"With an appetite of {bet.appetite:g}%, it spent {'; '.join(over)}. "
                "Split such work into smaller bets, or give it more of the budget.",
                priority="medium",
                source="budget",
                needs_draft=True,
                suggested_appetite=5,
                related_bet_ids=[bet.id],
                subject=bet.id,
                evidence=[Evidence(kind="usage", text=text, bet_id=bet.id) for text in over],
            )


@hookimpl
def kata_report_sections(context: CooldownContext) -> Iterator[Section]:
    bets = list(_by_bet(context))
    if any(measure.spent is not None for _, measures in bets for measure in measures):
        tokens, cost = _totals(context)
        planned = not context.cycle.is_unplanned
        yield Section(
            title="Budget",
            summary=f"Tokens: {tokens}. Cost: {cost}.",
            columns=["Bet", *(["Appetite"] if planned else []), "Tokens", "Cost", "Time in finished stages"],
            rows=[
                [bet.label, *([f"{bet.appetite:g}%"] if planned else []), *map(str, measures)] for bet, measures in bets
            ],
            data={"bets": [_as_json(bet, measures) for bet, measures in bets]},
        )


@hookimpl
def kata_learnings(context: CooldownContext, settings: Settings) -> Iterator[Learning]:
    totals = [total for total in _totals(context) if total.ratio is not None]
    over = [total for total in totals if total.exceeds(1)]
    is_under = all((total.ratio or 0) < settings.under for total in totals)
    # Part of the spending shows an overrun, but only all of it shows room to spare.
    unknown = {measure.name for _, measures in _by_bet(context) for measure in measures if measure.spent is None}
    is_whole = unknown.isdisjoint(total.name for total in totals)
    if over:
        yield _learning(context, over, "overran its budget", "Bet on less, or budget more.", 0.7)
    elif totals and is_whole and is_under:
        yield _learning(context, totals, "left most of its budget unspent", "There was room for more.", 0.5)


def _as_json(bet: Bet, measures: list[_Measure]) -> dict[str, object]:
    figures = {measure.name: {"spent": measure.spent, "allowed": measure.allowed} for measure in measures}
    return {"betId": bet.id, **figures}


def _learning(
    context: CooldownContext, totals: list[_Measure], result: str, advice: str, confidence: float
) -> Learning:
    figures = "; ".join(f"{total.name}: {total}" for total in totals)
    seen = Observation(pipeline_id=context.cycle.id, stage_type="cooldown", observation=figures, recorded_at=now())
    content = f"Cycle {context.cycle.label} {result}: {figures}. {advice}"
    return Learning(category="budget-management", content=content, confidence=confidence, evidence=[seen])


def _totals(context: CooldownContext) -> list[_Measure]:
    status = context.budget
    return [
        _Measure("tokens", status.tokens_used if status.usage_recorded else None, status.budget.token_budget),
        _Measure("cost", status.cost_used, status.budget.cost_budget),
    ]


def _by_bet(context: CooldownContext) -> Iterator[tuple[Bet, list[_Measure]]]:
    """Give each bet with its tokens, cost and time."""
    time_box = _seconds(context.cycle.budget.time_budget or "")
    for bet, share in zip(context.cycle.bets, context.budget.per_bet, strict=True):
        run = context.summary(bet.id)
        timed = [stage.seconds for stage in run.stage_details if stage.seconds is not None] if run else []
        tokens = _Measure("tokens", share.used if share.usage_recorded else None, share.allocated or None)
        cost = _Measure("cost", share.cost_used, share.cost_allocated)
        seconds_allowed = None if time_box is None else time_box * bet.appetite / 100
        yield bet, [tokens, cost, _Measure("time", sum(timed) if timed else None, seconds_allowed)]


def _duration(seconds: float) -> str:
    for unit in ("d", "h", "min"):
        if seconds >= _SECONDS[unit]:
            return f"{round(seconds / _SECONDS[unit], 1):g} {unit}"
    return f"{round(seconds, 1):g} s"


def _seconds(time_box: str) -> float | None:
    """Read `2 weeks`, `36h` and the like. The time budget is free text, and anything else sets no limit."""
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)[\s-]*([a-z]+?)s?\s*", time_box.lower())
    if found is None:
        return None
    number, unit = found.groups()
    return float(number) * _SECONDS[unit] if unit in _SECONDS else None
