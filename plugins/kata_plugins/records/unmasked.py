"""Mask the records that were stored with their secrets, before a sync shares them.

Release 0.2.0 and those before it masked little. A record may also have been edited by hand, or hold a value that has
only since become a secret.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kata import Project, Store, title_of, warn
from kata_plugins.git.api import linked_places
from kata_plugins.records.layout import PROJECT_LOCK, is_artifact, is_log, lock_of
from kata_plugins.records.merge import encoded, parsed
from kata_plugins.records.mirror import Mirror
from kata_plugins.records.views import rebuild_views

_MASK = "[redacted]"
#: The store leaves what these keys hold as it is, since today it comes from a text that was masked or checked before.
_DERIVED_KEYS = ("checks", "command", "grounds", "subject", "topic")
_FILE_KEYS = ("artifactPaths", "file", "filePath", "synthesisArtifact")
#: Each is the key of a title, and that of the text from which it may have been cut in the middle of a secret.
_TITLES = {"title": "description", "betTitle": "betDescription"}


def mask_records(project: Project, mirror: Mirror, names: Iterable[str]) -> None:
    """Rewrite those of the records that hold a secret or a path of this machine. Each is backed up first."""
    store, count = project.store, 0
    for name in sorted(names):
        if _masked_content(store, name) is None:
            continue
        with store.change(lock_of(name)):
            content = _masked_content(store, name)  # The file may have changed before the lock was taken.
            if content is None:
                continue
            store.back_up(store.path / name)
            count += 1
            with mirror.lock():
                mirror.write(name, content)
                if lock_of(name) != PROJECT_LOCK:
                    rebuild_views(mirror, lock_of(name))
    if count:
        warn(
            f"{count} record(s) held secrets or paths of this machine, and were masked before they were shared. "
            f"The originals are in {store.path / 'backups'}."
        )


def _masked_content(store: Store, name: str) -> bytes | None:
    """Return what a record should hold, or None if it is right as it is."""
    file = store.path / name
    if not file.is_file():
        return None
    present = file.read_bytes()
    is_json = name.endswith(".json") and not is_artifact(name)
    if (is_json or is_log(name)) and _is_plainly_clean(store, present):
        return None
    if is_log(name):
        content = b"".join(_masked_line(store, line) for line in present.splitlines(keepends=True))
    elif is_json and (record := parsed(present)):
        masked = _masked_record(store, record)
        if name.startswith("cycles/") and "name" in masked:
            masked = masked | {"name": store.masked(masked["name"])}
        content = present if masked == record else encoded(masked)
    else:
        with store.masked_copy(file) as copy:
            content = copy.read_bytes()
    return None if content == present else content


def _is_plainly_clean(store: Store, content: bytes) -> bool:
    """Try a file as one text, which is much quicker than trying each of its records."""
    text = content.decode(errors="replace")
    return '"/' not in text and store.masked(text) == text


def _masked_line(store: Store, line: bytes) -> bytes:
    record = parsed(line)
    if record is None:
        return store.masked(line.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if record.get("type") == "gates-kept":  # This is 0.2.0's plan, whose commands have to run as they are written.
        return line
    masked = _masked_record(store, record)
    text = json.dumps(masked, ensure_ascii=False, separators=(",", ":")) + "\n"
    return line if masked == record else text.encode(errors="backslashreplace")


def _masked_record(store: Store, record: dict[str, Any]) -> dict[str, Any]:
    return store.masked(dict(_as_stored_today(store, record)))


def _as_stored_today(store: Store, value: Any, key: str = "") -> Any:
    """Return a JSON value with today's form of what `Store.masked` leaves alone. `key` is the one that holds it."""
    if key == "plan":
        return value
    if isinstance(value, list):
        return [_as_stored_today(store, item, key) for item in value]
    if isinstance(value, dict):
        return {inner: _as_stored_today(store, item, inner) for inner, item in _retitled(store, value).items()}
    if not isinstance(value, str):
        return value
    if key in _DERIVED_KEYS:
        masked = store.masked(value)
        return masked if masked.count(_MASK) > value.count(_MASK) else value
    if key in _FILE_KEYS and os.path.isabs(value):
        in_run = value.partition("/.kata/runs/")[2].partition("/")[2]
        return in_run or store.masked(value)
    return _tree(store, Path(value)) if key == "workDir" and os.path.isabs(value) else value


def _retitled(store: Store, record: dict[str, Any]) -> dict[str, Any]:
    for title, source in _TITLES.items():
        text = record.get(source)
        if isinstance(text, str) and record.get(title) == title_of(text) != text:
            record = record | {title: title_of(store.masked(text))}
    return record


def _tree(store: Store, folder: Path) -> str:
    """Return a `workDir` that leads to the same folder, without naming this machine's user."""
    root = store.path.parent.resolve()
    if folder.resolve().is_relative_to(root):
        return os.path.relpath(folder.resolve(), root)
    names = (name for name, tree in linked_places(root).items() if tree.folder == folder.resolve())
    return next((f"tree:{name}" for name in names), store.masked(str(folder)))
