"""Give up a run, whether or not its work is finished."""

from kata import KataError, Project
from kata_plugins.overview.survey import standing_of

_HINTS = {"landing": "Wait until that has ended.", "request": "Close the request on the forge."}


def give_up(project: Project, run_id: str, reason: str) -> None:
    """Fail an unfinished run. A completed one can't fail, so if its work waits to land, its bet is abandoned."""
    standing = standing_of(project, run_id)
    if project.runs.get(run_id).status != "completed" or standing.kind in ("merged", "completed"):
        project.runs.fail(run_id, reason=reason)
    elif standing.kind in _HINTS:
        raise KataError(f"The run can't be given up here. {standing.text}", _HINTS[standing.kind], code="run-over")
    else:
        set_outcome(project, run_id, abandoned_because=reason.strip() or "A person gave it up.")


def set_outcome(project: Project, run_id: str, *, abandoned_because: str | None) -> None:
    """Abandon the run's bet or, with no reason, take it up again."""
    outcome = "abandoned" if abandoned_because else "pending"
    with project.cycles.edit() as editor:
        cycle = project.cycles.get(project.runs.get(run_id).cycle_id)
        for bet in cycle.bets:
            if bet.run_id == run_id and (bet.outcome == "abandoned") != bool(abandoned_because):
                changed = bet.replace(outcome=outcome, outcome_notes=abandoned_because)
                editor.save(cycle.with_bet(editor.masked(changed)))
