"""Keep notes of the files that the setup and the checks have written in a worktree. They are in git's own folder."""

import json
from collections.abc import Collection
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path

from kata import replace_file

#: A worktree has this file only if kata set it up.
NOTES_FILE = "kata-output"
_REWRITTEN_FILE = "kata-rewritten"


class OutputNotes:
    """Which command wrote which file. A file's version is its id in the last commit when the note was made."""

    def __init__(self, top: Path, git_dir: Path, common_dir: Path) -> None:
        self._top = top
        self._own, self._shared = git_dir / NOTES_FILE, common_dir / _REWRITTEN_FILE
        #: For each file that a command wrote: its version, its content after that, and the command.
        self.written = _read(self._own)
        #: For each file that a command writes every time, in any worktree: its version, and the command.
        self.rewritten = _read(self._shared) if self._own.exists() else {}

    def writer_of(self, path: str, committed: str) -> str | None:
        """Return the command whose output the file is, or None. `committed` is its present version."""
        match self.rewritten.get(path):
            case [_, command] if (self._top / path).exists():
                return command
        match self.written.get(path):
            case [version, content, command] if version == committed and content == self._content(path):
                return command
        return None

    def add_written(self, versions: dict[str, str], command: str) -> None:
        self.written |= {path: [version, self._content(path), command] for path, version in versions.items()}
        replace_file(self._own, json.dumps(self.written).encode())

    def set_rewritten(self, versions: dict[str, str], command: str, *, but: Collection[str]) -> None:
        """Note that the command writes these files every time, apart from those in `but`, which are forgotten."""
        notes = self.rewritten | {path: [version, command] for path, version in versions.items()}
        self.rewritten = {path: note for path, note in notes.items() if path not in but}
        replace_file(self._shared, json.dumps(self.rewritten).encode())

    def _content(self, path: str) -> str:
        file = self._top / path
        with suppress(OSError):
            if file.is_symlink():
                return str(file.readlink())
            with file.open("rb") as opened:
                return file_digest(opened, "sha256").hexdigest()
        return ""


def _read(file: Path) -> dict[str, list[str]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(file.read_bytes()))
    return {}
