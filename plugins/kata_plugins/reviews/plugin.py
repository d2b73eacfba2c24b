"""The analyzer that finds what reviewers asked of several bets."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, Field

from kata import CooldownContext, Proposal, RunFolder, RunReworked, RunSummary, hookimpl
from kata_plugins.proposals.api import of_no_cycle
from kata_plugins.reviews.repeats import FEWEST, Remark, repeats

_NAME = "kata-reviews"
_MOST_COMMENTS = 50
_LONGEST_COMMENT = 1000


class Settings(BaseModel):
    #: Of how many bets the same thing must have been asked.
    min_bets: int = Field(default=FEWEST, ge=2)
    #: How many earlier cycles are pooled with this one.
    lookback: int = Field(default=5, ge=0)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_enrich_run_summary(summary: RunSummary, run_dir: Path) -> dict[str, object] | None:
    """Keep the comments that the work was sent back for, each with the stage that it went back to."""
    if not any(step.reworks for step in summary.step_tries):
        return None
    comments, waiting = [], []
    for event in RunFolder(run_dir).events():
        if event.type == "pull-feedback":
            waiting += [one for one in (event.model_extra or {})["feedback"] if one["kind"] == "comment"]
        elif isinstance(event, RunReworked):
            for one in waiting:
                place = {"stage": event.stage, "path": one.get("path"), "url": one.get("url")}
                comments.append({"author": one["source"], "text": one["text"][:_LONGEST_COMMENT], **place})
            waiting = []
    return {"comments": comments[:_MOST_COMMENTS]} if comments else None


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    remarks = list(_remarks(context.cycle.id, context.summaries))
    if not remarks:
        return
    proposed: list[Proposal] = []
    for earlier in islice(context.earlier_cooldowns(), settings.lookback):
        remarks += _remarks(earlier.report.cycle_id, earlier.run_summaries)
        proposed += earlier.proposals
    # Archived learnings count too, or one that was retired would be proposed again at once.
    for repeat in repeats(remarks, context.store.learnings(), settings.min_bets):
        bets = list(dict.fromkeys(one.work for one in repeat.remarks if one.cycle_id == context.cycle.id))
        if bets and not repeat.earlier_among(of_no_cycle(context.store)):
            proposal = repeat.proposal("bets")
            yield proposal.replace(subject=(repeat.earlier_among(proposed) or proposal).subject, related_bet_ids=bets)


def _remarks(cycle_id: str, runs: list[RunSummary]) -> Iterator[Remark]:
    for run in runs:
        for comment in run.extras.get(_NAME, {}).get("comments", ()):
            yield Remark(run.bet_id, run.bet_label, cycle_id=cycle_id, **comment)
        for step in run.step_tries:
            for finding in step.findings:
                yield Remark(run.bet_id, run.bet_label, step.stage, finding, cycle_id=cycle_id)
