"""Say whether another cycle is needed. It is if this one has any of the problems in `_CRITERIA`."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from pydantic import BaseModel, Field, field_validator

from kata import Config, CooldownContext, Section, hookimpl
from kata_plugins.single_bet.api import DROPPED
from kata_plugins.wording.api import name_few

_CITED = 5


class Settings(BaseModel):
    #: Criteria that this team does not count, by name.
    ignore: list[str] = []
    #: How many earlier cycles a gap must be absent from to be new; by default all.
    lookback: int | None = Field(default=None, ge=0)

    @field_validator("ignore")
    @classmethod
    def _are_criteria(cls, names: list[str]) -> list[str]:
        if unknown := [name for name in names if name not in _CRITERIA]:
            raise ValueError(f"'{unknown[0]}' is not one of {', '.join(_CRITERIA)}")
        return names


def _unfinished_bets(context: CooldownContext, _: Settings) -> Iterator[str]:
    wanted = [bet for bet in context.cycle.bets if bet.outcome_notes != DROPPED]
    return (f"{bet.label} ({bet.outcome})" for bet in wanted if bet.outcome != "complete")


def _high_gaps(context: CooldownContext, _: Settings) -> Iterator[str]:
    for run in context.summaries:
        high = [gap for gap in (*run.gaps, *run.defects) if gap.severity == "high"]
        yield from (f"{gap.description} ({run.bet_label})" for gap in high)


def _poor_decisions(context: CooldownContext, _: Settings) -> Iterator[str]:
    for run in context.summaries:
        if count := sum(rating.count for rating in run.ratings if rating.outcome == "poor"):
            example = f", such as {run.rated_poor[0]}" if run.rated_poor else ""
            yield f"{count} in {run.bet_label}{example}"


def _empty_stages(context: CooldownContext, _: Settings) -> Iterator[str]:
    for run in context.summaries:
        for stage in run.stage_details:
            if stage.status == "completed" and not (stage.artifact_count or stage.has_synthesis):
                yield f"{stage.category} of {run.bet_label}"


def _disagreements(context: CooldownContext, _: Settings) -> Iterator[str]:
    for run in context.summaries:
        for stage in run.stage_details:
            if stage.decision_mismatches:
                yield f"{stage.decision_mismatches} decision(s) in {stage.category} of {run.bet_label}"
    # A run that can't be read can't be shown to agree.
    yield from (f"the run of {context.bet(run.bet_id).label} is damaged" for run in context.damaged_runs)


def _new_gaps(context: CooldownContext, settings: Settings) -> Iterator[str]:
    new = {context.gap_key(gap.description): gap.description for run in context.summaries for gap in run.gaps}
    earlier = islice(context.earlier_cycles(), settings.lookback)
    while new and (past := next(earlier, None)):
        for gap in (gap for gaps in past.gaps.values() for gap in gaps):
            new.pop(context.gap_key(gap.description), None)
    return iter(new.values())


def _bypasses(context: CooldownContext, _: Settings) -> Iterator[str]:
    for run in context.summaries:
        for bypass in run.bypasses:
            yield f"{bypass.kind} in {bypass.stage_category} of {run.bet_label}"


_CRITERIA: dict[str, tuple[str, Callable[[CooldownContext, Settings], Iterator[str]]]] = {
    "unfinished-bet": ("A bet is unfinished", _unfinished_bets),
    "high-gap": ("A serious gap was recorded", _high_gaps),
    "poor-decision": ("A decision was rated poor", _poor_decisions),
    "empty-stage": ("A completed stage left no artifact or synthesis", _empty_stages),
    "log-mismatch": ("A stage and its decision log disagree", _disagreements),
    "bypass": ("A gate was bypassed", _bypasses),
    "new-gap": ("A new gap was recorded", _new_gaps),
}


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_report_sections(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Section]:
    if not context.cycle.bets:
        return
    found = {
        name: list(find(context, settings)) for name, (_, find) in _CRITERIA.items() if name not in settings.ignore
    }
    problems = [_CRITERIA[name][0].lower() for name, items in found.items() if items]
    decisions = Counter[str]()
    for stage in (stage for run in context.summaries for stage in run.stage_details):
        decisions[stage.category] += stage.decision_count
    yield Section(
        title="Convergence",
        headline=True,
        summary=f"Another cycle is needed: {'; '.join(problems)}."
        if problems
        else "Converged: nothing calls for another cycle.",
        columns=["Problem", "Found", "Evidence"],
        rows=[
            [_CRITERIA[name][0], "yes" if items else "no", name_few(items, _CITED, "; ") or "none"]
            for name, items in found.items()
        ],
        data={
            "converged": not problems,
            "criteria": [
                {"name": name, "holds": bool(items), "evidence": items[:_CITED]} for name, items in found.items()
            ],
            "decisionsByStage": dict(decisions),
        },
    )
    if decisions:
        yield Section(
            title="Decisions by stage",
            summary=f"{decisions.total():,} in all.",
            columns=["Stage", "Decisions"],
            rows=[[stage, decisions[stage]] for stage in config.in_stage_order(decisions)],
        )
