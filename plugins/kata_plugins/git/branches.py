"""Choose where a run's work is done: in place, or on its own git branch. Nothing here merges, pushes or deletes."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kata import Blocked, KataError, Project, Run, replace_file, warn
from kata_plugins.git.command import Git
from kata_plugins.git.commits import commit_work
from kata_plugins.git.merges import is_ancestor
from kata_plugins.git.messages import summary_of_fix
from kata_plugins.git.output import stamp_of
from kata_plugins.git.plumbing import NO_HOOKS
from kata_plugins.git.worktrees import Worktrees
from kata_plugins.overview.api import RunStatus
from kata_plugins.sandbox.api import Sandbox, sandbox_of
from kata_plugins.wording.api import name_few


@dataclass(frozen=True)
class Tree:
    """The files that a run works on: those of the user's checkout, or a worktree with a branch of its own."""

    project: Project
    #: None when the work is done in place, where nothing is ever committed.
    branch: str | None = None
    #: For a worktree, this is the checkout that the drive was started in.
    main: Path | None = None
    #: The limits on the run's gate commands, if it is sandboxed.
    sandbox: Sandbox | None = None

    def require_intact(self) -> None:
        folder, git = self.project.work_dir, Git(self.project.work_dir)
        if self.branch is None:
            return
        if not folder.is_dir():
            raise KataError(f"The run's worktree, {folder}, is gone.", "`kata run drive` makes it anew.")
        if git.branch() != self.branch or not git.succeeds("rev-parse", "--verify", "HEAD"):
            raise KataError(
                f"{folder} is no longer on branch {self.branch}, so nothing was committed.",
                f"Run there: git switch {self.branch}",
            )

    def commit(self, run: Run, message_file: Path | None = None) -> None:
        """Commit the work, unless it is done in place. Raise `CommitRefused` if the worker must change it first."""
        if self.branch is not None:
            self.require_intact()
            sandbox = self.sandbox and self.sandbox.online()  # A hook manager installs its tools on first use.
            timeout, fix = self.project.config.gates.command_timeout, summary_of_fix(self.project, run)
            commit_work(self.project.work_dir, run, message_file, timeout, sandbox, fix)
            Git(self.project.work_dir, sandbox=sandbox).run("update-ref", _last_tip(run), "HEAD")

    def head(self) -> str | None:
        return Git(self.project.work_dir).run("rev-parse", "HEAD") if self.branch else None

    def take_back_commit(self, run: Run, parent: str | None) -> None:
        """Undo the commit on `parent`, and keep its files. A merge commit stays, since it could not be made again."""
        git = Git(self.project.work_dir, sandbox=self.sandbox)
        if parent and git.ask("rev-parse", "HEAD^@") == parent:
            git.run("reset", "--quiet", parent)
            git.run("update-ref", _last_tip(run), parent)

    def take_back_workers_commits(self, start: str | None, message_file: Path) -> None:
        """Undo what a worker has committed since `start`, and keep its files and its last message.

        The driver then commits them as it does any work, without the leftovers. A merge stays.
        """
        git = Git(self.project.work_dir)
        if start is None or git.branch() != self.branch or git.ask("rev-parse", "HEAD") == start:
            return
        if not is_ancestor(git, start, "HEAD"):
            return
        if git.run("rev-list", "--merges", f"{start}..HEAD") or git.succeeds("rev-parse", "--verify", "MERGE_HEAD"):
            return
        if not message_file.exists():
            replace_file(message_file, os.fsencode(git.run("log", "-1", "--no-show-signature", "--format=%B")))
        git.run(*NO_HOOKS, "reset", "--soft", start)

    def changes_in_main(self) -> dict[str, tuple[int, int] | None]:
        """Return each uncommitted file of the main checkout, with its size and modification time."""
        changed = Git(self.main).changed_files("HEAD") if self.main else None
        if not (self.main and changed):
            return {}
        top = Path(Git(self.main).run("rev-parse", "--show-toplevel"))
        return {str(top / path): stamp_of(top / path) for path in changed}


def _last_tip(run: Run) -> str:
    """Return the ref that keeps the run's commits even if its branch is deleted."""
    return f"refs/kata/{run.id}"


class Repository:
    """Gives each run of a project its branch and its worktree."""

    def __init__(self, project: Project, *, set_up: bool = True) -> None:
        self._project = project
        self._git = Git(project.work_dir)
        self._worktrees = Worktrees(project, set_up=set_up)
        branch = self._git.branch()
        #: Runs branch from the branch that the drive began on, even if the user switches to another meanwhile.
        self._start = f"refs/heads/{branch}" if branch else "HEAD"

    @classmethod
    def of(cls, project: Project, *, required: bool, in_place: bool = True) -> Self | None:
        """Return the project's repository, or None if it has no commit to branch from.

        That is an error if one is `required`. Unless the work is to be done `in_place`, it is also an error in a
        repository that has no commit yet or ignores the project. There every file is uncommitted work that a worker
        could overwrite.
        """
        git = Git(project.work_dir)
        if git.ask("rev-parse", "--show-prefix") and git.succeeds("check-ignore", "--quiet", "--no-index", "."):
            problem = f"Git ignores {project.work_dir}, so a branch would lack its files."
        elif git.succeeds("rev-parse", "--verify", "--quiet", "HEAD"):
            return cls(project)
        else:
            problem = "Work on a branch needs a git repository with a commit."
        git.require_not_refused()
        if required or (not in_place and git.succeeds("rev-parse", "--git-dir")):
            hint = "Run `git init` and commit. Or give --in-place, to have the work done in this folder."
            raise KataError(problem, hint, code="git")
        return None

    def warn_of_uncommitted_work(self) -> None:
        if files := list(self._git.changed_files("HEAD") or ()):
            warn(f"A worktree starts from the last commit, so it lacks your uncommitted changes: {name_few(files)}.")

    def branch_of(self, run: Run) -> str | None:
        name = self.branch_name(run)
        return name if self._git.succeeds("rev-parse", "--verify", "--quiet", f"refs/heads/{name}") else None

    def branch_name(self, run: Run) -> str:
        """Return the name of the branch that kata made for the run, or else the name that its title gives."""
        if run.branch and run.branch.startswith("kata/") and run.branch.endswith(f"-{run.id[:8]}"):
            return run.branch
        words = "-".join(re.findall(r"[a-z0-9]+", run.title.lower()))[:40].strip("-")
        return f"kata/{words or 'bet'}-{run.id[:8]}"

    def tree_for(self, run_id: str, *, wanted: bool, start: str | None = None) -> Tree:
        """Return the run's tree, making its branch and worktree if they are `wanted`.

        A run with a branch stays on it. A new one begins at `start`, by default the branch that the drive began on.
        """
        project = self._project
        status = project.runs.status(run_id)
        run, last_seen = status.run, Path(status.work_dir) if status.work_dir else None
        place = self._worktrees.find(run_id[:8], last_seen)
        is_made = place is not None
        if run.is_over and not is_made:
            return Tree(project)
        if self.branch_of(run) is None:
            if is_made or run.branch == self.branch_name(run):
                raise self._lost_branch(run)
            if run.status == "pending" and project.steps.next(run_id).waiting_for == "prerequisite":
                return Tree(project)
            if run.work_dir is not None:
                own = project.runs.work_dir(run_id)
                # A run that someone began in a worktree of their own stays there.
                if own != project.kata_dir.parent or (own != project.work_dir and not wanted):
                    if wanted and Git(own).changed_files("HEAD"):
                        raise _needs_in_place(run, f"It was begun in {own}, which has uncommitted work.")
                    return Tree(project.in_tree(own))
            base = self._base(run, start or self._start, may_stack=wanted)
            if not wanted:
                return Tree(project)
            self._require_no_work_left_behind(status)
            self._git.run("branch", "--no-track", self.branch_name(run), base)
        elif run.round > 1 and self._has_no_work(run) and (place is None or self._only_reads(run, place)):
            self._start_afresh(run, start or self._start, place)
        branch = self.branch_name(run)
        folder = self._worktrees.open(run_id[:8], branch, last_seen, sandbox_of(project, run_id))
        return Tree(project.in_tree(folder), branch, project.work_dir)

    def _require_no_work_left_behind(self, status: RunStatus) -> None:
        """Raise if the run was being built in this checkout, since a new worktree would lack that work."""
        builds = [one for one in status.stages if self._project.config.stage_kind(one.category) == "build"]
        has_built = status.run.round > 1 or any(stage.status != "pending" for stage in builds)
        if not (has_built and status.run.work_dir == "." and self._git.changed_files("HEAD")):
            return
        is_as_it_began = self._git.tree_id() == self._project.runs.state(status.run.id).fold.starting_tree
        if status.run.round > 1 or not is_as_it_began:
            problem = f"It is being built in {self._project.work_dir}, and a worktree would lack the uncommitted work."
            raise _needs_in_place(status.run, problem)

    def _lost_branch(self, run: Run) -> KataError:
        name, tip = self.branch_name(run), self._git.ask("rev-parse", "--verify", "--quiet", _last_tip(run))
        return KataError(
            f"The run's branch, {name}, has been renamed or deleted.",
            f"Rename it back, or make it again: git branch {name} {tip or run.base_commit or 'COMMIT'}",
            code="tree-missing",
        )

    def _has_no_work(self, run: Run) -> bool:
        """Return whether the run has committed nothing on its branch or, if it has no branch, builds nothing."""
        branch = self.branch_of(run)
        if branch is None:
            return not self._builds(run)
        return is_ancestor(self._git, f"refs/heads/{branch}", run.base_commit or "")

    def _builds(self, run: Run) -> bool:
        return any(self._project.config.stage_kind(stage) == "build" for stage in run.stage_sequence)

    def _only_reads(self, run: Run, place: Path) -> bool:
        """Return whether the run is about to read its worktree, and has nothing there that moving it would disturb."""
        if run.is_over or self._builds(run) or self._project.gates.pending(run=run.id):
            return False
        git = Git(place)
        return git.ask("branch", "--show-current") == self.branch_name(run) and not git.changed_files("HEAD")

    def _start_afresh(self, run: Run, start: str, place: Path | None) -> None:
        """Move a branch with no work to `start`, so that a run that was sent back reads the code of today."""
        branch, commit = self.branch_name(run), self._git.run("rev-parse", self._base(run, start, may_stack=True))
        with self._project.runs.edit(run.id) as editor:
            editor.emit("run-placed", workDir=run.work_dir, branch=branch, baseCommit=commit)
        if place:
            Git(place).run("reset", "--keep", commit)
        else:
            self._git.run("branch", "--force", "--no-track", branch, commit)

    def _base(self, run: Run, start: str, *, may_stack: bool) -> str:
        """Return the commit to branch from, which must hold the work of the run's prerequisites."""
        earlier = [one for one in prerequisite_runs(self._project, run.id) if not self._has_no_work(one)]
        unlanded = [one for one in earlier if one.landed_in is None or one.landed_in != run.target]
        branches = [branch for branch in map(self.branch_of, unlanded) if branch]
        unmerged = [branch for branch in branches if not self._git.holds(branch, start)]
        if not unmerged:
            return start
        if len(earlier) == 1 and may_stack:
            return unmerged[0]
        if run.target:
            problem = f"It builds on several runs, and begins once these are merged: {', '.join(unmerged)}."
            raise Blocked(problem, code="work-elsewhere", forHuman=[])
        merges = [f"git merge {branch}" for branch in unmerged]
        problem = "The work that it builds on is not merged into this checkout yet."
        raise Blocked(problem, code="work-elsewhere", forHuman=merges)


def _needs_in_place(run: Run, problem: str) -> Blocked:
    remedy = f"Commit that, or go on in that folder: kata run drive {run.id[:8]} --in-place"
    return Blocked(f"{problem} {remedy}", code="work-elsewhere", forHuman=[])


def prerequisite_runs(project: Project, run_id: str) -> list[Run]:
    """Return the runs that this one waits for. A damaged run has none here, and driving it reports the damage."""
    with suppress(KataError):
        run = project.runs.get(run_id)
        bets = {bet.id: bet for bet in project.cycles.get(run.cycle_id).bets}
        after = bets[run.bet_id].after if run.bet_id in bets else None
        return [project.runs.get(found) for other in after or () if other in bets and (found := bets[other].run_id)]
    return []
