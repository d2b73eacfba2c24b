"""Landing runs the checks, which may take minutes. So `kata run land` does it, beside the server."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

from kata import Blocked, Project, withheld
from kata_plugins.processes.api import run_process

_DAY = 24 * 3600
#: After a refusal with one of these codes, the run's events say why it has not landed.
_RECORDED = ("conflict", "checks-failed", "feedback", "gate-pending", "run-unfinished")
#: A watching driver holds the run for a moment after an approval.
_TRIES_WHILE_CLAIMED = 10


class Landings:
    def __init__(self, root: Path) -> None:
        self._root = root
        #: The ids of the runs whose command has been started and has not ended.
        self.running: set[str] = set()

    def start(self, run_id: str, *, squash: bool, then: Callable[[], None]) -> None:
        """Land the run in the background. `then` is called if it has been merged, or its request is open."""
        if run_id in self.running:
            raise Blocked("This run is being landed already.")
        self.running.add(run_id)
        Thread(target=self._land, args=[run_id, ["--squash"] if squash else [], then], daemon=True).start()

    def _land(self, run_id: str, flags: list[str], then: Callable[[], None]) -> None:
        try:
            for _ in range(_TRIES_WHILE_CLAIMED):
                error = self._error_of_landing(run_id, flags)
                if error is None or error.get("code") != "claimed":
                    break
                time.sleep(1)
            if error is None:
                then()
            elif error.get("code") not in _RECORDED:
                hint = error.get("hint") or ""
                reason = error["message"] if "kata " in hint else f"{error['message']}\n{hint}"
                Project(self._root).runs.record_stop(run_id, "run-blocked", reason=reason.strip())
        finally:
            self.running.discard(run_id)

    def _error_of_landing(self, run_id: str, flags: list[str]) -> dict[str, Any] | None:
        printed = bytearray()
        # With -P, a folder of the project that is named kata is not imported.
        command = [sys.executable, "-P", "-m", "kata", "run", "land", "--json", *flags, run_id]
        try:
            run_process(command, cwd=self._root, timeout=_DAY, env=withheld(), on_stdout=printed.extend)
            error: dict[str, Any] | None = json.loads(printed).get("error")
        except (OSError, ValueError):
            return {"message": "The landing was cut short."}
        return error
