"""The table of everything that a form can do."""

from kata import InvalidInput, Project
from kata_plugins.ui import cycle_actions, run_actions
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form

ACTIONS: dict[str, Action] = run_actions.ACTIONS | cycle_actions.ACTIONS


def act(project: Project, form: Form, drivers: Drivers) -> str:
    if form["do"] not in ACTIONS:
        raise InvalidInput("That is no action.")
    return ACTIONS[form["do"]](project, form, drivers)
