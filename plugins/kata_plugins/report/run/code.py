"""Ask git for the present state of a run's code."""

from dataclasses import dataclass
from pathlib import Path

from kata import Project
from kata_plugins.git.api import Git, one_look
from kata_plugins.overview.api import RunStatus


@dataclass(frozen=True)
class Code:
    """The present state of a run's files. A field is None if git can't tell it."""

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
    if not folder.is_dir():
        changes = Git(project.work_dir).changed_files(base, branch) if base and branch else None
        return Code(changes=changes, is_tree_gone=True)
    git = Git(folder)
    with one_look():
        return Code(tree=git.tree_id(), changes=git.changed_files(base) if base else None)
