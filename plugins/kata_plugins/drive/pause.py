"""Pause all the runs of a drive at a rate limit or a usage cap, or stop them at a fault such as a refused key."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from threading import Event, Lock

from kata import KataError
from kata_plugins.drive.results import Stop

#: If the executor does not say when the limit is reset, the wait doubles from the first figure to the longest.
_FIRST_SECONDS, _LONGEST_SECONDS = 30, 900
#: The code of a run's stop that lasts until the pause is over.
PAUSED = "paused"
#: The code of a run's stop when the drive may not wait any longer.
CAPPED = "capped"


class Pause:
    def __init__(self, *, releases_runs: bool = False) -> None:
        """With `releases_runs`, a paused run stops, so that it holds no claim and no slot while it waits."""
        self._releases_runs = releases_runs
        self._lock = Lock()
        #: When the pause ends. This uses the wall clock, which goes on while a laptop sleeps.
        self.until = 0.0
        #: Seconds of waiting since an attempt last got through.
        self._waited = 0.0
        #: Once no more attempts may be made, this returns the error for each run that wants one.
        self._make_error: Callable[[], Exception] | None = None

    @property
    def fault(self) -> str | None:
        """Return why the drive makes no more attempts, or None if it goes on."""
        return str(self._make_error()) if self._make_error else None

    @property
    def is_on(self) -> bool:
        return self._make_error is None and time.time() < self.until

    def halt(self, problem: str) -> KataError:
        """Stop all further attempts of this drive. Return the error for the run that met the problem."""
        self._make_error = lambda: KataError(
            f"It was stopped, since another run had this problem: {problem}", code="environment"
        )
        return KataError(problem, code="environment")

    def begin(self, problem: str, reset: float, max_wait: float) -> str:
        """Pause the attempts for `reset` seconds, or with a growing wait if that is 0. Return a line for the user."""
        with self._lock:
            now, left = time.time(), max_wait - self._waited
            if self.until <= now:
                seconds = reset or min(max(_FIRST_SECONDS, self._waited), _LONGEST_SECONDS, left)
                if reset and reset < _FIRST_SECONDS:
                    # If a short wait is asked for again and again, it is not helping, so it grows.
                    seconds = max(reset, min(self._waited, _LONGEST_SECONDS))
                if seconds > left or seconds <= 0:
                    when = f" It is reset in {_span(reset)}." if reset else ""
                    message = f"{problem}\nIt may not wait longer: --max-wait is {_span(max_wait)}.{when}"
                    self._make_error = lambda: Stop("waiting", message, code=CAPPED)
                    raise self._make_error()
                self.until, self._waited = now + seconds, self._waited + seconds
            until = f"{datetime.fromtimestamp(self.until):%H:%M:%S}"
            return f"waiting {_span(self.until - now)}, until {until}. {problem.splitlines()[0]}"

    def cut_short(self) -> None:
        """Let the next attempt be made at once. If the limit still holds, that attempt begins another pause."""
        self.until = 0.0

    def end(self) -> None:
        """Note that an attempt got through, so that the next wait starts short again."""
        self._waited = 0.0

    def wait(self, cancel: Event) -> None:
        """Return when an attempt may be made or the drive is cancelled. Raise if no more may be made."""
        if self.is_on and self._releases_runs:
            raise Stop("waiting", "It waits for a rate limit or a usage cap to be reset.", code=PAUSED)
        while self.is_on and not cancel.wait(0.2):
            pass
        if self._make_error:
            raise self._make_error()


def _span(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
