"""Test paired results for significance, and compute the gain that a trial could detect."""

from collections.abc import Sequence
from math import isfinite
from typing import Literal

from scipy import stats

Verdict = Literal["better", "worse", "undecided"]
_LEVEL = 0.05
#: A gain counts as detectable if a trial would find it this often.
_POWER = 0.8


def judge(gained: int, lost: int) -> tuple[Verdict, float]:
    """Return the verdict and p-value of McNemar's exact two-sided test, on the tasks that only one side passed."""
    p_value = float(stats.binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    if p_value > _LEVEL:
        return "undecided", p_value
    return "better" if gained > lost else "worse", p_value


def power(tasks: int, rate: float, gain: float) -> float:
    """Return how often a true gain on a pass rate would be called better, if the replays were independent."""
    up, down = (1 - rate) * (rate + gain), rate * max(0, 1 - rate - gain)
    differing = list(range(1, tasks + 1))
    too_few_gains = stats.binom.ppf(1 - _LEVEL / 2, differing, 0.5)
    is_found = stats.binom.sf(too_few_gains, differing, up / (up + down))
    return float((stats.binom.pmf(differing, tasks, min(1, up + down)) * is_found).sum())


def detectable_gain(tasks: int, rate: float) -> int | None:
    """Return the least detectable gain in percentage points, or None if no possible gain is large enough."""
    gains = range(1, int(100 * (1 - rate) + 1e-9) + 1) if tasks else ()
    return next((points for points in gains if power(tasks, rate, points / 100) >= _POWER), None)


def interval(differences: Sequence[float]) -> tuple[float, float] | None:
    """Return Student's 95% interval for the mean, or None for a single difference."""
    if len(differences) < 2:
        return None
    mean = sum(differences) / len(differences)
    margin = float(stats.t.ppf(1 - _LEVEL / 2, len(differences) - 1) * stats.sem(differences))
    return (mean - margin, mean + margin) if isfinite(margin) else None
