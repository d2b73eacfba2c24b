"""Work out which run, and which of its steps, a command means."""

import os
from contextlib import suppress

from kata import InvalidInput, KataError, NotFound, Project, RunState, StepRef, unknown
from kata_plugins.overview.api import open_standings, outliving_bets

_SHORT_ID = 8
_RUNS_NAMED = 10


def choose_run(project: Project, given: str | None) -> str:
    """Return the id of the run to work on.

    By default it is the run of `KATA_RUN`, that of this worktree, the only one under way, or the only open one.
    A teammate's run is never the default.
    """
    if named := _named_run(project, given):
        return named
    cycles = project.cycles.all()
    active = [cycle for cycle in cycles if cycle.state == "active"]
    wanted = {bet.run_id for cycle in active for bet in cycle.bets if bet.outcome != "abandoned"}
    runs = [run for cycle in active for run in project.runs.states(cycle=cycle.id) if run.id in wanted]
    for bet in (bet for cycle in cycles for bet in outliving_bets(cycle)):
        with suppress(KataError):  # A damaged run of an earlier cycle must not stop today's work.
            state = RunState(project.store, project.store.run(bet.run_id or ""))
            runs += [] if state.run.status == "failed" else [state]
    own = [run for run in runs if not project.store.is_teammates(run.id)]
    if runs and not own:
        raise NotFound("No run of yours is open.", "Name one from `kata run list`, or use `kata begin TEXT`.")
    runs = own
    if project.work_dir != project.kata_dir.parent:
        runs = [run for run in runs if run.has_begun and run.tree in (None, project.work_dir)] or runs
    still_open = [run for run in runs if not run.run.is_over]
    candidates = [run for run in still_open if run.has_begun] or still_open
    if len(candidates) > 1:
        raise _ambiguous("are open", {run.id: run.run.title for run in candidates})
    if not runs:
        raise NotFound("No run is open.", "Start one with `kata begin TEXT`.")
    # With none open, the call may be a repeat of the one that ended the last.
    return max(candidates or runs, key=lambda run: run.run.completed_at or run.run.started_at).id


def only_run(project: Project, given: str | None, *, to_land: bool = False) -> str:
    """Return the id of the run to look at, send back or land. Unlike `choose_run`, this counts finished work too.

    By default it is the run of `KATA_RUN`, that of this worktree, or the only one that is neither merged nor given up.
    A teammate's run is never the default.
    """
    if named := _named_run(project, given):
        return named
    if project.work_dir != project.kata_dir.parent:
        here = [state for state in project.runs.states() if state.run.branch and state.tree == project.work_dir]
        if len(here) == 1:
            return here[0].id
    is_teammates = project.store.is_teammates
    standings = [one for one in open_standings(project) if not is_teammates(one.run_id)]
    if to_land:
        if not any(one.can_land or one.kind == "request" for one in standings):
            hint = "Only finished work on a branch of kata's lands. Work in your own checkout is yours to commit."
            raise NotFound("No run waits to land.", f"{hint} `kata status` says what is left.")
        # A person may take unfinished work for finished, and must not get another run's work merged in its place.
        standings = [one for one in standings if one.kind == "damaged" or project.runs.state(one.run_id).has_begun]
    if project.work_dir != project.kata_dir.parent:
        standings = [one for one in standings if project.runs.state(one.run_id).tree == project.work_dir] or standings
    titles = {one.run_id: one.title for one in standings}
    titles = titles or {state.id: state.run.title for state in project.runs.states() if not is_teammates(state.id)}
    if len(titles) > 1:
        raise _ambiguous("could be meant", titles)
    return next(iter(titles), None) or project.runs.folder("latest").id


def _named_run(project: Project, given: str | None) -> str | None:
    marked = os.environ.get("KATA_RUN", "")
    if given is not None:
        return project.runs.folder(given).id
    if len(marked) >= _SHORT_ID:
        with suppress(KataError):  # Any value marks a process as an agent, so it may name no run.
            return project.runs.folder(marked).id
    return None


def _ambiguous(how: str, titles: dict[str, str]) -> InvalidInput:
    listing = "".join(f"\n  {run_id[:_SHORT_ID]}  {title}" for run_id, title in list(titles.items())[:_RUNS_NAMED])
    return InvalidInput(f"{len(titles)} runs {how}.", f"Name one:{listing}", code="ambiguous")


def path_of(ref: StepRef) -> str:
    """Return the name that tells this step from every other in its run."""
    return f"{ref.stage}/{ref.flavor.name}/{ref.word}"


def named_step(state: RunState, given: str) -> StepRef:
    """Return the step whose path is, or ends with, `given`."""
    steps = state.steps()
    matches = [ref for ref in steps if f"/{path_of(ref)}".endswith(f"/{given.strip()}")]
    if not matches:
        raise unknown("step of this run", given, map(path_of, steps))
    if len(matches) > 1:
        hint = f"Give one of: {', '.join(map(path_of, matches))}."
        raise InvalidInput(f"'{given}' matches {len(matches)} steps.", hint, code="ambiguous")
    return matches[0]
