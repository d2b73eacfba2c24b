"""Start the ordinary `kata ... --watch` commands as children of the server."""

import sys
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from threading import Thread

from kata import InvalidInput, Project, withheld
from kata_plugins.execution.api import execution_of
from kata_plugins.executors.api import find_executors, recall, usual_choice
from kata_plugins.processes.api import run_process
from kata_plugins.ui.landings import Landings

_CONFIGURED = "config"
_YEAR = 365 * 24 * 3600


@dataclass(frozen=True)
class Workers:
    #: The label of each worker that a page may offer, by the name that its form sends as `worker`.
    offered: dict[str, str]
    #: The name to select at first. It is empty if nothing is offered.
    chosen: str
    #: The presets whose program is not on PATH.
    missing: list[str]

    def flags(self, name: str) -> list[str]:
        """Return the flags that choose a worker, by default the chosen one."""
        name = name or self.chosen
        if name not in self.offered:
            raise InvalidInput("Choose one of the workers that the page offers.")
        return [] if name == _CONFIGURED else [f"--executor={name}"]


def workers(project: Project) -> Workers:
    """Return the config's worker and the installed presets. No program is started."""
    config = execution_of(project.config)
    programs = {name: one.program for name, one in find_executors(project).items() if one.program}
    offered = {_CONFIGURED: "The project's worker"} if config.executor or config.command else {}
    offered |= {name: name for name, program in programs.items() if which(program)}
    last = usual_choice(project)
    chosen = last.executor if last and last.executor in offered else None
    return Workers(offered, chosen or next(iter(offered), ""), [name for name in programs if name not in offered])


class Drivers:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.landings = Landings(root)

    def go_on(self, project: Project, run_id: str) -> None:
        """Have a watching driver take the run up, unless one has it or the run is done by hand."""
        if recall(project, run_id).names_a_worker:
            self._start(["run", "drive", run_id])

    def drive_cycle(self, project: Project, cycle_id: str, worker: str) -> None:
        """Have a watching driver take up a started cycle. `worker` is a name in `workers(project)`, or empty."""
        self._start(["cycle", "drive", cycle_id, *workers(project).flags(worker)])

    def _start(self, arguments: list[str]) -> None:
        command = [sys.executable, "-P", "-m", "kata", *arguments, "--watch"]
        Thread(target=lambda: run_process(command, cwd=self._root, timeout=_YEAR, env=withheld()), daemon=True).start()
