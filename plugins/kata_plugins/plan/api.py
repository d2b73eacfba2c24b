"""What a goal's plan says of a bet's files."""

from kata import Project, Run
from kata_plugins.plan.goal import goal_of
from kata_plugins.plan.order import may_overlap

__all__ = ["expected_files", "may_overlap"]


def expected_files(project: Project, run: Run) -> list[str]:
    """Return the paths, folders and globs that the approved plan expects a run to touch, if it has a plan."""
    goal = goal_of(project, run.id) if project.store.cycle_file(run.cycle_id).exists() else None
    if goal is None:
        return []
    parts = [goal.planned(bet) for bet in goal.bets if bet.id == run.bet_id]
    return [path for part in parts if part for path in part.files]
