"""Propose a check that CI keeps failing the work on, and that kata does not run."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import BaseModel, Field

from kata import Config, CooldownContext, Evidence, Proposal, hookimpl
from kata_plugins.delivery.api import BetFeedback, recent_feedback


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
    checks = [one for one in recent_feedback(context, settings.lookback) if one.item.kind == "check"]
    failures = [one for one in checks if not one.item.id.startswith("own:")]
    if not failures:
        return
    from kata_plugins.analyzers.ci_checks.lacks import Lack, Workflows

    workflows = Workflows(context.kata_dir.parent, config)
    by_lack: defaultdict[Lack, list[BetFeedback]] = defaultdict(list)
    for failure in failures:
        lack = workflows.lack_behind(failure.item.source, failure.item.text)
        if lack:
            by_lack[lack].append(failure)
    for lack, own in by_lack.items():
        by_bet: dict[str, Evidence] = {}
        for failure in own:
            by_bet.setdefault(failure.run.bet_id, _cite(failure))
        if len(by_bet) >= settings.min_bets and any(failure.is_news for failure in own):
            recent = [bet for bet, evidence in by_bet.items() if evidence.cycle_id == context.cycle.id]
            yield lack.proposal(len(by_bet)).replace(related_bet_ids=recent, evidence=list(by_bet.values()))


def _cite(failure: BetFeedback) -> Evidence:
    check, run = failure.item, failure.run
    text = f"{run.bet_label}: {check.source} failed" + (f" ({check.url})" if check.url else "")
    return Evidence(kind="check", text=text, bet_id=run.bet_id, cycle_id=failure.cycle_id)
