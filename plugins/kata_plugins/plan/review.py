"""Give a goal its last review when its bets have landed, and a held bet for each line that the review leaves open.

These bets have ids that follow from what they are for, so each is added once, however often this is run.
"""

import math

from kata import Bet, PendingGate, Project, new_bet, stable_id
from kata_plugins.overview.api import LineProgress
from kata_plugins.plan.goal import ACCEPTANCE, DEFAULT_KATA, REVIEW_KATA, Goal

#: The type of the hold that a bet to close a line waits behind.
OPEN_LINE = "open-line"
#: Each addition takes this much of the free appetite, so that there is some for the next.
_SHARE_OF_FREE = 0.4


def keep_reviewed(goal: Goal) -> None:
    """Drop outdated reviews, add a bet for each open line, and add a review if one is due. It can be repeated."""
    if goal.cycle.state != "active" or goal.plan_file is None:
        return
    project, current = goal.project, current_review(goal)
    for review in goal.reviews:
        if review != current and not project.runs.get(review.run_id or "").is_over:
            _give_up(project, review, "The goal has changed since this review was added.")
    if current:
        _offer_closing_bets(goal, current)
    goal = goal.afresh()
    if is_review_due(goal):
        _add(goal, [_review_bet(goal)])


def current_review(goal: Goal) -> Bet | None:
    """Return the review of the present plan and bets. The bets that a review has added itself don't outdate it."""
    for review in reversed(goal.reviews):
        if review.id == _review_id(goal, [bet for bet in goal.bets if review.id not in (bet.after or ())]):
            return review
    return None


def is_review_due(goal: Goal) -> bool:
    """Return whether the plan stands, every bet has landed, and no review of them has been added."""
    if not goal.bets or not (goal.planning.run.status == "completed" or goal.is_replan_given_up):
        return False
    if any(review.id == _review_id(goal, goal.bets) for review in goal.reviews):
        return False
    return all(run.status == "completed" for run in goal.runs.values()) and goal.landed == goal.bets


def findings(project: Project, review: Bet) -> list[LineProgress]:
    """Return what a review has found for each line, or nothing until its answers have been accepted."""
    checks = project.runs.folder(review.run_id or "").checks()
    facts = [one.facts for check in checks if check.passed for one in check.conditions if one.type == ACCEPTANCE]
    return [LineProgress.model_validate(line) for line in (facts[-1] or {}).get(ACCEPTANCE, ())] if facts else []


def closing_bet(goal: Goal, review: Bet, line: LineProgress) -> Bet | None:
    """Return the bet that was added to close a line, even if it has been abandoned."""
    return next((bet for bet in goal.cycle.bets if bet.id == stable_id(review.id, line.id)), None)


def _review_id(goal: Goal, bets: list[Bet]) -> str:
    return stable_id(goal.planning.id, str(goal.planning.run.round), *sorted(bet.id for bet in bets))


def _review_bet(goal: Goal) -> Bet:
    lines = [f"- {line.id}: {line.text}" for line in goal.plan.acceptance] if goal.plan else []
    bet = new_bet(
        f"Review the goal: {goal.title}",
        body="\n".join(["Its acceptance lines:", *lines]),
        appetite=0,
        kata=goal.project.cycles.choose_kata(REVIEW_KATA),
        after=[goal.planning_bet.id, *(bet.id for bet in goal.bets)],
    )
    return bet.replace(id=_review_id(goal, goal.bets))


def _offer_closing_bets(goal: Goal, review: Bet) -> None:
    """The bets wait for the review's run, which ends after its step does. So none can begin before it has its hold."""
    project = goal.project
    lines = [line for line in findings(project, review) if line.state == "open"]
    _add(goal, [_bet_to_close(goal, review, line) for line in lines if closing_bet(goal, review, line) is None])
    goal = goal.afresh()
    for line in lines:
        bet = closing_bet(goal, review, line)
        if bet and bet.run_id and not project.runs.get(bet.run_id).is_over:
            _hold(project, bet, line)


def _bet_to_close(goal: Goal, review: Bet, line: LineProgress) -> Bet:
    body = (
        f"The goal's last review left this acceptance line open: {line.text}\n\n{line.reason}\n\n"
        "Make the line true if it is not, and leave a passing test that proves it."
    )
    kata, after = goal.project.cycles.choose_kata(DEFAULT_KATA), [goal.planning_bet.id, review.id]
    bet = new_bet(f"Close {line.id}: {line.text}", body=body, appetite=0, kata=kata, after=after)
    return bet.replace(id=stable_id(review.id, line.id))


def _hold(project: Project, bet: Bet, line: LineProgress) -> None:
    """Have the bet wait for a person, unless one has answered. If the answer was no, give the bet up."""
    gate_id = f"close-{line.id}-{bet.id[:6]}".lower()
    reason = f"Start a bet to close {line.id}? {line.text}\n{line.reason}"
    with project.runs.edit(bet.run_id or "") as editor:
        answers = [*editor.fold.approvals, *editor.fold.void_approvals]
        is_approved = any(one["gateId"] == gate_id for one in answers)
        is_rejected = not is_approved and any(one["gateId"] == gate_id for one in editor.fold.rejected)
        if not (is_approved or is_rejected):
            editor.hold(PendingGate(gate_id=gate_id, gate_type=OPEN_LINE, required_by="stage", reason=reason))
    if is_rejected:
        _give_up(project, bet, "A person chose to leave its acceptance line open.")


def _add(goal: Goal, bets: list[Bet]) -> None:
    if not bets:
        return
    with goal.project.cycles.edit() as editor:
        cycle = goal.project.cycles.get(goal.cycle.id)
        # Another process has changed the goal meanwhile, and sees to what follows from that.
        if [bet.id for bet in cycle.bets] != [bet.id for bet in goal.cycle.bets]:
            return
        share = math.floor(100 * _SHARE_OF_FREE * max(cycle.free_appetite, 0) / len(bets)) / 100
        editor.add_bets(cycle, [bet.replace(appetite=share) for bet in bets])


def _give_up(project: Project, bet: Bet, reason: str) -> None:
    with project.cycles.edit() as editor:
        cycle = project.cycles.get(project.runs.get(bet.run_id or "").cycle_id)
        editor.save(cycle.with_bet(bet.replace(outcome="abandoned", outcome_notes=reason, appetite=0)))
    project.runs.fail(bet.run_id or "", reason=reason)
