"""What other plugins may know of a goal's plan."""

from dataclasses import dataclass

from kata import KataError, Project, Run, read_text
from kata_plugins.plan.goal import PLAN, REVIEW_KATA, goal_of
from kata_plugins.plan.order import may_overlap, prerequisites
from kata_plugins.plan.reading import read_plan

__all__ = ["REVIEW_KATA", "PlanToRead", "expected_files", "goal_drive", "may_overlap", "plan_to_read"]


def expected_files(project: Project, run: Run) -> list[str]:
    """Return the paths, folders and globs that the approved plan expects a run to touch, if it has a plan."""
    goal = goal_of(project, run.id)
    if goal is None:
        return []
    parts = [goal.planned(bet) for bet in goal.bets if bet.id == run.bet_id]
    return [path for part in parts if part for path in part.files]


def goal_drive(project: Project, run_id: str) -> list[str] | None:
    """Return the arguments of the `kata` command that drives a run's goal, if it has one."""
    from kata_plugins.plan.approval import drive_arguments

    goal = goal_of(project, run_id)
    return drive_arguments(goal) if goal else None


@dataclass(frozen=True)
class PlanToRead:
    #: The whole plan, in Markdown.
    text: str
    #: The titles of the bets in the order in which they are done, each with those that it waits for.
    order: dict[str, list[str]]
    #: What is wrong with the plan, if an edit has spoilt it.
    faults: str | None = None


def plan_to_read(project: Project, run_id: str) -> PlanToRead | None:
    """Return the plan of a run's goal: the one that an approval would take, or else the approved one."""
    from kata_plugins.plan.approval import file_to_approve
    from kata_plugins.plan.replan import order_of

    goal = goal_of(project, run_id)
    if goal is None:
        return None
    gates = [gate for gate in project.gates.pending(run=goal.planning.id) if gate.gate_type == PLAN]
    file = file_to_approve(goal, gates[0]) if gates else goal.plan_file
    if file is None:
        return None
    text = ""
    try:
        text = read_text(file)
        plan = read_plan(text)
    except KataError as error:
        return PlanToRead(text, {}, error.message)
    return PlanToRead(text, order_of(goal, plan) if gates else prerequisites(plan))
