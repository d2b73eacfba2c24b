"""What the forms do that start, stop, resume or give up work."""

import time

from kata import Blocked, InvalidInput, Project
from kata_plugins.overview.api import ask_driver, give_up, standing_of
from kata_plugins.ui.children import run_to_the_end
from kata_plugins.ui.controls import controls_of
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form

_SECONDS_TO_STOP = 15
#: The text is one argument of a command, and Linux takes none over 128 KiB.
_MOST_BYTES = 100_000
_LANDING_FLAGS = {"pr": ["--pr"], "merge": ["--no-pr"]}


def _start(project: Project, form: Form, drivers: Drivers) -> str:
    text, is_goal = form["text"].replace("\0", "").strip(), form["as"] == "goal"
    if not text:
        raise InvalidInput("Say what is to be done.")
    if len(text.encode()) > _MOST_BYTES:
        raise InvalidInput("The text is larger than 100 kB. Commit it as a file, and name that file here.")
    flags = _LANDING_FLAGS.get(form["via"], [])
    warnings = drivers.begin(project, "plan" if is_goal else "begin", text, form["worker"], flags)
    return " ".join(["Started. Its plan will come here for your approval." if is_goal else "Started.", *warnings])


def _stop(project: Project, form: Form, drivers: Drivers) -> str:
    standing = standing_of(project, _open_run(project, form))
    if standing.worker == "fleet":
        if not controls_of(project, standing).can_stop:
            raise Blocked(f"Nothing was done: no worker of the fleet is on it. {standing.text}")
        return " ".join(["Taken back from the fleet, with its finished steps.", *_take_back(project, standing.run_id)])
    if _stop_work(project, standing.run_id):
        return "Stopped. Its work so far is kept."
    return "It will stop when its present command ends."


def _resume(project: Project, form: Form, drivers: Drivers) -> str:
    run_id = _open_run(project, form)
    has_begun = project.runs.state(run_id).has_begun
    ask_driver(project, run_id, "resume")
    drivers.drive_run(project, run_id, form["worker"])
    return "Resumed." if has_begun else "Started."


def _give_up(project: Project, form: Form, drivers: Drivers) -> str:
    run_id, reason = _open_run(project, form), form["text"].strip() or "A person gave it up."
    standing = standing_of(project, run_id)
    if run_id in drivers.landings.running or not controls_of(project, standing).can_give_up:
        raise Blocked(f"Nothing was done: it is being landed, or can't be given up here. {standing.text}")
    warnings = _take_back(project, run_id) if standing.worker == "fleet" else []
    if not _stop_work(project, run_id):
        raise Blocked("The run is still stopping. Give it up once it has stopped.")
    _open_run(project, form)  # Its driver may have merged it meanwhile.
    give_up(project, run_id, reason)
    ask_driver(project, run_id, "resume")  # A driver that watches it then finds it over, and lets go of it.
    return " ".join(["Given up. Nothing of it is merged, and its work is kept.", *warnings])


def _open_run(project: Project, form: Form) -> str:
    standing = standing_of(project, project.runs.get(form["run"]).id)
    if standing.state == "over":
        raise Blocked(f"Nothing was done. {standing.text}")
    return standing.run_id


def _take_back(project: Project, run_id: str) -> list[str]:
    """End the fleet's work on a run, which no request to a driver reaches. Return the warnings."""
    return run_to_the_end(project.kata_dir.parent, ["fleet", "cancel", run_id])


def _stop_work(project: Project, run_id: str) -> bool:
    """Ask the run's driver to stop, and return whether it has done so within a few seconds."""
    ask_driver(project, run_id, "stop")
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while standing_of(project, run_id).state == "working":
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


ACTIONS: dict[str, Action] = {"start": _start, "stop": _stop, "resume": _resume, "give-up": _give_up}
