"""Add and drop the bets of a goal's cycle, so that they match the plan that a person is approving."""

import math

from kata import Bet, Project, new_bet
from kata_plugins.plan.goal import DEFAULT_KATA, Goal
from kata_plugins.plan.model import GoalPlan, PlannedBet, title_key
from kata_plugins.plan.replan import order_of, settled_bets
from kata_plugins.single_bet.api import DROPPED

#: The new bets leave the rest of the free appetite to the last review, and to a new plan.
_SHARE_OF_FREE = 0.8


def adopt(project: Project, cycle_id: str, plan: GoalPlan) -> None:
    """Add the plan's new bets, and give up those that it has changed or dropped. A repeat changes nothing.

    None of them can begin before the planning run has completed, so this may be done before the approval is stored.
    """
    with project.cycles.edit() as editor:
        goal = Goal(project, project.cycles.get(cycle_id))
        settled = settled_bets(goal)
        wanted = {part.title: editor.masked(_as_bet(project, part)) for part in plan.bets}
        bets: dict[str, Bet] = {}
        cycle, added = goal.cycle, []
        for title, earlier in order_of(goal, plan).items():
            new = wanted[title].replace(after=[goal.planning_bet.id, *(bets[other].id for other in earlier)])
            old = _existing_bet(goal, settled, new)
            bets[title] = old or new
            if old is None:
                added.append(new)
            elif old not in settled:
                cycle = cycle.with_bet(old.replace(after=new.after))
        for bet in goal.bets:
            if bet not in settled and bet not in bets.values():
                cycle = cycle.with_bet(bet.replace(outcome="abandoned", outcome_notes=DROPPED, appetite=0))
        share = math.floor(100 * _SHARE_OF_FREE * max(cycle.free_appetite, 0) / max(len(added), 1)) / 100
        cycle = editor.add_bets(cycle, [bet.replace(appetite=share) for bet in added])
    for bet in cycle.bets:
        if bet.run_id and bet.outcome_notes == DROPPED and not project.runs.get(bet.run_id).is_over:
            project.runs.fail(bet.run_id, reason=DROPPED)


def _as_bet(project: Project, part: PlannedBet) -> Bet:
    kata = project.cycles.choose_kata(part.kata or DEFAULT_KATA)
    return new_bet(part.title, body=part.text, checks=part.checks, appetite=0, kata=kata)


def _existing_bet(goal: Goal, settled: list[Bet], new: Bet) -> Bet | None:
    """Return the bet of the cycle that does this one's work already."""
    for old in goal.bets:
        if title_key(old.label) == title_key(new.label) and (old in settled or _can_go_on_as(goal, old, new)):
            return old
    return None


def _can_go_on_as(goal: Goal, old: Bet, new: Bet) -> bool:
    """A bet that has begun can't gain a prerequisite, since it would not wait and its tree would lack that work."""
    if old.run_id is None or (old.body, old.kata, old.checks) != (new.body, new.kata, new.checks):
        return False
    status = goal.project.runs.get(old.run_id).status
    return status == "pending" or (status != "failed" and set(new.after or ()) <= set(old.after or ()))
