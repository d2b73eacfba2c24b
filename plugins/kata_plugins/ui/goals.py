"""Remember which goals the page may build and merge by itself: those whose plan a person has approved there."""

from contextlib import suppress
from pathlib import Path

from kata import KataError, Project, replace_file, writing
from kata_plugins.land.api import MainCheckout
from kata_plugins.plan.api import goal_drive


def merge_target(project: Project, run_id: str) -> str | None:
    """Return the branch that a drive of the run's goal would merge its bets into, if it would merge them."""
    if "--land" in (goal_drive(project, run_id) or ()):
        with suppress(KataError):  # No branch is checked out.
            return MainCheckout(project).branch()
    return None


def allow_driving(project: Project, run_id: str, target: str | None) -> None:
    """Store that a person has asked for all bets of the run's goal to be built, and merged into `target` if any."""
    project.private_folder("locks")
    with writing(project.kata_dir):
        replace_file(_file(project, run_id), (target or "").encode())


def may_drive_goal(project: Project, run_id: str) -> bool:
    """Return whether a person has asked for what a drive of the run's goal would do now."""
    with suppress(OSError):
        return _file(project, run_id).read_bytes() == (merge_target(project, run_id) or "").encode()
    return False


def _file(project: Project, run_id: str) -> Path:
    return project.store.files.safe(project.kata_dir / "locks" / f"{project.runs.get(run_id).cycle_id}.asked")
