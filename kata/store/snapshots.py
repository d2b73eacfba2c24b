"""How the method and a run stood when a worker's attempt began. As files, these outlast a killed driver."""

import json
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from kata.store import disk
from kata.store.locks import private_folder
from kata.store.method import method_files
from kata.store.state import Store
from kata.store.transaction import writing

Snapshot = dict[str, Any]
_METHOD_FILES = ("config.json", "agent.json")


def method_digests(store: Store) -> dict[str, str]:
    """A digest of each file that says how work is done and judged, by its path in `.kata/`."""
    files = [store.path / name for name in _METHOD_FILES]
    files += store.plugins_dir.glob("[!.#]*.py")
    files += method_files(store.path).values()
    return {file.relative_to(store.path).as_posix(): digest(file) for file in files if file.is_file()}


def digest(file: Path, length: int | None = None) -> str:
    """Of the file's first `length` bytes, by default all. Empty if it can't be read."""
    summed = sha256()
    try:
        with file.open("rb") as content:
            left = os.fstat(content.fileno()).st_size if length is None else length
            while left > 0 and (block := content.read(min(left, 1 << 20))):
                summed.update(block)
                left -= len(block)
    except OSError:
        return ""
    return summed.hexdigest()


def read_snapshots(store: Store) -> dict[str, Snapshot]:
    """By the run's id."""
    snapshots = {}
    for file in sorted((store.path / "locks" / "attempts").glob("*.json")):
        with suppress(OSError, ValueError):  # Its attempt has just ended.
            snapshots[file.stem] = json.loads(file.read_bytes())
    return snapshots


def write_snapshot(store: Store, run_id: str, snapshot: Snapshot | None) -> None:
    """None removes it."""
    with writing(store.path):
        file = store.files.safe(private_folder(store.files, "locks") / "attempts" / f"{run_id}.json")
        if snapshot is None:
            disk.remove(file)
        else:
            disk.replace_file(file, json.dumps(snapshot).encode())
