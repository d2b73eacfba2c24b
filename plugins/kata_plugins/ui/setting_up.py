"""Offer to do what `kata init` does, in a folder that has no `.kata/`."""

from pathlib import Path

from kata import Blocked, Project
from kata_plugins.checks.api import detected_test_command
from kata_plugins.git.api import Git
from kata_plugins.ui.forms import Form
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit


def is_set_up(project: Project) -> bool:
    return project.kata_dir.is_dir()


def set_up_page(visit: Visit) -> dict[str, object]:
    folder = visit.project.work_dir
    command, is_empty = _found_in(folder)
    return {"folder": folder, "test_command": command, "is_empty": is_empty, "stamp": stamp(command, is_empty)}


def set_up(project: Project, form: Form) -> None:
    if is_set_up(project):
        raise Blocked("Kata is set up here already.")
    command, is_empty = _found_in(project.work_dir)
    form.require_unchanged(stamp(command, is_empty))
    if is_empty:
        Git(project.work_dir).run("commit", "--allow-empty", "--message", "Start the project")
    Project.init(project.work_dir)


def _found_in(folder: Path) -> tuple[str | None, bool]:
    """Return the test command, and whether this is a repository with no file and no commit to branch from."""
    git = Git(folder)
    is_empty = git.succeeds("rev-parse", "--git-dir") and not git.succeeds("rev-parse", "--verify", "HEAD")
    return detected_test_command(folder), is_empty and not git.run("status", "--porcelain")
