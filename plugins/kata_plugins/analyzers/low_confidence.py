"""Propose a review when a run's decisions were, on average, unsure."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from kata import CooldownContext, Evidence, Proposal, RunSummary, hookimpl


class Settings(BaseModel):
    threshold: float = Field(default=0.6, ge=0, le=1)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    for run in context.summaries:
        # No decisions means unknown, not unsure.
        if run.avg_confidence is not None and run.avg_confidence < settings.threshold:
            yield _review(run, run.avg_confidence, settings.threshold)


def _review(run: RunSummary, mean: float, threshold: float) -> Proposal:
    limit = round(threshold * 100, 9)
    shown = _round_below(mean * 100, limit)
    return Proposal(
        description=f"Review low-confidence decisions: {run.bet_label}",
        rationale=f"Average decision confidence was {shown:.10g}% — below the {limit:g}% threshold. "
        "Review decisions from this bet before the next cycle.",
        priority="low",
        source="low-confidence",
        needs_draft=True,
        suggested_appetite=10,
        related_bet_ids=[run.bet_id],
        subject=run.bet_id,
        evidence=[
            Evidence(kind="decision", text=str(decision), id=decision.id, bet_id=run.bet_id)
            for decision in run.least_confident
            if decision.confidence < threshold
        ],
        # The mean rests on every decision; the least confident are the ones worth reading.
        evidence_total=run.decision_count,
    )


def _round_below(percent: float, limit: float) -> float:
    """Round to the fewest digits that stay under the limit, as "60% is below 60%" would look wrong."""
    for digits in range(9):
        rounded = round(percent, digits)
        if rounded < limit:
            return rounded
    return percent
