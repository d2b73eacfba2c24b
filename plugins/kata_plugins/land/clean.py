"""Remove the worktrees whose work has landed."""

from collections.abc import Collection
from pathlib import Path

from kata import KataError, Model, Project
from kata_plugins.git.api import (
    INCOMPLETE_MARK,
    Git,
    ignored_since_setup,
    inner_repositories_with_work,
    listed,
    present_work,
)
from kata_plugins.land.checkout import MainCheckout, is_at
from kata_plugins.overview.api import pull_record
from kata_plugins.watch.api import claim_run
from kata_plugins.wording.api import name_few

_FILES_NAMED = 5


class CleanedTree(Model):
    """A run's worktree, and whether it was removed."""

    run_id: str
    worktree: str
    removed: bool
    #: Why it was kept.
    reason: str | None = None
    #: The ignored files and folders that went with it, other than caches and what its setup made.
    ignored: list[str] = []

    def __str__(self) -> str:
        if not self.removed:
            return f"Kept {self.worktree}: {self.reason}"
        named = f", with these ignored files: {', '.join(self.ignored)}" if self.ignored else ""
        return f"Removed {self.worktree}{named}"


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
                    trees.append(_remove(project, main, row.id, place))
            except KataError as error:
                trees.append(CleanedTree(run_id=row.id, worktree=str(place), removed=False, reason=error.message))
    return trees


def clean_run(project: Project, main: MainCheckout, run_id: str, check_output: Collection[str]) -> CleanedTree | None:
    """Do as `clean` does for a run that has just landed. The caller holds the run's claim.

    Nobody has asked to delete anything, so the worktree stays if it has new ignored files other than `check_output`,
    which are those that the checks write.
    """
    place = main.worktrees.find(run_id[:8], project.runs.state(run_id).tree)
    return _remove(project, main, run_id, place, may_go=check_output) if place else None


def _remove(
    project: Project, main: MainCheckout, run_id: str, place: Path, may_go: Collection[str] | None = None
) -> CleanedTree:
    """Remove the worktree unless there is a reason to keep it. Without `may_go`, no ignored file is a reason."""
    try:
        reason = _reason_to_keep(project, run_id, place)
        ignored = [] if reason else ignored_since_setup(place)
        if may_go is not None and (only_here := [path for path in ignored if path not in may_go]):
            reason = (
                f"It has ignored files: {name_few(only_here, _FILES_NAMED)}. To remove it with them: kata run clean"
            )
        if reason is None:
            main.worktrees.remove(place)
            return CleanedTree(run_id=run_id, worktree=str(place), removed=True, ignored=ignored)
    except (KataError, OSError) as error:
        reason = str(error)
    return CleanedTree(run_id=run_id, worktree=str(place), removed=False, reason=reason)


def _reason_to_keep(project: Project, run_id: str, place: Path) -> str | None:
    status, git = project.runs.status(run_id), Git(place)
    landing = status.landing
    # A run that failed with nothing committed may still have ignored files that show why.
    if not status.run.is_over or (status.run.status == "failed" and landing and landing.state == "empty"):
        return f"The run is {status.run.status}."
    request = pull_record(project.runs.folder(run_id)).request
    has_ended = bool(request and request.state == "closed") or (landing and landing.state in ("landed", "empty"))
    if landing is None or landing.tip is None or not has_ended:
        return str(landing or "Git shows no branch for it.")
    if not is_at(place, landing.tip):
        return f"It is no longer on {landing.branch}."
    if project.work_dir.is_relative_to(place):
        return "Kata was started in it."
    lock = place / git.run("rev-parse", "--git-path", "locked")
    if lock.exists():
        # A lock with kata's own mark means that kata was killed while removing the tree.
        return None if lock.read_bytes().strip() == INCOMPLETE_MARK.encode() else "It is locked."
    # What a command wrote can be written again. Any other file that was left out of the commits may be the only copy.
    with present_work(place) as work:
        output = [f":(top,literal,exclude){path}" for path in work.output]
    options = ("--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    if files := [line[3:] for line in listed(git, "status", *options, "--", ":/", *output)]:
        return f"It has uncommitted files: {name_few(files, _FILES_NAMED)}."
    if inner := inner_repositories_with_work(place, status.run.base_commit or "HEAD"):
        return f"It has the only copy of the work in {', '.join(inner)}."
    return None
