"""Propose an unfinished bet whose prerequisites are now complete."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from kata import DROP, Bet, CooldownContext, Drop, Evidence, Proposal, hookimpl


class Settings(BaseModel):
    priority: Literal["low", "medium", "high"] = "high"


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    for bet in context.cycle.bets:
        if done := _unblocked_by(bet, context):
            yield Proposal(
                description=f"Now unblocked: {bet.label}",
                rationale=f"What it waited for is now complete: {'; '.join(b.label for b in done)}.",
                priority=settings.priority,
                source="unblocked",
                suggested_appetite=bet.appetite,
                continues=bet.id,
                related_bet_ids=[bet.id],
                subject=bet.id,
                evidence=[Evidence(kind="bet", text=f"Complete: {b.label}", id=b.id, bet_id=b.id) for b in done],
            )


@hookimpl
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext) -> Drop | None:
    """Drop the `unfinished` proposal of a bet that is proposed here, so that the bet is proposed once."""
    if proposal.source != "unfinished" or not proposal.continues:
        return None
    return DROP if _unblocked_by(context.bet(proposal.continues), context) else None


def _unblocked_by(bet: Bet, context: CooldownContext) -> list[Bet]:
    """Return a bet's prerequisites if all are complete, and the bet is neither complete nor abandoned."""
    if bet.outcome not in ("pending", "partial"):
        return []
    if any(run.bet_id == bet.id for run in context.damaged_runs):
        return []
    prerequisites = [other for other in context.cycle.bets if other.id in (bet.after or ())]
    return prerequisites if all(other.outcome == "complete" for other in prerequisites) else []
