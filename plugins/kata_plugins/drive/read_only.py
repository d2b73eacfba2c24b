"""Undo what changes during a step that may not edit, such as a review.

No grant can keep a command from writing, and nobody would review what a reviewer has changed. Kata can't tell a
person's edit from the worker's, so all that it undoes is kept in a ref. Nothing is undone in place.
"""

import json
import shlex
from pathlib import Path
from zlib import crc32

from kata import Blocked, replace_file
from kata_plugins.git.api import Snapshot, Tree, Undone, take_snapshot, undo_since
from kata_plugins.wording.api import name_few

#: With these events kata moves the branch itself, and a snapshot from before them no longer applies.
_MOVES = ("run-placed", "pull-fetched")


class ReadOnlyStep:
    """One step in one round. Its snapshot is in a file, so that it outlasts a driver that is killed."""

    def __init__(self, tree: Tree, run_id: str, attempts_folder: Path) -> None:
        self._tree = tree
        moves = sum(event.type in _MOVES for event in tree.project.runs.events(run_id))
        step = crc32(ascii([attempts_folder.parts[-3:], moves]).encode())
        self._file = tree.project.private_folder("locks") / f"{run_id}.{step:08x}.snapshot"

    def begin(self) -> Snapshot:
        snapshot = take_snapshot(self._tree.project.work_dir)
        replace_file(self._file, json.dumps(snapshot).encode())
        return snapshot

    def end(self, snapshot: Snapshot) -> Undone | None:
        self._tree.require_intact()
        undone = undo_since(self._tree.project.work_dir, snapshot)
        self._file.unlink(missing_ok=True)
        return undone

    def end_if_cut_off(self) -> None:
        """Undo what has changed since an attempt that never ended. If anything has, stop so that a person sees it."""
        if not self._file.exists():
            return
        if undone := self.end(Snapshot(*json.loads(self._file.read_bytes()))):
            changed = name_few(undone.paths) or "the branch"
            raise Blocked(
                f"A review was cut off, and the reviewer or a person has changed: {changed}. That was undone.",
                f"\nDrive again to go on without it. {self.how_to_recover(undone)}",
                code="stray-edits",
            )

    def how_to_recover(self, undone: Undone) -> str:
        command = shlex.join(["git", "-C", str(self._tree.project.work_dir), "cherry-pick", "-n", undone.ref])
        return f"It is kept in {undone.ref}. To bring it back: {command}"
