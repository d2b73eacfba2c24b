"""Offer to do what `kata init` does, in a folder that has no `.kata/`."""

from pathlib import Path

from kata import Blocked, Project
from kata_plugins.checks.api import detected_test_command
from kata_plugins.git.api import Git, listed
from kata_plugins.ui.forms import Form
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit


def is_set_up(project: Project) -> bool:
    return project.kata_dir.is_dir()


def set_up_page(visit: Visit) -> dict[str, object]:
    folder = visit.project.work_dir
    command, files = detected_test_command(folder), _files_of_first_commit(folder)
    return {"folder": folder, "test_command": command, "first_files": files, "stamp": stamp(command, files)}


def set_up(project: Project, form: Form) -> None:
    if is_set_up(project):
        raise Blocked("Kata is set up here already.")
    folder = project.work_dir
    files = _files_of_first_commit(folder)
    form.require_unchanged(stamp(detected_test_command(folder), files))
    if files is not None:
        git = Git(folder)
        git.run("add", "--all")
        git.run("commit", "--allow-empty", "--message", "Start the project")
    Project.init(folder)


def _files_of_first_commit(folder: Path) -> list[str] | None:
    """Return what a first commit would hold, or None unless this is a repository with no commit to branch from."""
    git = Git(folder)
    if not git.succeeds("rev-parse", "--git-dir") or git.succeeds("rev-parse", "--verify", "HEAD"):
        return None
    return sorted(listed(git, "ls-files", "--cached", "--others", "--exclude-standard", "--", ":/"))
