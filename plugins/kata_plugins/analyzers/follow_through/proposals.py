"""Say whether a proposal's bet changed anything, and whether its problem came back."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from kata import CooldownContext, PastCycle, Proposal

_CAME_BACK = {True: "yes", False: "no", None: "unknown"}


@dataclass(frozen=True)
class _Recurrence:
    """Whether the problem behind an accepted proposal is back in this cycle."""

    #: None when it is unknown.
    came_back: bool | None
    #: Empty when there is no way to check this kind of proposal.
    reason: str

    def __str__(self) -> str:
        return f"{_CAME_BACK[self.came_back]}: {self.reason}" if self.reason else "does not apply"


@dataclass(frozen=True)
class Finding:
    proposal: Proposal
    bet_outcome: str | None
    recurrence: _Recurrence
    #: Whether the code or the method is other than when its bet began. None when that is unknown.
    changed: bool | None

    @property
    def is_finished(self) -> bool:
        return self.bet_outcome == "complete"

    def as_row(self) -> list[str | int | float | None]:
        bet = self.bet_outcome or ("in another cycle" if self.proposal.bet_id else "none: its change was applied")
        return [
            self.proposal.label,
            f"{bet}, but nothing was changed" if self.changed is False else bet,
            str(self.recurrence),
        ]

    def as_json(self) -> dict[str, object]:
        return {
            "proposalId": self.proposal.id,
            "description": self.proposal.description,
            "betId": self.proposal.bet_id,
            "outcome": self.bet_outcome,
            "finished": self.is_finished,
            "changed": self.changed,
            "cameBack": self.recurrence.came_back,
            "detail": str(self.recurrence),
        }


def follow_proposals(context: CooldownContext, lookback: int | None, threshold: float) -> Iterator[Finding]:
    outcomes = {bet.id: bet.outcome for bet in context.cycle.bets}
    own_bets = set(outcomes)
    descriptions = [gap.description for run in context.summaries for gap in (*run.gaps, *run.defects)]
    gaps_now = {context.gap_key(description): description for description in descriptions}
    for age, earlier in enumerate(islice(context.earlier_cycles(), lookback)):
        is_previous_cycle = age == 0
        for proposal in earlier.ruled:
            if proposal.status == "dismissed":
                continue
            recurrence = _recurrence(proposal, earlier, context, gaps_now, threshold)
            outcome = outcomes.get(proposal.bet_id or "")
            if proposal.source == "defect" and outcome != "complete" and not recurrence.came_back:
                # A fault stays in the product until it is fixed, whether or not anyone records it again.
                recurrence = _Recurrence(came_back=None, reason="its fix is not finished")
            # An older fix was reported on in its own cycle, and is news only if it has stopped working.
            if is_previous_cycle or proposal.bet_id in own_bets or recurrence.came_back:
                yield Finding(proposal, outcome, recurrence, _changed(proposal, context))
        outcomes |= earlier.outcomes


def _changed(proposal: Proposal, context: CooldownContext) -> bool | None:
    if proposal.change_id:
        return True
    run = context.summary(proposal.bet_id or "")
    if run is None or run.status != "completed" or run.method_version is None:
        return None
    if run.changed_code or run.method_version != context.once(CooldownContext.method_version):
        return True
    # Outside git only the method can be seen, which is enough for a proposal about the method.
    is_about_method = any(item.kind == "gap" for item in proposal.evidence) and proposal.source != "defect"
    return False if run.changed_code is False or is_about_method else None


def _recurrence(
    proposal: Proposal, origin: PastCycle, context: CooldownContext, gaps_now: dict[str, str], threshold: float
) -> _Recurrence:
    old_gaps = _gaps_behind(proposal, origin)
    if old_gaps:
        return _gap_recurrence(old_gaps, gaps_now, context)
    if proposal.source == "low-confidence":
        return _confidence_recurrence(proposal, context, threshold)
    return _Recurrence(came_back=None, reason="")


def _gaps_behind(proposal: Proposal, origin: PastCycle) -> list[str]:
    """Return the descriptions of the gaps that led to the proposal."""
    descriptions = [item.text for item in proposal.evidence if item.kind == "gap"]
    if proposal.source == "run-gap":  # Its evidence is capped, but its runs' summaries are whole.
        for bet_id in proposal.related_bet_ids:
            descriptions.extend(gap.description for gap in origin.gaps.get(bet_id, ()))
    return descriptions


def _gap_recurrence(old_gaps: list[str], gaps_now: dict[str, str], context: CooldownContext) -> _Recurrence:
    distinct_keys = dict.fromkeys(context.gap_key(description) for description in old_gaps)
    seen_again = [gaps_now[key] for key in distinct_keys if key in gaps_now]
    if seen_again:
        return _Recurrence(came_back=True, reason="; ".join(seen_again))
    if any(bet.outcome != "pending" for bet in context.cycle.bets):
        return _Recurrence(came_back=False, reason="no run of this cycle recorded it")
    return _Recurrence(came_back=None, reason="no run has begun")


def _confidence_recurrence(proposal: Proposal, context: CooldownContext, threshold: float) -> _Recurrence:
    run = context.summary(proposal.bet_id or "")
    if run is None or run.avg_confidence is None:
        return _Recurrence(came_back=None, reason="its bet recorded no decisions in this cycle")
    mean = run.avg_confidence
    return _Recurrence(came_back=mean < threshold, reason=f"mean confidence is now {mean:.0%}")
