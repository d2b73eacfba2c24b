"""Landing runs the checks, which may take minutes. So `kata land` does it, beside the server."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import Thread

from kata import Blocked, KataError, Project
from kata_plugins.ui.children import run_to_the_end
from kata_plugins.ui.refusals import for_a_page

#: After a refusal with one of these codes, the run's events say why it has not landed.
_RECORDED = ("conflict", "checks-failed", "feedback", "gate-pending", "run-unfinished")
#: A watching driver holds the run for a moment after an approval.
_TRIES_WHILE_CLAIMED = 10


class Landings:
    def __init__(self, root: Path) -> None:
        self._root = root
        #: The ids of the runs whose command has been started and has not ended.
        self.running: set[str] = set()

    def start(self, run_id: str, flags: list[str], *, then: Callable[[], None]) -> None:
        """Land the run in the background. `then` is called if it has been merged, or its request is open."""
        if run_id in self.running:
            raise Blocked("This run is being landed already.")
        self.running.add(run_id)
        Thread(target=self._land, args=[run_id, flags, then], daemon=True).start()

    def _land(self, run_id: str, flags: list[str], then: Callable[[], None]) -> None:
        try:
            for tries_left in reversed(range(_TRIES_WHILE_CLAIMED)):
                try:
                    run_to_the_end(self._root, ["run", "land", *flags, run_id])
                    break
                except KataError as error:
                    if error.code != "claimed" or not tries_left:
                        raise
                time.sleep(1)
        except KataError as refusal:
            if refusal.code not in _RECORDED:
                Project(self._root).runs.record_stop(run_id, "run-blocked", reason=for_a_page(refusal))
        else:
            then()
        finally:
            self.running.discard(run_id)
