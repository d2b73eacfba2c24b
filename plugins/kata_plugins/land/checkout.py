"""The project's main checkout, whose branch is the target."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from kata import Blocked, KataError, Project
from kata_plugins.git.api import Git, Worktrees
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

    def head(self, target: str) -> str:
        """Return the target's commit. Raise if the target is no longer checked out."""
        if self.git.ask("symbolic-ref", "--quiet", "HEAD") != f"refs/heads/{target}":
            problem = "is on no branch" if target == "HEAD" else f"is no longer on {target}"
            raise Blocked(f"{self.folder} {problem}.", "Switch to the branch to land in.", code="no-target")
        return self.git.run("rev-parse", "HEAD")

    def require_no_overwrite(self, tree: str) -> None:
        """Raise if the merge would overwrite uncommitted work. Git would refuse too, but only after the checks."""
        incoming = self.git.changed_files("HEAD", tree) or {}
        in_the_way = [path for path in self.git.changed_files("HEAD") or {} if path in incoming]
        if in_the_way:
            raise Blocked(
                f"Landing would overwrite your uncommitted work in {', '.join(in_the_way)}.",
                "Commit or stash it, and land again.",
                code="uncommitted",
                files=in_the_way,
            )

    def advance(self, target: str, old: str, new: str, sandbox: Sandbox | None) -> bool:
        """Fast-forward the target and its files. Return False, and change nothing, if it is no longer at `old`."""
        if self.head(target) != old:
            return False
        # The user's settings must not turn this into a stash, a squash or the loss of an ignored file.
        options = ("--quiet", "--ff-only", "--no-autostash", "--no-squash", "--no-overwrite-ignore")
        try:
            Git(self.folder, sandbox=sandbox).run("merge", *options, new, detach=True)
        except KataError as error:
            if self.head(target) != old:
                return self.git.succeeds("merge-base", "--is-ancestor", new, "HEAD")
            message = f"The checks passed, but git would not move {target}. {error.message}"
            raise Blocked(message, "\nClear that, and land again.", code="uncommitted") from None
        return True


def is_at(folder: Path, commit: str) -> bool:
    """Return whether the folder exists and has that commit checked out."""
    return Git(folder).ask("rev-parse", "HEAD") == commit
