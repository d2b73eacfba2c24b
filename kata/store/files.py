"""Read a project's files. Readers take no lock: every file is replaced whole."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from kata.errors import DamagedFile, warn
from kata.models.keys import check_keys, stray_keys
from kata.models.parsing import Rejected, parse
from kata.store import limits
from kata.store.decoding import Unreadable, decode_json, decode_text, refuse_too_many
from kata.store.paths import confined

M = TypeVar("M", bound=BaseModel)
_SNAKE_CASE_KEY = re.compile(r'_[a-z]+"\s*:')


def damaged(path: Path, cause: object) -> DamagedFile:
    """Return the error for a file that can't be read, which names the file and the cause."""
    return DamagedFile(f"Cannot read {path}: {cause}.", "Correct the file, or restore an earlier copy.", file=path)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        # Opening a pipe or a device could block for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise damaged(path, "it is not a file")
        # A large buffer makes passing over a huge line several times quicker.
        with path.open("rb", buffering=limits.MIB) as file:
            yield file
    except OSError as error:
        raise damaged(path, (error.strerror or str(error)).lower()) from error


def read_bytes(path: Path) -> bytes:
    """Return the content of a file. Raise `DamagedFile` if it can't be read or is too large."""
    with opened(path) as file:
        if os.fstat(file.fileno()).st_size > limits.JSON_FILE_BYTES:
            raise damaged(path, f"it is larger than the limit of {limits.size(limits.JSON_FILE_BYTES)}")
        return file.read()


def read_text(path: Path) -> str:
    """Read a text file, however an editor saved it. Raise `DamagedFile` if it is too large, or is not text."""
    try:
        return decode_text(read_bytes(path))
    except Unreadable as cause:
        raise damaged(path, cause) from None


def read_json(path: Path, *, relaxed: bool = True) -> Any:
    """Read a JSON file, however an editor saved it. With `relaxed` it may have comments and trailing commas."""
    return parse_json(read_bytes(path), path, relaxed=relaxed)


def parse_json(content: bytes, path: Path, *, relaxed: bool = True) -> Any:
    """Parse bytes that were already read from `path`, as `read_json` would."""
    try:
        return decode_json(decode_text(content), relaxed=relaxed)
    except Unreadable as cause:
        raise damaged(path, cause) from None


def read_record(path: Path, model: type[M], *, hand_written: bool = False) -> M:
    """Read the record in a file. If it is `hand_written`, an unknown key causes a warning."""
    text = read_text(path)
    try:
        if hand_written:
            refuse_too_many(text, ",[{", limits.HAND_WRITTEN_VALUES, "values")
        record = parse(model, decode_json(text))
        # A file that kata wrote has no snake_case key, so its keys need no check.
        if hand_written or _SNAKE_CASE_KEY.search(text):
            check_keys(record, hand_written=hand_written)
    except (Unreadable, Rejected) as cause:
        raise damaged(path, cause) from None
    if hand_written:
        for stray in stray_keys(record):
            warn(f"{path}: {stray}")
    return record


class Files:
    """Reads a project's files, and refuses a path or a link that leads out of the project."""

    def __init__(self, kata_dir: Path, mask: Callable[[str], str] = str) -> None:
        self.kata_dir = kata_dir
        #: Returns a text as it may be stored in a record. By default it changes nothing.
        self.mask = mask
        self._bounds: tuple[Path, Path] | None = None

    def safe(self, path: Path) -> Path:
        if self._bounds is None:
            self._bounds = (self.kata_dir.parent.resolve(), self.kata_dir.resolve())
        return confined(path, *self._bounds)

    def exists(self, path: Path) -> bool:
        """Return whether the path exists. A broken link does, so that it is reported and not taken for no file."""
        return os.path.lexists(path)

    def record(self, path: Path, model: type[M], *, hand_written: bool = False) -> M:
        return read_record(self.safe(path), model, hand_written=hand_written)

    def readable_records(self, folder: Path, model: type[M], names: Iterable[str] | None = None) -> Iterator[M]:
        """Yield the folder's records, or those named. A damaged one is a warning, so that it doesn't hide the rest."""
        for name in self.names(folder, ".json") if names is None else names:
            try:
                yield self.record(folder / f"{name}.json", model)
            except DamagedFile as error:
                warn(error.message)

    def machine_record(self, path: Path, model: type[M]) -> M:
        """Read a large record quickly. The slower, forgiving reader is used only if that fails."""
        content = read_bytes(self.safe(path))
        if content.count(b"[") + content.count(b"{") <= limits.JSON_CONTAINERS:
            with suppress(ValidationError):
                return model.model_validate_json(content)
        return self.record(path, model)

    def names(self, folder: Path, suffix: str = "") -> list[str]:
        """Return the sorted names in a folder that end in `suffix`, without it. Hidden files are left out."""
        try:
            found = os.listdir(self.safe(folder))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise damaged(folder, (error.strerror or str(error)).lower()) from error
        return sorted(name.removesuffix(suffix) for name in found if name.endswith(suffix) and name[0] != ".")
