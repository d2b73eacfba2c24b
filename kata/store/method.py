"""The method as a whole: its files, its version, and the log of changes to it."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from kata.store.definitions import METHOD_FOLDERS
from kata.store.paths import checked_name
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.models.change import AppliedChange

_CHANGES = "method/changes"


def method_files(folder: Path) -> dict[str, Path]:
    """The steps, flavors, katas and prompts of a folder that is laid out as `.kata/` is, by their paths in it."""
    found = sorted(file for name in METHOD_FOLDERS for file in (folder / name).rglob("*"))
    # An editor's swap and backup files are no part of it.
    kept = [file for file in found if file.is_file() and file.name[0] not in ".#" and file.name[-1] != "~"]
    return {file.relative_to(folder).as_posix(): file for file in kept}


def text_digest(content: bytes) -> str:
    """Git may give one text either line ending."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]


def method_version(store: Store) -> str:
    """It differs when a file of the method, the config, or a learning that no cooldown wrote does."""
    files = method_files(store.path) | ({"config": store.config_file} if store.config_file.exists() else {})
    parts = [(name, text_digest(file.read_bytes())) for name, file in files.items()]
    learnings = [one for one in store.learnings() if one.cycle_id is None and not one.archived]
    parts += sorted((learning.stage_type or learning.category, learning.content) for learning in learnings)
    return text_digest(ascii(parts).encode())


def change_file(store: Store, change_id: str) -> Path:
    return store.path / _CHANGES / f"{checked_name(change_id, 'change id')}.json"


def method_changes(store: Store) -> list[AppliedChange]:
    """Oldest first."""
    from kata.models.change import AppliedChange

    changes = store.files.readable_records(store.path / _CHANGES, AppliedChange)
    return sorted(changes, key=lambda change: change.applied_at)
