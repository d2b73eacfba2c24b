"""Have a person look at a decision whose confidence is under the threshold."""

from kata import Config, Decision, Override, hookimpl
from kata_plugins.execution.api import execution_of


@hookimpl
def kata_doubt_decision(decision: Decision, overrides: list[Override], config: Config) -> str | None:
    threshold = _threshold(overrides, execution_of(config).confidence_threshold)
    if decision.confidence >= threshold:
        return None
    choice = f"{decision.decision_type}: chose '{decision.selection}'"
    return f"{choice} with confidence {decision.confidence:g}, under {threshold:g}"


def _threshold(overrides: list[Override], default: float) -> float:
    """Return the highest threshold of the steps that could be meant, so that naming no step gains nothing."""
    thresholds = [override.confidence_threshold for override in overrides]
    return max((default if threshold is None else threshold for threshold in thresholds), default=default)
