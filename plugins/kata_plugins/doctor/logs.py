"""Check that each line of a log is a record, and is there once."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

from kata import Model, RunFolder, to_json
from kata_plugins.doctor.problems import Problems

M = TypeVar("M", bound=Model)

#: Kata reads no longer line.
_LONGEST_LINE = 1024 * 1024


def read_log(run: RunFolder, problems: Problems, path: Path, model: type[M]) -> list[M]:
    """Return the log's records, each once."""
    records: list[M] = []
    seen: dict[object, M] = {}
    unreadable: dict[int, str] = {}
    repeated: list[int] = []
    for number, found, problem, is_json in run.lines(path, model):
        key = getattr(found, "id", number)
        if not is_json:
            unreadable[number] = problem
        elif found is None:
            # It is whole JSON, so it may be worth putting right by hand.
            problems.fault(path, f"Line {number} is not a valid record: {problem}.", "Correct or remove the line.")
        elif key not in seen:
            seen[key] = found
            records.append(found)
        elif seen[key] == found:
            repeated.append(number)
        else:
            problems.fault(path, f"Line {number} has the id of an earlier, different record.", "Keep one of the two.")
    closed = _closed_objects(path, set(unreadable))
    for number in closed:
        problems.fault(path, f"Line {number} can't be read: {unreadable.pop(number)}.", "Correct or remove the line.")
    torn = list(unreadable)
    for numbers, what in ((torn, "can't be read as JSON"), (repeated, "repeat an earlier line")):
        if numbers:
            listed = ", ".join(map(str, numbers[:10])) + (", ..." if len(numbers) > 10 else "")
            # A log that is all unreadable is more likely in another encoding than torn, and a rewrite
            # would spoil a whole line in such an encoding.
            is_safe = not closed and (records or len(numbers) == 1)
            repair = partial(_without_lines, path, set(numbers)) if is_safe else None
            problems.fault(path, f"These lines {what}: {listed}.", "Correct or remove them.", repair)
    return records


def as_lines(records: Iterable[Model]) -> str:
    """Return the text of a log that holds these records."""
    return "".join(json.dumps(to_json(one), ensure_ascii=False, separators=(",", ":")) + "\n" for one in records)


def _closed_objects(path: Path, numbers: set[int]) -> list[int]:
    """Return those of the lines that were not cut short, or are too long to tell.

    Each may be a record with a typo in it, and must not be dropped.
    """
    if not numbers:
        return []
    closed = []
    with path.open("rb", buffering=_LONGEST_LINE) as log:
        for number, line in enumerate(iter(partial(log.readline, _LONGEST_LINE + 1), b""), 1):
            is_closed = line.rstrip().endswith(b"}") and line.count(b"{") <= line.count(b"}")
            if number in numbers and (is_closed or len(line) > _LONGEST_LINE):
                closed.append(number)
            while line and not line.endswith(b"\n"):
                line = log.readline(_LONGEST_LINE)
    return closed


def _without_lines(path: Path, numbers: set[int]) -> str:
    with path.open("rb") as log:
        kept = b"".join(line for number, line in enumerate(log, 1) if number not in numbers)
    return kept.decode(errors="replace")
