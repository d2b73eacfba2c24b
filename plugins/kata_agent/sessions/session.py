"""One conversation: a tree of entries, and the leaf that it goes on from."""

import secrets
from collections.abc import Hashable, Iterable
from pathlib import Path

from kata import NotFound
from kata_agent.provider.messages import AssistantMessage, Message, UserMessage
from kata_agent.sessions import journal
from kata_agent.sessions.entries import Entry, Info, MessageEntry, ModelChange
from kata_agent.sessions.history import History
from kata_plugins.processes.api import mask_secrets

_LONGEST_NAME = 60


class Session:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header = journal.read_header(path)
        self.id = path.stem
        #: The id of the entry that the next one will follow.
        self.leaf: str | None = None
        #: Compactions that gained nothing, and are not worth paying for again.
        self.useless_compactions: set[Hashable] = set()
        self._entries: dict[str, Entry] = {}
        self._parents: dict[str, str | None] = {}
        for entry in journal.read_entries(path, self.header):
            if entry.id not in self._entries:
                self._link(entry)

    @property
    def name(self) -> str | None:
        return name_in(self._entries.values())

    @property
    def model(self) -> str | None:
        """The `provider/name` that was last used on this branch."""
        for entry in reversed(self.branch_entries()):
            if isinstance(entry, ModelChange):
                return entry.model
            if isinstance(entry, MessageEntry) and isinstance(entry.message, AssistantMessage):
                return entry.message.model
        return None

    def set_model(self, name: str) -> None:
        if name != self.model:
            self.add(ModelChange(model=name))

    def append(self, message: Message) -> str:
        """Returns the id of the message's entry."""
        if isinstance(message, UserMessage) and self.name is None:
            words = mask_secrets(message.text, [Path(self.header.cwd)]).split()
            if words:
                self.add(Info(name=" ".join(words)[:_LONGEST_NAME].rstrip()))
        return self.add(MessageEntry(message=message))

    def branch(self, entry_id: str) -> None:
        """Go on from an earlier entry. What followed it stays in the file."""
        if entry_id not in self._entries:
            raise NotFound(f"Session {self.id} has no entry '{entry_id}'.")
        # The leaf of a file is its last line, so the move needs a line to outlast this process.
        self._write(Info(), entry_id)

    def add(self, entry: Entry) -> str:
        return self._write(entry, self.leaf)

    def branch_entries(self) -> list[Entry]:
        """The entries from the root to the leaf."""
        entries, at = [], self.leaf
        while at is not None:
            entries.append(self._entries[at])
            at = self._parents[at]
        return entries[::-1]

    def context(self) -> list[Message]:
        """What the model is shown. It is valid to send, whatever happened to the file."""
        return History.of(self.branch_entries()).context()

    def _write(self, entry: Entry, parent_id: str | None) -> str:
        entry_id = entry.id
        while entry_id in self._entries:
            entry_id = secrets.token_hex(4)
        entry = entry.model_copy(update={"id": entry_id, "parent_id": parent_id})
        journal.append(self.path, self.header, entry)
        self._link(entry)
        return entry_id

    def _link(self, entry: Entry) -> None:
        # The child of a damaged line follows the line before that one, so that the earlier history is not cut off.
        is_orphan = entry.parent_id is not None and entry.parent_id not in self._entries
        self._parents[entry.id] = self.leaf if is_orphan else entry.parent_id
        self._entries[entry.id] = entry
        self.leaf = entry.id


def name_in(entries: Iterable[Entry]) -> str | None:
    return next((entry.name for entry in entries if isinstance(entry, Info) and entry.name), None)
