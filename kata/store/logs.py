"""Stream the records of an append-only log. Readers take no lock, so its last line may be half written."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from kata.errors import warn
from kata.models.parsing import Rejected, parse
from kata.store import limits
from kata.store.decoding import Unreadable, decode_json, decode_text
from kata.store.files import Files, opened

M = TypeVar("M", bound=BaseModel)

_WARNINGS_PER_LOG = 5
#: Well under the limit of a line, so that no batch can hold one that is too long.
_BATCH_BYTES = 64 * 1024


def records(files: Files, path: Path, model: type[M]) -> Iterator[M]:
    """A line that can't be read is passed over with a warning, and stays in the file."""
    return _readable(path, lines(files, path, model))


def rows(files: Files, path: Path, model: type[BaseModel]) -> Iterator[Any]:
    """As `records`, with the same checks, but each may have only the fields of `model`. That is much quicker."""
    return chain.from_iterable(_batches(files, path, model))


def lines(files: Files, path: Path, model: type[M], *, after: int = 0) -> Iterator[tuple[int, M | ValueError]]:
    """Each line by number: its record, or why it is not one. The first `after` lines are passed over."""
    if not files.exists(path):
        return
    with opened(files.safe(path)) as file:
        number = sum(1 for _ in islice(file, after))
        while line := file.readline(limits.LOG_LINE_BYTES + 1):
            number += 1
            try:
                yield number, model.model_validate_json(line)
            except ValidationError:
                try:
                    if (record := _forgiving(file, line, model)) is not None:
                        yield number, record
                except (Unreadable, Rejected) as cause:
                    yield number, cause


def _readable(path: Path, numbered: Iterator[tuple[int, M | ValueError]]) -> Iterator[M]:
    skipped = 0
    for number, found in numbered:
        if not isinstance(found, ValueError):
            yield found
        elif (skipped := skipped + 1) <= _WARNINGS_PER_LOG:
            warn(f"{path}, line {number}, was skipped: {found}")
    if skipped > _WARNINGS_PER_LOG:
        warn(f"{path}: {skipped - _WARNINGS_PER_LOG} more lines were skipped")


def _forgiving(file: BinaryIO, line: bytes, model: type[M]) -> M | None:
    if not line.endswith(b"\n"):
        # Either a writer was in the middle of this line, or it is torn, or it is too long.
        line += file.readline(limits.LOG_LINE_BYTES + 1 - len(line))
    if len(line) > limits.LOG_LINE_BYTES:
        while line and not line.endswith(b"\n"):
            line = file.readline(limits.LOG_LINE_BYTES)
        raise Unreadable(f"it is longer than the limit of {limits.size(limits.LOG_LINE_BYTES)}")
    text = decode_text(line)
    if text.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        raise Unreadable("it is a merge conflict marker")
    return parse(model, decode_json(text, relaxed=False)) if text.strip() else None


def _batches(files: Files, path: Path, model: type[BaseModel]) -> Iterator[Iterable[Any]]:
    """Many lines at a time while all are well formed; from the first batch that is not, one by one."""
    done = 0
    # Importing the quick checker takes longer than reading a short log without it.
    if files.exists(path) and files.safe(path).stat().st_size > _BATCH_BYTES:
        from kata.store.quick import checker

        with opened(files.safe(path)) as file:
            while block := file.read(_BATCH_BYTES) + file.readline(_BATCH_BYTES):
                if not block.endswith(b"\n") or (batch := checker(model)(BytesIO(block))) is None:
                    break
                done += len(batch)
                yield batch
            else:
                return
    yield _readable(path, lines(files, path, model, after=done))
