"""The analyzer that finds what reviewers asked of several bets."""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel, Field

from kata import CooldownContext, Proposal, RunSummary, hookimpl
from kata_plugins.delivery.api import BetFeedback, pooled_runs, recent_feedback
from kata_plugins.proposals.api import of_no_cycle
from kata_plugins.reviews.repeats import FEWEST, Remark, repeats


class Settings(BaseModel):
    #: Of how many bets the same thing must have been asked.
    min_bets: int = Field(default=FEWEST, ge=2)
    #: How many earlier cycles are pooled with this one.
    lookback: int = Field(default=5, ge=0)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    comments = [one for one in recent_feedback(context, settings.lookback) if one.item.kind == "comment"]
    findings = [one for run, cycle_id in pooled_runs(context, settings.lookback) for one in _findings(run, cycle_id)]
    own_findings = [one for one in findings if one.cycle_id == context.cycle.id]
    new = dict.fromkeys([*(_remark(one) for one in comments if one.is_new), *own_findings])
    if not new:
        return
    remarks = [*new, *(_remark(one) for one in comments if not one.is_new), *findings[len(own_findings) :]]
    # If this cooldown is a repeat, a request keeps the subject that it had, so that a dismissal still applies to it.
    stored = context.store.cooldown(context.cycle.id)
    proposed = list(stored.proposals) if stored else []
    for earlier in islice(context.earlier_cooldowns(), settings.lookback):
        proposed += earlier.proposals
    # Archived learnings count too, or one that was retired would be proposed again at once.
    for repeat in repeats(remarks, context.store.learnings(), settings.min_bets):
        if any(one in new for one in repeat.remarks) and not repeat.earlier_among(of_no_cycle(context.store)):
            bets = list(dict.fromkeys(one.work for one in repeat.remarks if one.cycle_id == context.cycle.id))
            proposal = repeat.proposal("bets")
            yield proposal.replace(subject=(repeat.earlier_among(proposed) or proposal).subject, related_bet_ids=bets)


def _remark(said: BetFeedback) -> Remark:
    run, comment = said.run, said.item
    return Remark(
        run.bet_id, run.bet_label, said.stage, comment.text, comment.source, comment.path, comment.url, said.cycle_id
    )


def _findings(run: RunSummary, cycle_id: str) -> Iterator[Remark]:
    for step in run.step_tries:
        for finding in step.findings:
            yield Remark(run.bet_id, run.bet_label, step.stage, finding, cycle_id=cycle_id)
