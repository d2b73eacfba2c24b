"""Decisions, and how they turned out."""

from collections.abc import Mapping
from typing import Any, Literal

from kata.models.base import Confidence, Model, StageName, Timestamp

Rating = Literal["good", "partial", "poor", "unknown"]


class Decision(Model):
    """A choice made during a run, with its reasoning and a confidence from 0 to 1."""

    __keeps_null__ = ("flavor", "step")

    id: str
    stage_category: StageName
    flavor: str | None = None
    step: str | None = None
    decision_type: str
    context: dict[str, Any] = {}
    options: list[str] = []
    selection: str
    reasoning: str = ""
    confidence: Confidence
    decided_at: Timestamp
    low_confidence: bool | None = None
    agent_id: str | None = None


class RecordedDecision(Decision):
    """A decision as `decision record` answers, with what its confidence led to."""

    low_confidence_gate_created: bool | None = None
    low_confidence_yolo: bool | None = None


class DecisionOutcome(Model):
    """A later rating of a decision. Of several, the newest counts."""

    decision_id: str
    outcome: Rating
    notes: str | None = None
    user_overrides: str | None = None
    updated_at: Timestamp


def exact_mean(counts: Mapping[float, int]) -> float | None:
    """Return the exact mean of decimal numbers, given how often each occurs, or None if there are none.

    Adding floats would put the mean of 0.6, 0.7, 0.4 and 0.7 just under 0.6.
    """
    from fractions import Fraction

    total = sum(counts.values())
    return float(sum(Fraction(repr(value)) * count for value, count in counts.items()) / total) if total else None
