"""The run's code as it now is."""

from dataclasses import dataclass
from pathlib import Path

from kata import Git, Project, RunStatus


@dataclass(frozen=True)
class Code:
    """What git can't tell is None."""

    #: The id of the files in the run's tree.
    tree: str | None = None
    #: Each path that differs from the base commit, with git's letter for how.
    changes: dict[str, str] | None = None
    is_tree_gone: bool = False

    def differs_from(self, tree: str | None) -> bool | None:
        return None if tree is None or self.tree is None else tree != self.tree


def read_code(project: Project, status: RunStatus) -> Code:
    if status.work_dir is None:
        return Code()
    run, folder = status.run, Path(status.work_dir)
    if not folder.is_dir():
        return Code(changes=_changes_on_branch(Git(project.work_dir), run.base_commit, run.branch), is_tree_gone=True)
    git = Git(folder)
    base = _commit(git, run.base_commit)
    return Code(tree=git.tree_id(), changes=git.changed_files(base) if base else None)


def _changes_on_branch(git: Git, base_commit: str | None, branch: str | None) -> dict[str, str] | None:
    base, tip = _commit(git, base_commit), _commit(git, branch)
    if base is None or tip is None:
        return None
    outside_state = ("--", ":/", ":(top,glob,exclude)**/.kata/**")
    listing = git.ask("diff", "-z", "--name-status", "--no-renames", "--no-relative", base, tip, *outside_state)
    if listing is None:
        return None
    words = listing.split("\0")
    return dict(zip(words[1::2], words[0::2], strict=False))


def _commit(git: Git, name: str | None) -> str | None:
    """The name comes from a stored file, so git must not take it for an option."""
    return git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}") if name else None
