"""What other plugins may know of a goal's plan."""

from kata import Project, Run, read_text
from kata_plugins.plan.goal import PLAN, goal_of
from kata_plugins.plan.order import may_overlap

__all__ = ["expected_files", "may_overlap", "plan_text"]


def expected_files(project: Project, run: Run) -> list[str]:
    """Return the paths, folders and globs that the approved plan expects a run to touch, if it has a plan."""
    goal = goal_of(project, run.id)
    if goal is None:
        return []
    parts = [goal.planned(bet) for bet in goal.bets if bet.id == run.bet_id]
    return [path for part in parts if part for path in part.files]


def plan_text(project: Project, run_id: str) -> str | None:
    """Return the Markdown of the plan of a run's goal: the one that an approval would take, or else the approved one."""
    from kata_plugins.plan.approval import file_to_approve

    goal = goal_of(project, run_id)
    if goal is None:
        return None
    gates = [gate for gate in project.gates.pending(run=goal.planning.id) if gate.gate_type == PLAN]
    file = file_to_approve(goal, gates[0]) if gates else goal.plan_file
    return read_text(file) if file else None
