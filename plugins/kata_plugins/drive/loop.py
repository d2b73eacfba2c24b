"""Drive runs in threads, a few at a time, each after those that it waits for. With `--watch`, drive them again."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import NamedTuple

from kata import KataError, Project
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.pause import CAPPED, PAUSED
from kata_plugins.drive.results import DriveResult, Interrupted, as_stop, result_of
from kata_plugins.drive.stopping import STOPPED, RunCancel
from kata_plugins.drive.watching import Watch, is_stuck
from kata_plugins.git.api import Tree, prerequisite_runs
from kata_plugins.overview.api import Presence

_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_TO_WIND_DOWN = 5

#: This returns the runs that belong to the drive now, each with its options.
Roster = Callable[[], dict[str, DriveOptions]]


class _Job(NamedTuple):
    thread: Thread
    cancel: Event


class Loop:
    """One drive. It runs in the main thread, and starts a thread for each run that can move."""

    def __init__(
        self,
        project: Project,
        options: DriveOptions,
        slots: int,
        drive: Callable[[str, DriveOptions], DriveResult],
        presence: Presence,
    ) -> None:
        self._presence = presence
        self._project = project
        self._options = options
        self._slots = max(slots, 1)
        self._drive = drive
        self._watch = Watch(project, options.pause) if options.watch else None
        self._runs: dict[str, DriveOptions] = {}
        #: The runs that wait for a slot, oldest first, each with the runs that go before it.
        self._queued: dict[str, set[str]] = {}
        self._jobs: dict[str, _Job] = {}
        self._done: SimpleQueue[DriveResult | BaseException] = SimpleQueue()
        #: How each run's newest drive ended.
        self._results: dict[str, DriveResult] = {}

    def run(self, roster: Roster) -> list[DriveResult]:
        """Drive the runs until there is no more to do, and return how each one ended."""
        try:
            self._take_turns(roster)
        except BaseException as error:
            self._wind_down()
            if self._watch and isinstance(error, KeyboardInterrupt):
                raise Interrupted(self._final_results()) from None
            raise
        return self._final_results()

    def _take_turns(self, roster: Roster) -> None:
        self._update_runs(roster())
        while self._goes_on():
            self._start_ready()
            with suppress(Empty):
                self._finish(self._done.get(timeout=_SECONDS_BETWEEN_LOOKS if self._watch else None))
            if self._is_watching():
                self._update_runs(roster())
            elif self._options.pause.fault is None:
                self._update_runs(self._runs | roster())  # Only a watching drive drops a run.

    def _is_watching(self) -> bool:
        return self._watch is not None and self._options.pause.fault is None

    def _goes_on(self) -> bool:
        if self._queued or self._jobs:
            return True
        return self._is_watching() and not all(self._results[run_id].is_over for run_id in self._runs)

    def _update_runs(self, runs: dict[str, DriveOptions]) -> None:
        """Drop the runs that no longer belong to the drive, and queue those that are new or can go on."""
        for run_id in self._runs.keys() - runs.keys():
            self._options.tell(run_id, "it is no longer watched, as its bet was abandoned or removed")
            self._queued.pop(run_id, None)
            if run_id in self._jobs:
                self._jobs[run_id].cancel.set()
            else:
                self._presence.leave(run_id)
        self._runs = runs
        for run_id in runs:
            if run_id in self._queued or run_id in self._jobs:
                continue
            if run_id not in self._results or (self._watch and self._watch.is_due(run_id)):
                self._queued[run_id] = self._runs_before(run_id)
                self._presence.show(run_id, "turn")

    def _runs_before(self, run_id: str) -> set[str]:
        """Return the run's prerequisites, unless it is watched and has begun. Their rework must not hold it up."""
        with suppress(KataError):  # Driving a damaged run reports it.
            if run_id in self._results and self._project.runs.get(run_id).status != "pending":
                return set()
        return {run.id for run in prerequisite_runs(self._project, run_id)}

    def _start_ready(self) -> None:
        unfinished = self._queued.keys() | self._jobs.keys()
        ready = [run_id for run_id, before in self._queued.items() if not before & unfinished]
        if not ready and not self._jobs:
            # Bets that were edited into a loop are never ready. Driving one of them reports what it waits for.
            ready = list(self._queued)[:1]
        for run_id in ready[: self._slots - len(self._jobs)]:
            self._start(run_id)

    def _start(self, run_id: str) -> None:
        options = self._runs[run_id]
        options = replace(options, cancel=RunCancel(self._project, run_id, options.cancel))
        if self._watch:
            self._watch.started(run_id)

        def work() -> None:
            try:
                self._done.put(self._drive(run_id, options))
            except BaseException as error:
                # The loop would wait forever for a thread that ended without a result.
                self._done.put(error)

        self._presence.show(run_id, "fleet" if self._options.fleet else "step")
        # It is a daemon, so that Ctrl-C need not wait for a gate command, which dies with this process.
        thread = Thread(target=work, daemon=True)
        thread.start()
        self._jobs[run_id] = _Job(thread, options.cancel)
        del self._queued[run_id]

    def _finish(self, result: DriveResult | BaseException) -> None:
        if isinstance(result, BaseException):
            raise result
        run_id = result.run_id
        self._results[run_id], job = result, self._jobs.pop(run_id)
        for before in self._queued.values():
            before.discard(run_id)  # A watched run is queued again and again, and must not hold others up.
        message = self._watch.stopped(result) if self._watch else f"[{run_id[:8]}] {result.status}"
        if job.cancel.is_set() and not result.is_over and result.code != STOPPED:
            message = None
        if message and (is_stuck(result) if self._watch else result.is_given_up):
            with suppress(KataError):  # A damaged run can't be written.
                self._project.runs.record_stop(run_id, "run-blocked", reason=result.message)
        self._show_stop(result)
        # A watching drive prints the whole result, unless its summary is about to.
        if message and (self._watch is None or self._goes_on()):
            self._options.say(message)
            result.was_printed = self._watch is not None

    def _show_stop(self, result: DriveResult) -> None:
        """Show other processes that the run waits at a cap, is watched, or is no longer this drive's."""
        is_watched = self._is_watching() and result.run_id in self._runs
        if result.code in (PAUSED, CAPPED):
            self._presence.show(result.run_id, "cap", until=self._options.pause.until)
        elif is_watched:
            self._presence.show(result.run_id, "watch")
        if not is_watched:
            self._presence.leave(result.run_id)

    def _wind_down(self) -> None:
        """Cancel the work that is under way, and give it a few seconds to end."""
        self._options.cancel.set()
        for job in self._jobs.values():
            job.cancel.set()
        deadline = time.monotonic() + _SECONDS_TO_WIND_DOWN
        for job in self._jobs.values():
            job.thread.join(max(0, deadline - time.monotonic()))

    def _final_results(self) -> list[DriveResult]:
        """Return where each run stands. One that was dropped can't fail the drive, and is given only if it is done."""
        dropped = [result for run_id, result in self._results.items() if run_id not in self._runs]
        done = [result for result in dropped if result.is_over and result.status == "completed"]
        return [*map(self._final_result, self._runs), *done]

    def _final_result(self, run_id: str) -> DriveResult:
        has_stopped = run_id in self._results and run_id not in self._jobs and run_id not in self._queued
        if has_stopped or (self._watch and self._watch.is_as_it_stopped(run_id)):
            return self._results[run_id]
        return result_of(self._project, run_id, as_stop(KeyboardInterrupt()), Tree(self._project))
