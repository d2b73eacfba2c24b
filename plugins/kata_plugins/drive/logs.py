"""Read the log of a run's newest attempt."""

import os
from contextlib import suppress
from dataclasses import dataclass

from kata import KataError, RunFolder

_SHOWN_BYTES = 20_000


@dataclass(frozen=True)
class Log:
    name: str
    end: str
    #: When it was last written to, in seconds since the epoch.
    written_at: float


def read_newest_log(folder: RunFolder) -> Log | None:
    """Return the end of the newest log. While an agent program runs, its output is read from a `.stdout` file too."""
    with suppress(OSError, KataError):  # The `.stdout` file may just have been appended to the log and removed.
        logs = [log for log in (folder.path / "attempts").rglob("*.log") if log.is_file() and not log.is_symlink()]
        if logs:
            log = max(logs, key=lambda one: one.stat().st_mtime_ns)
            names = [folder.stored_path(file) for file in (log, log.with_suffix(".stdout")) if file.is_file()]
            return Log(folder.stored_path(log), "".join(_end_of(folder, name) for name in names), log.stat().st_mtime)
    return None


def _end_of(folder: RunFolder, name: str) -> str:
    with folder.file(name).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _SHOWN_BYTES))
        return file.read(_SHOWN_BYTES).decode(errors="replace")
