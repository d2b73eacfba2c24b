"""The hooks of goals. Every move of a run loads this, so it imports the rest only for a run that has a goal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

# Classes are reached through `kata`, so that `step next` imports only those that it uses.
import kata
from kata_plugins.single_bet.api import DROPPED, goal_cycle

if TYPE_CHECKING:
    from pathlib import Path

    from pluggy import PluginManager

    from kata import (
        Condition,
        ConditionContext,
        CooldownContext,
        Cycle,
        Drop,
        Event,
        Project,
        PromptContext,
        PromptSection,
        Proposal,
        Verdict,
        WaitingGate,
    )
    from kata_plugins.importers.api import BacklogItem
    from kata_plugins.overview.api import GoalProgress
    from kata_plugins.plan.goal import Goal

#: An attempt's end makes up for a worker that was killed between its question and the reopening of the plan.
_REPLAN_EVENTS = ("gate-raised", "attempt-ended", "run-completed")
#: After one of these, a goal's last review may be due or out of date, or may have left lines open.
_REVIEW_EVENTS = ("step-completed", "run-completed", "run-landed", "run-reworked", "pull-closed", "gate-rejected")


@kata.hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    from kata_plugins.plan import hookspecs

    pluginmanager.add_hookspecs(hookspecs)


@kata.hookimpl
def kata_check_condition(
    condition: Condition, context: ConditionContext, dry: bool, project: Project
) -> Verdict | None:
    if condition.type not in ("plan", "acceptance"):
        return None
    if dry:
        return kata.Verdict(status="undetermined", detail="It is checked when the step is completed.")
    if condition.type == "acceptance":
        from kata_plugins.plan.acceptance import check_acceptance

        return check_acceptance(project, condition, context)
    from kata_plugins.plan.approval import check_plan

    return check_plan(project, context)


@kata.hookimpl
def kata_before_approve(project: Project, gate: WaitingGate) -> str | None:
    goal = _goal_of_run(project, gate.run_id) if gate.gate_type in ("plan", "open-line") else None
    if goal is None:
        return None
    from kata_plugins.plan.approval import next_command, take_approval

    return take_approval(goal, gate) if gate.gate_type == "plan" else next_command(goal)


@kata.hookimpl
def kata_event(event: Event, project: Project) -> None:
    if event.type in _REPLAN_EVENTS and (goal := _goal_of_run(project, event.run_id)):
        from kata_plugins.plan.replan import reopen_if_asked

        reopen_if_asked(goal)
    if event.type in ("run-failed", "run-reworked") and (goal := _goal_of_run(project, event.run_id)):
        from kata_plugins.plan.replan import settle_given_up_replan

        settle_given_up_replan(goal)
    if event.type == "gate-approved" and isinstance(event, kata.GateEvent) and event.gate.gate_type == "plan":
        from kata_plugins.plan.approval import finish_planning

        finish_planning(project, event.run_id)
    if event.type in _REVIEW_EVENTS and (goal := _goal_of_run(project, event.run_id)):
        from kata_plugins.plan.review import keep_reviewed

        keep_reviewed(goal)


@kata.hookimpl
def kata_before_drive(project: Project, cycle: Cycle) -> None:
    if goal := _goal(project, cycle.id):
        from kata_plugins.plan.replan import settle_given_up_replan
        from kata_plugins.plan.review import keep_reviewed

        settle_given_up_replan(goal)
        keep_reviewed(goal.afresh())


@kata.hookimpl
def kata_goal_progress(project: Project, cycle: Cycle) -> GoalProgress | None:
    goal = _goal(project, cycle.id)
    if goal is None:
        return None
    from kata_plugins.plan.progress import progress_of

    return progress_of(goal)


@kata.hookimpl
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext, project: Project) -> Drop | None:
    """A goal's planning, its reviews and the bets that a new plan has replaced leave no work for the next cycle."""
    if proposal.source not in ("unfinished", "unblocked", "dependency") or not _goal(project, context.cycle.id):
        return None
    from kata_plugins.plan.goal import REVIEW_KATA

    work = {bet.id for bet in context.cycle.bets[1:] if str(bet.kata) != REVIEW_KATA and bet.outcome_notes != DROPPED}
    return kata.DROP if work.isdisjoint(proposal.related_bet_ids) else None


@kata.hookimpl
def kata_prompt_sections(context: PromptContext, project: Project) -> Iterator[PromptSection]:
    goal = _goal(project, context.run.cycle_id)
    if goal and goal.planning_bet.run_id == context.run.id:
        from kata_plugins.plan.replan import replan_sections

        yield from replan_sections(goal)
    elif goal:
        from kata_plugins.plan.brief import goal_sections

        yield from goal_sections(goal, context.run)


@kata.hookimpl(tryfirst=True)
def kata_read_backlog(path: Path, text: str) -> list[BacklogItem] | None:
    if path.suffix.lower() not in (".md", ".markdown", ".txt"):
        return None
    from kata_plugins.plan.backlog import read_backlog

    return read_backlog(path, text)


def _goal_of_run(project: Project, run_id: str) -> Goal | None:
    return _goal(project, project.runs.get(run_id).cycle_id)


def _goal(project: Project, cycle_id: str) -> Goal | None:
    cycle = goal_cycle(project, cycle_id)
    if cycle is None:
        return None
    from kata_plugins.plan.goal import Goal

    return Goal(project, cycle)
