"""Let a person stop one run and resume it, whichever driver has it. No process is signalled.

Each request is a line in a file on this machine. A driver does no work on a run while the last line is `stop`, and a
watching driver takes every new line as a reason to look at the run again.
"""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from kata import KataError, Project, writing


def ask_driver(project: Project, run_id: str, request: Literal["stop", "resume"]) -> None:
    project.private_folder("locks")
    with writing(project.kata_dir), project.store.files.safe(requests_file(project, run_id)).open("a") as file:
        file.write(f"{request}\n")


def is_stopped(project: Project, run_id: str) -> bool:
    """Return whether a stop holds the run. None holds one that has failed or landed, or its drive would never end."""
    if requests_to_driver(project, run_id)[-1:] != [b"stop"]:
        return False
    with suppress(KataError):  # Driving a damaged run reports it.
        run = project.store.run(run_id).run()
        return run.status != "failed" and not (run.status == "completed" and run.landed_in)
    return False


def requests_to_driver(project: Project, run_id: str) -> list[bytes]:
    with suppress(OSError):
        return requests_file(project, run_id).read_bytes().split()
    return []


def requests_file(project: Project, run_id: str) -> Path:
    return project.kata_dir / "locks" / f"{run_id}.requests"
