"""What the forms on a run do."""

from pydantic import TypeAdapter, ValidationError

from kata import InvalidInput, Model, Project
from kata_plugins.land.api import send_back
from kata_plugins.steps.api import LONGEST_REASON
from kata_plugins.ui.card import Card, read_card
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form
from kata_plugins.ui.goals import allow_driving
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.unnoticed import start_search
from kata_plugins.watch.api import METHOD_EDITED, edited_files

_NO_REASON = "Say why it goes back, so that the worker knows what to change."


def _approve(project: Project, form: Form, drivers: Drivers) -> str:
    card = _unchanged_card(project, form)
    project.gates.approve(form["gate"], run=card.run.id, note=form["text"])
    for asked in card.asked:
        if asked.gate.gate_id == form["gate"] and asked.gate.gate_type == "plan":
            allow_driving(project, card.run.id, asked.target)
    drivers.go_on(project, card.run.id)
    return "Approved."


def _answer(project: Project, form: Form, drivers: Drivers) -> str:
    if not form["text"].strip():
        raise InvalidInput("The answer is empty.")
    _approve(project, form, drivers)
    return "Answered."


def _reject(project: Project, form: Form, drivers: Drivers) -> str:
    card, reason = _unchanged_card(project, form), _reason(form)
    asked = [one for one in card.asked if one.gate.gate_id == form["gate"]]
    is_an_edit = any(one.gate.gate_type == METHOD_EDITED for one in asked)
    if is_an_edit:
        reason = reason or "The edit to the method was undone. Leave the method as it is."
    elif any(one.recommendation == "hold" for one in asked):
        reason = reason or "The release brief recommends to hold. Mend what it names."
    if not reason:
        raise InvalidInput(_NO_REASON)
    rejection = project.gates.reject(form["gate"], run=card.run.id, reason=reason, to=form["stage"] or None)
    drivers.go_on(project, card.run.id)
    if not is_an_edit:
        return f"Sent back to {rejection.current_stage}."
    if edited_files(project, card.run.id):
        return "Rejected, but not every file could be restored, so you will be asked again."
    return "The files are restored. The edited ones are kept in .kata/backups/."


def _rework(project: Project, form: Form, drivers: Drivers) -> str:
    card, reason = _unchanged_card(project, form), _reason(form)
    if not reason and not card.failure:
        raise InvalidInput(_NO_REASON)
    send_back(project, card.run.id, reason=reason, to=form["stage"] or None)
    drivers.go_on(project, card.run.id)
    return f"Sent back to {project.runs.get(card.run.id).current_stage}."


def _land(project: Project, form: Form, drivers: Drivers) -> str:
    """Give the approvals that the landing needs, since the card has shown what they are for, and start it."""
    card = _unchanged_card(project, form)
    if not (card.can_land and card.landing):
        raise InvalidInput("This run has no finished work that waits to land.")
    for gate in project.gates.before_landing(card.run.id):
        project.gates.approve(gate.gate_id, run=card.run.id)
    # The landing may wait for another, so it is told which commit the card showed.
    flags = [f"--only-commit={card.landing.tip}"]
    if form["squash"] and not card.lands_by_request:
        flags.append("--squash")
    # A driver follows the request, or goes on with the goal's other bets.
    drivers.landings.start(card.run.id, flags, then=lambda: drivers.go_on(project, card.run.id))
    if card.lands_by_request:
        return "The pull request is opened once the checks pass."
    return "It is merged once the checks pass."


def _search(project: Project, form: Form, drivers: Drivers) -> str:
    start_search(project, _unchanged_card(project, form).run.id)
    return ""


def _rate(project: Project, form: Form, drivers: Drivers) -> str:
    form.require_unchanged(stamp(project.runs.folder(form["run"]).outcomes().get(form["decision"])))
    if form["rating"] not in ("good", "partial", "poor"):
        raise InvalidInput("Choose Good, Partial or Poor.")
    rating = project.decisions.update(form["run"], form["decision"], outcome=form["rating"], notes=form["text"].strip())
    return f"Rated {rating.outcome}."


class _LineComment(Model):
    """A person's comment on a line of the diff, as `comments.js` sends it."""

    path: str
    line: int
    #: The line as the diff shows it. A removed one begins with a minus, and has its number in the old file.
    code: str
    text: str

    def __str__(self) -> str:
        removed = f" (the removed line: {self.code[1:].strip()})" if self.code.startswith("-") else ""
        return f"On {self.path}:{self.line}{removed}: {self.text.strip()}"


def _reason(form: Form) -> str:
    """Return the form's text and its comments on lines. The worker and the card both show this as it is."""
    try:
        comments = TypeAdapter(list[_LineComment]).validate_json(form["comments"] or "[]")
    except ValidationError:
        raise InvalidInput("The comments could not be read, so nothing was done.") from None
    written = [one for one in sorted(comments, key=lambda one: (one.path, one.line)) if one.text.strip()]
    reason = "\n\n".join([form["text"].strip(), *map(str, written)]).strip()
    if len(reason) > LONGEST_REASON:
        raise InvalidInput(f"Nothing was sent: a worker is shown {LONGEST_REASON:,} characters, and this is longer.")
    return reason


def _unchanged_card(project: Project, form: Form) -> Card:
    card = read_card(project, form["run"])
    form.require_unchanged(card.stamp)
    return card


ACTIONS: dict[str, Action] = {
    "approve": _approve,
    "answer": _answer,
    "reject": _reject,
    "rework": _rework,
    "land": _land,
    "search": _search,
    "rate": _rate,
}
