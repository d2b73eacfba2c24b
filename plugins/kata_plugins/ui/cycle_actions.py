"""What the forms on a cycle or a proposal do."""

import math

from kata import Bet, Budget, Cycle, InvalidInput, NotFound, Project, blank_cycle, new_bet
from kata_plugins.overview.api import ask_driver, is_stopped
from kata_plugins.proposals.api import draft_cycle
from kata_plugins.single_bet.api import catch_up
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Action, Form
from kata_plugins.ui.proposals_page import read_proposal
from kata_plugins.ui.refusals import MAKE_ROOM
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.workers import choose_worker

_USUAL_APPETITE = 10


def _new_cycle(project: Project, form: Form, drivers: Drivers) -> str:
    with project.cycles.edit() as editor:
        cycles = project.cycles.all()
        form.require_unchanged(stamp(len(cycles)))
        cycle = editor.save(_with_settings(blank_cycle(cycles, None, Budget(), None), form))
    return f"Made cycle {cycle.label}. Open it to add its bets."


def _edit_cycle(project: Project, form: Form, drivers: Drivers) -> str:
    with project.cycles.edit() as editor:
        cycle = editor.save(_with_settings(_unchanged_cycle(project, form), form))
    return f"Saved cycle {cycle.label}."


def _start_cycle(project: Project, form: Form, drivers: Drivers) -> str:
    choose_worker(project, form["worker"])  # This refuses an unknown worker while the bets can still be edited.
    with project.cycles.edit() as editor:
        cycle, usual = _unchanged_cycle(project, form), project.cycles.choose_kata()
        bets = [bet if bet.kata or bet.run_id else bet.replace(kata=usual) for bet in cycle.bets]
        editor.save(cycle.replace(bets=bets))
    for run in project.cycles.start(cycle.id).runs:
        if is_stopped(project, run.run_id):
            ask_driver(project, run.run_id, "resume")
    drivers.drive_cycle(project, cycle.id, form["worker"])
    return f"Started cycle {cycle.label}."


def _close_cycle(project: Project, form: Form, drivers: Drivers) -> str:
    cycle = _unchanged_cycle(project, form)
    outcomes = {bet.id: form[f"outcome-{bet.id}"] for bet in cycle.bets if form[f"outcome-{bet.id}"]}
    catch_up(project, cycle)
    return f"Closed. {project.cooldowns.run(cycle.id, outcomes=outcomes).report.summary}"


def _next_cycle(project: Project, form: Form, drivers: Drivers) -> str:
    last = _unchanged_cycle(project, form)
    if all(one.status != "open" or one.is_about_method for one in project.proposals.all(last.id)):
        raise InvalidInput("None of its proposals is left to make a bet of.")
    draft = draft_cycle(project, last.id)
    left = f" Proposals that did not fit, and stay open: {len(draft.did_not_fit)}." if draft.did_not_fit else ""
    return f"Made cycle {draft.cycle.label}. Its bets: {len(draft.cycle.bets)}.{left}"


def _add_bet(project: Project, form: Form, drivers: Drivers) -> str:
    with project.cycles.edit() as editor:
        cycle, kata = _unchanged_cycle(project, form), project.cycles.choose_kata(form["kata"] or None)
        bet = new_bet(_bet_text(form), appetite=_appetite(form, cycle, _USUAL_APPETITE), kata=kata)
        cycle = editor.add_bets(cycle, [bet])
    return f"Added the bet: {cycle.bets[-1].label}"


def _edit_bet(project: Project, form: Form, drivers: Drivers) -> str:
    bet = _bet(_unchanged_cycle(project, form), form)
    text = None if bet.run_id else _bet_text(form)
    appetite = _percentage(form, "appetite")
    project.cycles.update_bet(bet.id, description=text, kata=form["kata"] or None, appetite=appetite)
    return "Saved the bet."


def _remove_bet(project: Project, form: Form, drivers: Drivers) -> str:
    cycle = _unchanged_cycle(project, form)
    bet = _bet(cycle, form)
    if bet.run_id:
        raise InvalidInput("The bet has been started, so it can't be removed.")
    for other in cycle.bets:
        if other.after and bet.id in other.after:  # It waits for what the removed bet waited for.
            after = [one for one in (*other.after, *(bet.after or ())) if one != bet.id]
            project.cycles.update_bet(other.id, after=after)
    project.cycles.remove_bet(bet.id)
    return f"Removed the bet: {bet.label}"


def _accept(project: Project, form: Form, drivers: Drivers) -> str:
    proposal = project.proposals.get(_unchanged_proposal(project, form))
    _percentage(form, "appetite")  # A slip must not leave an empty cycle behind.
    cycle = project.cycles.new() if form["cycle"] == "new" else project.cycles.get(form["cycle"])
    appetite = _appetite(form, cycle, proposal.suggested_appetite)
    accepted = project.proposals.accept(proposal.id, cycle=cycle.id, kata=form["kata"] or None, appetite=appetite)
    return f"Accepted as a bet of cycle {cycle.label}: {accepted.bet.label}"


def _apply(project: Project, form: Form, drivers: Drivers) -> str:
    project.method.apply(_unchanged_proposal(project, form))
    return "Applied the change."


def _undo(project: Project, form: Form, drivers: Drivers) -> str:
    project.method.revert(form["change"])
    return "The change is undone."


def _dismiss(project: Project, form: Form, drivers: Drivers) -> str:
    dismissed = project.proposals.dismiss(_unchanged_proposal(project, form), reason=form["text"].strip() or None)
    return f"Dismissed: {dismissed.label}"


def _unchanged_cycle(project: Project, form: Form) -> Cycle:
    cycle = project.cycles.get(form["cycle"])
    form.require_unchanged(stamp(cycle))
    return cycle


def _unchanged_proposal(project: Project, form: Form) -> str:
    shown = read_proposal(project, project.proposals.get(form["proposal"]))
    form.require_unchanged(shown.stamp)
    return shown.proposal.id


def _bet(cycle: Cycle, form: Form) -> Bet:
    for bet in cycle.bets:
        if bet.id == form["bet"]:
            return bet
    raise NotFound("The cycle has no such bet.")


def _bet_text(form: Form) -> str:
    if not form["text"].strip():
        raise InvalidInput("Write what is to be done.")
    return form["text"]


def _with_settings(cycle: Cycle, form: Form) -> Cycle:
    """Return the cycle with the form's name and budget. A limit that is left empty is taken away."""
    tokens, cost = _number(form["tokens"]), _number(form["cost"])
    if tokens is not None and not (tokens >= 1 and tokens.is_integer()):
        raise InvalidInput("The tokens must be a whole number above 0. Leave them empty for no limit.")
    if cost is not None and not 0 < cost < math.inf:
        raise InvalidInput("The cost must be a number above 0. Leave it empty for no limit.")
    reserve = _percentage(form, "reserve")
    return cycle.replace(
        name=form["name"].strip() or None,
        budget=cycle.budget.replace(token_budget=int(tokens) if tokens else None, cost_budget=cost),
        cooldown_reserve=cycle.cooldown_reserve if reserve is None else reserve,
    )


def _appetite(form: Form, cycle: Cycle, usual: float) -> float:
    """Return the appetite that was typed, or else as much of the usual one as is free."""
    typed, free = _percentage(form, "appetite"), max(cycle.free_appetite, 0)
    if typed is not None and typed > free:
        raise InvalidInput(f"Only {free:g}% of cycle {cycle.label} is free.", f"Give a smaller appetite. {MAKE_ROOM}")
    if not free and (cycle.budget.token_budget or cycle.budget.cost_budget):
        raise InvalidInput(f"Cycle {cycle.label} is full: its bets have all of its budget.", MAKE_ROOM)
    return min(usual, free) if typed is None else typed


def _percentage(form: Form, name: str) -> float | None:
    number = _number(form[name])
    if number is not None and not 0 <= number <= 100:
        raise InvalidInput(f"The {name} must be a number from 0 to 100.")
    return number


def _number(text: str) -> float | None:
    """Return None for an empty field. What is no number gives NaN, which is in no range."""
    try:
        return float(text) if text.strip() else None
    except ValueError:
        return math.nan


ACTIONS: dict[str, Action] = {
    "new-cycle": _new_cycle,
    "edit-cycle": _edit_cycle,
    "start-cycle": _start_cycle,
    "close-cycle": _close_cycle,
    "next-cycle": _next_cycle,
    "add-bet": _add_bet,
    "edit-bet": _edit_bet,
    "remove-bet": _remove_bet,
    "accept": _accept,
    "apply": _apply,
    "undo": _undo,
    "dismiss": _dismiss,
}
