"""Say what came of accepted proposals, and keep settled ones quiet until there is new evidence."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field

from kata import DROP, Config, CooldownContext, Drop, Evidence, PastCycle, Proposal, Section, gap_key, hookimpl

_CAME_BACK = {True: "yes", False: "no", None: "unknown"}


class Settings(BaseModel):
    #: How many earlier cycles to look at; by default all.
    lookback: int | None = Field(default=None, ge=0)
    #: The mean under which confidence is low again. By default, the `low-confidence` plugin's.
    threshold: float | None = Field(default=None, ge=0, le=1)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext, settings: Settings) -> Drop | None:
    for earlier in islice(context.earlier_cycles(), settings.lookback):
        for old in earlier.ruled:
            if old.subject == proposal.subject and old.source == proposal.source:
                # Without evidence to compare, an accepted proposal that is made again may really be back.
                is_settled = old.status == "dismissed" or bool(proposal.evidence)
                return DROP if is_settled and not _has_news(proposal, old) else None
    return None


def _has_news(new: Proposal, old: Proposal) -> bool:
    known = set(map(_identity, old.evidence))
    unseen = sum(_identity(item) not in known for item in new.evidence)
    # Only some of a long list of evidence was stored, so that many unseen items prove nothing.
    return unseen > old.evidence_total - len(old.evidence) or new.evidence_total > old.evidence_total


def _identity(item: Evidence) -> tuple[str | None, ...]:
    return (item.kind, item.id, item.bet_id, item.text)


@hookimpl
def kata_report_sections(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Section]:
    threshold = settings.threshold
    if threshold is None:
        threshold = float(config.plugins.settings.get("low-confidence", {}).get("threshold", 0.6))
    outcomes = {bet.id: bet.outcome for bet in context.cycle.bets}
    own_bets = set(outcomes)
    gaps_now = {gap_key(gap.description): gap.description for run in context.summaries for gap in run.gaps}
    findings = []
    for age, earlier in enumerate(islice(context.earlier_cycles(), settings.lookback)):
        for proposal in earlier.ruled:
            if proposal.status != "accepted":
                continue
            came_back, detail = _came_back(proposal, earlier, context, gaps_now, threshold)
            # An older fix was reported on in its own cycle, and is news only if it has stopped working.
            if proposal.bet_id in own_bets or came_back or age == 0:
                findings.append(_finding(proposal, outcomes.get(proposal.bet_id or ""), came_back, detail))
        outcomes |= earlier.outcomes
    if findings:
        finished, back = (sum(finding[key] is True for finding in findings) for key in ("finished", "cameBack"))
        yield Section(
            title="Follow-through",
            summary=f"Of {len(findings)} accepted proposal(s), {finished} finished and {back} came back.",
            columns=["Proposal", "Its bet", "Came back"],
            rows=[[f["description"], f["outcome"] or "in another cycle", f["detail"]] for f in findings],
            data={"proposals": findings},
        )


def _finding(proposal: Proposal, outcome: str | None, came_back: bool | None, detail: str) -> dict[str, Any]:
    return {
        "proposalId": proposal.id,
        "description": proposal.description,
        "betId": proposal.bet_id,
        "outcome": outcome,
        "finished": outcome == "complete",
        "cameBack": came_back,
        "detail": f"{_CAME_BACK[came_back]}: {detail}" if detail else "does not apply",
    }


def _came_back(
    proposal: Proposal, origin: PastCycle, context: CooldownContext, gaps_now: dict[str, str], threshold: float
) -> tuple[bool | None, str]:
    gaps = [item.text for item in proposal.evidence if item.kind == "gap"]
    if proposal.source == "run-gap":  # Its evidence is capped, but its runs' summaries are whole.
        gaps += [gap.description for bet_id in proposal.related_bet_ids for gap in origin.gaps.get(bet_id, ())]
    if gaps:
        if again := [gaps_now[key] for key in dict.fromkeys(map(gap_key, gaps)) if key in gaps_now]:
            return True, "; ".join(again)
        if any(bet.outcome != "pending" for bet in context.cycle.bets):
            return False, "no run of this cycle recorded it"
        return None, "no run has begun"
    if proposal.source == "low-confidence":
        run = context.summary(proposal.bet_id or "")
        if run is None or run.avg_confidence is None:
            return None, "its bet recorded no decisions in this cycle"
        return run.avg_confidence < threshold, f"mean confidence is now {run.avg_confidence:.0%}"
    return None, ""
