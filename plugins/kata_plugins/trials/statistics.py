"""Test paired results for significance, and compute the gain that a trial could detect."""

from collections.abc import Sequence
from math import exp, log, sqrt
from statistics import fmean, variance
from typing import Literal

from scipy import stats

Verdict = Literal["better", "worse", "undecided"]
_LEVEL = 0.05
#: A gain counts as detectable if a trial would find it this often.
_POWER = 0.8
_LARGEST_EXPONENT = 10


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


def interval(pairs: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    """Return a 95% interval for the mean of each pair's second amount minus its first, or None for a single pair.

    Student's interval is right if a candidate adds an amount to each task. If it saves a share of each, that interval
    is too narrow, since a few large tasks hold most of the saving and a sample often lacks them. This one spans both.
    """
    if len(pairs) < 2:
        return None
    differences = [after - before for before, after in pairs]
    margin = float(stats.t.ppf(1 - _LEVEL / 2, len(pairs) - 1)) * sqrt(variance(differences) / len(pairs))
    ends = [fmean(differences) - margin, fmean(differences) + margin]
    if min(map(min, pairs)) > 0:
        ends += _ends_for_a_share(pairs)
    return min(ends), max(ends)


def _ends_for_a_share(pairs: Sequence[tuple[float, float]]) -> list[float]:
    """Multiply the bounds of the share that is saved by those of the mean task. Each may miss half as often."""
    errors = float(stats.t.ppf(1 - _LEVEL / 4, len(pairs) - 1))
    count, mean = len(pairs), fmean(before for before, _ in pairs)
    ratio = fmean(after for _, after in pairs) / mean
    ratio_factor = exp(errors * sqrt(variance(log(after / before) for before, after in pairs) / count))
    spread = variance(log(before) for before, _ in pairs)
    # This is Cox's standard error for the logarithm of a log-normal mean. With two or three tasks it can be vast.
    mean_factor = exp(min(errors * sqrt(spread / count + spread**2 / (2 * (count - 1))), _LARGEST_EXPONENT))
    shares = (ratio / ratio_factor - 1, ratio * ratio_factor - 1)
    return [share * size for share in shares for size in (mean / mean_factor, mean * mean_factor)]
