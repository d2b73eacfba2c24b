"""Find a repository's trees from git's own pointer files, which is much quicker than asking git."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """One tree of a repository."""

    top: Path
    #: The project's folder in it.
    folder: Path


def own_tree(root: Path) -> Place:
    """Return the tree that holds the project's folder. Outside a repository, that folder is its top."""
    return Place(next((outer for outer in (root, *root.parents) if (outer / ".git").exists()), root), root)


def linked_trees(root: Path) -> dict[str, Place]:
    """Return the linked worktrees of the project's repository, by git's names for them. Their folders may be gone."""
    top, trees = own_tree(root).top, {}
    git_dir = _pointed_at(top / ".git")
    common = _pointed_at(git_dir / "commondir") if (git_dir / "commondir").exists() else git_dir
    for pointer in common.glob("worktrees/*/gitdir"):
        place = _pointed_at(pointer).parent
        trees[pointer.parent.name] = Place(place, place / root.relative_to(top))
    return trees


def _pointed_at(pointer: Path) -> Path:
    """Return the path that a file names. A folder, or a file that can't be read, stands for itself."""
    with suppress(OSError):
        named = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
        return Path(os.path.normpath(pointer.parent / named))
    return pointer
