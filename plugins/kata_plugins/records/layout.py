"""Tell which files of `.kata/` are records. A file is named by its path from there, with forward slashes."""

import os
from collections.abc import Iterator
from pathlib import Path

#: Each record in these folders is one JSON file.
FLAT_FOLDERS = ("cycles", "cooldowns", "knowledge/learnings", "proposals")
RECORD_FOLDERS = ("runs", *FLAT_FOLDERS)
#: A run has a note here while `Store.is_teammates` holds for it.
TEAMMATES = "locks/teammates"
#: The notes in these folders are kept but never shared. A run that is out with the fleet has one in the first.
NOTE_FOLDERS = ("locks/loans", TEAMMATES)
#: The store's lock for everything outside the runs.
PROJECT_LOCK = "project"
#: The other folders of a run belong to one machine, as the logs of attempts do.
_RUN_FOLDERS = ("stages", "rounds")
_NOT_THE_METHOD = {folder.partition("/")[0] for folder in RECORD_FOLDERS} | {"locks", "scratch", "backups", "sessions"}


def is_record(name: str) -> bool:
    """Return whether a file is one of those that `kata sync` shares."""
    parts = name.split("/")
    if any(part.lower().startswith(".git") or part.endswith(".kata-tmp") for part in parts):
        return False
    if parts[0] == "runs":
        return len(parts) == 3 or (len(parts) > 3 and parts[2] in _RUN_FOLDERS)
    return "/".join(parts[:-1]) in FLAT_FOLDERS and name.endswith(".json")


def is_artifact(name: str) -> bool:
    """Return whether a record is a user's file, whose name says nothing of its format."""
    return "/artifacts/" in name


def is_log(name: str) -> bool:
    return name.endswith(".jsonl") and not is_artifact(name)


def writing_order(name: str) -> tuple[bool, bool, str]:
    """Sort a run's files so that its events, which make it a run, come after what they point at."""
    return name.endswith("/run.json"), name.endswith("/events.jsonl"), name


def lock_of(name: str) -> str:
    """Return the store's lock that guards a record: its run's id, or else the project's."""
    return name.split("/")[1] if name.startswith("runs/") else PROJECT_LOCK


def run_ids(root: Path) -> set[str]:
    """Return the names of the runs' folders. `root` is `.kata/` or its mirror, here and below."""
    return {entry.name for entry in _entries(root / "runs") if entry.is_dir(follow_symlinks=False)}


def records_of(root: Path, lock: str) -> set[str]:
    """Return the records that one of the store's locks guards."""
    folders = FLAT_FOLDERS if lock == PROJECT_LOCK else [f"runs/{lock}"]
    return {name for folder in folders for name in files_in(root, folder) if is_record(name)}


def all_records(root: Path) -> set[str]:
    return {name for lock in (PROJECT_LOCK, *run_ids(root)) for name in records_of(root, lock)}


def method_files(root: Path) -> set[str]:
    """Return the files that are meant to be committed."""
    names = set()
    for entry in _entries(root):
        if entry.is_file(follow_symlinks=False):
            names.add(entry.name)
        elif entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_THE_METHOD:
            is_private = os.path.exists(os.path.join(entry, ".gitignore"))
            names.update(() if is_private else files_in(root, entry.name))
    return {name for name in names if not name.endswith(".kata-tmp")}


def files_in(root: Path, folder: str) -> Iterator[str]:
    """Yield the plain files at any depth of a folder. No link is followed."""
    for entry in _entries(os.path.join(root, folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from files_in(root, f"{folder}/{entry.name}")
        elif entry.is_file(follow_symlinks=False):
            yield f"{folder}/{entry.name}"


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError):
        return []
