"""Cancel the work on one run, and leave the others of its drive going."""

from threading import Event

from kata import Project
from kata_plugins.drive.results import Stop
from kata_plugins.overview.api import ask_driver, is_stopped

STOPPED = "stopped"


class RunCancel(Event):
    """This event also becomes set when the whole drive is cancelled, or a person stops the run."""

    def __init__(self, project: Project, run_id: str, of_drive: Event) -> None:
        super().__init__()
        self._project, self._run_id, self._of_drive = project, run_id, of_drive

    def is_set(self) -> bool:
        if not super().is_set() and (self._of_drive.is_set() or is_stopped(self._project, self._run_id)):
            self.set()  # It stays set, or a quick resume would make the attempt that was cut short a failure.
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return super().wait(timeout) or self.is_set()


def stopped_by_a_person(run_id: str) -> Stop:
    return Stop("waiting", "A person has stopped it.", [f"kata run drive {run_id[:8]}"], code=STOPPED)


def resume_if_stopped(project: Project, run_id: str) -> None:
    """Resume a run that a command has named. A drive of its whole cycle leaves it stopped."""
    if is_stopped(project, run_id):
        ask_driver(project, run_id, "resume")
