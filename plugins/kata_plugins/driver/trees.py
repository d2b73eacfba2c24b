"""Where a run's work is done: in place, or on its own git branch. Nothing here merges, pushes or deletes."""

import re
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from typing import Self

from kata import Git, KataError, Project, Run, warn
from kata_plugins.driver.options import Stop

_OUTSIDE_STATE = ("--", ":/", ":(exclude).kata")


@dataclass(frozen=True)
class Tree:
    project: Project
    #: None when the work is done in place, where nothing is ever committed.
    branch: str | None = None

    def commit(self, subject: str, body: str) -> None:
        if self.branch is None:
            return
        folder = self.project.work_dir
        git = Git(folder)
        if git.run("branch", "--show-current") != self.branch:
            raise KataError(
                f"{folder} is no longer on branch {self.branch}, so nothing was committed.", "Switch it back."
            )
        git.run("add", "--all", *_OUTSIDE_STATE)
        if not git.succeeds("diff", "--cached", "--quiet"):
            has_identity = git.succeeds("var", "GIT_COMMITTER_IDENT") and git.succeeds("var", "GIT_AUTHOR_IDENT")
            identity = () if has_identity else ("-c", "user.name=kata", "-c", "user.email=kata@localhost")
            git.run(*identity, "commit", "--quiet", "-m", subject, "-m", body)


class Repository:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._git = Git(project.work_dir)
        #: From the top of the repository to the project.
        self._prefix = self._git.run("rev-parse", "--show-prefix")
        self._lock = Lock()

    @classmethod
    def of(cls, project: Project, *, required: bool) -> Self | None:
        if Git(project.work_dir).succeeds("rev-parse", "--verify", "--quiet", "HEAD"):
            return cls(project)
        if required:
            raise KataError(
                "--jobs needs git, and a repository with a commit.", "Commit, or leave out --jobs.", code="git"
            )
        return None

    def warn_of_uncommitted_work(self) -> None:
        if self._git.run("status", "--porcelain", *_OUTSIDE_STATE):
            warn("Worktrees start from the last commit, so they lack this tree's uncommitted changes.")

    def branch_of(self, run: Run) -> str | None:
        name = branch_name(run)
        return name if self._git.succeeds("rev-parse", "--verify", "--quiet", f"refs/heads/{name}") else None

    def tree_for(self, run_id: str, *, wanted: bool) -> Tree:
        """A run that has a branch stays on it, whether or not one is `wanted` now."""
        project = self._project
        run = project.runs.get(run_id)
        place = project.kata_dir / "worktrees" / run_id[:8]
        if run.is_over and not place.exists():
            return Tree(project)
        if self.branch_of(run) is None:
            if run.status == "pending" and project.steps.next(run_id).waiting_for == "prerequisite":
                return Tree(project)
            if run.work_dir is not None:
                own = project.runs.work_dir(run_id)
                # One that someone began in a worktree of their own stays there.
                if own != project.kata_dir.parent or (own != project.work_dir and not wanted):
                    return Tree(project.in_tree(own))
            base = self._base(run, may_stack=wanted)
            if not wanted:
                return Tree(project)
            self._git.run("branch", "--no-track", branch_name(run), base)
        if not (place / ".git").exists():
            project.private_folder("worktrees")
            with self._lock:
                # --force only if git still lists this worktree although its folder is gone.
                is_stale = f"worktree {place.as_posix()}\n" in self._git.run("worktree", "list", "--porcelain")
                self._git.run("worktree", "add", "--quiet", *["--force"] * is_stale, str(place), branch_name(run))
        (place / self._prefix).mkdir(parents=True, exist_ok=True)
        return Tree(project.in_tree(place / self._prefix), branch_name(run))

    def _base(self, run: Run, *, may_stack: bool) -> str:
        """The commit that holds the work of the run's prerequisites."""
        earlier = prerequisite_runs(self._project, run.id)
        branches = [branch for branch in map(self.branch_of, earlier) if branch]
        unmerged = [b for b in branches if not self._git.succeeds("merge-base", "--is-ancestor", b, "HEAD")]
        if not unmerged:
            return "HEAD"
        if len(earlier) == 1 and may_stack:
            return unmerged[0]
        merges = [f"git merge {branch}" for branch in unmerged]
        raise Stop("waiting", "The work that it builds on is not merged into this checkout yet.", merges)


def branch_name(run: Run) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", run.bet_prompt.lower()))[:40].strip("-")
    return f"kata/{words or 'bet'}-{run.id[:8]}"


def prerequisite_runs(project: Project, run_id: str) -> list[Run]:
    """A run that can't be read has none here; driving it reports the damage."""
    with suppress(KataError):
        run = project.runs.get(run_id)
        bets = {bet.id: bet for bet in project.cycles.get(run.cycle_id).bets}
        after = bets[run.bet_id].after if run.bet_id in bets else None
        return [project.runs.get(found) for other in after or () if other in bets and (found := bets[other].run_id)]
    return []
