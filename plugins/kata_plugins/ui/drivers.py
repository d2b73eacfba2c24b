"""Start the ordinary `kata ... --watch` commands, as children of the server."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import Lock

from kata import KataError, Project
from kata_plugins.executors.api import knows_a_worker
from kata_plugins.overview.api import is_stopped, open_standings, standing_of
from kata_plugins.plan.api import goal_drive
from kata_plugins.ui.children import Child
from kata_plugins.ui.goals import may_drive_goal
from kata_plugins.ui.landings import Landings
from kata_plugins.ui.refusals import for_a_page
from kata_plugins.ui.workers import choose_worker

_UNDER_WAY = "This is under way already."
_SECONDS_TO_START = 60
#: A drive gives its workers five seconds to end.
_SECONDS_TO_END = 7
_SECONDS_BETWEEN_LOOKS = 0.2
#: A run whose standing is of these kinds has nothing for a driver to do.
_NOT_FOR_A_DRIVER = ("gate", "land", "turn", "damaged")


class Drivers:
    """This starts one driver at a time, and a method returns only once its driver has taken up the work or ended.

    So the next action finds the run driven, and starts no second driver.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        #: Each child, by its command without the worker.
        self._children: dict[str, Child] = {}
        self._starting = Lock()
        self.landings = Landings(root)

    def begin(self, project: Project, command: str, text: str, worker: str, flags: list[str]) -> list[str]:
        """Give a text to `kata begin` or `kata plan`. Return its warnings."""
        with self._starting:
            before = _driven(project)
            if any(project.runs.get(run_id).bet_prompt == text for run_id in before):
                raise KataError(_UNDER_WAY)
            arguments = [command, "--watch", *flags, *choose_worker(project, worker), "--", text]
            return self._start(f"{command} -- {text}", arguments, lambda: not _driven(project) <= before)

    def go_on(self, project: Project, run_id: str) -> None:
        """Have a watching driver take the run up, unless one has it, it was stopped or no local worker does it.

        If no driver can start, the run's card says why.
        """
        if is_stopped(project, run_id) or not knows_a_worker(project, run_id):
            return
        try:
            standing = standing_of(project, run_id)
            needs_a_driver = standing.worker == "local" and standing.kind not in _NOT_FOR_A_DRIVER
            if needs_a_driver or (may_drive_goal(project, run_id) and standing.worker != "fleet"):
                self.drive_run(project, run_id, "")
        except KataError as error:
            project.acting_as("driver").runs.record_stop(run_id, "run-blocked", reason=for_a_page(error))

    def drive_run(self, project: Project, run_id: str, worker: str) -> None:
        """Have a watching driver take the run up, unless one has it. A goal that was approved here is driven whole."""
        if may_drive_goal(project, run_id):
            self.drive_cycle(project, project.runs.get(run_id).cycle_id, worker)
        else:
            place = [flag for flag in goal_drive(project, run_id) or () if flag in ("--in-place", "--pr")]
            with self._starting:
                self._take_up(project, ["run", "drive", run_id, *place, "--watch"], [run_id], worker)

    def drive_cycle(self, project: Project, cycle_id: str, worker: str) -> None:
        """Have a watching driver take up a started cycle. With no `worker`, its runs keep the one that they have."""
        run_ids = [bet.run_id for bet in project.cycles.get(cycle_id).bets if bet.run_id]
        of_goal = goal_drive(project, run_ids[0]) if run_ids else None
        if of_goal and not may_drive_goal(project, run_ids[0]):
            of_goal = [argument for argument in of_goal if argument != "--land"]
        with self._starting:
            # A goal's driver takes up each bet that the goal gains. That of its first run, the plan, does not.
            if not of_goal or _driven(project).isdisjoint(run_ids[1:]):
                self._take_up(project, of_goal or ["cycle", "drive", cycle_id, "--watch"], run_ids, worker)

    def end(self) -> None:
        """End every driver that the server has started. Their runs can be resumed."""
        children = list(self._children.values())
        for child in children:
            child.interrupt()
        for child in children:
            child.await_end(_SECONDS_TO_END)

    def _take_up(self, project: Project, arguments: list[str], run_ids: list[str], worker: str) -> None:
        left = {one.run_id for one in open_standings(project) if one.run_id in run_ids and not one.is_driven}
        if not left:
            return
        has_worker = any(knows_a_worker(project, run_id) for run_id in run_ids)
        flags = [] if has_worker and not worker else choose_worker(project, worker)

        def has_begun() -> bool:
            return not left.isdisjoint(_driven(project))

        # A driver that was started for the same runs is about to take these up, or else about to end.
        subject = " ".join(arguments)
        earlier = self._children.get(subject)
        if not (earlier and _await_start(earlier, has_begun)):
            self._start(subject, [*arguments, *flags], has_begun)

    def _start(self, subject: str, arguments: list[str], has_begun: Callable[[], bool]) -> list[str]:
        """Start a driver, and return its warnings. Raise its error if it ends before it has taken up a run."""
        for key in [key for key, child in self._children.items() if not child.is_running]:
            self._children.pop(key).close()
        if subject in self._children:
            raise KataError(_UNDER_WAY)
        child = self._children[subject] = Child(self._root, arguments)
        error = None if _await_start(child, has_begun) else child.error()
        # A drive that has stopped at a run has stored the reason with that run.
        if error and error.code != "drive-stopped":
            raise error
        return child.warnings()


def _await_start(child: Child, has_begun: Callable[[], bool]) -> bool:
    """Wait until a driver has taken up its work or has ended, and return whether it is still there."""
    deadline = time.monotonic() + _SECONDS_TO_START
    while child.is_running and not has_begun():
        if time.monotonic() > deadline:
            raise KataError("The driver has taken up no work after a minute. It goes on trying.")
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return child.is_running


def _driven(project: Project) -> set[str]:
    return {standing.run_id for standing in open_standings(project) if standing.is_driven}
