"""Say what came of proposals and changes, and drop an answered proposal until there is new evidence."""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel, Field

from kata import DROP, Config, CooldownContext, Drop, Evidence, Proposal, RunSummary, Section, hookimpl
from kata_plugins.analyzers.follow_through.proposals import Finding, follow_proposals
from kata_plugins.delivery.api import feedback_in, is_ci_failure
from kata_plugins.improve.api import SAMPLE_SIZE, effects_json, follow_changes


class Settings(BaseModel):
    #: How many earlier cycles to look at; by default all.
    lookback: int | None = Field(default=None, ge=0)
    #: The mean under which confidence is low again. By default, the `low-confidence` plugin's.
    threshold: float | None = Field(default=None, ge=0, le=1)
    #: How many runs after a change it is judged by. A change keeps the number that was set when it was made.
    min_runs: int = Field(default=SAMPLE_SIZE, ge=1)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_enrich_run_summary(summary: RunSummary, context: CooldownContext) -> dict[str, object] | None:
    """Say whether a check failed on the run's pull request. While that is open and none has, it is not yet known."""
    events = list(context.store.run(summary.run_id).events()) if summary.delivery else []
    if any(is_ci_failure(item) for _, item in feedback_in(events)):
        return {"hadRedCheck": True}
    return {"hadRedCheck": False} if any(event.type == "pull-merged" for event in events) else None


@hookimpl
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext, settings: Settings) -> Drop | None:
    old = _last_answered(proposal, context, settings)
    if old is None:
        return None
    # Without evidence to compare, an accepted proposal that is made again may really be back.
    is_settled = old.status == "dismissed" or bool(proposal.evidence)
    return DROP if is_settled and not _has_new_evidence(proposal, old) else None


def _last_answered(proposal: Proposal, context: CooldownContext, settings: Settings) -> Proposal | None:
    """Return the same proposal from the newest cooldown in which it was accepted, applied or dismissed."""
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
    findings = list(follow_proposals(context, settings.lookback, _threshold(settings, config)))
    effects = effects_json(context.once(follow_changes))
    if not (findings or effects):
        return
    rows = [finding.as_row() for finding in findings if finding.proposal.bet_id or finding.recurrence.reason]
    yield Section(
        title="Follow-through",
        summary=" ".join(
            [*_summary([one for one in findings if one.proposal.bet_id]), *(str(one["text"]) for one in effects)]
        ),
        columns=["Proposal", "Its bet", "Came back"] if rows else [],
        rows=rows,
        data={"proposals": [one.as_json() for one in findings], "changes": effects},
    )


def _summary(accepted: list[Finding]) -> Iterator[str]:
    finished = [one for one in accepted if one.is_finished]
    idle = sum(one.changed is False for one in finished)
    came_back = sum(bool(one.recurrence.came_back) for one in accepted)
    if not accepted:
        return
    if idle and idle == len(finished):
        yield f"Of {len(accepted)} accepted proposal(s), {idle} finished, but nothing was changed."
        yield from [f"{came_back} came back."] if came_back else []
    else:
        yield f"Of {len(accepted)} accepted proposal(s), {len(finished)} finished and {came_back} came back."
        yield from [f"For {idle} of those that finished, nothing was changed."] if idle else []


def _threshold(settings: Settings, config: Config) -> float:
    if settings.threshold is not None:
        return settings.threshold
    return float(config.plugins.settings.get("low-confidence", {}).get("threshold", 0.6))
