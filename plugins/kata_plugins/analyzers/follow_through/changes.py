"""Compare how often runs passed at the first try before a change to the method, and after it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from math import comb
from typing import NamedTuple

from kata import CooldownContext, RunSummary
from kata_plugins.improve.api import AppliedChange, method_changes

#: Earlier cycles that are compared with this one. A change from before them is no longer followed.
_CYCLES = 5
_CHANCE = 0.05
_TOO_FEW = "too few runs to tell"


class Tally(NamedTuple):
    passed: int
    runs: int

    def __str__(self) -> str:
        return f"{self.passed} of {self.runs}"


@dataclass(frozen=True)
class Effect:
    change: AppliedChange
    before: Tally
    after: Tally
    since_revert: Tally
    verdict: str
    #: How many other changes were made while these runs were.
    others: int

    def __str__(self) -> str:
        steps = f"passed {', '.join(self.change.steps)}" if self.change.steps else "passed every step"
        counts = f"{self.before} runs {steps} at the first try before it, and {self.after} after"
        sentences = [f"Change {self.change.id[:8]} ({self.change.reason.splitlines()[0]}): {counts}: {self.verdict}."]
        if self.change.reverted_at:
            sentences.append(f"It was reverted, and {self.since_revert} passed since.")
        if self.others:
            sentences.append(f"{self.others} other change(s) may have had a part.")
        return " ".join(sentences)

    def as_json(self) -> dict[str, object]:
        return {
            "changeId": self.change.id,
            "steps": self.change.steps,
            "before": self.before._asdict(),
            "after": self.after._asdict(),
            "sinceRevert": self.since_revert._asdict() if self.change.reverted_at else None,
            "verdict": self.verdict,
        }


def follow_changes(context: CooldownContext, min_runs: int) -> Iterator[Effect]:
    changes = method_changes(context.store)
    if not changes:
        return
    earlier = list(islice(context.earlier_cooldowns(), _CYCLES))
    runs = [*context.summaries, *(run for cooldown in earlier for run in cooldown.run_summaries)]
    if len(earlier) == _CYCLES:
        changes = [change for change in changes if change.applied_at >= earlier[-1].generated_at]
    for change in changes:
        is_old_news = change.reverted_at and len(earlier) > 1 and change.reverted_at < earlier[1].generated_at
        if change.cycle_id != context.cycle.id and not is_old_news:
            yield _effect(change, runs, min_runs, changes)


def _effect(change: AppliedChange, runs: list[RunSummary], min_runs: int, changes: list[AppliedChange]) -> Effect:
    periods: dict[str, list[bool]] = {"before": [], "after": [], "reverted": []}
    times = []
    for run in runs:
        tries = [one for one in run.step_tries if not change.steps or one.step in change.steps]
        moments = [one.first_tried_at for one in tries if one.first_tried_at]
        within = {_period(change, moment) for moment in moments}
        if len(within) == 1:  # A run that straddles the change belongs to neither side.
            periods[within.pop()].append(all(one.passed_first for one in tries))
            times += moments
    before, after, reverted = (Tally(sum(results), len(results)) for results in periods.values())
    others = [one for one in changes if one is not change and times and min(times) < one.applied_at < max(times)]
    verdict = _verdict(before, after) if min(before.runs, after.runs) >= min_runs else _TOO_FEW
    return Effect(change, before, after, reverted, verdict, len(others))


def _period(change: AppliedChange, moment: datetime) -> str:
    if moment < change.applied_at:
        return "before"
    return "reverted" if change.reverted_at and moment >= change.reverted_at else "after"


def _verdict(before: Tally, after: Tally) -> str:
    if _chance_of_a_lead(after, before) <= _CHANCE:
        return "better"
    return "worse" if _chance_of_a_lead(before, after) <= _CHANCE else "no difference beyond chance"


def _chance_of_a_lead(one: Tally, other: Tally) -> float:
    """Fisher's exact test: how often `one` would have this many of the passes, if the sides were alike."""
    passes = one.passed + other.passed
    ways = sum(comb(one.runs, own) * comb(other.runs, passes - own) for own in range(one.passed, passes + 1))
    return ways / comb(one.runs + other.runs, passes)
