"""Say what came of accepted proposals, and keep settled ones quiet until there is new evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, Field

from kata import DROP, Config, CooldownContext, Drop, Evidence, PastCycle, Proposal, Section, gap_key, hookimpl

_CAME_BACK = {True: "yes", False: "no", None: "unknown"}


class Settings(BaseModel):
    #: How many earlier cycles to look at; by default all.
    lookback: int | None = Field(default=None, ge=0)
    #: The mean under which confidence is low again. By default, the `low-confidence` plugin's.
    threshold: float | None = Field(default=None, ge=0, le=1)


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
class _Finding:
    proposal: Proposal
    bet_outcome: str | None
    recurrence: _Recurrence

    @property
    def is_finished(self) -> bool:
        return self.bet_outcome == "complete"

    def as_row(self) -> list[str | int | float | None]:
        return [self.proposal.label, self.bet_outcome or "in another cycle", str(self.recurrence)]

    def as_json(self) -> dict[str, object]:
        return {
            "proposalId": self.proposal.id,
            "description": self.proposal.description,
            "betId": self.proposal.bet_id,
            "outcome": self.bet_outcome,
            "finished": self.is_finished,
            "cameBack": self.recurrence.came_back,
            "detail": str(self.recurrence),
        }


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext, settings: Settings) -> Drop | None:
    old = _last_ruling(proposal, context, settings)
    if old is None:
        return None
    # Without evidence to compare, an accepted proposal that is made again may really be back.
    is_settled = old.status == "dismissed" or bool(proposal.evidence)
    return DROP if is_settled and not _has_new_evidence(proposal, old) else None


def _last_ruling(proposal: Proposal, context: CooldownContext, settings: Settings) -> Proposal | None:
    """The same proposal, as it was last accepted or dismissed."""
    for earlier in islice(context.earlier_cycles(), settings.lookback):
        for old in earlier.ruled:
            if old.subject == proposal.subject and old.source == proposal.source:
                return old
    return None


def _has_new_evidence(new: Proposal, old: Proposal) -> bool:
    known = set(map(_identity, old.evidence))
    unseen = sum(_identity(item) not in known for item in new.evidence)
    # Only some of a long list of evidence was stored, so that many unseen items prove nothing.
    not_stored = old.evidence_total - len(old.evidence)
    return unseen > not_stored or new.evidence_total > old.evidence_total


def _identity(item: Evidence) -> tuple[str | None, ...]:
    return (item.kind, item.id, item.bet_id, item.text)


@hookimpl
def kata_report_sections(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Section]:
    findings = list(_findings(context, settings, _threshold(settings, config)))
    if not findings:
        return
    finished = sum(1 for finding in findings if finding.is_finished)
    came_back = sum(1 for finding in findings if finding.recurrence.came_back)
    yield Section(
        title="Follow-through",
        summary=f"Of {len(findings)} accepted proposal(s), {finished} finished and {came_back} came back.",
        columns=["Proposal", "Its bet", "Came back"],
        rows=[finding.as_row() for finding in findings],
        data={"proposals": [finding.as_json() for finding in findings]},
    )


def _threshold(settings: Settings, config: Config) -> float:
    if settings.threshold is not None:
        return settings.threshold
    return float(config.plugins.settings.get("low-confidence", {}).get("threshold", 0.6))


def _findings(context: CooldownContext, settings: Settings, threshold: float) -> Iterator[_Finding]:
    outcomes = {bet.id: bet.outcome for bet in context.cycle.bets}
    own_bets = set(outcomes)
    gaps_now = _gaps_by_key(context)
    for age, earlier in enumerate(islice(context.earlier_cycles(), settings.lookback)):
        is_previous_cycle = age == 0
        for proposal in earlier.ruled:
            if proposal.status != "accepted":
                continue
            recurrence = _recurrence(proposal, earlier, context, gaps_now, threshold)
            # An older fix was reported on in its own cycle, and is news only if it has stopped working.
            if is_previous_cycle or proposal.bet_id in own_bets or recurrence.came_back:
                yield _Finding(proposal, outcomes.get(proposal.bet_id or ""), recurrence)
        outcomes |= earlier.outcomes


def _gaps_by_key(context: CooldownContext) -> dict[str, str]:
    """The descriptions of this cycle's gaps."""
    descriptions = {}
    for run in context.summaries:
        for gap in run.gaps:
            descriptions[gap_key(gap.description)] = gap.description
    return descriptions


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
    """The descriptions of the gaps that led to the proposal."""
    descriptions = [item.text for item in proposal.evidence if item.kind == "gap"]
    if proposal.source == "run-gap":  # Its evidence is capped, but its runs' summaries are whole.
        for bet_id in proposal.related_bet_ids:
            descriptions.extend(gap.description for gap in origin.gaps.get(bet_id, ()))
    return descriptions


def _gap_recurrence(old_gaps: list[str], gaps_now: dict[str, str], context: CooldownContext) -> _Recurrence:
    distinct_keys = dict.fromkeys(gap_key(description) for description in old_gaps)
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
