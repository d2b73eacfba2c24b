"""Bring a user's file into a run as a stream, with its secrets masked, and never over different content."""

import filecmp
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from kata.errors import InvalidInput, NotFound
from kata.models.base import now
from kata.store import disk, limits
from kata.store.files import Files
from kata.store.locks import private_folder
from kata.store.masking import masked_chunks
from kata.store.paths import confined
from kata.store.transaction import Transaction, writing


@contextmanager
def staged_copy(files: Files, source: Path, work_dir: Path) -> Iterator[Path]:
    """Check a file that a user gave, and make its `masked_copy`. Do this before any lock is taken."""
    source = Path(os.path.abspath(source))
    trees = (work_dir.resolve(), files.kata_dir.parent.resolve(), files.kata_dir.resolve())
    # A file elsewhere was named on purpose; a link in the project may have been planted.
    if any(source.is_relative_to(tree) for tree in trees):
        confined(source, *trees)
    if not source.is_file():
        raise NotFound(f"There is no file {source}.", "Write it first, or correct the path.")
    if source.stat().st_size > limits.ARTIFACT_BYTES:
        raise InvalidInput(
            f"{source} is larger than the limit of {limits.size(limits.ARTIFACT_BYTES)} for a recorded file.",
            "Record a summary of it, and keep the file itself elsewhere.",
        )
    with masked_copy(files, source) as copy:
        # An agent may write its file straight into the run, where the secrets would stay beside the masked copy.
        if source.is_relative_to(files.kata_dir / "runs") and not same_content(source, copy):
            with writing(source):
                disk.replace_file(source, copy.read_bytes())
        yield copy


@contextmanager
def masked_copy(files: Files, source: Path) -> Iterator[Path]:
    """A temporary copy of `source`, which is removed unless it is placed. A binary file is copied byte for byte."""
    try:
        file = source.open("rb")
    except OSError as error:
        raise InvalidInput(f"Cannot read {source}: {error.strerror}.") from error
    with file, writing(files.kata_dir):
        folder = private_folder(files, "locks")
        try:
            temporary = disk.write_temp(folder, masked_chunks(file, files.mask))
        except UnicodeError:
            file.seek(0)
            temporary = disk.write_temp(folder, _chunks(file))
    try:
        yield temporary
    finally:
        if temporary.exists():
            disk.remove(temporary)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(limits.MIB):
        yield chunk


def free_place(files: Files, wanted: Path, content: Path) -> Path:
    """Return the first of `wanted`, `name-2.ext` and so on that is free or already holds the same bytes."""
    # Names that differ only in case are one file on Windows and macOS.
    taken = {name.casefold() for name in os.listdir(wanted.parent)} if wanted.parent.is_dir() else set()
    places = (wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}") for number in count(1))
    return next(
        place for place in places if place.name.casefold() not in taken or same_content(files.safe(place), content)
    )


def same_content(one: Path, other: Path) -> bool:
    filecmp.clear_cache()
    return one.is_file() and filecmp.cmp(one, other, shallow=False)


def is_recorded_as(files: Files, draft: Path, copies: Sequence[Path]) -> bool:
    """Return whether one of the copies has the draft's content, either as it is or masked."""
    if any(same_content(copy, draft) for copy in copies):
        return True
    if not copies or draft.stat().st_size > limits.ARTIFACT_BYTES:
        return False
    with masked_copy(files, draft) as masked:
        return any(same_content(copy, masked) for copy in copies)


def keep_as(files: Files, change: Transaction, staged: Path, place: Path) -> None:
    """Put a staged file at `place`. Different content that is already there is first copied aside."""
    if same_content(files.safe(place), staged):
        disk.remove(staged)  # Now, so that the commit is the command's last write.
        return
    if place.exists():
        with masked_copy(files, place) as earlier:
            change.place(earlier, free_place(files, place.with_stem(f"{place.stem}-earlier"), earlier))
    change.place(staged, place)


def back_up(files: Files, source: Path) -> Path:
    """Copy a file of `.kata/` into `backups/`, as it is, and return where."""
    wanted = private_folder(files, "backups") / now().strftime("%Y%m%dT%H%M%SZ") / source.relative_to(files.kata_dir)
    with files.safe(source).open("rb") as file:
        copy = disk.write_temp(files.safe(wanted.parent), _chunks(file))
    place = free_place(files, wanted, copy)
    disk.move(copy, place)
    return place
