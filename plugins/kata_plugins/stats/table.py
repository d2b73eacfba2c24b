"""Total each step's figures in each cycle, for `kata stats` and the cooldown alike."""

from collections import defaultdict
from typing import Self

from kata import Cooldown, Model, RunSummary, Section, StepTries, to_json
from kata_plugins.delivery.api import cycle_title, duration

_COLUMNS = ["Step", "Cycle", "First try", "Tries", "Reworks", "Rejections", "Tokens", "Time"]


class StepStats(Model):
    """One type of step. `runs` counts a run twice if it has two steps of that type."""

    __keeps_null__ = ("tokens", "seconds")

    step: str
    runs: int
    passed_first: int
    first_try_rate: float
    tries: int
    reworks: int
    rejections: int
    tokens: int | None
    seconds: float | None

    @classmethod
    def of(cls, steps: list[StepTries]) -> Self:
        passed = sum(bool(one.passed_first) for one in steps)
        tokens = [one.tokens for one in steps if one.tokens is not None]
        seconds = [one.seconds for one in steps if one.seconds is not None]
        return cls(
            step=steps[0].step,
            runs=len(steps),
            passed_first=passed,
            first_try_rate=passed / len(steps),
            tries=sum(one.tries for one in steps),
            reworks=sum(one.reworks for one in steps),
            rejections=sum(one.rejections for one in steps),
            tokens=sum(tokens) if tokens else None,
            seconds=round(sum(seconds), 3) if seconds else None,
        )

    def row(self, cycle: str) -> list[str | int | float | None]:
        rate = f"{self.first_try_rate:.0%} ({self.passed_first} of {self.runs})"
        tokens = "unknown" if self.tokens is None else f"{self.tokens:,}"
        return [self.step, cycle, rate, self.tries, self.reworks, self.rejections, tokens, duration(self.seconds)]


class CycleStats(Model):
    cycle_id: str
    cycle_name: str
    steps: list[StepStats]
    runs_without_events: int
    tokens_without_step: int

    @classmethod
    def of(cls, cycle_id: str, name: str, runs: list[RunSummary], tokens: int) -> Self:
        by_type: defaultdict[str, list[StepTries]] = defaultdict(list)
        for run in runs:
            for step in run.step_tries:
                by_type[step.step].append(step)
        steps = [StepStats.of(own) for own in by_type.values()]
        return cls(
            cycle_id=cycle_id,
            cycle_name=name,
            steps=steps,
            runs_without_events=sum(not run.has_events and run.status != "pending" for run in runs),
            tokens_without_step=max(0, tokens - sum(step.tokens or 0 for step in steps)),
        )

    @classmethod
    def of_cooldown(cls, cooldown: Cooldown) -> Self:
        report = cooldown.report
        title = cycle_title(report.cycle_name, report.bets)
        return cls.of(report.cycle_id, title, cooldown.run_summaries, report.tokens_used)


def as_section(cycles: list[CycleStats]) -> Section:
    """Return a table of `cycles`, which are oldest first. A step's rows stand together, so that its trend shows."""
    rows = defaultdict(list)
    for cycle in cycles:
        for step in cycle.steps:
            rows[step.step].append(step.row(cycle.cycle_name))
    notes = []
    if uncounted := sum(cycle.runs_without_events for cycle in cycles):
        notes.append(f"{uncounted} run(s) began before their events were recorded, so that work is not counted.")
    if tokens := sum(cycle.tokens_without_step for cycle in cycles if cycle.steps):
        notes.append(f"{tokens:,} tokens belong to no step that is shown.")
    return Section(
        title="Steps",
        summary=" ".join(notes),
        columns=_COLUMNS if rows else [],
        rows=[row for own in rows.values() for row in own],
        data={"cycles": to_json(cycles)},
    )
