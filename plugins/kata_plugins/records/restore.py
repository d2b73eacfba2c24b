"""Compare a project's files with their kept copy: put back what was lost, and keep what is new.

A file that differs was either written by git, which may have rolled it back, or edited by hand. An edit stands.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from kata import replace_file, warn
from kata_plugins.git.api import Git
from kata_plugins.records import layout
from kata_plugins.records.borrowing import give_back_later
from kata_plugins.records.ignoring import mark_ignored_folders
from kata_plugins.records.kept import Kept
from kata_plugins.records.merge import encoded, merge_json, merge_logs, parsed, updated_at, whole_lines
from kata_plugins.records.ref import Ref, read_blobs
from kata_plugins.records.views import rebuild_views

_CONFIG = "config.json"


def restore(kept: Kept, locks: Iterable[str]) -> None:
    """Compare the records that these locks guard, and all that may have changed since the last comparison."""
    with kept.lock():
        comparison = _Comparison(kept)
        comparison.make(set(locks))
        if not comparison.restored:
            return
        if not comparison.conflicts and give_back_later(kept):
            more = " A stash or another branch has them too, so they go again if this command changes nothing."
        elif _CONFIG in comparison.restored:
            more = f" To start afresh, delete it and run `kata init`. To leave kata, delete {kept.path.parent} too."
        else:
            more = " To remove a record for good, delete it there too."
    warn(
        f"{len(comparison.restored)} file(s) of {kept.kata_dir} had been removed, rolled back or left in conflict, "
        f"and were put back from {kept.path}.{more}"
    )


def join_logs(kept: Kept, name: str) -> None:
    """Give a log, in both places, the lines that either has. The caller holds the copy's lock."""
    present, copy = (kept.kata_dir / name).read_bytes(), kept.read(name) or b""
    joined = present if present.startswith(copy) else merge_logs(b"", present, whole_lines(copy))
    if joined.splitlines() == present.splitlines():
        kept.keep(name)
    else:
        kept.write(name, joined)


class _Comparison:
    def __init__(self, kept: Kept) -> None:
        self._kept = kept
        self._git = Git(kept.kata_dir)
        self._index_note = kept.note_file("index.json")
        self.restored: list[str] = []

    def make(self, locks: set[str]) -> None:
        kept = self._kept
        last, stamp = kept.last_stamp(), kept.stamp()
        if stamp != last and not self._compare_method():
            return
        if not last and Ref(kept).exists():
            Ref(kept).fill_copy()  # Otherwise a sync would take the records that a new copy lacks for removed ones.
        has_new_index = stamp[:1] != last[:1]
        if stamp != last:
            here, there = layout.run_ids(kept.kata_dir), layout.run_ids(kept.path)
            tracked = {*self._last_index, *self._index} if has_new_index else ()
            locks |= {layout.PROJECT_LOCK, *(here ^ there), *map(layout.lock_of, tracked)}
            locks |= {run for run in here & there if not last or not kept.is_same(f"runs/{run}/events.jsonl")}
            for name in layout.files_in(kept.path, layout.LOANS):
                if not (kept.kata_dir / name).exists():
                    kept.put_back(name)
        # A cycle must never name a run that is not there yet.
        for lock in sorted(locks, key=lambda lock: lock == layout.PROJECT_LOCK):
            self._compare_records(lock)
        mark_ignored_folders(kept)
        if has_new_index and self._index != self._last_index:
            replace_file(self._index_note, json.dumps(self._index).encode())
        kept.save_stamp(stamp)

    def _compare_method(self) -> bool:
        """Keep the method too, and put it back if no branch has it. Return False if the project is gone for good."""
        kept = self._kept
        present, copies = layout.method_files(kept.kata_dir), layout.method_files(kept.path)
        if _CONFIG in present:
            for name in present:
                if not kept.is_same(name):
                    kept.keep(name)
            for name in copies - present:
                (kept.path / name).unlink()
        elif _CONFIG in copies:
            config = f":(literal){(kept.kata_dir / _CONFIG).relative_to(kept.top).as_posix()}"
            is_committed = Git(kept.top).ask("rev-list", "-1", "--branches", "--remotes", "--", config)
            # The config comes last, so that a killed command leaves the rest to the next one.
            for name in () if is_committed else sorted(copies - present, key=lambda name: name == _CONFIG):
                self._put_back(name)
        return kept.kata_dir.is_dir()

    def _compare_records(self, lock: str) -> None:
        kept, count = self._kept, len(self.restored)
        present, copies = layout.records_of(kept.kata_dir, lock), layout.records_of(kept.path, lock)
        differing = sorted((name for name in present | copies if not kept.is_same(name)), key=layout.writing_order)
        for name in differing:
            if name not in present:
                if not (kept.kata_dir / name).is_symlink():
                    self._put_back(name)
            elif name not in copies:
                kept.keep(name)
            else:
                self._settle(name)
        if lock != layout.PROJECT_LOCK and present and len(self.restored) > count:
            rebuild_views(kept, lock)

    def _put_back(self, name: str) -> None:
        self._kept.put_back(name)
        self.restored.append(name)

    def _settle(self, name: str) -> None:
        """Decide between two versions of a file."""
        kept = self._kept
        present, copy = (kept.kata_dir / name).read_bytes(), kept.read(name) or b""
        if present.splitlines() == copy.splitlines():
            kept.keep(name)
        elif layout.is_log(name):
            is_edit = present.splitlines()[:1] == copy.splitlines()[:1] and not copy.startswith(present)
            if is_edit and not self._is_from_git(name):
                kept.keep(name)
            else:
                join_logs(kept, name)
        elif merged := self._merged(name, present, copy):
            kept.write(name, merged)
        else:
            kept.keep(name)
        if (kept.kata_dir / name).read_bytes() != present:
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
