"""Tell the repeat of a killed command from a second, equal command.

Before a command writes its record, it leaves a note with the id that the record will get. It deletes the note once it
has replied. A command that finds the note of an equal command whose process is gone takes over that id.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

from kata import KataError, Model, Project, new_id

M = TypeVar("M", bound=Model)
#: After this long, an equal command is no longer taken for a repeat.
_REPEAT_SECONDS = 3600


class RecordId(NamedTuple):
    """The id to store a record by."""

    value: str
    #: Whether a killed command had this id, and so may have stored the record already.
    is_reused: bool = False

    def stored_in(self, records: Callable[[], Iterable[M]]) -> M | None:
        """Return the record that the killed command stored, if there is one."""
        found = (one for one in records() if vars(one)["id"] == self.value) if self.is_reused else iter(())
        return next(found, None)


@contextmanager
def record_id(project: Project, kind: str, arguments: Mapping[str, Any]) -> Iterator[RecordId]:
    """Yield the id for a command's record. The block stores the record unless it is there already, and replies."""
    checksum = crc32(ascii([kind, sorted(arguments.items())]).encode())
    with ExitStack() as locks:
        note, chosen = None, RecordId(new_id())
        # Where no note can be written, the command itself says what is wrong.
        with suppress(OSError, KataError):
            note, is_reused = _take_note(_folder(project), f".unanswered-{checksum:08x}-", locks)
            chosen = RecordId(note.stem[-len(chosen.value) :], is_reused)
        if chosen.is_reused:
            run = arguments.get("run")
            # Taking the lock finishes the killed command's writes. In a sandbox it has made none.
            with suppress(KataError), project.store.change(project.runs.folder(run).id if run else "project"):
                pass
        try:
            yield chosen
        except KataError:
            if not chosen.is_reused:
                _delete(note)
            raise
        _delete(note)


def _folder(project: Project) -> Path:
    """A worker's sandbox may keep `.kata/` read-only, but never its output folder."""
    output_dir = os.environ.get("KATA_OUTPUT_DIR")
    return Path(output_dir) if output_dir and os.path.isdir(output_dir) else project.private_folder("locks")


def _take_note(folder: Path, prefix: str, locks: ExitStack) -> tuple[Path, bool]:
    """Lock a killed command's note, or else a new one. Return it, and whether it was a killed command's."""
    from kata import hold_lock  # Most commands load this module, and few take a lock.

    for note in folder.glob(f"{prefix}*.note"):
        # A running command holds its note's lock, and one that has just replied has deleted its note.
        with suppress(KataError, FileNotFoundError):
            locks.enter_context(hold_lock(note.with_suffix(".lock"), wait=0))
            if note.exists() and time.time() - note.stat().st_mtime < _REPEAT_SECONDS:
                return note, True
            _delete(note)
    note = folder / f"{prefix}{new_id()}.note"
    locks.enter_context(hold_lock(note.with_suffix(".lock"), wait=0))
    note.touch()
    return note, False


def _delete(note: Path | None) -> None:
    """No note is made twice, so its lock file can go with it."""
    for file in (note, note.with_suffix(".lock")) if note else ():
        with suppress(OSError):
            file.unlink()
