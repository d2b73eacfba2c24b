"""How a goal of `kata plan` stands, as `kata status` and the end of a drive show it."""

from typing import Literal

from kata import Cycle, Model, Project, instance_of
from kata_plugins.wording.api import name_few

_PLAN_WORDS = {
    "waiting": "No plan is approved yet.",
    "approved": "The plan is approved.",
    "reopened": "The plan is reopened.",
}


class LineProgress(Model):
    """An acceptance line, and what the goal's last review found for it."""

    id: str
    text: str
    #: `unconfirmed` means that tests were named, and kata could not see their results.
    state: Literal["pending", "proved", "unconfirmed", "open"] = "pending"
    tests: list[str] = []
    #: Why it is open or unconfirmed.
    reason: str | None = None
    #: The bet that is to close an open line, and that bet's run.
    bet_id: str | None = None
    run_id: str | None = None

    def __str__(self) -> str:
        tests = f"Tests: {name_few(self.tests)}" if self.tests else None
        bet = f"The bet to close it has run {self.run_id[:8]}." if self.run_id else None
        return "\n      ".join(filter(None, [f"  {self.id} {self.state}: {self.text}", tests, self.reason, bet]))


class GoalProgress(Model):
    """How far a goal has got."""

    cycle_id: str
    title: str
    plan: Literal["waiting", "approved", "reopened"]
    #: How many bets it has, without its planning, its reviews and those that were abandoned.
    bets: int = 0
    #: A bet that has nothing to merge counts once it is complete.
    landed: int = 0
    acceptance: list[LineProgress] = []
    #: The command that has the last review done, when that is all that is left.
    next: str | None = None

    def __str__(self) -> str:
        summary = [_PLAN_WORDS[self.plan]]
        if self.acceptance:
            proved = sum(line.state == "proved" for line in self.acceptance)
            summary.append(f"Bets landed: {self.landed} of {self.bets}.")
            summary.append(f"Acceptance lines proved: {proved} of {len(self.acceptance)}.")
        review = [f"  The last review is next: {self.next}"] if self.next else []
        return "\n".join([f"Goal: {self.title}", f"  {' '.join(summary)}", *map(str, self.acceptance), *review])


def goal_progress(project: Project, cycle: Cycle) -> GoalProgress | None:
    """Return how the cycle's goal stands, if it has one."""
    answers = project.plugins.call("kata_goal_progress", instance_of(GoalProgress), cycle=cycle)
    return answers[0].value if answers else None
