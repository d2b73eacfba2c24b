"""The table of everything that a form can do."""

from kata import InvalidInput, Project
from kata_plugins.ui import cycle_actions, run_actions, settings, start_actions
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form
from kata_plugins.ui.setting_up import is_set_up

ACTIONS: dict[str, Action] = start_actions.ACTIONS | run_actions.ACTIONS | cycle_actions.ACTIONS | settings.ACTIONS


def act(project: Project, form: Form, drivers: Drivers) -> str:
    if form["do"] not in ACTIONS:
        raise InvalidInput("That is no action.")
    if not is_set_up(project) and form["do"] != "set-up":
        raise InvalidInput("Set kata up first.")
    return ACTIONS[form["do"]](project, form, drivers)
