"""Propose a check that CI keeps failing the work on, and that kata does not run."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import BaseModel, Field

from kata import Config, CooldownContext, Evidence, Proposal, hookimpl
from kata_plugins.delivery.api import BetFeedback, is_ci_failure, recent_feedback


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
    failures = [one for one in recent_feedback(context, settings.lookback) if is_ci_failure(one.item)]
    if not failures:
        return
    from kata_plugins.analyzers.ci_checks.missing import MissingCheck, Workflows

    workflows = Workflows(context.kata_dir.parent, config)
    by_check: defaultdict[MissingCheck, list[BetFeedback]] = defaultdict(list)
    for failure in failures:
        missing = workflows.missing_check(failure.item.source, failure.item.text)
        if missing:
            by_check[missing].append(failure)
    for missing, own in by_check.items():
        by_bet: dict[str, Evidence] = {}
        for failure in own:
            link = f" ({failure.item.url})" if failure.item.url else ""
            by_bet.setdefault(failure.run.bet_id, failure.cite("check", f"{failure.item.source} failed{link}"))
        if len(by_bet) >= settings.min_bets and any(failure.is_new for failure in own):
            recent = [bet for bet, evidence in by_bet.items() if evidence.cycle_id == context.cycle.id]
            yield missing.proposal(len(by_bet)).replace(related_bet_ids=recent, evidence=list(by_bet.values()))
