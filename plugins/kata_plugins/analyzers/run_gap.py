"""Propose closing the gaps that a run recorded."""

from collections import Counter
from collections.abc import Iterator

from kata import CooldownContext, Evidence, GapCounts, Proposal, RunSummary, hookimpl
from kata_plugins.wording.api import count_of

_WORST_FIRST = ("high", "medium", "low")


@hookimpl
def kata_analyze(context: CooldownContext) -> Iterator[Proposal]:
    return (_address(run) for run in context.summaries if run.gap_count)


@hookimpl
def kata_merge_proposals(kept: Proposal, duplicate: Proposal) -> Proposal | None:
    """Count the gaps of both. A rationale that someone else has reworded is left alone."""
    if any(one.rationale != _rationale_of(one.evidence) for one in (kept, duplicate)):
        return None
    added = [gap for gap in duplicate.evidence if gap not in kept.evidence]
    return kept.replace(rationale=_rationale_of([*kept.evidence, *added]))


def _rationale_of(gaps: list[Evidence]) -> str:
    counts = Counter(gap.severity for gap in gaps)
    return _rationale(len(gaps), GapCounts(low=counts["low"], medium=counts["medium"], high=counts["high"]))


def _rationale(count: int, by_severity: GapCounts) -> str:
    counts = dict(by_severity)
    severities = ", ".join(f"{counts[severity]} {severity}" for severity in _WORST_FIRST if counts[severity])
    return f"The work met {count_of(count, 'gap')} in the method ({severities})."


def _address(run: RunSummary) -> Proposal:
    worst_first = sorted(run.gaps, key=lambda gap: _WORST_FIRST.index(gap.severity))
    is_serious = run.gaps_by_severity.high > 0
    return Proposal(
        description=f"Address methodology gaps: {run.bet_label}",
        rationale=_rationale(run.gap_count, run.gaps_by_severity),
        priority="high" if is_serious else "medium",
        source="run-gap",
        needs_draft=True,
        suggested_appetite=20 if is_serious else 10,
        related_bet_ids=[run.bet_id],
        subject=run.bet_id,
        evidence=[Evidence.of_gap(gap, run.bet_id) for gap in worst_first],
    )
