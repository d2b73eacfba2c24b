"""Word the share of bets that were merged as delivered, for `kata stats`, the cooldown and the report alike."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from kata import RunSummary, Section, to_json
from kata_plugins.delivery.figures import Figures, Mean, Share
from kata_plugins.delivery.recent import CycleRuns
from kata_plugins.wording.api import count_of

TITLE = "Merged as delivered"
_COLUMNS = ["Bets", TITLE, "Proven", "Rounds", "Time", "Cost"]
#: The fields of a delivery that bets are grouped by, each with the name of the group that lacks it.
_GROUPS = {"kata": "unknown", "worker": "by hand", "model": "unknown"}
_SETBACK_WORDS = {"rejected": "sent back", "changes-requested": "with changes requested", "edited": "edited by hand"}


def delivery_section(cycles: Sequence[CycleRuns]) -> Section | None:
    """Return the figures of these cycles, which are oldest first, or None if no bet of theirs has work to merge."""
    runs = [run for cycle in cycles for run in cycle.summaries if run.delivery]
    if not runs:
        return None
    whole = Figures.of("All", runs)
    groups = {"cycle": [Figures.of(cycle.name, cycle.summaries) for cycle in cycles]}
    groups |= {field: _grouped(runs, field) for field in _GROUPS}
    rows = [_row(f"{kind.capitalize()} {one.name}", one) for kind in groups for one in groups[kind] if one.as_delivered]
    return Section(
        title=TITLE,
        summary="\n".join(filter(None, [_headline(whole, groups["cycle"]), _other_figures(whole)])),
        columns=_COLUMNS if rows else [],
        rows=[_row("All", whole), *rows] if rows else [],
        data=to_json({"all": whole} | {f"by{kind.capitalize()}": figures for kind, figures in groups.items()}),
        headline=True,
    )


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _grouped(runs: list[RunSummary], field: str) -> list[Figures]:
    groups = defaultdict(list)
    for run in runs:
        groups[getattr(run.delivery, field) or _GROUPS[field]].append(run)
    return [Figures.of(name, groups[name]) for name in sorted(groups)]


def _headline(whole: Figures, cycles: list[Figures]) -> str:
    share = whole.as_delivered
    if share is None:
        return f"{TITLE}: not known yet, with {count_of(whole.open, 'bet')} still open."
    line = f"{TITLE}: {share.share:.0%} ({share.count} of {share.total}; 95% interval {_range(share)})"
    trend = [f"{cycle.as_delivered.share:.0%}" for cycle in cycles if cycle.as_delivered]
    if len(trend) == 1:
        return f"{line}."
    return f"{line} overall, and most recently {' then '.join(trend[-3:])}."


def _other_figures(whole: Figures) -> str:
    if whole.as_delivered is None:
        return ""
    proven = f"{whole.proven.share:.0%} ({whole.proven.count} of {whole.proven.total})" if whole.proven else "unknown"
    parts = [f"Proven: {proven}."]
    if whole.rounds:
        time = _mean(whole.seconds, duration, whole.merged, with_interval=False)
        cost = _mean(*_spend(whole), whole.merged, with_interval=False)
        parts.append(f"For each merged bet: {whole.rounds.mean:.1f} rounds, time {time}, cost {cost}.")
    counts = {_SETBACK_WORDS.get(name, name): count for name, count in whole.setbacks.items()}
    counts["given up"] = whole.given_up
    if named := [f"{count} {name}" for name, count in counts.items() if count]:
        parts.append(f"Not merged as delivered: {', '.join(named)}.")
    if whole.open:
        parts.append(f"Still open, and not counted: {whole.open}.")
    return " ".join(parts)


def _row(label: str, figures: Figures) -> list[str | int | float | None]:
    means = [(figures.rounds, "{:.1f}".format), (figures.seconds, duration), _spend(figures)]
    cells = [_mean(mean, word, figures.merged) for mean, word in means]
    return [label, _share(figures.as_delivered), _share(figures.proven), *cells]


def _spend(figures: Figures) -> tuple[Mean | None, Callable[[float], str]]:
    """Return the cost, or the tokens where no cost was recorded, and the function that words an amount of it."""
    return (figures.cost, "{:,.2f}".format) if figures.cost else (figures.tokens, "{:,.0f} tokens".format)


def _range(share: Share) -> str:
    return f"{100 * share.low:.0f}-{share.high:.0%}"


def _share(share: Share | None) -> str:
    return f"{share.share:.0%} ({share.count} of {share.total}; {_range(share)})" if share else "unknown"


def _mean(mean: Mean | None, word: Callable[[float], str], merged: int, *, with_interval: bool = True) -> str:
    if mean is None:
        return "unknown"
    notes = []
    if with_interval and mean.low is not None and mean.high is not None:
        low, high = word(mean.low), word(mean.high)
        unit = high.partition(" ")[2]
        notes.append(f"{low.removesuffix(f' {unit}')}-{high}")
    if mean.known < merged:
        notes.append(f"{mean.known} of {merged} known")
    return f"{word(mean.mean)} ({'; '.join(notes)})" if notes else word(mean.mean)
