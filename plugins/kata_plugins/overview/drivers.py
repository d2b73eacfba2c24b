"""How a process shows that it is alive, and what it does with each of its runs.

It holds the lock `locks/drivers/ID.lock`, which the system releases however the process ends, and writes a file for
each run in `locks/drivers/ID/`. A run's claim can't serve for this: it is not held while the run is queued or watched,
and a reader that tested it could make a driver fail to get it.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

from kata import KataError, Model, Project, Timestamp, hold_lock, replace_file, writing

#: `fleet` is a run of a fleet's drive, `turn` a queued one, and `watch` one that has stopped and is watched.
#: If several processes have a run, the kind that comes first here counts.
Doing = Literal["landing", "cap", "step", "fleet", "turn", "watch"]


class Activity(Model):
    """What a process does with a run."""

    kind: Doing
    since: Timestamp
    #: When a wait at a usage cap ends.
    until: Timestamp | None = None


class Presence:
    """What one live process says of its runs. Get one from `presence`."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._project = project
        self._folder = folder

    def show(self, run_id: str, kind: Doing, *, until: float | None = None) -> None:
        """Say what is done with the run from now on."""
        end = None if until is None else datetime.fromtimestamp(until, UTC)
        activity = Activity(kind=kind, since=datetime.now(UTC), until=end)
        with suppress(OSError):  # The work goes on even if `git clean` has removed the folder.
            replace_file(self._folder / f"{run_id}.json", activity.model_dump_json().encode())
            if kind not in ("landing", "watch"):
                _trace_file(self._project, run_id).write_text(kind, encoding="ascii")

    def leave(self, run_id: str) -> None:
        """Say that this process no longer has the run."""
        (self._folder / f"{run_id}.json").unlink(missing_ok=True)


@contextmanager
def presence(project: Project) -> Iterator[Presence]:
    """Show that this process is alive for the length of the block, and remove what dead ones have left."""
    home = project.store.files.safe(project.private_folder("locks") / "drivers")
    folder = home / os.urandom(8).hex()
    with writing(home):
        home.mkdir(exist_ok=True)
    for other in _folders(project):
        if not _is_alive(other):
            _remove(other)
    # The lock comes before the folder, so a folder whose lock is free is always a dead process's.
    with hold_lock(folder.with_suffix(".lock")):
        try:
            with writing(home):
                folder.mkdir()
            yield Presence(project, folder)
        finally:
            _remove(folder)


@contextmanager
def doing(project: Project, run_id: str, kind: Doing, *, until: float | None = None) -> Iterator[None]:
    """Show what this process does with one run for the length of the block."""
    with presence(project) as own:
        own.show(run_id, kind, until=until)
        yield


def live_activities(project: Project) -> dict[str, Activity]:
    """Return, by run id, what live processes do with their runs."""
    found = []
    for folder in filter(_is_alive, _folders(project)):
        for file in folder.glob("*.json"):
            with suppress(OSError, ValueError, KataError):  # The process may have just left the run.
                found.append((file.stem, Activity.model_validate_json(file.read_bytes())))
    return dict(sorted(found, key=lambda pair: get_args(Doing).index(pair[1].kind), reverse=True))


def last_doing(project: Project, run_id: str) -> str | None:
    """Return what a driver on this machine last did with the run, or None if none has had it."""
    with suppress(OSError, ValueError):
        return _trace_file(project, run_id).read_text(encoding="ascii")
    return None


def _trace_file(project: Project, run_id: str) -> Path:
    return project.store.files.safe(project.kata_dir / "locks" / f"{run_id}.driven")


def _folders(project: Project) -> list[Path]:
    home = project.store.files.safe(project.kata_dir / "locks" / "drivers")
    return [entry for entry in home.glob("*") if entry.is_dir()]


def _is_alive(folder: Path) -> bool:
    """Test the lock in shared mode, so that two readers don't take each other for its holder."""
    try:
        with folder.with_suffix(".lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _remove(folder: Path) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)
