"""Locks between processes. The system releases one when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kata.errors import KataError
from kata.store import disk, limits
from kata.store.files import Files
from kata.store.paths import checked_name


@contextmanager
def hold_lock(path: Path, wait: float | None = None) -> Iterator[None]:
    """Hold a lock file for the length of the block. Raise `locked` if it is not free within `wait` seconds."""
    from filelock import FileLock, Timeout

    wait = limits.LOCK_WAIT_SECONDS if wait is None else wait
    lock = FileLock(path)
    try:
        lock.acquire(timeout=wait, poll_interval=0.02)
    except Timeout:
        raise KataError(
            f"Another process still holds {path} after {wait:g} seconds.",
            "Wait for that kata command or stop it, then try again. Don't delete the lock file.",
            code="locked",
        ) from None
    try:
        yield
    finally:
        lock.release()


def private_folder(files: Files, name: str, parent: Path | None = None) -> Path:
    """Return a folder of `.kata/` that has its own `.gitignore`, making it if it is missing."""
    folder = files.safe((parent or files.kata_dir) / checked_name(name))
    if not files.exists(folder / ".gitignore"):
        disk.replace_file(folder / ".gitignore", b"*\n")
    return folder
