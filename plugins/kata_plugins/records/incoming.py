"""Merge the records of a remote's commit into the project's files."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from zlib import crc32

from kata import Project, damaged, instance_of, warn
from kata_plugins.git.api import Git
from kata_plugins.records.layout import PROJECT_LOCK, TEAMMATES, is_artifact, is_log, lock_of, records_of, writing_order
from kata_plugins.records.merge import encoded, merge_json, merge_logs, parsed
from kata_plugins.records.mirror import Mirror
from kata_plugins.records.ref import read_blobs
from kata_plugins.records.views import rebuild_views


def merge_incoming(project: Project, mirror: Mirror, base: Mapping[str, str], theirs: Mapping[str, str]) -> set[str]:
    """Apply what has changed between two listings of blobs, and return the names of the files that this changed.

    Applying the same changes again does no harm, so repeating a killed sync finishes it.
    """
    by_lock: dict[str, set[str]] = {}
    for name in {*base, *theirs}:
        if base.get(name) != theirs.get(name) or lock_of(name) != PROJECT_LOCK:
            by_lock.setdefault(lock_of(name), set()).add(name)
    changed: set[str] = set()
    # A cycle must never name a run that is not there yet.
    for lock in sorted(by_lock, key=lambda lock: (lock == PROJECT_LOCK, lock)):
        old, new = ({name: side[name] for name in by_lock[lock] if name in side} for side in (base, theirs))
        if old == new:
            continue
        git = Git(mirror.top)
        contents = read_blobs(git, old), read_blobs(git, new)
        with project.store.change(lock):
            if lock != PROJECT_LOCK:
                project.plugins.call("kata_before_write", instance_of(object), strict=True, run=project.store.run(lock))
            with mirror.lock():
                changed |= _merge_files(mirror, lock, *contents)
    return changed


def _merge_files(mirror: Mirror, lock: str, base: dict[str, bytes], theirs: dict[str, bytes]) -> set[str]:
    is_run = lock != PROJECT_LOCK
    names = records_of(mirror.path, lock) if is_run else {*base, *theirs}
    ours = {name: content for name in names if (content := mirror.read(name)) is not None}
    is_changed_here = any(base.get(name) != content for name, content in ours.items())
    if is_run and (not ours or (not theirs and is_changed_here)):
        base = {}  # One side has removed the run and the other has gone on with it, so all of it stays.
    if is_run and _progress(lock, theirs) > _progress(lock, ours):
        mirror.write(f"{TEAMMATES}/{lock}", b"")
    merged: dict[str, bytes | None] = {}
    for name in sorted({*ours, *theirs}, key=writing_order):
        merged |= _merge_file(mirror, name, base.get(name), ours.get(name), theirs.get(name))
    changed = [name for name, content in merged.items() if content != ours.get(name)]
    for name in changed:
        mirror.write(name, merged[name])
    if is_run and is_changed_here:
        rebuild_views(mirror, lock)
    return set(changed)


def _progress(run_id: str, files: dict[str, bytes]) -> tuple[bool, bool]:
    """Return whether these files have the run at all, and whether work on it has begun."""
    return bool(files), b'"type":"run-placed"' in files.get(f"runs/{run_id}/events.jsonl", b"")


def _merge_file(
    mirror: Mirror, name: str, base: bytes | None, ours: bytes | None, theirs: bytes | None
) -> Mapping[str, bytes | None]:
    """Return what to write for one file, by name. None removes a file."""
    is_json = name.endswith(".json") and not is_artifact(name)
    if theirs in (base, ours):
        return {}
    if is_json and theirs is not None and parsed(theirs) is None:
        warn(f"The remote's {name} can't be read as JSON, so it was left out.")
        return {}
    if ours is None or ours == base:
        return {name: theirs}
    if theirs is None:
        return {}
    if is_log(name):
        return {name: merge_logs(base or b"", theirs, ours)}
    if is_json:
        own = parsed(ours)
        if own is None:
            raise damaged(mirror.kata_dir / name, "it is not a JSON object, so the remote's can't be merged into it")
        return {name: encoded(merge_json(parsed(base), parsed(theirs) or {}, own))}
    path = PurePosixPath(name)
    aside = path.with_stem(f"{path.stem}-{crc32(ours):08x}")
    warn(f"Both sides recorded {name}. It now has the remote's content, and yours is beside it as {aside.name}.")
    return {str(aside): ours, name: theirs}
