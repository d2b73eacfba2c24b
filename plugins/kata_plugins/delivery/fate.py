"""Work out a run's `Delivery` from its events, its usage and what git says of its branch."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

from kata import AttemptEnded, Bet, Delivery, Event, GateChecked, KataError, Run, RunFolder, Spend
from kata_plugins.delivery.setbacks import recorded_setbacks
from kata_plugins.git.api import edited_by_hand, landings


class Deliveries:
    """The deliveries of some bets as they stand now. Git is asked about all of their runs at once."""

    def __init__(self, kata_dir: Path, bets: Iterable[Bet]) -> None:
        self._folders = {bet.id: RunFolder(kata_dir / "runs" / bet.run_id) for bet in bets if bet.run_id}
        self._runs: dict[str, Run] = {}
        for bet_id, folder in self._folders.items():
            with suppress(KataError, OSError):  # The cooldown reports a damaged run.
                self._runs[bet_id] = folder.run()
        on_branches = [run for run in self._runs.values() if run.branch and run.work_dir not in (None, ".")]
        self._landings = landings(kata_dir.parent, on_branches) if on_branches else {}
        self._edited = edited_by_hand(kata_dir.parent, self._landings)

    def of(self, bet: Bet) -> Delivery | None:
        """Return a bet's delivery, or None if it builds nothing, has no work to merge or was done in place."""
        run = self._runs.get(bet.id)
        if run is None or not (run.id in self._landings or run.landed_in):
            return None
        folder, landing = self._folders[bet.id], self._landings.get(run.id)
        state = landing.state if landing else "missing"
        events = list(folder.events())
        builds = {name for name in run.stage_sequence if (folder.stage(name).kind or name) == "build"}
        building = [event for event in events if event.stage in builds]
        if not (builds and _has_work(run, state, building)):
            return None
        merged = state in ("landed", "reverted") or any(event.type == "run-landed" for event in events)
        setbacks = recorded_setbacks(events)
        if run.id in self._edited and "edited" not in setbacks:
            setbacks.append("edited")
        if state == "reverted":
            setbacks.append("reverted")
        builder = _builder(building)
        spend = Spend.total(Spend(tokens=u.input_tokens + u.output_tokens, cost=u.cost) for u in folder.usage())
        return Delivery(
            merged=merged,
            given_up=not merged and _is_given_up(bet, run, events),
            setbacks=setbacks,
            began_at=_began_at(events),
            kata=run.kata_pattern or ",".join(run.stage_sequence),
            worker=builder.executor if builder else None,
            model=builder.model if builder else None,
            rounds=run.round,
            seconds=working_seconds(events),
            tokens=spend.tokens,
            cost=spend.cost,
        )


def _has_work(run: Run, state: str, building: list[Event]) -> bool:
    """Return whether the run has a commit to merge or, if it has not completed, has tried to build one."""
    if state not in ("empty", "missing"):
        return True
    if state == "empty" and run.status == "completed":
        return False
    return bool(run.landed_in) or any(map(_is_a_try, building))


def _is_a_try(event: Event) -> bool:
    """An attempt that ended well is no try until it is checked, since its worker may have asked for a new plan."""
    if isinstance(event, AttemptEnded):
        return not event.ok
    return isinstance(event, GateChecked) and event.side == "exit"


def _is_given_up(bet: Bet, run: Run, events: list[Event]) -> bool:
    turns = [event.type for event in events if event.type in ("pull-opened", "pull-closed", "run-reworked")]
    return run.status == "failed" or bet.outcome == "abandoned" or turns[-1:] == ["pull-closed"]


def _builder(building: list[Event]) -> AttemptEnded | None:
    """Return the first attempt at the build that ended well, or else the first of all: reworks are held against it."""
    attempts = [event for event in building if isinstance(event, AttemptEnded)]
    return min(attempts, key=lambda attempt: not attempt.ok, default=None)


def _began_at(events: list[Event]) -> datetime | None:
    return next((event.at for event in events if event.type in ("stage-started", "step-started")), None)


def working_seconds(events: list[Event]) -> float | None:
    """Return the time that attempts and checks took or, for work by hand, the time that led up to each check."""
    attempts = [event for event in events if isinstance(event, AttemptEnded)]
    spans = [timedelta(milliseconds=attempt.duration_ms) for attempt in attempts]
    for earlier, later in pairwise(events):
        # A driver checks the work as soon as it has it. Any other check of a driven run may follow a long wait.
        is_at_once = earlier.type in ("attempt-ended", "artifact-recorded")
        if isinstance(later, GateChecked) and (is_at_once or not attempts):
            spans.append(later.at - earlier.at)
    return round(sum(max(0, span.total_seconds()) for span in spans), 3) if spans else None
