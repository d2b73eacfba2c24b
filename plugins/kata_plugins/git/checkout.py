"""Find the tree that has a run's work, with its branch and the commit that the work starts from."""

from pathlib import Path

from kata import Checkout, KataError, Project, RunState, warn
from kata_plugins.git.command import Git
from kata_plugins.git.locate import linked_places


def checkout_of(project: Project, state: RunState, known: Path, *, is_chosen: bool) -> Checkout:
    """Answer `kata_checkout`. Raise a `KataError` if no tree here has the run's work."""
    folder = project.work_dir
    if not known.is_dir():
        _require_its_work_here(state, known, folder)
    elif known == folder or not _has_moved_here(project, state, known):
        folder = known
        _require_its_branch(state, known)
    base_commit = _base_commit(project, state, folder, known, is_chosen=is_chosen)
    names = {tree.folder.resolve(): name for name, tree in linked_places(project.kata_dir.parent).items()}
    return Checkout(folder, Git(folder).branch(), base_commit, names.get(folder.resolve()))


def _base_commit(project: Project, state: RunState, folder: Path, known: Path, *, is_chosen: bool) -> str | None:
    run, git = state.run, Git(folder)
    has_stayed = state.tree is not None and state.tree.resolve() == folder.resolve()
    if has_stayed or (run.base_commit and not known.is_dir()):
        return run.base_commit
    if not state.has_begun or (is_chosen and state.tree and not state.completed_steps()):
        return _commit(git, "HEAD")
    main = _commit(Git(project.kata_dir.parent), "HEAD")
    return git.ask("merge-base", "HEAD", main) if main else _commit(git, "HEAD")


def _require_its_work_here(state: RunState, gone: Path, here: Path) -> None:
    run, git = state.run, Git(here)
    branch = f"refs/heads/{run.branch}"
    if run.is_over:
        warn(f"The run's own tree, {gone}, is gone, so {here} is used.")
    # Every tree holds a branch on which nothing was committed, so that shows nothing.
    elif run.branch and (_commit(git, branch) == run.base_commit or not git.holds(branch)):
        raise KataError(
            f"The run's tree, {gone}, is gone, and this one has no work from its branch {run.branch}.",
            "Check out or merge that branch here, and repeat the command. "
            f"If kata made the tree, `kata run drive {run.id[:8]}` makes it anew. "
            f"If the branch was merged and deleted, say so with `git branch {run.branch}`.",
            code="tree-missing",
        )


def _require_its_branch(state: RunState, tree: Path) -> None:
    """Allow another branch to be checked out, as long as it has what was committed on the run's own."""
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


def _has_moved_here(project: Project, state: RunState, known: Path) -> bool:
    """Return whether a run that began in the main checkout has all its work in the caller's linked worktree."""
    base = state.run.base_commit
    if known != project.kata_dir.parent or state.run.is_over or base is None:
        return False
    if Git(known).tree_id() != state.fold.starting_tree or not Git(project.work_dir).changed_files(base):
        return False
    return all(other.tree != project.work_dir for other in project.runs.states() if other.id != state.id)


def _commit(git: Git, ref: str) -> str | None:
    return git.ask("rev-parse", "--verify", "--quiet", ref)
