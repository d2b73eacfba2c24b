"""The tree in which a run's work is done. Its gates are checked there, wherever kata is called from."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from kata.errors import KataError, warn
from kata.run.state import RunState, readable
from kata.workspace import Workspace

# Git is imported where it is used, since `step next` starts no program.
if TYPE_CHECKING:
    from kata.git import Git
    from kata.run.editor import RunEditor


def known_tree(workspace: Workspace, state: RunState) -> Path:
    """The project's folder in the run's tree, as far as the record tells. It may be gone."""
    if workspace.is_tree_chosen:
        return workspace.work_dir
    if state.run.work_dir is not None:
        return Path(os.path.normpath(workspace.store.path.parent / os.path.expanduser(state.run.work_dir)))
    return _worktree_of_old_driver(workspace, state) or workspace.work_dir


def _worktree_of_old_driver(workspace: Workspace, state: RunState) -> Path | None:
    """Kata 0.1.0 did not record a run's tree, but always made it in the same place."""
    root = workspace.store.path.parent
    worktree = workspace.store.path / "worktrees" / state.id[:8]
    if not (worktree / ".git").exists():
        return None
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    return worktree / root.relative_to(top)


def tree_to_check(workspace: Workspace, state: RunState) -> Path:
    """Where the run's commands are to run now."""
    known, here = known_tree(workspace, state), workspace.work_dir
    if not known.is_dir():
        _require_its_work_here(workspace, state, known)
        return here
    if known != here and _work_is_done_here(workspace, state, known):
        return here
    _require_its_branch(state, known)
    return known


def _require_its_work_here(workspace: Workspace, state: RunState, gone: Path) -> None:
    from kata.git import Git

    run, git = state.run, Git(workspace.work_dir)
    branch = f"refs/heads/{run.branch}"
    if run.is_over:
        warn(f"The run's own tree, {gone}, is gone, so {workspace.work_dir} is used.")
    # Every tree holds a branch on which nothing was committed.
    elif run.branch and (_commit(git, branch) == run.base_commit or not git.holds(branch)):
        raise KataError(
            f"The run's tree, {gone}, is gone, and this one has no work from its branch {run.branch}.",
            "Check out or merge that branch here, and repeat the command. If the driver made it, drive the run again. "
            f"If it was merged and deleted, say so with `git branch {run.branch}`.",
            code="tree-missing",
        )


def _require_its_branch(state: RunState, tree: Path) -> None:
    """Another branch may be checked out, as long as it has what was committed on the run's own."""
    from kata.git import Git

    run, git = state.run, Git(tree)
    if run.is_over or run.branch is None or git.branch() == run.branch:
        return
    tip = _commit(git, f"refs/heads/{run.branch}")
    if tip not in (None, run.base_commit) and not git.holds(f"refs/heads/{run.branch}"):
        raise KataError(
            f"The run's work is on branch {run.branch}, but {tree} is no longer on it.",
            "Switch back to that branch, or merge it, and repeat the command.",
            code="tree-missing",
        )


def _work_is_done_here(workspace: Workspace, state: RunState, known: Path) -> bool:
    """A run that has no work in the main checkout, where it began, follows its work into a linked worktree."""
    from kata.git import Git

    store, base = workspace.store, state.run.base_commit
    if known != store.path.parent or state.run.is_over or base is None:
        return False
    if Git(known).tree_id() != state.ledger.starting_tree or not Git(workspace.work_dir).changed_files(base):
        return False
    others = readable(store, (store.run(run_id) for run_id in store.run_ids() if run_id != state.id))
    here = _stored_form(workspace, workspace.work_dir)
    return all(other.run.work_dir != here for other in others)


def settle_in(workspace: Workspace, editor: RunEditor, tree: Path) -> None:
    """Record that the run's work is done in `tree`, unless it says so already."""
    from kata.git import Git

    git, place = Git(tree), _stored_form(workspace, tree)
    branch = git.branch()
    if editor.run.work_dir == place:
        if branch not in (None, editor.run.branch):
            editor.place(place, branch=branch, base_commit=editor.run.base_commit, tree=None)
        return
    head = _commit(git, "HEAD")
    is_new_tree = workspace.is_tree_chosen and editor.run.work_dir is not None
    if not editor.has_begun or (is_new_tree and not editor.completed_steps()):
        base = head
    elif editor.run.base_commit and not known_tree(workspace, editor).is_dir():
        base = editor.run.base_commit
    else:
        main = _commit(Git(workspace.store.path.parent), "HEAD")
        base = git.ask("merge-base", "HEAD", main) if main else head
    editor.place(
        place,
        branch=branch,
        base_commit=base,
        tree=git.tree_id() if is_new_tree or not editor.has_begun else None,
    )


def _commit(git: Git, ref: str) -> str | None:
    return git.ask("rev-parse", "--verify", "--quiet", ref)


def _stored_form(workspace: Workspace, tree: Path) -> str:
    """A form that holds no user's name, and survives a move of the project: from its root, or else from home."""
    tree, root, home = tree.resolve(), workspace.store.path.parent.resolve(), Path.home().resolve()
    if tree.is_relative_to(root) or tree.parent == root.parent:
        return Path(os.path.relpath(tree, root)).as_posix()
    return ("~" / tree.relative_to(home) if tree.is_relative_to(home) else tree).as_posix()
