"""Choose the cycle and the appetite for a bet that nobody planned."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kata import Bet, Cycle, Project, Run

#: The kata of the bet that writes a goal's plan.
PLAN_KATA = "plan"
#: The note on a goal's bet that a new plan has changed or dropped.
DROPPED = "A new plan has taken its place."
_USUAL_APPETITE = 10


def begin_bet(
    project: Project,
    description: str,
    *,
    kata: str,
    appetite: float | None = None,
    title: str | None = None,
    body: str | None = None,
    issues: Sequence[str] = (),
    checks: Sequence[str] = (),
    is_issue: bool = False,
) -> Bet:
    """Add a bet with its run to the newest active cycle that is not a goal's, or to a new one.

    If the same bet is open, return that.
    By default it takes a tenth of the budget, or what is free if that is less.
    With `is_issue`, the words are those of the first of `issues`. An open bet for that issue is then the same bet,
    even if the issue has been edited since.
    """
    from kata import new_bet, warn  # `kata next` loads this module, and needs no code that makes bets.
    from kata_plugins.overview.api import outliving_bets

    choice = project.cycles.choose_kata(kata)
    bet = new_bet(description, appetite=0, kata=choice, title=title, body=body, issues=issues, checks=checks)
    with project.cycles.edit() as editor:
        bet, cycles = editor.masked(bet), project.cycles.all()
        active = [cycle for cycle in cycles if cycle.state == "active" and not is_goal(cycle)]
        cycle = active[-1] if active else unplanned_cycle(cycles)
        for other in [*cycle.bets, *(bet for earlier in cycles for bet in outliving_bets(earlier))]:
            is_same_work = issues[0] in other.issue_refs if is_issue else other.prompt == bet.prompt
            is_same_bet = is_same_work and (other.kata, other.checks) == (bet.kata, bet.checks)
            if is_same_bet and other.run_id and _can_resume(project, other.run_id):
                return other
        share = min(_USUAL_APPETITE, max(cycle.free_appetite, 0)) if appetite is None else appetite
        cycle = editor.add_bets(cycle, [bet.replace(appetite=share)])
    planned = [other for other in cycles if other.state == "planning" and other.bets]
    if planned and not active:
        warn(
            f"Cycle {planned[-1].label} has not been started, so this bet is in a new cycle, {cycle.label}, "
            f"which is now `latest`. To work on the planned bets: kata cycle start {planned[-1].id[:8]}"
        )
    if not share and (cycle.budget.token_budget or cycle.budget.cost_budget):
        fix = f"kata cycle update-bet {cycle.bets[-1].id[:8]} --appetite N"
        warn(f"The bet has 0% of the cycle's budget, so a drive will stop at once. Free some, then: {fix}")
    return cycle.bets[-1]


def is_goal(cycle: Cycle) -> bool:
    """Return whether `kata plan` made the cycle."""
    return bool(cycle.bets and cycle.bets[0].run_id and str(cycle.bets[0].kata) == PLAN_KATA)


def goal_cycle(project: Project, cycle_id: str) -> Cycle | None:
    """Return the cycle with this whole id, if `is_goal` holds for it."""
    file = project.store.cycle_file(cycle_id)
    # Most cycles never name the kata, and parsing one would slow `step next`.
    if not file.exists() or not re.search(rf'"pattern":\s*"{PLAN_KATA}"'.encode(), file.read_bytes()):
        return None
    cycle = project.store.cycle(cycle_id)
    return cycle if is_goal(cycle) else None


def catch_up(project: Project, closing: Cycle) -> None:
    """Repeat the cooldown of each earlier cycle of `begin`'s that had a run open then, which has ended since."""
    from kata import KataError, warn
    from kata_plugins.overview.api import outliving_bets

    for cycle in project.cycles.all():
        if cycle.id == closing.id or not outliving_bets(cycle):
            continue
        try:
            stored = project.cooldowns.get(cycle.id)
            were_open = [run for run in stored.run_summaries if run.status in ("pending", "running")] if stored else []
            if any(project.runs.get(run.run_id).is_over for run in were_open):
                project.cooldowns.run(cycle.id)
        except KataError as error:
            warn(f"Earlier runs could not be counted. {error.message}")


def command_after_spike(project: Project, run: Run) -> str | None:
    """Return the command that plans from a run's result, if it is a completed spike that is not part of a goal."""
    kinds = [project.config.stage_kind(stage) for stage in run.stage_sequence]
    if run.status != "completed" or kinds[-1] != "plan" or "build" in kinds:
        return None
    return None if goal_cycle(project, run.cycle_id) else f"kata plan {run.id[:8]}"


def _can_resume(project: Project, run_id: str) -> bool:
    """Return whether `begin` with the same words resumes this run: it is open, or its pull request still is."""
    from kata_plugins.overview.api import standing_of

    run = project.runs.get(run_id)
    return not run.is_over or (run.target is not None and standing_of(project, run_id).state != "over")


def unplanned_cycle(existing: list[Cycle]) -> Cycle:
    """Make an active cycle for bets that nobody planned. It is not stored."""
    from kata import Budget, blank_cycle

    return blank_cycle(existing, None, Budget(), None).replace(state="active", opened_by_begin=True)
