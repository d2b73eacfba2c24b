"""A goal is a cycle whose first bet writes the plan. Every bet of the plan waits for that one."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kata import Bet, Cycle, Project, RunState, read_text
from kata_plugins.plan.model import GoalPlan, PlannedBet, title_key
from kata_plugins.plan.reading import read_plan
from kata_plugins.single_bet.api import is_goal

#: The name of the plan's artifact, and the type of the condition and the hold that guard it.
PLAN = "plan"
#: The kata of a bet that names none.
DEFAULT_KATA = "quick"


@dataclass(frozen=True)
class Goal:
    """A goal as it stood when this was made."""

    project: Project
    cycle: Cycle

    @property
    def planning_bet(self) -> Bet:
        return self.cycle.bets[0]

    @cached_property
    def planning(self) -> RunState:
        """The run that writes the plan."""
        return self.project.runs.state(self.planning_bet.run_id or "")

    @cached_property
    def plan_file(self) -> Path | None:
        """The newest plan that a person has approved."""
        folder = self.planning.folder
        approvals = [event for event in folder.events() if event.type == "plan-approved"]
        return folder.file(dict(approvals[-1])["file"]) if approvals else None

    @cached_property
    def plan(self) -> GoalPlan | None:
        return read_plan(read_text(self.plan_file)) if self.plan_file else None

    @property
    def bets(self) -> list[Bet]:
        """The bets that wait for the plan, without those that were abandoned."""
        own = [bet for bet in self.cycle.bets if self.planning_bet.id in (bet.after or ())]
        return [bet for bet in own if bet.outcome != "abandoned"]

    def planned(self, bet: Bet) -> PlannedBet | None:
        """Return the part of the approved plan that a bet does."""
        parts = self.plan.bets if self.plan else ()
        return next((part for part in parts if title_key(part.title) == title_key(bet.label)), None)


def goal_of(project: Project, run_id: str) -> Goal | None:
    """Return the goal that the run's cycle is for, if it is for one."""
    cycle = project.store.cycle(project.runs.get(run_id).cycle_id)
    return Goal(project, cycle) if is_goal(cycle) else None
