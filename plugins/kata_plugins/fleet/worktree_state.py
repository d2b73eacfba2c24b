"""Read a worktree's state, and give another worktree that state."""

from pathlib import Path

from kata_plugins.fleet.parcels import WorktreeState
from kata_plugins.git.api import NO_HOOKS, OUTSIDE_STATE, Git, present_work


def capture(folder: Path) -> WorktreeState:
    """Return the worktree's state. As in a commit, ignored files and leftovers are left out."""
    git = Git(folder)
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--ignore-submodules", "--untracked-files=normal")
    lines = git.run("status", *options, *OUTSIDE_STATE).split("\n")
    tip = lines[0].removeprefix("# branch.oid ")
    if lines[-1].startswith("#"):
        return WorktreeState(tip)
    with present_work(folder, keep=True) as work:
        tree = work.tree_to_commit()
    merging = git.ask("rev-parse", "--verify", "--quiet", "MERGE_HEAD")
    return WorktreeState(tip, None if tree == git.run("rev-parse", f"{tip}^{{tree}}") else tree, merging)


def restore(folder: Path, present: WorktreeState, wanted: WorktreeState) -> None:
    """Give the worktree and its branch the `wanted` state. Files that `capture` leaves out stay as they are."""
    git = Git(folder)
    if wanted == present:
        return
    if present.tree:
        # Git must know the present files to remove those that `wanted` lacks.
        git.run(*NO_HOOKS, "read-tree", "--reset", present.tree)
    git.run(*NO_HOOKS, "reset", "--quiet", "--hard", "--no-recurse-submodules", wanted.tip)
    if wanted.tree:
        git.run(*NO_HOOKS, "read-tree", "--reset", "-u", "--no-recurse-submodules", wanted.tree)
        git.run(*NO_HOOKS, "read-tree", "--reset", wanted.tip)
    if wanted.merging:
        (folder / git.run("rev-parse", "--git-path", "MERGE_HEAD")).write_bytes(f"{wanted.merging}\n".encode())
