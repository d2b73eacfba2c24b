"""Find the processes that tests have started, whoever their parent is by now."""

import os
from pathlib import Path

import psutil


def processes_of(folder):
    """Describe each live process that works in the folder, or whose state folder a test has put there."""
    found = []
    for process in psutil.process_iter(["cmdline", "cwd", "environ"]):
        environment = process.info["environ"] or {}
        places = filter(None, [process.info["cwd"], environment.get("XDG_STATE_HOME")])
        if process.pid != os.getpid() and any(Path(place).is_relative_to(folder) for place in places):
            found.append(f"{process.info['cmdline']}, of {environment.get('PYTEST_CURRENT_TEST')}")
    return found
