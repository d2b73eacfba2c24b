"""Write one process's results as JSON lines, in the format that `streams.py` reads."""

from __future__ import annotations

import json
import os
import time

VARIABLE = "KATA_TEST_REPORTS"
NEVER_ENDED = "It began and never ended: the process exited, crashed or ran out of time."
_LONGEST_MESSAGE = 100_000


class Stream:
    """The report of one runner in this process. While it is open, programs that the tests start do not report."""

    def __init__(self, runner: str) -> None:
        self.reports = os.environ.pop(VARIABLE)
        path = os.path.join(self.reports, runner, f"{time.time_ns()}-{os.getpid()}.jsonl")
        # The file is opened now and written without a buffer, since tests may replace `open` or kill the process.
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self._dumps = json.dumps

    def write(self, key: str, message: str = "", **fields: object) -> None:
        line = self._dumps({"key": key, "message": message[:_LONGEST_MESSAGE], **fields}, ensure_ascii=False)
        self._file.write(line.encode(errors="replace") + b"\n")

    def close(self, *, is_complete: bool = True) -> None:
        self.write("", end=is_complete)
        self._file.close()
        os.environ[VARIABLE] = self.reports


def selection(reports: str) -> list[dict[str, str]] | None:
    """Return the `file`, and perhaps the `name`, of each test to run, or None for all."""
    try:
        with open(os.path.join(reports, "only.json"), encoding="utf-8") as file:
            return list(json.load(file))
    except FileNotFoundError:
        return None


def selected_files(reports: str) -> set[str] | None:
    chosen = selection(reports)
    return None if chosen is None else {each["file"] for each in chosen}
