"""Tell the core what git knows: where a run's work is, the id of its files, and whether it has landed.

Every command loads this module, so it imports the rest only when a hook needs it.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from kata import hookimpl
from kata_plugins.git.locate import in_main_checkout, linked_places

if TYPE_CHECKING:
    from kata import Checkout, Landing, Project, Run, RunState


@hookimpl
def kata_locate(folder: Path) -> Path | None:
    return in_main_checkout(folder)


@hookimpl
def kata_find_tree(root: Path, name: str) -> Path | None:
    tree = linked_places(root).get(name)
    return tree.folder if tree else None


@hookimpl
def kata_checkout(project: Project, state: RunState, known: Path, is_chosen: bool) -> Checkout:
    from kata_plugins.git.checkout import checkout_of

    return checkout_of(project, state, known, is_chosen=is_chosen)


@hookimpl
def kata_tree_id(work_dir: Path) -> str | None:
    from kata_plugins.git.command import Git

    git = Git(work_dir)
    tree = git.tree_id()
    if tree is None:
        git.require_not_refused()
    return tree


@hookimpl
def kata_user_name(work_dir: Path) -> str | None:
    from kata_plugins.git.command import Git

    name = Git(work_dir).ask("config", "user.name")
    return name.encode(errors="replace").decode() if name else None


@hookimpl
def kata_landings(project: Project, runs: list[Run]) -> dict[str, Landing]:
    from kata_plugins.git.landings import landings

    return landings(project.kata_dir.parent, runs)
