"""Propose a change where the event log shows a step going badly."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, Field

from kata import Config, CooldownContext, Evidence, MethodChange, Proposal, RunSummary, Section, StepTries, hookimpl
from kata_plugins.stats.table import CycleStats, as_section

#: Once may be an ignored file that changed, such as a dependency that was installed.
_FEWEST_FLAKY_RUNS = 2
#: A step that takes less time than this in the average run is cheap, whatever its share.
_COSTLY_SECONDS = 60


class Settings(BaseModel):
    #: In how many runs a check must fail first.
    min_runs: int = Field(default=3, ge=1)
    #: In how many runs a review step must have changed nothing, and what share of their cost it must take.
    idle_runs: int = Field(default=10, ge=1)
    costly_share: float = Field(default=0.2, gt=0, le=1)
    #: How many earlier cycles are pooled with this one.
    lookback: int = Field(default=5, ge=0)


@dataclass(frozen=True)
class _Case:
    """One step of one run."""

    run: RunSummary
    step: StepTries
    cycle_id: str
    is_recent: bool

    def cite(self, kind: str, text: str) -> Evidence:
        text = f"{self.run.bet_label}: {text}"
        return Evidence(kind=kind, text=text, bet_id=self.run.bet_id, cycle_id=self.cycle_id)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_report_sections(context: CooldownContext, settings: Settings) -> Iterator[Section]:
    cycles = [CycleStats.of(context.cycle.id, context.cycle.name, context.summaries, context.budget.tokens_used)]
    cycles += map(CycleStats.of_cooldown, islice(context.earlier_cooldowns(), settings.lookback))
    if cycles[0].steps or cycles[0].runs_without_events:
        yield as_section(cycles[::-1])


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Proposal]:
    cases = list(_cases(context, settings))
    by_step: defaultdict[str, list[_Case]] = defaultdict(list)
    for case in cases:
        by_step[case.step.step].append(case)
    yield from _flaky_checks(cases)
    for step, own in by_step.items():
        if own[0].is_recent:
            advice = [learning.content for learning in context.learnings() if learning.stage_type == step]
            yield from _failing_first(step, own, advice, settings, config)
            yield from _idle_review(step, own, settings, config)


def _cases(context: CooldownContext, settings: Settings) -> Iterator[_Case]:
    """This cycle's come first."""
    cycles = {context.cycle.id: context.summaries}
    for earlier in islice(context.earlier_cooldowns(), settings.lookback):
        cycles[earlier.report.cycle_id] = earlier.run_summaries
    for cycle_id, runs in cycles.items():
        for run in runs:
            yield from (_Case(run, step, cycle_id, cycle_id == context.cycle.id) for step in run.step_tries)


def _runs(cases: list[_Case]) -> int:
    return len({case.run.run_id for case in cases})


def _proposal(cases: list[_Case], **fields: object) -> Proposal:
    bets = list(dict.fromkeys(case.run.bet_id for case in cases if case.is_recent))
    return Proposal.build(**{"source": "friction", "priority": "medium", "related_bet_ids": bets, **fields})


def _failing_first(
    step: str, cases: list[_Case], in_force: list[str], settings: Settings, config: Config
) -> Iterator[Proposal]:
    recent = [case for case in cases if case.is_recent]
    checks = {command: name for case in recent for command, name in case.step.failed_first.items()}
    for command, name in sorted(checks.items()):
        failed = [case for case in recent if command in case.step.failed_first]
        unnamed = "the test command" if command == config.project.test_command else "the check"
        check = f"the {name} check" if name else unnamed
        advice = f"Before you finish, run {check}, `{command}`, and fix what it reports. It often fails at first."
        if _runs(failed) < settings.min_runs or advice in in_force:
            continue
        yield _proposal(
            failed,
            description=f"Have {step} run {check if name else f'`{command}`'} before it finishes",
            rationale=f"In {_runs(failed)} of {_runs(recent)} runs, `{command}` failed at the first check of {step}.",
            subject=f"fails-first:{step}:{name or command}",
            change=MethodChange(learnings={step: advice}),
            evidence=[case.cite("check", f"`{command}` failed first; {case.step.tries} tries") for case in failed],
        )


def _flaky_checks(cases: list[_Case]) -> Iterator[Proposal]:
    for command in sorted({command for case in cases if case.is_recent for command in case.step.flaky}):
        flaky = [case for case in cases if command in case.step.flaky]
        if _runs(flaky) >= _FEWEST_FLAKY_RUNS:
            yield _proposal(
                flaky,
                description=f"Fix the flaky check `{command}`",
                rationale=f"In {_runs(flaky)} runs it both failed and passed, with no change to the files.",
                subject=f"flaky:{command}",
                evidence=[case.cite("check", f"`{command}` gave two results at {case.step.step}") for case in flaky],
            )


def _idle_review(step: str, cases: list[_Case], settings: Settings, config: Config) -> Iterator[Proposal]:
    """Only a review can be judged so: what research or a plan changed shows in no event."""
    if _runs(cases) < settings.idle_runs or any(map(_had_an_effect, cases)):
        return
    if any(config.stage_kind(case.step.stage) != "review" for case in cases):
        return
    share, measure = _share_of_cost(cases)
    if share >= settings.costly_share:
        yield _proposal(
            cases,
            description=f"Make {step} cheaper or stricter",
            rationale=f"In {_runs(cases)} runs it took {share:.0%} of the {measure}, and never stopped the work, "
            "changed a file or recorded a gap. The work may have been good, so kata does not propose to drop it.",
            priority="low",
            subject=f"idle:{step}",
            evidence=[case.cite("step", f"{step} changed nothing") for case in cases],
        )


def _had_an_effect(case: _Case) -> bool:
    step, run = case.step, case.run
    has_gaps = run.defects or any(stage.gaps for stage in run.stage_details if stage.category == step.stage)
    return bool(not step.passed_first or step.reworks or step.rejections or step.changed_files or has_gaps)


def _share_of_cost(cases: list[_Case]) -> tuple[float, str]:
    """The step's share of its runs' tokens, or of their time if a step has no usage."""
    runs = {case.run.run_id: case.run for case in cases}
    steps = [step for run in runs.values() for step in run.step_tries]
    if all(step.tokens for step in steps):
        return sum(case.step.tokens or 0 for case in cases) / sum(step.tokens or 0 for step in steps), "tokens"
    seconds = sum(case.step.seconds or 0 for case in cases)
    if seconds < _COSTLY_SECONDS * len(runs):
        return 0, "time"
    return seconds / sum(step.seconds or 0 for step in steps), "time"
