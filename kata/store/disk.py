"""The ways in which kata changes a file. Each is durable, and whole or not done."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

TEMPORARY_SUFFIX = ".kata-tmp"


def write_temp(folder: Path, chunks: Iterable[bytes], mode: int = 0o666) -> Path:
    """Write a new temporary file in `folder`, ready to be moved into place."""
    folder.mkdir(parents=True, exist_ok=True)
    temporary = folder / f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}"
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    return temporary


def move(temporary: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(temporary, target)
    _sync_folder(target.parent)


def replace_file(target: Path, content: bytes, *, private: bool = False) -> None:
    """Write a file whole or not at all. It keeps its mode and owner; a new `private` one is for its owner alone."""
    target = Path(os.path.realpath(target))  # A link stays a link.
    old = target.stat() if target.exists() else None
    # The file may be a secret, so nobody else may read its draft.
    temporary = write_temp(target.parent, [content], 0o600 if old or private else 0o666)
    try:
        if old:
            with suppress(OSError):
                os.chown(temporary, old.st_uid, old.st_gid)
            temporary.chmod(stat.S_IMODE(old.st_mode))
        move(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def append(log: Path, line: bytes) -> None:
    """Add a line, first closing off a last line that was left unfinished."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a+b", buffering=0) as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            if file.read(1) != b"\n":
                line = b"\n" + line
        try:
            while line:
                line = line[file.write(line) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
    if not size:
        _sync_folder(log.parent)


def keep(path: Path, spare: Path) -> None:
    """Link a file's present content to `spare`, so that a rename, which needs no free space, can restore it."""
    spare.parent.mkdir(exist_ok=True)
    try:
        os.link(path, spare)
    except OSError:  # Not every file system has hard links.
        shutil.copy2(path, spare)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    # Some network file systems can't do this, and need not.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
