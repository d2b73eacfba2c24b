"""Propose a change where a check keeps failing at the first try of a step."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, Field

from kata import Config, CooldownContext, MethodChange, Proposal, Section, StepTries, hookimpl
from kata_plugins.delivery.api import PooledRun, cycle_title
from kata_plugins.stats.table import CycleStats, as_section


class Settings(BaseModel):
    #: In how many runs a check must fail first.
    min_runs: int = Field(default=3, ge=1)
    #: How many earlier cycles the table of steps shows.
    lookback: int = Field(default=5, ge=0)


@dataclass(frozen=True)
class _Case(PooledRun):
    """One step of one run."""

    step: StepTries


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_report_sections(context: CooldownContext, settings: Settings) -> Iterator[Section]:
    title = cycle_title(context.cycle.name, context.cycle.bets)
    cycles = [CycleStats.of(context.cycle.id, title, context.summaries, context.budget.tokens_used)]
    cycles += map(CycleStats.of_cooldown, islice(context.earlier_cooldowns(), settings.lookback))
    if cycles[0].steps or cycles[0].runs_without_events:
        yield as_section(cycles[::-1])


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Proposal]:
    by_step: defaultdict[str, list[_Case]] = defaultdict(list)
    for run in context.summaries:
        for tries in run.step_tries:
            by_step[tries.step].append(_Case(run, context.cycle.id, tries))
    for step, cases in by_step.items():
        advice = [learning.content for learning in context.learnings() if learning.stage_type == step]
        yield from _failing_first(step, cases, advice, settings, config)


def _runs(cases: list[_Case]) -> int:
    return len({case.run.run_id for case in cases})


def _failing_first(
    step: str, cases: list[_Case], advised: list[str], settings: Settings, config: Config
) -> Iterator[Proposal]:
    checks = {command: name for case in cases for command, name in case.step.failed_first.items()}
    for command, name in sorted(checks.items()):
        failed = [case for case in cases if command in case.step.failed_first]
        unnamed = "the test command" if command == config.project.test_command else "the check"
        check = f"the {name} check" if name else unnamed
        advice = f"Before you finish, run {check}, `{command}`, and fix what it reports. It often fails at first."
        if _runs(failed) < settings.min_runs or advice in advised:
            continue
        yield Proposal(
            description=f"Have {step} run {check if name else f'`{command}`'} before it finishes",
            rationale=f"In {_runs(failed)} of {_runs(cases)} runs, `{command}` failed at the first check of {step}.",
            priority="medium",
            source="friction",
            related_bet_ids=list(dict.fromkeys(case.run.bet_id for case in failed)),
            subject=f"fails-first:{step}:{name or command}",
            change=MethodChange(learnings={step: advice}),
            evidence=[case.cite("check", f"`{command}` failed first; {case.step.tries} tries") for case in failed],
        )
