"""Say which of a cycle's runs are driven, as bets come and go."""

from contextlib import suppress
from typing import Any

from kata import Cycle, KataError, Project
from kata_plugins.drive.driving import options_for_runs, prepare_runs
from kata_plugins.drive.loop import Roster
from kata_plugins.drive.options import DriveOptions


def runs_to_drive(cycle: Cycle) -> list[str]:
    return [bet.run_id for bet in cycle.bets if bet.run_id and bet.outcome != "abandoned"]


def cycle_roster(
    project: Project, cycle_id: str, run_ids: list[str], options: DriveOptions, flags: dict[str, Any]
) -> Roster:
    """Return a roster that follows the cycle. A new run gets the options that it would get in a new drive."""
    known = {run_id: options.for_run(run_id) for run_id in run_ids}

    def roster() -> dict[str, DriveOptions]:
        nonlocal run_ids
        with suppress(KataError):  # Git may be replacing the cycle's file just now.
            run_ids = runs_to_drive(project.store.cycle(cycle_id))
        if added := [run_id for run_id in run_ids if run_id not in known]:
            fresh = options_for_runs(project, run_ids, **flags, pause=options.pause, requests=options.requests)
            prepare_runs(project, added, fresh)
            known.update({run_id: fresh.for_run(run_id) for run_id in added})
        return {run_id: known[run_id] for run_id in run_ids}

    return roster
