"""Judge a change to the method by how many runs went well before it and after it."""

from math import comb
from typing import Literal

from kata import Count, Model

Verdict = Literal["better", "worse", "no difference", "no difference beyond chance", "too few runs to tell"]
_CHANCE = 0.05
_FEWEST_BEFORE = 3
#: A change made no difference if the runs rule out that it multiplied the odds of going well by this much.
_WORTHWHILE_ODDS = 3


class Tally(Model):
    passed: Count = 0
    runs: Count = 0

    def __str__(self) -> str:
        return f"{self.passed} of {self.runs}"

    @classmethod
    def of(cls, results: list[bool]) -> "Tally":
        return cls(passed=sum(results), runs=len(results))


def judge(before: Tally, prompting: Tally, after: Tally) -> Verdict:
    """Compare the runs after a change with those `before` it, which lack those of the cycles `prompting` it.

    Those cycles were picked for going badly, so almost anything looks better than they do. For the same reason the
    others look too good, so a verdict against the change has to hold against both together.
    """
    if before.runs >= _FEWEST_BEFORE and _chance_of_a_lead(after, before) <= _CHANCE:
        return "better"
    earlier = Tally(passed=before.passed + prompting.passed, runs=before.runs + prompting.runs)
    if _chance_of_a_lead(earlier, after) <= _CHANCE:
        return "worse"
    if _chance_of_a_lead(earlier, after, odds=1 / _WORTHWHILE_ODDS) <= _CHANCE:
        return "no difference"
    return "no difference beyond chance" if before.runs >= _FEWEST_BEFORE else "too few runs to tell"


def _chance_of_a_lead(one: Tally, other: Tally, odds: float = 1) -> float:
    """Fisher's exact test: how often `one` would have this many of the passes, if it had `odds` times the odds."""
    passes = one.passed + other.passed
    ways = [comb(one.runs, own) * comb(other.runs, passes - own) for own in range(min(passes, one.runs) + 1)]
    total = sum(ways)  # Dividing by it first keeps the vast integers within a float.
    weights = [count / total * odds**own for own, count in enumerate(ways)]
    return sum(weights[one.passed :]) / sum(weights)
