"""`cycle drive --fleet`: send each run to a worker, follow it, and send it again once a person has answered."""

import time
from collections.abc import Callable
from threading import Event, Lock, Semaphore
from typing import Any

from kata import KataError, Project
from kata_plugins.drive.api import Stop, stop_at, with_answers
from kata_plugins.drive.hookspecs import Scheduler
from kata_plugins.fleet.connection import Connection
from kata_plugins.fleet.loans import Loans
from kata_plugins.fleet.parcels import Ending
from kata_plugins.fleet.remote_run import Loan, RemoteRuns

_MOST_RUNS = 2000
_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_BETWEEN_QUESTIONS = 3


class Coordinator:
    def __init__(
        self,
        project: Project,
        *,
        address: str | None,
        remote: str,
        jobs: int | None,
        max_wait: float,
        say: Callable[[str], None],
        cancel: Event,
        fleet: bool,
        **settings: Any,
    ) -> None:
        """`settings` are the driver's limits, which go with each run."""
        self._project = project
        self._connection = Connection(project, address, remote, say)
        self._remote_runs = RemoteRuns(project, self._connection)
        self._lent = Semaphore(jobs or _MOST_RUNS)
        #: One run is packed at a time, so that the first ones are soon on their way.
        self._packing = Lock()
        self._max_wait = max_wait
        self._say = say
        self._cancel = cancel
        self._settings = settings

    def scheduler(self) -> Scheduler:
        return Scheduler(slots=_MOST_RUNS, drive=lambda run_id, _: self._drive(run_id), start=self._start)

    def _start(self) -> None:
        self._connection.require_ready(needs_a_worker=not Loans(self._project).all())

    def _drive(self, run_id: str) -> None:
        while True:
            with self._lent:
                is_here = self._remote_runs.loan(run_id) is None
                if is_here and self._project.runs.get(run_id).status == "completed":
                    return
                held_back = stop_at(self._project.steps.next(run_id)) if is_here else None
                ending = None if held_back else self._lend_and_follow(run_id)
            if held_back:
                self._wait_for_a_person(run_id, held_back)
            if ending is None:
                continue
            if self._project.runs.get(run_id).status == "completed":
                return
            status = "error" if ending.status == "completed" else ending.status
            stop = Stop(status, ending.message, self._project.runs.status(run_id).for_human)
            if not ending.is_at_a_gate:
                raise stop
            if stop.for_human:
                self._wait_for_a_person(run_id, stop)

    def _wait_for_a_person(self, run_id: str, stop: Stop) -> None:
        """Wait until one of the run's gates is answered. Raise `stop` if no gate waits, or nobody answers in time."""
        asked = self._project.runs.status(run_id).for_human
        if stop.status != "waiting" or not (asked or any(" approve " in command for command in stop.for_human)):
            raise stop
        commands = with_answers(self._project, run_id, stop.for_human)
        self._tell(run_id, "\n    ".join(["waits for a person.", *str(stop).splitlines(), *commands]))
        deadline = time.monotonic() + self._max_wait
        while asked and [gate.command for gate in self._project.gates.pending(run=run_id)] == asked:
            if time.monotonic() >= deadline or self._cancel.wait(0.5) or self._connection.was_cancelled():
                raise stop

    def _lend_and_follow(self, run_id: str) -> Ending | None:
        """Send the run out unless it is out already, and follow it. Return None if it must be sent out again."""
        loan = self._remote_runs.loan(run_id)
        if loan is None:
            with self._packing:
                self._require_not_interrupted()
                if self._connection.was_cancelled():
                    raise Stop("waiting", "It was cancelled.")
                with self._connection.tolerating_outages():
                    self._remote_runs.lend(run_id, **self._settings)
            loan = self._remote_runs.loan(run_id)
            if loan is None:
                return None
        elif loan.remote != self._connection.remote.name:
            raise KataError(f"The run went out through the remote '{loan.remote}'.", "Give that with --remote.")
        try:
            ending = loan.ending or self._follow(run_id, loan)
        except KataError as error:
            if error.code not in ("refused-work", "job-failed"):
                raise
            ending = Ending("error", str(error))
        self._remote_runs.end(run_id, loan)
        return ending

    def _follow(self, run_id: str, loan: Loan) -> Ending | None:
        seen, worker, next_question = loan.seen, None, 0.0
        while True:
            self._require_not_interrupted()
            with self._connection.tolerating_outages():
                tip, state = self._connection.remote.recent_tip(loan.job), None
                if tip in (seen, None) and time.monotonic() >= next_question:
                    next_question = time.monotonic() + _SECONDS_BETWEEN_QUESTIONS
                    state = self._connection.state(loan.job)
                    if state.worker not in (None, worker):
                        self._tell(run_id, f"{state.worker} holds it" + (f", in place of {worker}" if worker else ""))
                        worker = state.worker
                is_over = state is not None and state.status in ("ended", "unknown")
                tip = self._connection.remote.tips().get(loan.job) if is_over else tip
                parcel = self._remote_runs.take_in(run_id, loan.job, tip) if tip and tip != seen else None
                seen = tip or seen
                if parcel and parcel.ending:
                    return parcel.ending
                if parcel and self._remote_runs.has_context_changed(run_id, loan):
                    self._tell(run_id, "the method or the budget has changed, so it is sent out again")
                    return None
                if parcel:
                    self._tell(run_id, self._progress(run_id))
                if state and is_over:
                    return self._ending_without_a_parcel(run_id, loan, is_known=state.status == "ended")
            self._cancel.wait(_SECONDS_BETWEEN_LOOKS)

    def _ending_without_a_parcel(self, run_id: str, loan: Loan, *, is_known: bool) -> Ending | None:
        if self._remote_runs.loan(run_id) is None:
            return Ending("waiting", "It was cancelled.")
        if not is_known:
            self._tell(run_id, "the server does not know its job, so it is sent out again")
            return None
        self._connection.server.result(loan.job)
        return Ending("error", f"Its worker ended, but the result never reached the remote '{loan.remote}'.")

    def _progress(self, run_id: str) -> str:
        event = list(self._project.runs.events(run_id))[-1]
        detail = " ".join(event.detail.split())[:160]
        return f"{event.worker}: {event.place}: {event.type.replace('-', ' ')}. {detail}".strip()

    def _require_not_interrupted(self) -> None:
        if self._cancel.is_set():
            self._connection.remind("The workers go on with the runs that are out. To stop them: kata fleet cancel")
            raise Stop("waiting", "It was interrupted.")

    def _tell(self, run_id: str, text: str) -> None:
        self._say(f"[{run_id[:8]}] {text}")
