"""Settle which run, and which of its steps, a short command means."""

import os
from contextlib import suppress

from kata import InvalidInput, KataError, NotFound, Project, RunState, StepRef, unknown
from kata_plugins.overview.api import outliving_bets

_SHORT_ID = 8
_RUNS_NAMED = 10


def choose_run(project: Project, given: str | None) -> str:
    """Return the id of the given run.

    By default it is the run of `KATA_RUN`, that of this worktree, the only one under way, or the only open one.
    """
    marked = os.environ.get("KATA_RUN", "")
    if given is not None:
        return project.runs.folder(given).id
    if len(marked) >= _SHORT_ID:
        with suppress(KataError):  # Any value marks a process as an agent.
            return project.runs.folder(marked).id
    cycles = project.cycles.all()
    active = [cycle for cycle in cycles if cycle.state == "active"]
    wanted = {bet.run_id for cycle in active for bet in cycle.bets if bet.outcome != "abandoned"}
    runs = [run for cycle in active for run in project.runs.states(cycle=cycle.id) if run.id in wanted]
    for bet in (bet for cycle in cycles for bet in outliving_bets(cycle)):
        with suppress(KataError):  # A damaged run of an earlier cycle must not stop today's work.
            state = RunState(project.store, project.store.run(bet.run_id or ""))
            runs += [] if state.run.status == "failed" else [state]
    if project.work_dir != project.kata_dir.parent:
        runs = [run for run in runs if run.has_begun and run.tree in (None, project.work_dir)] or runs
    still_open = [run for run in runs if not run.run.is_over]
    candidates = [run for run in still_open if run.has_begun] or still_open
    if len(candidates) > 1:
        listing = "".join(f"\n  {run.id[:_SHORT_ID]}  {run.run.title}" for run in candidates[:_RUNS_NAMED])
        raise InvalidInput(f"{len(candidates)} runs are open.", f"Name one:{listing}", code="ambiguous")
    if not runs:
        raise NotFound("No run is open.", "Start one with `kata begin TEXT`.")
    # With none open, the call may be a repeat of the one that ended the last.
    return max(candidates or runs, key=lambda run: run.run.completed_at or run.run.started_at).id


def path_of(ref: StepRef) -> str:
    """What names this step in its run, and no other."""
    return f"{ref.stage}/{ref.flavor.name}/{ref.word}"


def named_step(state: RunState, given: str) -> StepRef:
    """By its path, or by the end of it."""
    steps = state.steps()
    matches = [ref for ref in steps if f"/{path_of(ref)}".endswith(f"/{given.strip()}")]
    if not matches:
        raise unknown("step of this run", given, map(path_of, steps))
    if len(matches) > 1:
        hint = f"Give one of: {', '.join(map(path_of, matches))}."
        raise InvalidInput(f"'{given}' matches {len(matches)} steps.", hint, code="ambiguous")
    return matches[0]
