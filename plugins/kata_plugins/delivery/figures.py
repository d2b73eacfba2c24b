"""Count the bets that were merged as delivered, and what they took. Every interval is a 95% one."""

from collections import Counter
from collections.abc import Iterable
from math import sqrt
from statistics import fmean, stdev
from typing import Self

from kata import Model, RunSummary

_Z = 1.96
#: Student's t for 1 to 10 degrees of freedom. A library that has it would be a large extra to install.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class Share(Model):
    """`count` of `total`, with Wilson's interval."""

    count: int
    total: int
    share: float
    low: float
    high: float

    @classmethod
    def of(cls, answers: list[bool]) -> Self | None:
        if not answers:
            return None
        count, total = sum(answers), len(answers)
        middle = (count + _Z**2 / 2) / (total + _Z**2)
        margin = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
        low, high = round(max(0, middle - margin), 4), round(min(1, middle + margin), 4)
        return cls(count=count, total=total, share=count / total, low=low, high=high)


class Mean(Model):
    """The mean of the values that are known, with Student's interval unless they are all the same."""

    __keeps_null__ = ("low", "high")

    known: int
    mean: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, values: Iterable[float | None], least: float = 0) -> Self | None:
        known = [value for value in values if value is not None]
        if len(set(known)) < 2:
            return cls(known=len(known), mean=known[0]) if known else None
        freedom = len(known) - 1
        # Beyond the table, this is within 0.01 of t.
        t = _T[freedom - 1] if freedom <= len(_T) else _Z + 2.6 / freedom
        mean, margin = fmean(known), t * stdev(known) / sqrt(len(known))
        return cls(known=len(known), mean=mean, low=max(least, mean - margin), high=mean + margin)


class Figures(Model):
    """The figures of some bets. Each is None if nothing is known of it."""

    __keeps_null__ = ("as_delivered", "proven", "rounds", "seconds", "tokens", "cost")

    name: str
    merged: int
    given_up: int
    #: The bets that are neither yet. They count in no other figure.
    open: int
    setbacks: dict[str, int]
    as_delivered: Share | None
    #: Of the bets that have a proof.
    proven: Share | None
    #: These four are for each merged bet.
    rounds: Mean | None
    seconds: Mean | None
    tokens: Mean | None
    cost: Mean | None

    @classmethod
    def of(cls, name: str, runs: list[RunSummary]) -> Self:
        settled_runs = [run for run in runs if run.delivery and run.delivery.is_settled]
        settled = [run.delivery for run in settled_runs if run.delivery]
        merged = [delivery for delivery in settled if delivery.merged]
        return cls(
            name=name,
            merged=len(merged),
            given_up=len(settled) - len(merged),
            open=sum(run.delivery is not None for run in runs) - len(settled),
            setbacks=Counter(setback for delivery in settled for setback in delivery.setbacks),
            as_delivered=Share.of([delivery.as_delivered for delivery in settled]),
            proven=Share.of([run.proof == "proven" for run in settled_runs if run.proof]),
            rounds=Mean.of((delivery.rounds for delivery in merged), least=1),
            seconds=Mean.of(delivery.seconds for delivery in merged),
            tokens=Mean.of(delivery.tokens for delivery in merged),
            cost=Mean.of(delivery.cost for delivery in merged),
        )
