"""Remove the worktrees whose work has landed."""

from pathlib import Path

from kata import KataError, Model, Project
from kata_plugins.git.api import INCOMPLETE_MARK, Git, inner_repositories_with_work
from kata_plugins.land.checkout import MainCheckout, is_at
from kata_plugins.watch.api import claim_run


class CleanedTree(Model):
    """A run's worktree, and whether it was removed."""

    run_id: str
    worktree: str
    removed: bool
    #: Why it was kept.
    reason: str | None = None

    def __str__(self) -> str:
        return f"Removed {self.worktree}" if self.removed else f"Kept {self.worktree}: {self.reason}"


def clean(project: Project) -> list[CleanedTree]:
    """Remove each worktree that kata made and whose work has landed, and say why the others are kept."""
    rows = [row for row in project.runs.all() if row.work_dir not in (None, str(project.kata_dir.parent))]
    if not rows:
        return []
    main, trees = MainCheckout(project), []
    with main.landing_lock():
        for row in rows:
            place = main.worktrees.find(row.short_id, Path(row.work_dir or ""))
            if place is None:
                continue
            try:
                with claim_run(project, row.id):
                    reason = _reason_to_keep(project, row.id, place)
                    if reason is None:
                        main.worktrees.remove(place)
            except KataError as error:
                reason = error.message
            trees.append(CleanedTree(run_id=row.id, worktree=str(place), removed=reason is None, reason=reason))
    return trees


def _reason_to_keep(project: Project, run_id: str, place: Path) -> str | None:
    status, git = project.runs.status(run_id), Git(place)
    landing = status.landing
    if not status.run.is_over:
        return f"The run is {status.run.status}."
    if landing is None or landing.tip is None or landing.state != "landed":
        return str(landing or "Git shows no branch for it.")
    if not is_at(place, landing.tip):
        return f"It is no longer on {landing.branch}."
    lock = place / git.run("rev-parse", "--git-path", "locked")
    if lock.exists():
        # A lock with kata's own mark means that kata was killed while removing the tree.
        return None if lock.read_bytes().strip() == INCOMPLETE_MARK.encode() else "It is locked."
    if git.run("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"):
        return "It has uncommitted work."
    if inner := inner_repositories_with_work(place, status.run.base_commit or "HEAD"):
        return f"It has the only copy of the work in {', '.join(inner)}."
    return None
