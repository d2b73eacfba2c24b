"""Replay tasks under the present method and under a candidate, and compare them."""

from dataclasses import replace
from random import Random

from kata import KataError, Model, warn
from kata_plugins.trials.cache import digest
from kata_plugins.trials.replay import Replayed
from kata_plugins.trials.runner import Runner
from kata_plugins.trials.sides import PRESENT, Side
from kata_plugins.trials.statistics import Verdict, detectable_gain, interval, judge
from kata_plugins.trials.tasks import Task, count_held_out_use

#: The chance that one trial calls a useless candidate better.
_FALSE_ALARM = 0.025


class Pair(Model):
    id: str
    title: str
    present: Replayed
    candidate: Replayed


class Spending(Model):
    """The mean for a task, on each side."""

    __keeps_null__ = ("interval",)

    present: float
    candidate: float
    #: The 95% interval for the candidate's mean minus the present method's.
    interval: tuple[float, float] | None


class Trial(Model):
    __keeps_null__ = ("detectable_gain", "tokens", "cost")

    candidate: str
    verdict: Verdict
    p_value: float
    present_passed: int
    candidate_passed: int
    #: The least gain, in points, that these tasks would have found four times in five.
    detectable_gain: int | None
    tokens: Spending | None
    cost: Spending | None
    seconds: Spending | None
    tasks: list[Pair]
    #: The ids of the tasks that count for neither side, as the environment failed.
    left_out: list[str]
    #: How many candidates have used the held-out set, this one included. It is 0 if this one did not.
    held_out_uses: int
    sandboxed: bool


def replays_of(candidate: Side, tasks: list[Task]) -> list[tuple[Side, Task]]:
    """Return the replays shuffled, so that a provider's change affects both sides. The order is repeatable."""
    present = replace(PRESENT, opponent=candidate.identity)
    replays = [(side, task) for task in tasks for side in (present, candidate)]
    Random(digest([task.id for task in tasks])).shuffle(replays)
    return replays


def run_trial(runner: Runner, candidate: Side, tasks: list[Task]) -> Trial:
    uses = 0
    if any(task.is_held_out for task in tasks):
        uses = count_held_out_use(runner.replayer.project, candidate.identity)
    if uses > 1:
        chance = f"{1 - (1 - _FALSE_ALARM) ** uses:.0%}"
        warn(
            f"The held-out set has now been used for {uses} candidates. "
            f"If none of them helped, the chance that one is still called better is up to {chance}. Mine more tasks."
        )

    replays = replays_of(candidate, tasks)
    of_present: dict[str, Replayed | None] = {}
    of_candidate: dict[str, Replayed | None] = {}
    for (side, task), replayed in zip(replays, runner.results(replays), strict=True):
        results = of_candidate if side is candidate else of_present
        results[task.id] = replayed
    pairs, left_out = [], []
    for task in tasks:
        before, after = of_present[task.id], of_candidate[task.id]
        if before and after:
            pairs.append(Pair(id=task.id, title=task.title, present=before, candidate=after))
        else:
            left_out.append(task.id)
    if not pairs:
        raise KataError("No task could be replayed on both sides.", "See the faults above.", code="environment")

    present_passed = sum(pair.present.passed for pair in pairs)
    verdict, p_value = judge(
        gained=sum(pair.candidate.passed and not pair.present.passed for pair in pairs),
        lost=sum(pair.present.passed and not pair.candidate.passed for pair in pairs),
    )
    return Trial(
        candidate=candidate.name,
        verdict=verdict,
        p_value=p_value,
        present_passed=present_passed,
        candidate_passed=sum(pair.candidate.passed for pair in pairs),
        detectable_gain=detectable_gain(len(pairs), present_passed / len(pairs)),
        tokens=_spending(pairs, "tokens"),
        cost=_spending(pairs, "cost"),
        seconds=_spending(pairs, "seconds"),
        tasks=pairs,
        left_out=left_out,
        held_out_uses=uses,
        sandboxed=all(pair.present.sandboxed and pair.candidate.sandboxed for pair in pairs),
    )


def _spending(pairs: list[Pair], what: str) -> Spending | None:
    """Compare the sides' means over the tasks for which both recorded the amount."""
    amounts = [(getattr(pair.present, what), getattr(pair.candidate, what)) for pair in pairs]
    known = [(before, after) for before, after in amounts if before is not None and after is not None]
    if not known:
        return None
    return Spending(
        present=sum(before for before, _ in known) / len(known),
        candidate=sum(after for _, after in known) / len(known),
        interval=interval(known),
    )
