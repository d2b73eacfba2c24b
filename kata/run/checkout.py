"""The tree in which a run's work is done. Its checks run there, wherever kata is called from."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from kata.errors import DamagedFile
from kata.models.run import NAMED_TREE, Checkout, Landing, Run
from kata.run.plan import replan
from kata.run.state import RunState
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.run.editor import RunEditor


def known_tree(workspace: Workspace, state: RunState) -> Path:
    """Return the project's folder in the run's tree, as far as the record tells. It may be gone."""
    return workspace.work_dir if workspace.is_tree_chosen else state.tree or workspace.work_dir


def checkout_of(workspace: Workspace, state: RunState) -> Checkout:
    """Return where the run's commands are to run now. A plugin raises if the run's work can't be found."""
    known = known_tree(workspace, state)
    answer = workspace.ask("kata_checkout", Checkout, state=state, known=known, is_chosen=workspace.is_tree_chosen)
    return answer or Checkout(known if known.is_dir() else workspace.work_dir)


def tree_id(workspace: Workspace, work_dir: Path) -> str | None:
    """Return an id of the files as they now are, or None if no plugin can tell."""
    return workspace.ask("kata_tree_id", str, work_dir=work_dir)


def prepare(workspace: Workspace, editor: RunEditor) -> Path:
    """Before a move, record the run's tree if that has changed, and resolve its plan if it has none."""
    if editor.folder.skipped_lines:
        log = editor.folder.event_log
        hint = "Correct it, or restore an earlier copy. If it was only cut short, `kata doctor --fix` drops it."
        raise DamagedFile(
            f"The run can't move: a line of {log} is damaged, and may have recorded a failed check.", hint, file=log
        )
    run, checkout = editor.run, checkout_of(workspace, editor)
    place = _stored_form(workspace, checkout)
    # An earlier release may have stored the same tree in another form.
    is_elsewhere = editor.tree is None or editor.tree.resolve() != checkout.work_dir.resolve()
    if is_elsewhere or checkout.branch not in (None, run.branch):
        starts_here = is_elsewhere and (not editor.has_begun or (workspace.is_tree_chosen and run.work_dir is not None))
        tree = tree_id(workspace, checkout.work_dir) if starts_here else None
        editor.emit("run-placed", workDir=place, branch=checkout.branch, baseCommit=checkout.base_commit, tree=tree)
    if editor.fold.plan is None:
        replan(workspace, editor)
    return checkout.work_dir


def _stored_form(workspace: Workspace, checkout: Checkout) -> str:
    """Return where a tree is, with no absolute path and no user's name, since the record is shared."""
    tree, root, home = checkout.work_dir.resolve(), workspace.store.path.parent.resolve(), Path.home().resolve()
    is_near = tree.is_relative_to(root) or tree.parent == root.parent
    if checkout.name and not is_near:
        return NAMED_TREE + checkout.name
    if tree.is_relative_to(home) and not is_near:
        return ("~" / tree.relative_to(home)).as_posix()
    return os.path.relpath(tree, root)


def landings(workspace: Workspace, runs: Iterable[Run]) -> dict[str, Landing]:
    elsewhere = [run for run in runs if run.status != "pending" and run.branch and run.work_dir not in (None, ".")]
    return (workspace.ask("kata_landings", dict, runs=elsewhere) if elsewhere else None) or {}
