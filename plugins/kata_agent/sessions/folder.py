"""The folder that holds a project's sessions."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from kata import InvalidInput, KataError, NotFound, warn
from kata_agent.sessions import journal
from kata_agent.sessions.entries import Entry, Header
from kata_agent.sessions.session import Session, name_in


@dataclass(frozen=True)
class SessionInfo:
    id: str
    name: str | None
    changed: datetime
    cwd: str
    parent: str | None


class Sessions:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def create(self, cwd: Path | str, parent: str | None = None) -> Session:
        return self._start(Header(id=secrets.token_hex(6), cwd=str(cwd), parent=parent))

    def fork(self, session: Session) -> Session:
        """A copy of the current branch. It is no child of the original, so `latest` can find it."""
        source = session.header
        header = Header(id=secrets.token_hex(6), cwd=source.cwd, parent=source.parent, forked_from=session.id)
        return self._start(header, session.branch_entries())

    def open(self, id_or_prefix: str) -> Session:
        matches = [path for path in self._paths() if id_or_prefix and path.stem.startswith(id_or_prefix)]
        if not matches:
            raise NotFound(f"There is no session '{id_or_prefix}' in {self.folder}.")
        if len(matches) > 1:
            ids = ", ".join(path.stem for path in matches)
            raise InvalidInput(f"More than one session starts with '{id_or_prefix}'.", f"Choose from: {ids}.")
        return Session(matches[0])

    def latest(self) -> Session:
        for info in self.all():
            if info.parent is None:
                return Session(self._path(info.id))
        raise NotFound(f"There is no session to continue in {self.folder}.", "Start a new session.")

    def all(self) -> list[SessionInfo]:
        """Latest change first. A file that can't be read is left out, with a warning."""
        found = []
        for path in self._paths():
            try:
                header = journal.read_header(path)
                name = name_in(journal.read_entries(path, header))
            except KataError as error:
                warn(error.message)
                continue
            changed = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            found.append((header.time, SessionInfo(path.stem, name, changed, header.cwd, header.parent)))
        # File times are coarse, so the time of creation settles a tie.
        found.sort(key=lambda pair: (pair[1].changed, pair[0]), reverse=True)
        return [info for _, info in found]

    def _start(self, header: Header, entries: Iterable[Entry] = ()) -> Session:
        path, ignore = self._path(header.id), self.folder / ".gitignore"
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not ignore.exists():
                ignore.write_text("*\n")
            journal.create(path, header, entries)
        except OSError as error:
            raise KataError(f"Can't start a session in {self.folder}: {error.strerror}.") from error
        return Session(path)

    def _path(self, session_id: str) -> Path:
        return self.folder / f"{session_id}.jsonl"

    def _paths(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"))
