"""Put a worktree and its branch back as they were, and keep what that removes in a ref."""

from pathlib import Path
from typing import NamedTuple

from kata_plugins.git.command import Git
from kata_plugins.git.plumbing import AS_KATA, NO_HOOKS, changed_paths
from kata_plugins.git.work import present_work


class Snapshot(NamedTuple):
    """How a worktree stood."""

    head: str
    #: The work, committed or not.
    tree: str
    is_merging: bool


class Undone(NamedTuple):
    paths: list[str]
    #: Its commit has exactly the undone changes, and descends from the commits that were taken off the branch.
    ref: str


def take_snapshot(folder: Path) -> Snapshot:
    with present_work(folder, keep=True) as work:
        return Snapshot(work.git.run("rev-parse", "HEAD"), work.tree_to_commit(), work.is_merging)


def undo_since(folder: Path, snapshot: Snapshot) -> Undone | None:
    """Undo every edit, commit and merge since the snapshot. Return None if there was none."""
    git = Git(folder)
    # Git drops a tree that no commit has after some weeks.
    before = snapshot.tree if git.succeeds("cat-file", "-e", snapshot.tree) else f"{snapshot.head}^{{tree}}"
    with present_work(folder, keep=True) as work:
        head, tree = git.run("rev-parse", "HEAD"), work.tree_to_commit()
        paths = list(changed_paths(git, before, tree))
        if not paths and (head, work.is_merging) == (snapshot.head, snapshot.is_merging):
            return None
        parent = git.run(*AS_KATA, "commit-tree", "-p", head, "-m", "The work before a review", before)
        kept = git.run(*AS_KATA, "commit-tree", "-p", parent, "-m", "Changes made during a review", tree)
        ref = f"refs/kata/kept/{kept[:8]}"
        git.run(*NO_HOOKS, "update-ref", ref, kept)
        if paths:
            options = (f"--source={before}", "--pathspec-from-file=-", "--pathspec-file-nul")
            work.git.run("--literal-pathspecs", "restore", *options, stdin="\0".join(paths))
    if not snapshot.is_merging:  # A reset would forget the merge that was under way.
        git.run(*NO_HOOKS, "reset", "--quiet", snapshot.head)
    return Undone(paths, ref)
