"""Offer to do what `kata init` does, in a folder that has no `.kata/`."""

from kata import Blocked, Project
from kata_plugins.checks.api import detected_test_command
from kata_plugins.ui.forms import Form
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit


def is_set_up(project: Project) -> bool:
    return project.kata_dir.is_dir()


def set_up_page(visit: Visit) -> dict[str, object]:
    command = detected_test_command(visit.project.work_dir)
    return {"folder": visit.project.work_dir, "test_command": command, "stamp": stamp(command)}


def set_up(project: Project, form: Form) -> None:
    if is_set_up(project):
        raise Blocked("Kata is set up here already.")
    form.require_unchanged(stamp(detected_test_command(project.work_dir)))
    Project.init(project.work_dir)
