"""What the forms on a cycle or a proposal do."""

from kata import InvalidInput, Project
from kata_plugins.ui.cycle_pages import cycle_stamp
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form
from kata_plugins.ui.proposals_page import read_proposal


def _add_bet(project: Project, form: Form, drivers: Drivers) -> str:
    form.require_unchanged(cycle_stamp(project.cycles.get(form["cycle"])))
    try:
        appetite = float(form["appetite"])
    except ValueError:
        raise InvalidInput("The appetite must be a number from 0 to 100.") from None
    cycle = project.cycles.add_bet(form["cycle"], form["text"], appetite=appetite, kata=form["kata"] or None)
    return f"Added the bet: {cycle.bets[-1].label}"


def _accept(project: Project, form: Form, drivers: Drivers) -> str:
    accepted = project.proposals.accept(_unchanged_proposal(project, form), cycle=form["cycle"] or None)
    return f"Accepted as a bet: {accepted.bet.label}"


def _apply(project: Project, form: Form, drivers: Drivers) -> str:
    change = project.method.apply(_unchanged_proposal(project, form))
    return f"Applied. To undo it: kata method revert {change.id[:8]}"


def _dismiss(project: Project, form: Form, drivers: Drivers) -> str:
    dismissed = project.proposals.dismiss(_unchanged_proposal(project, form), reason=form["text"].strip() or None)
    return f"Dismissed: {dismissed.label}"


def _unchanged_proposal(project: Project, form: Form) -> str:
    shown = read_proposal(project, project.proposals.get(form["proposal"]))
    form.require_unchanged(shown.stamp)
    return shown.proposal.id


ACTIONS: dict[str, Action] = {
    "add-bet": _add_bet,
    "accept": _accept,
    "apply": _apply,
    "dismiss": _dismiss,
}
