"""Stream the records of an append-only log. Readers take no lock, so its last line may be half written."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from kata.errors import warn
from kata.models.parsing import Rejected, parse
from kata.store import limits
from kata.store.decoding import Unreadable, decode_json, decode_text
from kata.store.files import Files, opened

M = TypeVar("M", bound=BaseModel)

_WARNINGS_PER_LOG = 5


class LogLine(NamedTuple, Generic[M]):
    """One line of a log: its record, or why it is not one."""

    number: int
    record: M | None
    problem: str = ""
    #: False for a line that is not even whole JSON.
    is_json: bool = True


class Log(Generic[M]):
    """A file of one record to a line. `check` may refine a record, or refuse it by raising `Rejected`."""

    def __init__(self, files: Files, path: Path, model: type[M], check: Callable[[M], M] = lambda record: record):
        self._files = files
        self._path = path
        self._model = model
        self._check = check

    def records(self, *, after: int = 0) -> Iterator[M]:
        """Yield the records. A line that can't be read is skipped with a warning, and stays in the file."""
        skipped = 0
        for line in self.lines(after=after):
            if line.record is not None:
                yield line.record
                continue
            skipped += 1
            if skipped <= _WARNINGS_PER_LOG:
                warn(f"{self._path}, line {line.number}, was skipped: {line.problem}")
        if skipped > _WARNINGS_PER_LOG:
            warn(f"{self._path}: {skipped - _WARNINGS_PER_LOG} more lines were skipped")

    def lines(self, *, after: int = 0) -> Iterator[LogLine[M]]:
        """Yield each line that is not blank, skipping the first `after` lines."""
        if not self._files.exists(self._path):
            return
        with opened(self._files.safe(self._path)) as file:
            number = sum(1 for _ in islice(file, after))
            while line := file.readline(limits.line_bytes(self._path) + 1):
                number += 1
                try:
                    if (record := self._parse(file, line)) is not None:
                        yield LogLine(number, self._check(record))
                except (Unreadable, Rejected) as cause:
                    yield LogLine(number, None, str(cause), is_json=isinstance(cause, Rejected))

    def _parse(self, file: BinaryIO, line: bytes) -> M | None:
        with suppress(ValidationError):
            return self._model.model_validate_json(line)
        limit = limits.line_bytes(self._path)
        if not line.endswith(b"\n"):
            # Either a writer was in the middle of this line, or it is torn, or it is too long.
            line += file.readline(limit + 1 - len(line))
        if len(line) > limit:
            while line and not line.endswith(b"\n"):
                line = file.readline(limit)
            raise Unreadable(f"it is longer than the limit of {limits.size(limit)}")
        text = decode_text(line)
        if text.startswith(("<<<<<<<", "=======", ">>>>>>>")):
            raise Unreadable("it is a merge conflict marker")
        return parse(self._model, decode_json(text, relaxed=False)) if text.strip() else None
