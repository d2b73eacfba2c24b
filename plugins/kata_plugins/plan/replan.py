"""Reopen a goal's plan when a worker says that its bet is too large, or that the plan is wrong."""

from collections.abc import Iterator
from dataclasses import replace
from textwrap import shorten

from kata import Bet, PromptSection, WaitingGate
from kata_plugins.commands.api import REPLAN
from kata_plugins.plan.goal import Goal
from kata_plugins.plan.model import GoalPlan, title_key
from kata_plugins.plan.order import prerequisites

_BEGUN = ("running", "completed")
_LONGEST_SHOWN = 1000
_OLD_PLAN_STANDS = "The new plan was given up, so the approved one stands."


def objections(goal: Goal) -> list[WaitingGate]:
    """Return the questions with which workers have asked for a new plan, and that have no answer yet."""
    runs = [bet.run_id for bet in goal.bets if bet.run_id]
    gates = [gate for run_id in runs for gate in goal.project.gates.pending(run=run_id)]
    return [gate for gate in gates if gate.gate_type == "question" and (gate.reason or "").startswith(REPLAN)]


def reopen_if_asked(goal: Goal) -> None:
    """Send the planning run back. The bets that have not begun then wait, since that run is their prerequisite."""
    planning = goal.planning.run
    if planning.status == "completed" and (asked := objections(goal)):
        reason = "\n".join(map(_said, asked))
        goal.project.runs.rework(planning.id, to=planning.stage_sequence[-1], reason=reason, by_kata=True)


def settle_given_up_replan(goal: Goal) -> None:
    """Count the planning bet as complete for as long as its replan is given up, so that no bet waits for it."""
    if goal.is_replan_given_up == (goal.planning_bet.outcome_notes == _OLD_PLAN_STANDS):
        return
    with goal.project.cycles.edit() as editor:
        goal = goal.afresh()
        outcome, notes = ("complete", _OLD_PLAN_STANDS) if goal.is_replan_given_up else ("pending", None)
        if goal.cycle.state == "active":
            editor.save(goal.cycle.with_bet(goal.planning_bet.replace(outcome=outcome, outcome_notes=notes)))


def settled_bets(goal: Goal) -> list[Bet]:
    """Return the bets that a new plan can't change: those that have begun, unless they failed or asked for it."""
    asking = {gate.run_id for gate in objections(goal)}
    others = [bet for bet in goal.bets if bet.run_id not in asking]
    return [bet for bet in others if bet.run_id and goal.project.runs.get(bet.run_id).status in _BEGUN]


def order_of(goal: Goal, plan: GoalPlan) -> dict[str, list[str]]:
    """Return the titles that each bet waits for. A bet that has begun can't wait any more, so it comes first."""
    keys = {title_key(bet.label) for bet in settled_bets(goal)}
    begun = [part for part in plan.bets if title_key(part.title) in keys]
    titles = {part.title for part in begun}
    first = [replace(part, after=tuple(title for title in part.after if title in titles)) for part in begun]
    return prerequisites(replace(plan, bets=(*first, *(part for part in plan.bets if part not in begun))))


def as_shown(objection: WaitingGate) -> str:
    """Return an objection for the plan's hold. It is one line, so a worker can't pass its words off as kata's."""
    return shorten(_said(objection), _LONGEST_SHOWN)


def replan_sections(goal: Goal) -> Iterator[PromptSection]:
    """Tell the planner which plan to start from, and what it may change."""
    drafts = [one for one in goal.planning.folder.artifacts() if one.logical_name == "plan"]
    if goal.planning.run.round == 1 or not drafts:
        return
    last = goal.planning.folder.file(drafts[-1].file_path)
    lines = [f"Start from the last plan, and change only what has to change: {last}"]
    if settled := [bet for bet in settled_bets(goal) if goal.planned(bet)]:
        lines += ["", "These bets have begun. Keep each as it is, with its title:"]
        lines += [f"- {bet.label}" for bet in settled]
    if asked := objections(goal):
        lines += [
            "",
            "These workers wait for the new plan. A bet that you change or drop starts afresh or is given up:",
        ]
        lines += [f"- {_said(gate)}" for gate in asked]
    yield PromptSection(title="The Plan So Far", text="\n".join(lines))


def _said(gate: WaitingGate) -> str:
    return f"The worker of '{gate.title}' says: {(gate.reason or '').removeprefix(REPLAN)}"
