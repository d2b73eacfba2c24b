"""The hunks of a run's change that no test notices. The search runs tests, so only a person's action starts it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from kata import Project, replace_file
from kata_plugins.git.api import RunDiff, run_diff
from kata_plugins.proof.api import unnoticed_in_run
from kata_plugins.ui.stamps import stamp

#: The ids of the runs that this server is searching.
_searching: set[str] = set()


@dataclass(frozen=True)
class Unnoticed:
    is_searching: bool
    #: Whether a search of the change as it is now has ended.
    is_searched: bool = False
    #: Each as `path`, `path:line` or `path:first-last`. None if the tests were too slow or gave no result.
    places: list[str] | None = None

    def lines_in(self, path: str) -> list[range]:
        """Return the line numbers of each such hunk in a file. Those of a whole file are empty."""
        hunks = []
        for place in self.places or ():
            name, _, numbers = place.rpartition(":")
            first, _, last = numbers.partition("-")
            if place == path:
                hunks.append(range(0))
            elif name == path and first.isdecimal():
                hunks.append(range(int(first), int(last or first) + 1))
        return hunks


def read_unnoticed(project: Project, diff: RunDiff) -> Unnoticed:
    is_searching = diff.run_id in _searching
    with suppress(OSError, ValueError):
        return Unnoticed(is_searching, True, json.loads(_file(project, diff).read_bytes()))
    return Unnoticed(is_searching)


def start_search(project: Project, run_id: str) -> None:
    diff = run_diff(project, run_id)
    project.private_folder("proof", run=run_id)
    if run_id not in _searching:
        _searching.add(run_id)
        Thread(target=_search, args=[project, diff], daemon=True).start()


def _search(project: Project, diff: RunDiff) -> None:
    run_id, places = diff.run_id, None
    try:
        places = unnoticed_in_run(project, project.runs.get(run_id), project.runs.work_dir(run_id), diff.base, None)
    finally:
        with suppress(OSError):
            replace_file(_file(project, diff), json.dumps(places).encode())
        _searching.discard(run_id)


def _file(project: Project, diff: RunDiff) -> Path:
    """The name depends on the change, so that no result is shown on code that it is not about."""
    return project.runs.folder(diff.run_id).path / "proof" / f"unnoticed-{stamp(diff.patch)}"
