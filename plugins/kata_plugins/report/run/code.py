"""The run's code as it now is."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kata import KataError, Project, RunStatus
from kata_plugins.git.api import Git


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
    base, branch, folder = status.run.base_commit, status.run.branch, Path(status.work_dir)
    if base is None and status.landing:  # Kata 0.1.0 recorded neither.
        with suppress(KataError):
            base, branch = project.runs.diff(status.run.id).base, status.landing.branch
    # Once the worktree of such a run is removed, the main checkout is given in its place.
    is_stand_in = status.run.work_dir is None and status.landing is not None and folder == project.work_dir
    if is_stand_in or not folder.is_dir():
        changes = Git(project.work_dir).changed_files(base, branch) if base and branch else None
        return Code(changes=changes, is_tree_gone=True)
    git = Git(folder)
    return Code(tree=git.tree_id(), changes=git.changed_files(base) if base else None)
