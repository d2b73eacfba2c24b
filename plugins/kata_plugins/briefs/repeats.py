"""Tell a repeated `done` from one for the following step, by whether anything was done in between."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any

from kata import Project, RunState, replace_file
from kata_plugins.git.api import Git


class LastDone:
    """A note of the run's last `done`. It is written before that changes anything, so a crash leaves one too."""

    def __init__(self, project: Project, state: RunState, notes: object) -> None:
        """`notes` are this call's summary, decisions and gaps, or None if it has none."""
        self._drafts = project.private_folder("scratch") / state.id
        self._file = self._drafts / ".last-done.json"
        self._folder = state.folder
        self._git = Git(state.tree or project.work_dir)
        self._notes = notes and _digest(notes)
        self._note: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            self._note = dict(json.loads(self._file.read_bytes()))

    def is_repeated_at(self, step: str) -> bool:
        """Return whether the last call was for another step, and nothing has changed since."""
        note = self._note
        if not note or note.get("step") == step or self._notes not in (None, note.get("notes")):
            return False
        # A call that was killed has left no tree to compare with.
        return note.get("drafts") == self._drafts_digest() and note.get("tree") in (None, self._git.tree_id())

    def begin(self, step: str) -> None:
        """Note that a `done` of this step is under way."""
        self._write({"step": step, "notes": self._notes, "drafts": self._drafts_digest()})

    def end(self, *, needs_a_file: bool) -> None:
        """Note the tree only now, since the gates' own commands may have left files.

        A step that `needs_a_file` can't be completed by accident, so there the tree that was last checked will do.
        """
        if self._note.get("tree") is None:
            checks = self._folder.checks() if needs_a_file else []
            self._write(self._note | {"tree": checks[-1].tree if checks else self._git.tree_id()})

    def _write(self, note: dict[str, Any]) -> None:
        self._note = note
        replace_file(self._file, json.dumps(note).encode())

    def _drafts_digest(self) -> str:
        files = sorted(path for path in self._drafts.glob("*/*/**/*") if path.is_file())
        return _digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()
