"""Reading and writing a session's append-only JSONL file."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from kata import DamagedFile, KataError, warn
from kata_agent.sessions.entries import VERSION, Entry, Header, Line
from kata_agent.sessions.masking import without_secrets

#: For each old version, what turns one of its lines, the header included, into a line of the next version.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {}


def create(path: Path, header: Header, entries: Iterable[Entry] = ()) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(b"".join([_encoded(header), *(_encoded(without_secrets(one, header)) for one in entries)]))


def append(path: Path, header: Header, entry: Entry) -> None:
    try:
        with open(path, "ab+", opener=lambda name, flags: os.open(name, flags & ~os.O_CREAT)) as file:
            file.seek(-1, os.SEEK_END)
            # A torn line must not swallow the entry that follows it.
            start = b"" if file.read(1) == b"\n" else b"\n"
            # An old file is never rewritten, so a newer line in it states its own version.
            own_version = {} if header.version == VERSION else {"version": VERSION}
            file.write(start + _encoded(without_secrets(entry, header), **own_version))
    except OSError as error:
        raise KataError(f"Can't write to the session {path}: {error.strerror}.") from error


def read_header(path: Path) -> Header:
    """The header in today's form, though `version` stays the one that the file was made with."""
    try:
        with path.open("rb") as file:
            data = json.loads(file.readline())
        return Header.model_validate({**_migrated(data, data["version"], path), "version": data["version"]})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedFile(f"The session {path} has no readable header.", "Start a new session.") from error


def read_entries(path: Path, header: Header) -> Iterator[Entry]:
    with path.open("rb") as file:
        file.readline()
        for number, line in enumerate(file, start=2):
            if not line.strip():
                continue
            try:
                data = json.loads(line)
                yield _entry().validate_python(_migrated(data, data.get("version", header.version), path))
            except (ValueError, KeyError, TypeError, AttributeError):
                warn(f"Line {number} of {path} is damaged, and was skipped.")


def _migrated(data: dict[str, Any], version: int, path: Path) -> dict[str, Any]:
    if version > VERSION:
        raise KataError(
            f"The session {path} has format version {version}, and this kata reads up to {VERSION}.",
            "Upgrade kata, or start a new session.",
            code="newer-format",
        )
    for step in range(version, VERSION):
        data = MIGRATIONS[step](data)
    return data


def _encoded(line: Line, **extra: int) -> bytes:
    return json.dumps({**line.model_dump(mode="json", by_alias=True), **extra}).encode() + b"\n"


@cache
def _entry() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)
