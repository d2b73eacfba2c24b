"""Propose closing the gaps that a run recorded."""

from collections.abc import Iterator

from kata import CooldownContext, Evidence, Proposal, RunSummary, hookimpl

_WORST_FIRST = ("high", "medium", "low")


@hookimpl
def kata_analyze(context: CooldownContext) -> Iterator[Proposal]:
    return (_address(run) for run in context.summaries if run.gap_count)


def _address(run: RunSummary) -> Proposal:
    is_serious = run.gaps_by_severity.high > 0
    return Proposal(
        description=f"Address methodology gaps: {run.bet_description}",
        rationale=f"{run.gap_count} gap(s) detected ({run.gaps_by_severity}) — areas not covered by any selected "
        "flavor. Consider creating new flavors or expanding vocabulary.",
        priority="high" if is_serious else "medium",
        source="run-gap",
        suggested_appetite=20 if is_serious else 10,
        related_bet_ids=[run.bet_id],
        subject=run.bet_id,
        evidence=[
            Evidence(kind="gap", text=gap.description, severity=gap.severity, id=gap.id, bet_id=run.bet_id)
            for gap in sorted(run.gaps, key=lambda gap: _WORST_FIRST.index(gap.severity))
        ],
    )
