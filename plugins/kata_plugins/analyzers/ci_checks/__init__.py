"""Propose a check that CI keeps failing the work on, and that kata does not run."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from pydantic import BaseModel, Field

from kata import Config, CooldownContext, Evidence, KataError, Proposal, hookimpl
from kata_plugins.overview.api import Feedback


class Settings(BaseModel):
    #: On how many bets one step of CI must have failed.
    min_bets: int = Field(default=2, ge=1)
    #: How many earlier cycles are pooled with this one.
    lookback: int = Field(default=5, ge=0)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Proposal]:
    failures = list(_failures(context, settings.lookback))
    if not failures:
        return
    from kata_plugins.analyzers.ci_checks.lacks import Lack, Workflows

    workflows = Workflows(context.kata_dir.parent, config)
    by_lack: defaultdict[Lack, dict[str | None, Evidence]] = defaultdict(dict)
    for check, evidence in failures:
        lack = workflows.lack_behind(check.source, check.text)
        if lack:
            by_lack[lack].setdefault(evidence.bet_id, evidence)
    for lack, by_bet in by_lack.items():
        recent = [bet for bet, evidence in by_bet.items() if evidence.cycle_id == context.cycle.id]
        if recent and len(by_bet) >= settings.min_bets:
            yield lack.proposal(len(by_bet)).replace(related_bet_ids=recent, evidence=list(by_bet.values()))


def _failures(context: CooldownContext, lookback: int) -> Iterator[tuple[Feedback, Evidence]]:
    """Yield each failed check of a pull request. The events are read afresh, since CI may answer after a cooldown."""
    earlier = {past.report.cycle_id: past.run_summaries for past in islice(context.earlier_cooldowns(), lookback)}
    for cycle_id, runs in {context.cycle.id: context.summaries, **earlier}.items():
        for run in runs:
            for item in _feedback(context, run.run_id):
                if item.kind == "check" and not item.id.startswith("own:"):
                    text = f"{run.bet_label}: {item.source} failed" + (f" ({item.url})" if item.url else "")
                    yield item, Evidence(kind="check", text=text, bet_id=run.bet_id, cycle_id=cycle_id)


def _feedback(context: CooldownContext, run_id: str) -> Iterator[Feedback]:
    with suppress(OSError, KataError):  # An earlier cycle's run may be gone or damaged.
        folder = context.store.run(run_id)
        # Most runs have none, and searching a log is far quicker than parsing it.
        if b"pull-feedback" in folder.event_log.read_bytes():
            for event in folder.events():
                if event.type == "pull-feedback":
                    yield from map(Feedback.model_validate, (event.model_extra or {})["feedback"])
