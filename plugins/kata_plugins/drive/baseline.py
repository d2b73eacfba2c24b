"""Store which checks failed before a run's first attempt, so that its summary does not blame the worker."""

import json
from contextlib import suppress

from kata import Project, RunFolder, replace_file

_FOLDER, _FILE = "preflight", "failing.json"


def store_failing_checks(project: Project, run_id: str, commands: list[str]) -> None:
    replace_file(project.private_folder(_FOLDER, run=run_id) / _FILE, json.dumps(commands).encode())


def checks_failing_before_work(folder: RunFolder) -> set[str]:
    """Return the commands that the driver found failing before any work was done."""
    with suppress(OSError, ValueError, TypeError):
        return set(json.loads((folder.path / _FOLDER / _FILE).read_bytes()))
    return set()
