"""Compare a project's files with their mirror: put back what was lost, and keep what is new.

A file that differs was either written by git, which may have rolled it back, or edited by hand. An edit stands.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from kata import replace_file, warn
from kata_plugins.git.api import Git
from kata_plugins.records import layout
from kata_plugins.records.ignoring import mark_ignored_folders
from kata_plugins.records.merge import encoded, merge_json, merge_logs, parsed, updated_at, whole_lines
from kata_plugins.records.mirror import Mirror
from kata_plugins.records.ref import Ref, read_blobs
from kata_plugins.records.stashes import undo_restore_at_exit
from kata_plugins.records.views import rebuild_views

_CONFIG = "config.json"


def restore(mirror: Mirror, locks: Iterable[str]) -> None:
    """Compare the records that these locks guard, and all that may have changed since the last comparison."""
    with mirror.lock():
        comparison = _Comparison(mirror)
        comparison.make(set(locks))
        if not comparison.restored:
            return
        if not comparison.conflicts and undo_restore_at_exit(mirror):
            more = " A stash or another branch has them too, so kata undoes this if the command changes nothing."
        elif _CONFIG in comparison.restored:
            more = (
                f" To start afresh, delete .kata and run `kata init`. To leave kata, delete {mirror.path.parent} too."
            )
        else:
            more = " To remove a record for good, delete it there too."
    warn(
        f"{len(comparison.restored)} file(s) of {mirror.kata_dir} had been removed, rolled back or left in conflict, "
        f"and were put back from {mirror.path}.{more}"
    )


def join_logs(mirror: Mirror, name: str) -> None:
    """Give a log, in both places, the lines that either has. The caller holds the mirror's lock."""
    present, copy = (mirror.kata_dir / name).read_bytes(), mirror.read(name) or b""
    joined = present if present.startswith(copy) else merge_logs(b"", present, whole_lines(copy))
    if joined.splitlines() == present.splitlines():
        mirror.keep(name)
    else:
        mirror.write(name, joined)


class _Comparison:
    def __init__(self, mirror: Mirror) -> None:
        self._kept = mirror
        self._git = Git(mirror.kata_dir)
        self._index_note = mirror.note_file("index.json")
        self.restored: list[str] = []

    def make(self, locks: set[str]) -> None:
        mirror = self._kept
        last, stamp = mirror.last_stamp(), mirror.stamp()
        if stamp != last and not self._compare_method():
            return
        if not last and Ref(mirror).exists():
            Ref(mirror).fill_copy()  # Otherwise a sync would take the records that a new copy lacks for removed ones.
        has_new_index = stamp[:1] != last[:1]
        if stamp != last:
            here, there = layout.run_ids(mirror.kata_dir), layout.run_ids(mirror.path)
            tracked = {*self._last_index, *self._index} if has_new_index else ()
            locks |= {layout.PROJECT_LOCK, *(here ^ there), *map(layout.lock_of, tracked)}
            locks |= {run for run in here & there if not last or not mirror.is_same(f"runs/{run}/events.jsonl")}
            for name in (name for folder in layout.NOTE_FOLDERS for name in layout.files_in(mirror.path, folder)):
                if not (mirror.kata_dir / name).exists():
                    mirror.put_back(name)
        # A cycle must never name a run that is not there yet.
        for lock in sorted(locks, key=lambda lock: lock == layout.PROJECT_LOCK):
            self._compare_records(lock)
        mark_ignored_folders(mirror)
        if has_new_index and self._index != self._last_index:
            replace_file(self._index_note, json.dumps(self._index).encode())
        mirror.save_stamp(stamp)

    def _compare_method(self) -> bool:
        """Keep the method too, and put it back if no branch has it. Return False if the project is gone for good."""
        mirror = self._kept
        present, copies = layout.method_files(mirror.kata_dir), layout.method_files(mirror.path)
        if _CONFIG in present:
            for name in present:
                if not mirror.is_same(name):
                    mirror.keep(name)
            for name in copies - present:
                (mirror.path / name).unlink()
        elif _CONFIG in copies:
            config = f":(literal){(mirror.kata_dir / _CONFIG).relative_to(mirror.top).as_posix()}"
            is_committed = Git(mirror.top).ask("rev-list", "-1", "--branches", "--remotes", "--", config)
            # The config comes last, so that a killed command leaves the rest to the next one.
            for name in () if is_committed else sorted(copies - present, key=lambda name: name == _CONFIG):
                self._put_back(name)
        return mirror.kata_dir.is_dir()

    def _compare_records(self, lock: str) -> None:
        mirror, count = self._kept, len(self.restored)
        present, copies = layout.records_of(mirror.kata_dir, lock), layout.records_of(mirror.path, lock)
        differing = sorted((name for name in present | copies if not mirror.is_same(name)), key=layout.writing_order)
        for name in differing:
            if name not in present:
                if not (mirror.kata_dir / name).is_symlink():
                    self._put_back(name)
            elif name not in copies:
                mirror.keep(name)
            else:
                self._settle(name)
        if lock != layout.PROJECT_LOCK and present and len(self.restored) > count:
            rebuild_views(mirror, lock)

    def _put_back(self, name: str) -> None:
        self._kept.put_back(name)
        self.restored.append(name)

    def _settle(self, name: str) -> None:
        """Decide between two versions of a file."""
        mirror = self._kept
        present, copy = (mirror.kata_dir / name).read_bytes(), mirror.read(name) or b""
        if present.splitlines() == copy.splitlines():
            mirror.keep(name)
        elif layout.is_log(name):
            is_edit = present.splitlines()[:1] == copy.splitlines()[:1] and not copy.startswith(present)
            if is_edit and not self._is_from_git(name):
                mirror.keep(name)
            else:
                join_logs(mirror, name)
        elif merged := self._merged(name, present, copy):
            mirror.write(name, merged)
        else:
            mirror.keep(name)
        if (mirror.kata_dir / name).read_bytes() != present:
            self.restored.append(name)

    def _merged(self, name: str, present: bytes, copy: bytes) -> bytes | None:
        """Return what a file other than a log should hold, or None if it is right as it is."""
        is_json = name.endswith(".json") and not layout.is_artifact(name)
        if is_json and name in self.conflicts and parsed(present) is None:
            sides = read_blobs(self._git, self.conflicts[name])
            base, ours, theirs = (parsed(sides.get(stage)) for stage in "123")
            return encoded(merge_json(base, ours, theirs)) if ours and theirs else None
        if not self._is_from_git(name):
            return None
        if self._index[name] == self._last_index.get(name):
            return copy  # Git has brought nothing new, and has only undone kata's changes.
        ours, theirs = parsed(present), parsed(copy)
        if not (is_json and ours and theirs):
            return None
        is_older = updated_at(ours) < updated_at(theirs)
        has_base = name in self._last_index and not is_older
        base = parsed(read_blobs(self._git, {name: self._last_index[name]}).get(name)) if has_base else None
        merged = merge_json(base, ours, theirs)
        return None if merged == ours else encoded(merged)

    def _is_from_git(self, name: str) -> bool:
        return name in self._index and name not in self._modified

    @cached_property
    def _modified(self) -> set[str]:
        return set(self._list_files("--modified"))

    @cached_property
    def _index(self) -> dict[str, str]:
        """The blob of each record that git tracks."""
        return {name: blob for name, blob, stage in self._index_entries if stage == "0"}

    @cached_property
    def _last_index(self) -> dict[str, str]:
        """The same, as it was at the last comparison."""
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._index_note.read_bytes()))
        return {}

    @cached_property
    def conflicts(self) -> dict[str, dict[str, str]]:
        """The blobs of each record that git could not merge, by git's number of the side."""
        conflicts: dict[str, dict[str, str]] = {}
        for name, blob, stage in self._index_entries:
            if stage != "0":
                conflicts.setdefault(name, {})[stage] = blob
        return conflicts

    @cached_property
    def _index_entries(self) -> list[tuple[str, str, str]]:
        entries = []
        for line in self._list_files("--stage"):
            facts, _, name = line.partition("\t")
            _, blob, stage = facts.split()
            if layout.is_record(name):
                entries.append((name, blob, stage))
        return entries

    def _list_files(self, option: str) -> list[str]:
        return (self._git.ask("ls-files", "-z", option, "--", *layout.RECORD_FOLDERS) or "").split("\0")[:-1]
