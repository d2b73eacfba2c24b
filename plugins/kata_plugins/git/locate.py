"""Find the checkout whose `.kata/` all of a repository's worktrees share, and those worktrees.

Every command does this, so it reads git's own pointer files, which is much quicker than asking git.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """One tree of a repository."""

    top: Path
    #: The project's folder in it.
    folder: Path


def in_main_checkout(folder: Path) -> Path | None:
    """Return the main checkout's counterpart of a folder in a linked worktree, or None for any other folder.

    A bare clone has no main checkout, so its oldest worktree that has a cycle stands in.
    """
    top = _top_above(folder)
    if top is None:
        return None
    try:
        common = follow_pointer(follow_pointer(top / ".git") / "commondir")
    except (OSError, ValueError):
        return None  # This is an ordinary checkout or a submodule.
    inner = folder.relative_to(top)
    if common.name == ".git" and (common / "index").exists():
        return common.parent / inner
    return next((tree / inner for tree in linked_trees(common) if _has_a_cycle(tree, inner)), None)


def _has_a_cycle(tree: Path, inner: Path) -> bool:
    if any((tree / inner).glob(".kata/cycles/*.json")):
        return True
    with suppress(OSError, ValueError):  # After `git clean`, the cycles are only in the records' kept copy.
        return (tree / inner / ".kata").is_dir() and any(follow_pointer(tree / ".git").glob("kata/*/cycles/*.json"))
    return False


def linked_trees(git_dir: Path) -> list[Path]:
    """Return the top of each linked worktree that the repository lists, oldest first. Some may be gone."""
    return list(_tops_by_name(git_dir).values())


def own_place(root: Path) -> Place:
    """Return the tree that holds the project's folder. Outside a repository, that folder is its top."""
    return Place(_top_above(root) or root, root)


def linked_places(root: Path) -> dict[str, Place]:
    """Return the linked worktrees of the project's repository, by git's names for them. Some may be gone."""
    top = own_place(root).top
    git_dir = top / ".git"
    with suppress(OSError, ValueError):  # In an ordinary checkout there is no pointer to follow.
        git_dir = follow_pointer(git_dir)
        git_dir = follow_pointer(git_dir / "commondir")
    return {name: Place(tree, tree / root.relative_to(top)) for name, tree in _tops_by_name(git_dir).items()}


def _top_above(folder: Path) -> Path | None:
    return next((outer for outer in (folder, *folder.parents) if (outer / ".git").exists()), None)


def _tops_by_name(git_dir: Path) -> dict[str, Path]:
    found = []
    for record in git_dir.glob("worktrees/*"):
        with suppress(OSError, ValueError):  # Git is making or removing it.
            # Git writes `commondir` once, when it makes the worktree.
            found.append(
                ((record / "commondir").stat().st_mtime_ns, record.name, follow_pointer(record / "gitdir").parent)
            )
    return {name: tree for _, name, tree in sorted(found)}


def follow_pointer(pointer: Path) -> Path:
    """Return the path that one of git's pointer files names, such as a linked worktree's `.git`."""
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()).resolve()
