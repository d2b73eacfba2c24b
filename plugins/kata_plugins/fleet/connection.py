"""A coordinator's connections to the Temporal server and the git remote, which tolerate an outage of either."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from secrets import token_bytes
from socket import gethostname

from kata import KataError, Project, replace_file
from kata_plugins.fleet.parcels import Remote
from kata_plugins.fleet.server import JobState, Server

_SECONDS_FOR_A_FIRST_WORKER = 10
_SECONDS_BETWEEN_REMINDERS = 60


class Connection:
    def __init__(self, project: Project, address: str | None, remote: str, say: Callable[[str], None]) -> None:
        self._root = project.kata_dir.parent
        self._address = address
        self._say = say
        self._said: dict[str, float] = {}
        self._last_held = time.monotonic()
        self._cancellation = project.private_folder("locks") / "fleet-cancelled"
        self._last_cancellation = self._read_cancellation()
        self.remote = Remote(self._root, remote)
        #: The id of each job from this checkout begins with this prefix.
        self.prefix = sha256(ascii([gethostname(), str(self._root)]).encode()).hexdigest()[:8]

    @cached_property
    def server(self) -> Server:
        return Server(self._address, self._root)

    def require_ready(self, *, needs_a_worker: bool) -> None:
        """Raise unless the server and the remote answer and, if one is needed, a worker is connected."""
        server = self.server
        self.remote.tips()
        deadline = time.monotonic() + _SECONDS_FOR_A_FIRST_WORKER
        while needs_a_worker and not server.workers():
            if time.monotonic() > deadline:
                problem = f"No worker for this repository is connected to {server.address}."
                raise KataError(problem, self._how_to_start_a_worker(), code="no-worker")
            self.remind("Waiting for a worker.")
            time.sleep(0.2)
        self._last_held = time.monotonic()

    def cancel_drives(self) -> None:
        """Tell this project's running coordinators to send out no more work."""
        replace_file(self._cancellation, token_bytes(8))

    def was_cancelled(self) -> bool:
        return self._read_cancellation() != self._last_cancellation

    def _read_cancellation(self) -> bytes:
        return self._cancellation.read_bytes() if self._cancellation.exists() else b""

    def state(self, job: str) -> JobState:
        state = self.server.state(job)
        if state.status == "held":
            self._last_held = time.monotonic()
        elif state.status == "queued" and time.monotonic() - self._last_held > _SECONDS_FOR_A_FIRST_WORKER:
            self.remind(f"No worker is free, so the work waits. {self._how_to_start_a_worker()}")
        return state

    @contextmanager
    def tolerating_outages(self) -> Iterator[None]:
        """Report an outage and suppress its error, so that the caller can try again. The workers go on meanwhile."""
        try:
            yield
        except KataError as error:
            if error.code not in ("no-server", "remote"):
                raise
            self.remind(f"{error.message} Kata keeps trying.", about=error.code)
            time.sleep(1)

    def _how_to_start_a_worker(self) -> str:
        return f"Start one in a clone: kata fleet worker --address {self.server.address} --executor NAME"

    def remind(self, text: str, about: str = "") -> None:
        now, topic = time.monotonic(), about or text
        if topic not in self._said or now - self._said[topic] > _SECONDS_BETWEEN_REMINDERS:
            self._said[topic] = now
            self._say(text)
