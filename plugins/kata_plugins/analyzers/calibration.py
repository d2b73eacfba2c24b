"""Compare the confidence that decisions stated with how they turned out."""

from collections.abc import Iterable, Iterator
from math import fsum, sqrt

from pydantic import BaseModel, Field

from kata import Config, CooldownContext, Evidence, MethodChange, Proposal, RatingTally, RunSummary, Section, hookimpl
from kata_plugins.delivery.api import pooled_runs
from kata_plugins.execution.api import execution_of

_BANDS = ((0.0, 0.5), (0.5, 0.6), (0.6, 0.7), (0.7, 0.8), (0.8, 0.9), (0.9, 1.0))
#: One-sided 95%: well-calibrated decisions fall this far short by chance one time in twenty.
_STANDARD_ERRORS = 1.645
_FEWEST_TO_SUPPORT_A_THRESHOLD = 3
_SETTING = "`execution.confidenceThreshold`"


class Settings(BaseModel):
    min_rated: int = Field(default=10, ge=1)
    #: How far mean confidence must exceed the mean outcome.
    margin: float = Field(default=0.15, gt=0, le=1)
    #: How many earlier cycles are pooled with this one.
    lookback: int = Field(default=5, ge=0)


class _Sample:
    """Some rated decisions, with their mean confidence, mean outcome and Brier score."""

    def __init__(self, ratings: Iterable[RatingTally]) -> None:
        self.ratings = list(ratings)
        self.count = sum(rating.count for rating in self.ratings)
        self.confidence = self._mean(r.confidence for r in self.ratings)
        self.outcome = self._mean(r.score for r in self.ratings)
        self.brier = self._mean((r.confidence - r.score) ** 2 for r in self.ratings)
        self.excess = round(self.confidence - self.outcome, 9)

    def at_least(self, confidence: float) -> "_Sample":
        return _Sample(rating for rating in self.ratings if rating.confidence >= confidence)

    def of_type(self, decision_type: str) -> "_Sample":
        return _Sample(rating for rating in self.ratings if rating.decision_type == decision_type)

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
    by_type = {kind: pooled.of_type(kind) for kind in kinds}
    worst = [kind for kind in kinds if by_type[kind].excess >= settings.margin]
    worst.sort(key=lambda kind: -by_type[kind].excess * by_type[kind].count)
    type_evidence = [Evidence(kind="calibration", text=f"{kind}: {by_type[kind]}") for kind in worst]
    threshold = execution_of(config).confidence_threshold
    supported, advice = _advice(pooled, threshold)
    change = MethodChange(config={"execution.confidenceThreshold": supported})
    yield Proposal(
        description=f"Correct over-confidence in decisions of type {', '.join(worst[:5])}",
        rationale=f"Decisions: {pooled}; Brier score {pooled.brier:.3f}. {advice}",
        priority="medium",
        source="calibration",
        needs_draft=True,
        related_bet_ids=[run.bet_id for run in context.summaries if _has_rating_of_type(run, worst)],
        subject="over-confidence",
        change=change if supported != threshold else None,
        evidence=[*type_evidence, *_poor_decisions(context, worst)],
    )


def _has_rating_of_type(run: RunSummary, decision_types: list[str]) -> bool:
    return any(rating.decision_type in decision_types for rating in run.ratings)


def _poor_decisions(context: CooldownContext, decision_types: list[str]) -> Iterator[Evidence]:
    for run in context.summaries:
        for decision in run.rated_poor:
            if decision.decision_type in decision_types:
                yield Evidence(kind="decision", text=f"{decision}; rated poor", id=decision.id, bet_id=run.bet_id)


def _advice(sample: _Sample, threshold: float) -> tuple[float, str]:
    """Return the confidence threshold that the data supports, and a sentence that says so."""
    levels = sorted({rating.confidence for rating in sample.ratings if rating.confidence >= threshold})
    reliable = _lowest_reliable_level(sample, levels, threshold)
    if not levels or reliable == levels[0]:
        return threshold, f"The threshold of {threshold:g} holds; the decisions under it are the ones to review."
    if reliable is not None:
        passing = sample.at_least(reliable)
        return reliable, f"The data supports an {_SETTING} of {reliable:g}, not {threshold:g} ({passing})."
    highest = levels[-1]
    if highest < 1:
        above = min(1, round(highest + 0.01, 2))
        return above, f"No stated level was reliable, so the data supports an {_SETTING} of {above:g}."
    return 1, "Even full confidence was unreliable: use a threshold of 1, and have a human approve these steps."


def _lowest_reliable_level(sample: _Sample, levels: list[float], threshold: float) -> float | None:
    """Return the lowest level at which the decisions let through turn out as well as the threshold promises."""
    for level in levels:
        passing = sample.at_least(level)
        if passing.count >= _FEWEST_TO_SUPPORT_A_THRESHOLD and passing.outcome >= threshold:
            return level
    return None


@hookimpl
def kata_report_sections(context: CooldownContext, settings: Settings) -> Iterator[Section]:
    recent, pooled = _samples(context, settings)
    if not pooled.count:
        return
    bands = _bands(pooled)
    summary = f"Brier score {pooled.brier:.3f} over {pooled.count} rated decision(s); 0 is perfect."
    if recent.count < pooled.count:
        score = f", scoring {recent.brier:.3f}" if recent.count else ""
        summary += f" {recent.count} of them are this cycle's{score}."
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


def _bands(sample: _Sample) -> dict[str, _Sample]:
    """Group the ratings into bands of confidence, by label. Only the top band includes its upper end."""
    bands = {}
    for low, high in _BANDS:
        if high == 1:
            label = f"{low:.0%} to {high:.0%}"
            band = sample.at_least(low)
        else:
            label = f"{low:.0%} to under {high:.0%}"
            band = _Sample(rating for rating in sample.ratings if low <= rating.confidence < high)
        if band.count:
            bands[label] = band
    return bands


def _samples(context: CooldownContext, settings: Settings) -> tuple[_Sample, _Sample]:
    """Return this cycle's ratings, then the same pooled with those of the cycles just before it."""
    own = [rating for run in context.summaries for rating in run.ratings]
    pooled = [rating for run, _ in pooled_runs(context, settings.lookback) for rating in run.ratings]
    return _Sample(own), _Sample(pooled)
