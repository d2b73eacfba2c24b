"""Keep a run from being changed while it is lent. Every write to a run loads this module, so it imports little."""

from __future__ import annotations

from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from kata import Blocked, hookimpl

if TYPE_CHECKING:
    from kata import RunFolder, RunState

#: The folder in `.kata/` that has a file for each lent run.
LOANS = Path("locks", "loans")
#: This is true while the lender takes the run's lock to store what came back.
is_taking_in = ContextVar("is_taking_in", default=False)


def loan_file(run: RunFolder) -> Path:
    """Return the file that exists while the run is lent."""
    return run.path.parents[1] / LOANS / f"{run.id}.json"


@hookimpl
def kata_before_write(run: RunFolder) -> None:
    if loan_file(run).exists() and not is_taking_in.get():
        raise Blocked(
            f"Run {run.id[:8]} is out with the fleet, so nothing was written.",
            f"Wait until its drive brings it back, or take it back: kata fleet cancel {run.id[:8]}",
            code="lent",
        )


@hookimpl
def kata_run_notices(state: RunState) -> list[str]:
    return ["It is out with the fleet."] if loan_file(state.folder).exists() else []
