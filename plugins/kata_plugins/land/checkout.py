"""The project's main checkout, and the branch that work lands in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from kata import Blocked, KataError, Landing, Project, Run
from kata_plugins.git.api import Git, Worktrees, is_ancestor, landings
from kata_plugins.sandbox.api import Sandbox


class MainCheckout:
    def __init__(self, project: Project) -> None:
        self.folder = project.kata_dir.parent
        self.git = Git(self.folder)
        self.worktrees = Worktrees(project.in_tree(self.folder))

    @contextmanager
    def landing_lock(self) -> Iterator[None]:
        """Hold the lock that allows one landing at a time. The system releases it when its holder dies."""
        with FileLock(self.folder / self.git.run("rev-parse", "--git-common-dir") / "kata-landing.lock"):
            yield

    def branch(self) -> str:
        """Return the branch that is checked out, which is the target unless the caller chose one earlier."""
        branch = self.git.branch()
        if branch is None:
            raise Blocked(f"{self.folder} is on no branch.", "Switch to the branch to land in.", code="no-target")
        return branch


class Target:
    """The branch that work lands in. It may be checked out in any worktree, or in none."""

    def __init__(self, main: MainCheckout, name: str) -> None:
        self._main, self._git = main, main.git
        self.name = name
        self.ref = f"refs/heads/{name}"

    def head(self) -> str:
        commit = self._git.ask("rev-parse", "--verify", "--quiet", self.ref)
        if commit is None:
            raise Blocked(f"There is no branch {self.name}.", "Switch to the branch to land in.", code="no-target")
        return commit

    def landing_of(self, run: Run) -> Landing | None:
        """Return whether the work of a run that has a branch of its own is in this branch."""
        return landings(self._main.folder, [run], self.name).get(run.id)

    def require_no_overwrite(self, tree: str) -> None:
        """Raise if the merge would overwrite uncommitted work. Git would refuse too, but only after the checks."""
        checkout = self._checkout()
        if checkout is None:
            return
        incoming = self._git.changed_files(self.ref, tree) or {}
        in_the_way = [path for path in Git(checkout).changed_files("HEAD") or {} if path in incoming]
        if in_the_way:
            raise Blocked(
                f"Landing would overwrite your uncommitted work in {', '.join(in_the_way)}.",
                "Commit or stash it, and land again.",
                code="uncommitted",
                files=in_the_way,
            )

    def advance(self, old: str, new: str, sandbox: Sandbox | None) -> bool:
        """Fast-forward the branch, and its files if it is checked out. Return False if it is no longer at `old`."""
        checkout = self._checkout()
        if self.head() != old:
            return False
        # The user's settings must not turn this into a stash, a squash or the loss of an ignored file.
        merge = ("merge", "--quiet", "--ff-only", "--no-autostash", "--no-squash", "--no-overwrite-ignore", new)
        # Unlike `update-ref`, this refuses a branch that is in the middle of a rebase or a bisection.
        move = ("branch", "--force", "--no-track", self.name, new)
        try:
            Git(checkout or self._main.folder, sandbox=sandbox).run(*(merge if checkout else move), detach=True)
        except KataError as error:
            if self.head() != old:
                return is_ancestor(self._git, new, self.ref)
            message = f"The checks passed, but git would not move {self.name}. {error.message}"
            raise Blocked(message, "\nClear that, and land again.", code="uncommitted") from None
        return True

    def _checkout(self) -> Path | None:
        if self._git.branch() == self.name:
            return self._main.folder
        holder = self._git.run("for-each-ref", "--format=%(worktreepath)", self.ref)
        return Path(holder) if holder and Git(Path(holder)).branch() == self.name else None


def is_at(folder: Path, commit: str) -> bool:
    """Return whether the folder exists and has that commit checked out."""
    return Git(folder).ask("rev-parse", "HEAD") == commit
