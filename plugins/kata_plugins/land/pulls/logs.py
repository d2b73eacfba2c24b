"""Cut the log of a failed CI job down to the part that says what failed."""

import re
from collections.abc import Iterable, Iterator

from kata_plugins.report.api import printable

_LONGEST_PART = 4000
#: The end of the failed step holds its totals, so it gets this much room before any failure does.
_ROOM_FOR_END = 1000
_LONGEST_LINE = 300
_LINES_BEFORE, _LINES_AFTER = 4, 12
_GAP = "[...]"

_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_STEP_START = re.compile(r"(?:##\[group\]|::group::)Run |⭐ +Run ")
_STEP_FAILED = re.compile(r"(?:##\[error\]|::error::)Process completed with exit code|\s*❌ +Failure|exitcode '\d+'")
_CLEAN_UP = re.compile(r"Post job cleanup|Cleaning up orphan processes|⭐ +Run Post ")
_RUNNER_MARK = re.compile(r"^(?:##\[(?:end)?group\]|::(?:end)?group::)")
#: These lines say that a test passed or that a package was fetched, whatever words its name has.
_ROUTINE = re.compile(
    r"\s*(?:[✓✔√] |PASS\b|ok\s|--- PASS|=== (?:RUN|PAUSE|CONT)|(?:Compiling|Downloading|Downloaded|Collecting) )"
    r"|\S.* (?:PASSED(?: +\[ *\d+%\])?|\.\.\. ok)$"
)
_FAILURES = (
    # These are the lines in which test runners, compilers and linters give a failure.
    re.compile(
        r"^E {3}|^_{3,} .+ _{3,}$"  # pytest
        r"|^\s*● (?!Console)|^\s*not ok "  # jest and TAP
        r"|^\s*--- FAIL|^panic: |^\S+\.go:\d+:\d+: "  # go
        r"|^error(?:\[\w+\])?: | panicked at "  # cargo
        r"|^\S+:\d+:\d+: [A-Z]+\d+ |^\s*--> \S+:\d+"  # ruff
        r"|\berror TS\d+|:\d+:? +(?:fatal )?error\b"  # tsc, mypy, eslint and C compilers
        r"|^##\[error\]|^::error|^[\w.]*(?:Error|Exception): "
    ),
    re.compile(r"(?i)\b(?:error|fail(?:ed|ure)?|fatal|exception|traceback)\b"),
)


def part_that_matters(log: str) -> str:
    """Return the failed step's first failures and its last lines, in at most about 4,000 characters."""
    lines = _failed_step([_plain(line) for line in log.split("\n")])
    # The line that names the step always stays, since it says which of the job's commands failed.
    kept = {0} if lines and _STEP_START.match(lines[0]) else set()
    lines = [_RUNNER_MARK.sub("", line) for line in lines if not _ROUTINE.match(line)]
    lines = [line for line in lines if line]
    from_the_end = range(len(lines) - 1, -1, -1)
    _keep(kept, lines, from_the_end, _ROOM_FOR_END)
    for failure in _FAILURES:
        _keep(kept, lines, _around(failure, lines), _LONGEST_PART)
    _keep(kept, lines, from_the_end, _LONGEST_PART)
    shown = []
    for number in sorted(kept):
        shown += [lines[number]] if number == 0 or number - 1 in kept else [_GAP, lines[number]]
    return "\n".join(shown)


def _plain(line: str) -> str:
    """Return a line as a terminal would leave it: a progress bar overwrites itself after each carriage return."""
    line = printable(_TIMESTAMP.sub("", line).rstrip().rpartition("\r")[2]).rstrip()
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} {_GAP}"


def _failed_step(lines: list[str]) -> list[str]:
    """Return the lines from the start of the first step that failed to the end of the last, as far as the log says."""
    failed = [number for number, line in enumerate(lines) if _STEP_FAILED.match(line)]
    if not failed:
        return lines[: next((number for number, line in enumerate(lines) if _CLEAN_UP.match(line)), None)]
    starts = [number for number, line in enumerate(lines[: failed[0]]) if _STEP_START.match(line)]
    return lines[max(starts, default=0) : failed[-1] + 1]


def _around(failure: re.Pattern[str], lines: list[str]) -> Iterator[int]:
    """Yield the number of each line that matches, then those of its neighbours. Later failures often follow from it."""
    for number, line in enumerate(lines):
        if failure.search(line):
            yield number
            yield from range(max(0, number - _LINES_BEFORE), min(len(lines), number + _LINES_AFTER + 1))


def _keep(kept: set[int], lines: list[str], wanted: Iterable[int], room: int) -> None:
    """Add the wanted lines to `kept` in turn, until the next would take them all past `room` characters."""
    room -= sum(len(lines[number]) + 1 for number in kept)
    for number in wanted:
        if number not in kept:
            room -= len(lines[number]) + 1
            if room < 0:
                return
            kept.add(number)
