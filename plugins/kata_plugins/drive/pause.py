"""What holds every run of a drive at once: a rate limit, a usage cap, or a fault such as a refused key."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from threading import Event, Lock

from kata import KataError
from kata_plugins.drive.results import Stop

#: Where no reset is stated, the wait doubles from the first to the longest.
_FIRST_SECONDS, _LONGEST_SECONDS = 30, 900


class Pause:
    def __init__(self) -> None:
        self._lock = Lock()
        #: By the wall clock, which goes on while a laptop sleeps.
        self._until = 0.0
        #: Seconds of waiting since an attempt last got through.
        self._waited = 0.0
        self._ending: Callable[[], Exception] | None = None

    @property
    def fault(self) -> str | None:
        """Why no more attempts are to be made, once that is so."""
        return str(self._ending()) if self._ending else None

    def halt(self, problem: str) -> KataError:
        """No more attempts are made in this drive. Returns the error for the run that met the problem."""
        self._ending = lambda: KataError(f"It was held back, as another run met this: {problem}", code="environment")
        return KataError(problem, code="environment")

    def begin(self, problem: str, reset: float, max_wait: float) -> str:
        """Hold the attempts for `reset` seconds, or a while if that is 0. Returns what to tell the user."""
        with self._lock:
            now, left = time.time(), max_wait - self._waited
            if self._until <= now:
                seconds = reset or min(max(_FIRST_SECONDS, self._waited), _LONGEST_SECONDS, left)
                if reset and reset < _FIRST_SECONDS:
                    # A short wait that keeps being asked for is not doing any good.
                    seconds = max(reset, min(self._waited, _LONGEST_SECONDS))
                if seconds > left or seconds <= 0:
                    when = f" It is reset in {_span(reset)}." if reset else ""
                    message = f"{problem}\nThe drive may not wait longer: --max-wait is {_span(max_wait)}.{when}"
                    self._ending = lambda: Stop("waiting", message)
                    raise self._ending()
                self._until, self._waited = now + seconds, self._waited + seconds
            until = f"{datetime.fromtimestamp(self._until):%H:%M:%S}"
            return f"waiting {_span(self._until - now)}, until {until}. {problem.splitlines()[0]}"

    def end(self) -> None:
        self._waited = 0.0

    def wait(self, cancel: Event) -> None:
        """Return when an attempt may be made or the drive is cancelled. Raises if there are to be no more."""
        while self._ending is None and time.time() < self._until and not cancel.wait(0.2):
            pass
        if self._ending:
            raise self._ending()


def _span(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
