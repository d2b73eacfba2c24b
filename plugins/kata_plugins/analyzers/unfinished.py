"""Propose going on with a bet that was left partial, abandoned or never begun."""

from collections.abc import Iterator
from math import floor

from kata import Bet, CooldownContext, Evidence, Proposal, RunSummary, hookimpl


@hookimpl
def kata_analyze(context: CooldownContext) -> Iterator[Proposal]:
    damaged = {run.bet_id for run in context.damaged_runs}
    for bet in context.cycle.bets:
        # Nobody knows how far a run that can't be read has got.
        is_unknown = bet.outcome == "pending" and bet.id in damaged
        if bet.outcome != "complete" and not is_unknown:
            yield _proposal(bet, context.summary(bet.id))


def _proposal(bet: Bet, run: RunSummary | None) -> Proposal:
    verb, fate = {
        "partial": ("Continue", "was left partly done"),
        "abandoned": ("Reconsider", "was abandoned"),
        "pending": ("Start", "was never begun"),
    }[bet.outcome]
    is_partial = bet.outcome == "partial"
    progress = f"{run.stages_completed} of {run.stages_total} stages completed" if run else "no run summary"
    return Proposal(
        description=f"{verb}: {_without_verb(bet.label)}",
        rationale=f"The bet {fate} ({progress})." + (f" Notes: {bet.outcome_notes}" if bet.outcome_notes else ""),
        priority="high" if is_partial else "medium",
        source="unfinished",
        suggested_appetite=max(1, floor(bet.appetite * 0.6 + 0.5)) if is_partial else bet.appetite,
        continues=bet.id,
        related_bet_ids=[bet.id],
        subject=bet.id,
        evidence=[Evidence(kind="bet", text=f"Outcome {bet.outcome}; {progress}.", id=bet.id, bet_id=bet.id)],
    )


def _without_verb(title: str) -> str:
    """Remove the verb of an earlier proposal, so that no title reads "Continue: Continue: ..."."""
    verb, _, rest = title.partition(": ")
    return rest if rest and verb in ("Continue", "Reconsider", "Start", "Now unblocked") else title
