"""Offer to do what `kata init` does, and later to add the test command or the kind of forge that a project lacks."""

from pathlib import Path

from kata import Blocked, KataError, Project, unknown
from kata_plugins.checks.api import detected_test_command
from kata_plugins.forge.api import forge_address, forge_kinds
from kata_plugins.git.api import Git, listed
from kata_plugins.land.api import wants_request
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit


def is_set_up(project: Project) -> bool:
    return project.kata_dir.is_dir()


def set_up_page(visit: Visit) -> dict[str, object]:
    folder = visit.project.work_dir
    command, files = detected_test_command(folder), _files_of_first_commit(folder)
    return {"folder": folder, "test_command": command, "first_files": files, "stamp": stamp(command, files)}


def _set_up(project: Project, form: Form, drivers: Drivers) -> str:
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
    return "Kata is set up."


def _files_of_first_commit(folder: Path) -> list[str] | None:
    """Return what a first commit would hold, or None unless this is a repository with no commit to branch from."""
    git = Git(folder)
    if not git.succeeds("rev-parse", "--git-dir") or git.succeeds("rev-parse", "--verify", "HEAD"):
        return None
    return sorted(listed(git, "ls-files", "--cached", "--others", "--exclude-standard", "--", ":/"))


def settings_offered(project: Project) -> dict[str, object]:
    command = _unused_test_command(project)
    offered: dict[str, object] = {"found_tests": command, "tests_stamp": stamp(command), "forge": "", "forge_kinds": []}
    try:
        offered["forge"] = forge_address(project).repository
    except KataError as error:
        if error.code == "unknown-forge":
            offered["forge_kinds"] = list(forge_kinds(project))
    return offered | {"wants_request": wants_request(project.config, None)}


def _unused_test_command(project: Project) -> str | None:
    return None if project.config.project.test_command else detected_test_command(project.work_dir)


def _use_tests(project: Project, form: Form, drivers: Drivers) -> str:
    command = _unused_test_command(project)
    form.require_unchanged(stamp(command))
    if command is None:
        raise Blocked("Kata has found no new tests.")
    Project.init(project.work_dir, test_command=command)
    return f"All work now has to pass: {command}"


def _name_forge(project: Project, form: Form, drivers: Drivers) -> str:
    kinds = forge_kinds(project)
    if form["kind"] not in kinds:
        raise unknown("forge.kind", form["kind"], kinds)
    project.configure({"forge": {"kind": form["kind"]}})
    return "The kind of forge is saved."


ACTIONS: dict[str, Action] = {"set-up": _set_up, "use-tests": _use_tests, "name-forge": _name_forge}
