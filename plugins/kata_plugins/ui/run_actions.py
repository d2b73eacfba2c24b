"""What the forms on a run do."""

from kata import InvalidInput, Project
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.standing import read_standing


def _approve(project: Project, form: Form, drivers: Drivers) -> str:
    run = _unchanged_run(project, form)
    project.gates.approve(form["gate"], run=run, note=form["text"])
    drivers.go_on(project, run)
    return "Approved."


def _answer(project: Project, form: Form, drivers: Drivers) -> str:
    run = _unchanged_run(project, form)
    if not form["text"].strip():
        raise InvalidInput("The answer is empty.")
    project.gates.approve(form["gate"], run=run, note=form["text"])
    drivers.go_on(project, run)
    return "Answered."


def _reject(project: Project, form: Form, drivers: Drivers) -> str:
    run = _unchanged_run(project, form)
    rejection = project.gates.reject(form["gate"], run=run, reason=form["text"], to=form["stage"] or None)
    drivers.go_on(project, run)
    return f"Sent back to {rejection.current_stage}."


def _rework(project: Project, form: Form, drivers: Drivers) -> str:
    run = project.runs.rework(_unchanged_run(project, form), to=form["stage"], reason=form["text"])
    drivers.go_on(project, run.id)
    return f"Sent back to {run.current_stage}."


def _land(project: Project, form: Form, drivers: Drivers) -> str:
    drivers.landings.start(_unchanged_run(project, form), [f"--{flag}" for flag in ("squash", "rework") if form[flag]])
    return ""


def _rate(project: Project, form: Form, drivers: Drivers) -> str:
    form.require_unchanged(stamp(project.runs.folder(form["run"]).outcomes().get(form["decision"])))
    notes = form["text"].strip() or None
    rating = project.decisions.update(form["run"], form["decision"], outcome=form["rating"], notes=notes)
    return f"Rated {rating.outcome}."


def _unchanged_run(project: Project, form: Form) -> str:
    standing = read_standing(project, form["run"])
    form.require_unchanged(standing.stamp)
    return standing.run.id


ACTIONS: dict[str, Action] = {
    "approve": _approve,
    "answer": _answer,
    "reject": _reject,
    "rework": _rework,
    "land": _land,
    "rate": _rate,
}
