"""Landing runs the checks, which may take minutes. So `kata run land` does it, beside the server."""

import json
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread
from typing import Literal

from kata import Blocked, withheld
from kata_plugins.processes.api import run_process

_DAY = 24 * 3600
_SECONDS_TO_SHOW = 60


@dataclass
class LandingJob:
    run_id: str
    state: Literal["running", "landed", "refused", "sent-back"] = "running"
    message: str = ""
    #: When it came into this state.
    since: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self.since)

    @property
    def is_worth_showing(self) -> bool:
        return self.state in ("running", "refused") or self.seconds < _SECONDS_TO_SHOW


class Landings:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._jobs: dict[str, LandingJob] = {}

    def by_run(self) -> dict[str, LandingJob]:
        """Each run's newest landing, unless it settled the run a while ago."""
        jobs = list(self._jobs.values())
        return {job.run_id: job for job in jobs if job.is_worth_showing}

    def start(self, run_id: str, flags: list[str]) -> None:
        if run_id in self._jobs and self._jobs[run_id].state == "running":
            raise Blocked("This run is being landed already.")
        self._jobs[run_id] = LandingJob(run_id)
        Thread(target=self._land, args=[run_id, flags], daemon=True).start()

    def _land(self, run_id: str, flags: list[str]) -> None:
        printed = bytearray()
        # With -P, a folder of the project that is named kata is not imported.
        command = [sys.executable, "-P", "-m", "kata", "run", "land", "--json", *flags, run_id]
        try:
            run_process(command, cwd=self._root, timeout=_DAY, env=withheld(), on_stdout=printed.extend)
            reply = json.loads(printed)
        except (OSError, ValueError):
            reply = {"error": {"message": "The landing was cut short.", "hint": f"Try kata run land {run_id[:8]}"}}
        if error := reply.get("error"):
            message = f"{error['message']}\n{error['hint'].strip()}"
            self._jobs[run_id] = LandingJob(run_id, "sent-back" if error.get("reworked") else "refused", message)
        else:
            self._jobs[run_id] = LandingJob(run_id, "landed", reply["message"])
