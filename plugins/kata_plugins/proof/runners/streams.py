"""Read the files of JSON lines that the built-in reporters write, one for each process.

A line describes one test, and replaces any earlier line with the same `key`. A reporter describes a test as failed when
it starts, so that a crash or a hang leaves the right result behind. A line with no outcome withdraws its key, and the
line `{"end": true}` says that the program finished.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from kata_plugins.proof.results import Case, Outcome
from kata_plugins.proof.runners.runner import Runner, SuiteReport, SuiteRequest

REPORTERS = Path(__file__).with_name("reporters")
#: Names the folder that holds every runner's reports. A reporter does nothing without it, and hides it from the tests,
#: so that a runner which a test starts is not taken for part of the suite.
REPORTS_VARIABLE = "KATA_TEST_REPORTS"


class _Line(msgspec.Struct):
    key: str = ""
    #: Empty when the line is about a whole file.
    name: str = ""
    file: str | None = None
    #: The path that the id starts with, if that is not the file.
    scope: str | None = None
    outcome: Outcome | None = None
    message: str = ""
    seconds: float | None = None
    #: Orders tests that may end in any order, so that repeated names are numbered the same way each time.
    line: int = 0
    end: bool = False


class StreamRunner(Runner):
    """A runner whose reporter writes JSON lines."""

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, request: SuiteRequest) -> SuiteReport | None:
        streams = [_read_lines(path) for path in sorted(request.reports.glob("*.jsonl"))]
        if not streams:
            return None
        cases = []
        for lines in streams:
            latest = sorted({line.key: line for line in lines}.values(), key=lambda line: line.line)
            cases += [_case(line, line.outcome, request.folder) for line in latest if line.outcome]
        return SuiteReport(cases, ended_early=not all(any(line.end for line in lines) for lines in streams))


def write_selection(reports: Path, folder: Path, only: Sequence[Case | str] | None, by_name: bool) -> None:
    """Tell the reporters which files to run. A case with no file can't be selected, so then everything runs."""
    if only is None:
        return
    chosen = [{"file": each} if isinstance(each, str) else {"file": each.file, "name": each.name} for each in only]
    if all(each["file"] for each in chosen):
        selection = [
            {**each, "file": os.path.realpath(folder / str(each["file"])), "by_name": by_name} for each in chosen
        ]
        (reports / "only.json").write_bytes(msgspec.json.encode(selection))


def _read_lines(path: Path) -> list[_Line]:
    lines = []
    for text in path.read_text(encoding="utf-8", errors="replace").split("\n"):
        with suppress(msgspec.DecodeError):  # A killed process may leave half a line.
            lines.append(msgspec.json.decode(text, type=_Line))
    return lines


def _case(line: _Line, outcome: Outcome, folder: Path) -> Case:
    file = line.file and relative(line.file, folder)
    scope = relative(line.scope, folder) if line.scope else file
    return Case(
        id="::".join(part for part in (scope, line.name) if part),
        name=line.name or scope or "",
        file=file,
        outcome=outcome,
        message=line.message,
        seconds=line.seconds,
    )


def relative(path: str, folder: Path) -> str:
    """Return the path from the folder, with forward slashes."""
    return Path(os.path.relpath(folder / path, folder)).as_posix()
