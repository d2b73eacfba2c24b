"""Bring a goal's cycle into line with a plan that a person is approving."""

import math

from kata import Bet, Project, new_bet
from kata_plugins.plan.goal import DEFAULT_KATA, Goal
from kata_plugins.plan.model import GoalPlan, PlannedBet, title_key
from kata_plugins.plan.order import prerequisites
from kata_plugins.plan.replan import settled_bets

_DROPPED = "A new plan has taken its place."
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
        kept = {title: old for title, new in wanted.items() if (old := _standing_for(goal, settled, new))}
        dropped = [bet for bet in goal.bets if bet not in settled and bet not in kept.values()]
        cycle = goal.cycle
        for bet in dropped:
            cycle = cycle.with_bet(bet.replace(outcome="abandoned", outcome_notes=_DROPPED, appetite=0))
        share = math.floor(100 * _SHARE_OF_FREE * max(cycle.free_appetite, 0) / max(len(wanted) - len(kept), 1)) / 100
        bets, added = wanted | kept, []
        for title, earlier in prerequisites(plan).items():
            bet = bets[title].replace(after=[goal.planning_bet.id, *(bets[other].id for other in earlier)])
            if title not in kept:
                added.append(bet.replace(appetite=share))
            elif kept[title] not in settled:
                cycle = cycle.with_bet(bet)
        cycle = editor.add_bets(cycle, added)
    for bet in cycle.bets:
        if bet.run_id and bet.outcome_notes == _DROPPED and not project.runs.get(bet.run_id).is_over:
            project.runs.fail(bet.run_id, reason=_DROPPED)


def _as_bet(project: Project, part: PlannedBet) -> Bet:
    kata = project.cycles.choose_kata(part.kata or DEFAULT_KATA)
    return new_bet(part.title, body=part.text, checks=part.checks, appetite=0, kata=kata)


def _standing_for(goal: Goal, settled: list[Bet], new: Bet) -> Bet | None:
    """Return the bet of the cycle that does this one's work already."""
    for old in goal.bets:
        is_same = (old.body, old.kata, old.checks) == (new.body, new.kata, new.checks)
        can_go_on = old.run_id is not None and goal.project.runs.get(old.run_id).status != "failed"
        if title_key(old.label) == title_key(new.label) and (old in settled or (is_same and can_go_on)):
            return old
    return None
