"""Prepare a run's worktree for a worker who has to merge other work in."""

from pathlib import Path

from kata import Blocked, Project
from kata_plugins.git.api import Git, discard_output, identity_options
from kata_plugins.land.checkout import MainCheckout
from kata_plugins.overview.api import RunStatus
from kata_plugins.sandbox.api import Sandbox, sandbox_of


def sandbox_for_git(project: Project, run_id: str) -> Sandbox | None:
    """Return the sandbox for git's hooks and a worktree's setup, if the run has one. Raise if it can't be used."""
    sandbox = sandbox_of(project, run_id)
    if sandbox is None:
        return None
    Sandbox.require()
    return sandbox.online()


def own_worktree(main: MainCheckout, status: RunStatus, branch: str, tip: str, sandbox: Sandbox | None) -> Path:
    """Return the project's folder in a worktree on the run's branch. If either is gone, make it again at `tip`."""
    if not main.git.succeeds("show-ref", "--verify", f"refs/heads/{branch}"):
        main.git.run("branch", "--no-track", branch, tip)
    folder = Path(status.work_dir or "")
    if Git(folder).branch() != branch:
        folder = main.worktrees.open(status.run.id[:8], branch, folder, sandbox)
    if Git(folder).branch() != branch:
        raise Blocked(f"The run's worktree, {folder}, is not on {branch}.", "Switch it back.")
    return folder


def start_merge(folder: Path, other: str, sandbox: Sandbox | None) -> None:
    """Merge `other` in, and leave that uncommitted with any conflicts. The next commit there concludes the merge."""
    git = Git(folder, sandbox=sandbox)
    discard_output(folder, f"HEAD...{other}")
    options = ("--no-commit", "--no-ff", "--no-squash", "--no-autostash")
    git.run(*identity_options(git), "merge", *options, other, ok=(0, 1), detach=True)
    update_submodules(folder)


def update_submodules(folder: Path) -> None:
    """A merge leaves submodules where they were, and committing them there would undo the other side's change."""
    Git(folder).run("-c", "protocol.file.allow=always", "submodule", "update", "--recursive")
