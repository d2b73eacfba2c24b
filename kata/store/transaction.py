"""Change several files as one, under a lock.

Writes are collected, then made in order. When there are several, they are first put in a journal:
whoever next takes the lock finishes what a killed process began. Readers can still see the
writes one at a time, so callers put first the write that closes a gate, and last the one that opens it.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar
from zlib import crc32

from kata.errors import InvalidInput, KataError, warn
from kata.models.base import to_json
from kata.store import disk, limits, notices
from kata.store.decoding import Unreadable, check_depth
from kata.store.files import Files, damaged
from kata.store.locks import hold_lock, private_folder
from kata.store.masking import masked
from kata.store.replay import AlreadyDone
from kata.store.undo import Undo

T = TypeVar("T")
#: What is written in these folders is masked. The others hold the method, which has to work as it is written.
_RECORD_FOLDERS = ("runs", "cycles", "cooldowns", "knowledge", "proposals")
#: A run's views show events that are masked already.
_VIEWS = ("run.json", "state.json", "bypasses.jsonl")


class Write(NamedTuple):
    kind: Literal["replace", "append", "remove"]
    #: Relative to `.kata/`.
    path: str
    text: str
    #: The file as it was: its size for an append, else its checksum; None if absent.
    before: int | None


class Transaction:
    """Collects writes to `.kata/`, which are all made when the block of `Store.change` ends without an error."""

    def __init__(self, files: Files, journal: Path, request: object) -> None:
        self._files = files
        self._journal = journal
        # A request may hold a secret, so the journal gets only its checksum.
        self._request = None if request is None else crc32(json.dumps(to_json(request)).encode())
        self._writes: list[Write] = []
        self._undo = Undo(journal.with_suffix(".undo"))
        self._reply: object = None

    def reply(self, answer: T) -> T:
        """Put the caller's answer in the journal, for a repeat of the request, and return it."""
        self._reply = answer
        return answer

    def write(self, path: Path, record: object) -> None:
        """Replace a file with a record, as JSON. Outside the method, its secrets are masked."""
        self.write_text(path, _encode(self._masked(path, record), limits.JSON_FILE_BYTES, indent=2))

    def write_text(self, path: Path, text: str) -> None:
        """Replace a file with a text. An earlier write to the same file is dropped."""
        name = self._relative(path)
        original = _content(path)
        self._writes = [write for write in self._writes if (write.kind, write.path) != ("replace", name)]
        if original != text.encode():
            self._writes.append(Write("replace", name, text, _checksum(original)))

    def append(self, log: Path, record: T) -> T:
        """Add a record to a log, as one line of JSON. Return it as it is stored, with its secrets masked."""
        record = self._masked(log, record)
        line = _encode(record, limits.line_bytes(log), separators=(",", ":"))
        self._writes.append(Write("append", self._relative(log), line, log.stat().st_size if log.exists() else None))
        return record

    def remove(self, path: Path) -> None:
        """Delete a file."""
        self._writes.append(Write("remove", self._relative(path), "", _checksum(_content(path))))

    def place(self, temporary: Path, target: Path) -> None:
        """Give a staged file its name now. It means nothing until a later write points at it."""
        self._undo.before_replace(self._files.safe(target))
        disk.move(temporary, target)
        notices.after_write(self._files.kata_dir, [("place", self._relative(target), "")])

    def _masked(self, path: Path, record: T) -> T:
        if self._relative(path).split("/")[0] not in _RECORD_FOLDERS or path.name in _VIEWS:
            return record
        with _storable():
            return masked(record, self._files.mask)

    def _relative(self, path: Path) -> str:
        return self._files.safe(path).relative_to(self._files.kata_dir).as_posix()

    def _commit(self) -> None:
        is_journalled = len(self._writes) > 1
        if is_journalled:
            reply = masked(to_json(self._reply), self._files.mask)
            entry = {"request": self._request, "reply": reply, "writes": self._writes}
            disk.replace_file(self._journal, json.dumps(entry).encode())
        for write in self._writes:
            path = self._files.kata_dir / write.path
            if write.kind == "append":
                self._undo.before_append(path)
            # A replace that fails changes nothing, so the last one needs no spare copy.
            elif write is not self._writes[-1] or write.before is None:
                self._undo.before_replace(path)
            self._apply(write)
        self._undo.forget()
        self._notify(self._writes)
        if is_journalled:
            # The writes stand, and a journal left behind would find nothing to do.
            with suppress(OSError):
                disk.remove(self._journal)

    def _notify(self, writes: list[Write]) -> None:
        notices.after_write(self._files.kata_dir, [(write.kind, write.path, write.text) for write in writes])

    def _apply(self, write: Write) -> None:
        path = self._files.safe(self._files.kata_dir / write.path)
        if write.kind == "remove":
            disk.remove(path)
        else:
            change = disk.replace_file if write.kind == "replace" else disk.append
            change(path, write.text.encode())

    def _abandon(self) -> None:
        """Put back the old state. Should that fail too, the journal stays and the change is finished later."""
        self._undo.restore()
        self._undo.forget()
        disk.remove(self._journal)

    def _finish_interrupted(self) -> None:
        if not self._journal.exists():
            return
        try:
            entry = json.loads(self._journal.read_bytes())
            writes = [Write(*write) for write in entry["writes"]]
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(self._journal, "it is not a journal that kata wrote; delete it") from error
        for write in writes:
            path = self._files.safe(self._files.kata_dir / write.path)
            is_written = not path.exists() if write.kind == "remove" else _is_written(write, path)
            if is_written:
                continue
            if write.kind != "append" and _checksum(_content(path)) != write.before:
                warn(f"An interrupted command was not finished, as {path} has changed since. Run `kata doctor`.")
                disk.remove(self._journal)
                return
            self._apply(write)
        self._notify(writes)
        disk.remove(self._journal)
        if self._request is not None and entry.get("request") == self._request and entry.get("reply"):
            raise AlreadyDone(entry["reply"])


@contextmanager
def transaction(files: Files, lock: str, request: object = None) -> Iterator[Transaction]:
    """Hold `lock`, and make the block's writes when it ends without an error.

    `request` identifies a command that would not be harmless to do twice; see `replayable`.
    """
    with writing(files.kata_dir):
        folder = private_folder(files, "locks")
        with hold_lock(files.safe(folder / f"{lock}.lock")):
            notices.before_use(files.kata_dir, lock)
            change = Transaction(files, files.safe(folder / f"{lock}.journal"), request)
            change._undo.forget()
            change._finish_interrupted()
            try:
                yield change
                change._commit()
            except Exception:
                change._abandon()
                raise


@contextmanager
def read_lock(files: Files, lock: str) -> Iterator[Path | None]:
    """Keep writers out without changing anything. Gives the journal that a killed one left, if any."""
    folder = files.kata_dir / "locks"
    with ExitStack() as stack:
        # Where nobody has written yet, or nobody can, there is no writer to wait for.
        if folder.is_dir():
            with suppress(OSError):
                stack.enter_context(hold_lock(files.safe(folder / f"{lock}.lock")))
        notices.before_use(files.kata_dir, lock)
        yield journal if (journal := folder / f"{lock}.journal").exists() else None


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Report a full disk, a read-only folder and their like as an error that a user can act on."""
    try:
        yield
    except OSError as error:
        raise KataError(
            f"Cannot write {error.filename2 or error.filename or folder}: {(error.strerror or str(error)).lower()}.",
            "Free some space or correct the permissions, then repeat the command.",
            code="write-failed",
        ) from error


@contextmanager
def _storable() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError) as cause:
        raise InvalidInput(
            f"This record cannot be stored: {cause}.", "Shorten it, and put long content in a file."
        ) from None


def _encode(record: object, limit: int, **layout: Any) -> str:
    """Refuse now whatever could not be read back later."""
    with _storable():
        data = to_json(record)
        check_depth(data)
        text = json.dumps(data, ensure_ascii=False, allow_nan=False, **layout) + "\n"
        if len(text.encode()) > limit:
            raise Unreadable(f"it is larger than the limit of {limits.size(limit)}")
    return text


def _is_written(write: Write, path: Path) -> bool:
    if write.kind == "replace" or not path.exists():
        return _content(path) == write.text.encode()
    # Git may have rewritten the log since, so the line is looked for everywhere.
    wanted = write.text.encode().rstrip()
    with path.open("rb") as log:
        lines = iter(lambda: log.readline(limits.line_bytes(path) + 1), b"")
        return any(line.rstrip() == wanted for line in lines)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _checksum(content: bytes | None) -> int | None:
    return None if content is None else crc32(content)
