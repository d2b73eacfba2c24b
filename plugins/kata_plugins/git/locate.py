"""Find the checkout whose `.kata/` all of a repository's worktrees share.

Every command does this, so it reads git's own pointer files, which is much quicker than asking git.
"""

import os
from contextlib import suppress
from pathlib import Path


def in_main_checkout(folder: Path) -> Path | None:
    """Return the main checkout's counterpart of a folder in a linked worktree, or None for any other folder.

    A bare clone has no main checkout, so its oldest worktree that has a cycle stands in.
    """
    top = next((outer for outer in (folder, *folder.parents) if (outer / ".git").exists()), None)
    if top is None:
        return None
    try:
        common = _follow(_follow(top / ".git") / "commondir")
    except (OSError, ValueError):
        return None  # This is an ordinary checkout or a submodule.
    inner = folder.relative_to(top)
    if common.name == ".git" and (common / "index").exists():
        return common.parent / inner
    counterparts = (tree / inner for tree in linked_trees(common))
    return next((found for found in counterparts if any(found.glob(".kata/cycles/*.json"))), None)


def linked_trees(git_dir: Path) -> list[Path]:
    """Return the top of each linked worktree that the repository lists, oldest first. Some may be gone."""
    found = []
    for record in git_dir.glob("worktrees/*"):
        with suppress(OSError, ValueError):  # Git is making or removing it.
            # Git writes `commondir` once, when it makes the worktree.
            found.append(((record / "commondir").stat().st_mtime_ns, _follow(record / "gitdir").parent))
    return [tree for _, tree in sorted(found)]


def _follow(pointer: Path) -> Path:
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()).resolve()
