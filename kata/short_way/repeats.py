"""Tell a repeated `done` from one for the following step, by whether anything was done in between."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any

from kata.git import Git
from kata.run.state import RunState
from kata.run.trees import known_tree
from kata.store.disk import replace_file
from kata.store.locks import private_folder
from kata.workspace import Workspace


class LastDone:
    """A note of the run's last `done`. It is written before that changes anything, so a crash leaves one too."""

    def __init__(self, workspace: Workspace, state: RunState, riders: object) -> None:
        """`riders` are this call's summary, decisions and gaps, or None if it has none."""
        self._drafts = private_folder(workspace.store.files, "scratch") / state.id
        self._file = self._drafts / ".last-done.json"
        self._folder = state.folder
        self._git = Git(known_tree(workspace, state))
        self._riders = riders and _digest(riders)
        self._note: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            self._note = dict(json.loads(self._file.read_bytes()))

    def is_repeated_at(self, step: str) -> bool:
        """Whether the last call was for another step, and nothing has changed since."""
        note = self._note
        if not note or note.get("step") == step or self._riders not in (None, note.get("riders")):
            return False
        # A call that was killed has left no tree to compare with.
        return note.get("drafts") == self._drafts_digest() and note.get("tree") in (None, self._git.tree_id())

    def begin(self, step: str) -> None:
        self._write({"step": step, "riders": self._riders, "drafts": self._drafts_digest()})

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
