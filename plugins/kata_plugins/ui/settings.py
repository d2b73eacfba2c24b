"""Offer the settings that a project lacks: its test command and the kind of its forge. Neither is ever typed."""

from kata import Blocked, KataError, Project, unknown
from kata_plugins.checks.api import detected_test_command
from kata_plugins.forge.api import forge_address, forge_kinds
from kata_plugins.land.api import wants_request
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form
from kata_plugins.ui.stamps import stamp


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


ACTIONS: dict[str, Action] = {"use-tests": _use_tests, "name-forge": _name_forge}
