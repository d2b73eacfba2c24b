"""Work out how far a goal has got."""

from kata import Bet
from kata_plugins.overview.api import GoalProgress, LineProgress
from kata_plugins.plan.goal import Goal
from kata_plugins.plan.review import closing_bet, current_review, findings, is_review_due


def progress_of(goal: Goal) -> GoalProgress:
    if goal.plan is None:
        return GoalProgress(cycle_id=goal.cycle.id, title=goal.title, plan="waiting")
    review = current_review(goal)
    found = [_with_its_bet(goal, review, line) for line in findings(goal.project, review)] if review else []
    if review and any(bet.id in (review.after or ()) and bet not in goal.landed for bet in goal.bets):
        found = []  # Work that it looked at has been reverted or sent back since.
    return GoalProgress(
        cycle_id=goal.cycle.id,
        title=goal.title,
        plan="reopened" if goal.is_reopened else "approved",
        bets=len(goal.bets),
        landed=len(goal.landed),
        acceptance=found or [LineProgress(id=line.id, text=line.text) for line in goal.plan.acceptance],
        next=_command_to_review(goal, review),
    )


def _with_its_bet(goal: Goal, review: Bet, line: LineProgress) -> LineProgress:
    bet = closing_bet(goal, review, line)
    if bet is None:
        return line
    if bet.outcome == "abandoned":
        return line.replace(reason=f"{line.reason} The bet to close it was given up.")
    return line.replace(bet_id=bet.id, run_id=bet.run_id)


def _command_to_review(goal: Goal, review: Bet | None) -> str | None:
    """A merge by hand leaves no event, so the review may be due and not yet added. A drive or a landing adds it."""
    pending = review.run_id if review and goal.project.runs.get(review.run_id or "").status == "pending" else None
    if not (pending or is_review_due(goal)):
        return None
    # These are slow to import, and `kata status` seldom needs them.
    from kata_plugins.executors.api import knows_a_worker
    from kata_plugins.plan.approval import next_command

    if knows_a_worker(goal.project, goal.planning.id):
        return next_command(goal)
    if pending:
        return f"kata next {pending[:8]}"
    unrecorded = [run.id for run in goal.runs.values() if run.work_dir != "." and run.landed_in is None]
    return f"kata land {unrecorded[0][:8]}" if unrecorded else f"kata cycle drive {goal.cycle.id[:8]}"
