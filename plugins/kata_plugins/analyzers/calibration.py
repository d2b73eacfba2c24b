"""Compare the confidence that decisions stated with how they turned out."""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import fsum, sqrt

from pydantic import BaseModel, Field

from kata import Config, CooldownContext, Evidence, Proposal, RatingTally, Section, hookimpl

_BANDS = ((0.0, 0.5), (0.5, 0.6), (0.6, 0.7), (0.7, 0.8), (0.8, 0.9), (0.9, 1.0))
#: One-sided 95%: well-calibrated decisions fall this far short by chance one time in twenty.
_STANDARD_ERRORS = 1.645
_FEWEST_TO_SUPPORT_A_THRESHOLD = 3


class Settings(BaseModel):
    min_rated: int = Field(default=10, ge=1)
    #: How far mean confidence must exceed the mean outcome.
    margin: float = Field(default=0.15, gt=0, le=1)
    #: How many earlier cycles are pooled with this one.
    lookback: int = Field(default=5, ge=0)


class _Sample:
    def __init__(self, ratings: Iterable[RatingTally]) -> None:
        self.ratings = list(ratings)
        self.count = sum(rating.count for rating in self.ratings)
        self.confidence = self._mean(r.confidence for r in self.ratings)
        self.outcome = self._mean(r.score for r in self.ratings)
        self.brier = self._mean((r.confidence - r.score) ** 2 for r in self.ratings)
        self.excess = round(self.confidence - self.outcome, 9)

    def _mean(self, values: Iterable[float]) -> float:
        total = fsum(value * rating.count for value, rating in zip(values, self.ratings, strict=True))
        return round(total / self.count, 12) if self.count else 0

    @property
    def is_beyond_chance(self) -> bool:
        variance = self._mean(r.confidence * (1 - r.confidence) for r in self.ratings)
        return self.excess > _STANDARD_ERRORS * sqrt(variance / self.count)

    def __str__(self) -> str:
        return f"{self.count} rated, stated {self.confidence:.0%}, turned out {self.outcome:.0%}"


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Proposal]:
    recent, pooled = _samples(context, settings)
    # Old over-confidence that this cycle does not show has been dealt with.
    if (
        pooled.count < settings.min_rated
        or min(recent.excess, pooled.excess) < settings.margin
        or not pooled.is_beyond_chance
    ):
        return
    kinds = sorted({rating.decision_type for rating in pooled.ratings})
    by_type = {kind: _Sample(r for r in pooled.ratings if r.decision_type == kind) for kind in kinds}
    worst = [kind for kind in kinds if by_type[kind].excess >= settings.margin]
    worst.sort(key=lambda kind: -by_type[kind].excess * by_type[kind].count)
    advice = _advice(pooled, config.execution.confidence_threshold)
    yield Proposal(
        description=f"Correct over-confidence in decisions of type {', '.join(worst[:5])}",
        rationale=f"Decisions: {pooled}; Brier score {pooled.brier:.3f}. {advice}",
        priority="medium",
        source="calibration",
        related_bet_ids=[run.bet_id for run in context.summaries if any(r.decision_type in worst for r in run.ratings)],
        subject="over-confidence",
        evidence=[
            *(Evidence(kind="calibration", text=f"{kind}: {by_type[kind]}") for kind in worst),
            *(
                Evidence(kind="decision", text=f"{decision}; rated poor", id=decision.id, bet_id=run.bet_id)
                for run in context.summaries
                for decision in run.rated_poor
                if decision.decision_type in worst
            ),
        ],
    )


def _advice(sample: _Sample, in_force: float) -> str:
    """The lowest threshold at which the decisions let through turn out as well as the present one promises."""
    levels = sorted({rating.confidence for rating in sample.ratings if rating.confidence >= in_force})
    for level in levels:
        passing = _Sample(rating for rating in sample.ratings if rating.confidence >= level)
        if passing.count >= _FEWEST_TO_SUPPORT_A_THRESHOLD and passing.outcome >= in_force:
            if level == levels[0]:
                break
            return f"The data supports an `execution.confidenceThreshold` of {level:g}, not {in_force:g} ({passing})."
    else:
        if levels and levels[-1] < 1:
            above = min(1, round(levels[-1] + 0.01, 2))
            return (
                f"No stated level was reliable, so the data supports an `execution.confidenceThreshold` of {above:g}."
            )
        if levels:
            return "Even full confidence was unreliable: use a threshold of 1, and have a human approve these steps."
    return f"The threshold of {in_force:g} holds; the decisions under it are the ones to review."


@hookimpl
def kata_report_sections(context: CooldownContext, settings: Settings) -> Iterator[Section]:
    recent, pooled = _samples(context, settings)
    if not pooled.count:
        return
    bands = {
        f"{low:.0%} to {'' if high == 1 else 'under '}{high:.0%}": _Sample(
            r for r in pooled.ratings if low <= r.confidence and (r.confidence < high or high == 1)
        )
        for low, high in _BANDS
    }
    bands = {label: band for label, band in bands.items() if band.count}
    summary = f"Brier score {pooled.brier:.3f} over {pooled.count} rated decision(s); 0 is perfect."
    if recent.count < pooled.count:
        summary += f" {recent.count} of them are this cycle's" + (
            f", scoring {recent.brier:.3f}." if recent.count else "."
        )
    if pooled.count < settings.min_rated:
        summary += " That is too few to judge by."
    yield Section(
        title="Calibration",
        summary=summary,
        columns=["Confidence", "Decisions", "Mean stated", "Mean outcome"],
        rows=[[label, band.count, f"{band.confidence:.0%}", f"{band.outcome:.0%}"] for label, band in bands.items()],
        data={
            "brier": pooled.brier,
            "rated": pooled.count,
            "cycleBrier": recent.brier if recent.count else None,
            "cycleRated": recent.count,
            "bands": [
                {"band": label, "count": band.count, "confidence": band.confidence, "outcome": band.outcome}
                for label, band in bands.items()
            ],
        },
    )


def _samples(context: CooldownContext, settings: Settings) -> tuple[_Sample, _Sample]:
    """This cycle's ratings, and the same with those of the cycles just before it."""
    recent = [rating for run in context.summaries for rating in run.ratings]
    earlier = islice(context.earlier_cooldowns(), settings.lookback)
    return _Sample(recent), _Sample(
        [*recent, *(r for past in earlier for run in past.run_summaries for r in run.ratings)]
    )
