"""The figures behind the charts. Lengths and positions are percentages of a chart's width."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import fsum
from typing import NamedTuple

from kata import Cooldown, RatingTally, Severity
from kata_plugins.delivery.api import cycle_title

_WORST_FIRST: tuple[Severity, ...] = ("high", "medium", "low")


@dataclass(frozen=True)
class Band:
    """Rated decisions of similar confidence: what they stated, and how they turned out, in percent."""

    count: int
    stated: float
    outcome: float

    @property
    def text(self) -> str:
        return f"{self.count:,} rated: stated {self.stated:.0f}%, turned out {self.outcome:.0f}%"


class GapPart(NamedTuple):
    severity: Severity
    start: float
    length: float


@dataclass(frozen=True)
class GapBar:
    label: str
    text: str
    parts: list[GapPart]


@dataclass(frozen=True)
class SpendBar:
    label: str
    text: str
    used: float | None = None
    allowed: float | None = None


def confidence(cooldown: Cooldown) -> list[Band]:
    tenths = defaultdict[int, list[RatingTally]](list)
    for run in cooldown.run_summaries:
        for rating in run.ratings:
            if rating.count:
                # Full confidence belongs to the top tenth.
                tenth = min(9, int(rating.confidence * 10))
                tenths[tenth].append(rating)
    return [_band(tenths[tenth]) for tenth in sorted(tenths)]


def _band(ratings: Sequence[RatingTally]) -> Band:
    count = sum(rating.count for rating in ratings)
    stated = fsum(rating.confidence * rating.count for rating in ratings)
    outcome = fsum(rating.score * rating.count for rating in ratings)
    return Band(count, 100 * stated / count, 100 * outcome / count)


def gaps(cooldowns: Sequence[Cooldown]) -> list[GapBar]:
    """Return a bar for each cycle, or none when no cycle had a gap."""
    counts = [Counter(gap.severity for run in one.run_summaries for gap in run.gaps) for one in cooldowns]
    most = max(count.total() for count in counts)
    if not most:
        return []
    return [_gap_bar(cooldown, count, most) for cooldown, count in zip(cooldowns, counts, strict=True)]


def _gap_bar(cooldown: Cooldown, count: Counter[Severity], most: int) -> GapBar:
    """A cycle with `most` gaps fills the chart's width."""
    parts = []
    start = 0.0
    for severity in _WORST_FIRST:
        if count[severity]:
            length = 100 * count[severity] / most
            parts.append(GapPart(severity, start, length))
            start += length
    label = cycle_title(cooldown.report.cycle_name, cooldown.report.bets)
    text = ", ".join(f"{count[part.severity]:,} {part.severity}" for part in parts)
    return GapBar(label, text or "no gaps", parts)


def spend(cooldown: Cooldown) -> list[SpendBar]:
    """Return a bar for each bet, or none if no usage was recorded. They show tokens, unless only money is budgeted."""
    report = cooldown.report
    if not any(share.usage_recorded for share in report.per_bet):
        return []
    in_money = not report.budget.token_budget and report.budget.cost_budget and report.cost_used is not None
    names = {bet.bet_id: bet.label for bet in report.bets}
    bars = []
    for share in report.per_bet:
        if in_money:
            used = share.cost_used
            allowed = share.cost_allocated
            text = spend_text(used, allowed, unit=report.budget.currency or "in cost", decimals=2)
        else:
            used = share.used if share.usage_recorded else None
            allowed = share.allocated
            text = spend_text(used, allowed, unit="tokens", decimals=0)
        bars.append(SpendBar(names.get(share.bet_id, share.bet_id), text, used, allowed or None))
    return _scale_to_width(bars)


def spend_text(used: float | None, allowed: float | None, *, unit: str, decimals: int) -> str:
    if used is None:
        return "unknown: no usage recorded"
    if not allowed:
        return f"{used:,.{decimals}f} {unit}"
    text = f"{used:,.{decimals}f} of {allowed:,.{decimals}f} {unit} ({used / allowed:.0%})"
    return f"{text}, over budget" if used > allowed else text


def _scale_to_width(bars: Sequence[SpendBar]) -> list[SpendBar]:
    """The largest amount, whether used or allowed, fills the chart's width."""
    lengths = [max(bar.used or 0, bar.allowed or 0) for bar in bars]
    scale = 100 / (max(lengths) or 1)

    def scaled(amount: float | None) -> float | None:
        return None if amount is None else amount * scale

    return [replace(bar, used=scaled(bar.used), allowed=scaled(bar.allowed)) for bar in bars]
