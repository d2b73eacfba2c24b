"""Decide when a watching drive takes up a run that has stopped, and what to print when it stops."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kata import KataError, Project
from kata_plugins.drive.pause import PAUSED, Pause
from kata_plugins.drive.results import DriveResult
from kata_plugins.forge.api import forge_settings
from kata_plugins.git.api import prerequisite_runs
from kata_plugins.overview.api import is_stopped, request_of, requests_file, requests_to_driver

#: Nothing in the record shows that another process has let go of a run.
_SECONDS_WHILE_BUSY = 2
_OUTAGE = "forge-unreachable"
#: After one of these no request can be opened or followed, so there is nothing to stay for.
_NO_FORGE = ("no-remote", "unknown-forge", "no-token")
_ANSWERS = ("gate-approved", "gate-rejected")


class _Facts(NamedTuple):
    """What can let a run go on. Attempts are left out, or two drives would wake each other with their failures."""

    #: How many of its events are answers, or were made by a person, plus `requests`.
    inputs: int = 0
    #: How often it was stopped or resumed.
    requests: int = 0
    standing: object = None
    budget: object = None
    prerequisites: object = None


@dataclass
class _Stopped:
    """A run that has stopped, and how things stood then."""

    result: DriveResult
    #: The facts are read again only when one of these files has another size or time.
    stamps: dict[Path, object]
    facts: _Facts
    #: When to drive it even if nothing has changed. The wall clock goes on while a laptop sleeps.
    due: float = math.inf


class Watch:
    """Remembers how each run stood when it stopped, to see when that has changed."""

    def __init__(self, project: Project, pause: Pause) -> None:
        self._project = project
        self._pause = pause
        self._poll_seconds = forge_settings(project.config).poll_seconds
        self._at_start: dict[str, _Facts] = {}
        self._stops: dict[str, _Stopped] = {}
        self._told: dict[str, object] = {}

    def started(self, run_id: str) -> None:
        before, now = self._at_start.get(run_id), self._facts(run_id)
        if before and before.requests != now.requests:
            self._pause.cut_short()  # A person has resumed the run, perhaps after raising the account's limit.
        self._at_start[run_id] = now

    def stopped(self, result: DriveResult) -> str | None:
        """Begin to watch a run. Return what to tell the user of its stop, unless that was said already."""
        run_id = result.run_id
        if result.code in _NO_FORGE:
            self._pause.halt(result.message)
        stop = _Stopped(result, self._stamps(run_id), self._facts(run_id))
        message = self._message_for(result, stop.facts)
        self._stops[run_id] = stop
        if is_stuck(result):
            return message
        before = self._at_start[run_id]
        if (before.inputs, before.prerequisites) != (stop.facts.inputs, stop.facts.prerequisites):
            stop.due = 0  # The change may have come just too late for that drive to see it.
        elif result.status == "busy":
            stop.due = time.time() + _SECONDS_WHILE_BUSY
        elif not result.is_over:
            # This follows a pull request. It also finds what leaves no event, such as a merge by hand.
            stop.due = time.time() + self._poll_seconds
        return message

    def is_due(self, run_id: str) -> bool:
        """Return whether a run that has stopped should be driven again now."""
        if is_stopped(self._project, run_id):
            return False
        stop = self._stops[run_id]
        if time.time() >= stop.due or (stop.result.code == PAUSED and not self._pause.is_on):
            return True
        if all(_stamp(file) == stamp for file, stamp in stop.stamps.items()):
            return False
        stop.stamps = self._stamps(run_id)
        then, now = stop.facts, self._facts(run_id)
        if (now.inputs, now.standing) != (then.inputs, then.standing):
            return True
        if stop.result.status == "over-budget":
            return now.budget != then.budget
        return not is_stuck(stop.result) and now.prerequisites != then.prerequisites

    def is_as_it_stopped(self, run_id: str) -> bool:
        """Return whether nothing has moved the run since it last stopped."""
        stop = self._stops.get(run_id)
        if stop is None or stop.result.code == PAUSED:
            return False
        now = self._facts(run_id)
        return (now.inputs, now.standing) == (stop.facts.inputs, stop.facts.standing)

    def _message_for(self, result: DriveResult, facts: _Facts) -> str | None:
        if result.code == PAUSED:
            return None  # The attempt that met the limit has said so.
        if result.code == _OUTAGE:
            is_known = any(stop.result.code == _OUTAGE for stop in self._stops.values())
            return None if is_known else f"{result.message}\nKata tries again every {self._poll_seconds:g} s."
        told = self._told.get(result.run_id)
        # The drive that raises a gate and a later one that finds it use other words, but give the same command.
        self._told[result.run_id] = (result.status, result.for_human or result.message, facts.inputs, facts.standing)
        if is_stuck(result) and result.status != "over-budget" and self._pause.fault is None:
            return f"{result}\n    Once the cause is fixed, try it again with: kata run drive {result.run_id[:8]}"
        return str(result) if is_stuck(result) or told != self._told[result.run_id] else None

    def _facts(self, run_id: str) -> _Facts:
        project = self._project
        with suppress(KataError):  # A damaged run has no facts, so mending it changes them.
            run = project.runs.get(run_id)
            cycle = project.store.cycle(run.cycle_id)
            answers = sum(event.actor == "human" or event.type in _ANSWERS for event in project.runs.events(run_id))
            requests = len(requests_to_driver(project, run_id))
            return _Facts(
                inputs=answers + requests,
                requests=requests,
                standing=self._standing(run_id),
                budget=(cycle.budget, [bet.appetite for bet in cycle.bets if bet.id == run.bet_id]),
                prerequisites={other.id: self._standing(other.id) for other in prerequisite_runs(project, run_id)},
            )
        return _Facts()

    def _standing(self, run_id: str) -> object:
        folder = self._project.runs.folder(run_id)
        run = folder.run()
        return run.status, run.round, run.landed_in, request_of(folder)

    def _stamps(self, run_id: str) -> dict[Path, object]:
        store = self._project.store
        run_ids = [run_id, *(other.id for other in prerequisite_runs(self._project, run_id))]
        files = [requests_file(self._project, run_id), *(store.run(one).event_log for one in run_ids)]
        with suppress(KataError):
            files.append(store.cycle_file(self._project.runs.get(run_id).cycle_id))
        return {file: _stamp(file) for file in files}


def is_stuck(result: DriveResult) -> bool:
    """Return whether driving the run again, as it is, could spend attempts to no end."""
    return result.is_given_up and result.code != _OUTAGE


def _stamp(file: Path) -> object:
    with suppress(OSError):
        facts = file.stat()
        return facts.st_size, facts.st_mtime_ns
    return None
