"""A goal is a cycle whose first bet writes the plan. Every bet of the plan waits for that one."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kata import Bet, Cycle, Project, Run, RunState, read_text
from kata_plugins.git.api import Git
from kata_plugins.plan.model import GoalPlan, PlannedBet, title_key
from kata_plugins.plan.reading import read_plan
from kata_plugins.single_bet.api import goal_cycle

#: The name of the plan's artifact, and the type of the condition and the hold that guard it.
PLAN = "plan"
#: The kata of a bet that names none.
DEFAULT_KATA = "quick"
#: The kata of the last review.
REVIEW_KATA = "goal-review"
#: The name of that review's artifact, and the type of the condition that checks it.
ACCEPTANCE = "acceptance"


@dataclass(frozen=True)
class Goal:
    """This is a snapshot of a goal. `afresh` reads it again."""

    project: Project
    cycle: Cycle

    def afresh(self) -> "Goal":
        """Return the goal as it stands now."""
        return Goal(self.project, self.project.store.cycle(self.cycle.id))

    @property
    def title(self) -> str:
        return (self.plan and self.plan.title) or self.planning_bet.label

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
    def is_replan_given_up(self) -> bool:
        """Whether the planning has failed since a plan was approved. That plan then stands."""
        return self.planning.run.status == "failed" and self.plan_file is not None

    @property
    def is_reopened(self) -> bool:
        """Whether the planning has been sent back since a plan was approved, and has not been given up."""
        rounds = [event.round for event in self.planning.folder.events() if event.type == "plan-approved"]
        return bool(rounds) and rounds[-1] != self.planning.run.round and not self.is_replan_given_up

    @property
    def bets(self) -> list[Bet]:
        """The bets that the plan names or that wait for it, without the reviews and those that were abandoned."""
        own = [bet for bet in self.cycle.bets[1:] if self.planning_bet.id in (bet.after or ()) or self.planned(bet)]
        return [bet for bet in own if bet.outcome != "abandoned" and str(bet.kata) != REVIEW_KATA]

    @property
    def reviews(self) -> list[Bet]:
        """Each last review that the goal has been given, oldest first."""
        own = [bet for bet in self.cycle.bets if self.planning_bet.id in (bet.after or ())]
        return [bet for bet in own if bet.run_id and str(bet.kata) == REVIEW_KATA]

    @cached_property
    def runs(self) -> dict[str, Run]:
        """The runs of `bets`, by the id of their bet."""
        return {bet.id: self.project.runs.get(bet.run_id) for bet in self.bets if bet.run_id}

    @cached_property
    def landed(self) -> list[Bet]:
        """The bets whose work is on the target. One that worked in place or changed nothing need only be complete."""
        complete = [run for run in self.runs.values() if run.status == "completed"]
        landings = self.project.runs.landings(complete)

        def is_on_target(run: Run) -> bool:
            state = landings[run.id].state if run.id in landings else None
            if state == "empty":  # Work that was done by hand may be in its worktree still.
                folder = self.project.runs.recorded_dir(self.project.runs.state(run.id))
                return not (folder and folder.is_dir() and Git(folder).changed_files("HEAD"))
            return state == "landed" or run.work_dir in (None, ".")

        ids = {run.bet_id for run in complete if is_on_target(run)}
        return [bet for bet in self.bets if bet.id in ids]

    def planned(self, bet: Bet) -> PlannedBet | None:
        """Return the part of the approved plan that a bet does."""
        parts = self.plan.bets if self.plan else ()
        return next((part for part in parts if title_key(part.title) == title_key(bet.label)), None)


def goal_of(project: Project, run_id: str) -> Goal | None:
    """Return the goal that the run's cycle is for, if it is for one."""
    cycle = goal_cycle(project, project.runs.get(run_id).cycle_id)
    return Goal(project, cycle) if cycle else None
