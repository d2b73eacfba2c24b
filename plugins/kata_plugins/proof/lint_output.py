"""Read the errors in a linter's or type checker's output, in a form that can be compared between two trees."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click

#: A line and column after a file's name, or at the start of a line below that name, as ESLint prints them.
_POSITION = re.compile(r"(?<=[a-zA-Z\]])(:\d+(:\d+)*(?=[:\s]|$)|\(\d+,\d+\))|^\d+:\d+(?=\s)")
_OTHER_LINE = re.compile(r"\bline \d+")
_EXCERPT = re.compile(r"\d*\s*\||\d+ +[+-]( |$)|(= )?(help|note):")
_TOTAL = re.compile(r"\b\d+ (previous |source )?(error|warning|problem|issue|file)s?\b")
_FILE_OR_FAILURE = re.compile(r"\w\.[a-z]\w*\b|\b(error|fail)", re.IGNORECASE)
#: After any of these the tool may not have looked at every file, or its output is not all there.
_INCOMPLETE = re.compile(
    r"^Traceback \(most|^panic: |panicked at|^\s+at .*:\d+:\d+\)?$|INTERNAL ERROR|errors prevented further checking"
    r"|: (command )?not found$|^\[kata left out ",
    re.MULTILINE,
)


@dataclass(frozen=True)
class LintError:
    #: What was printed, on one line that names the file.
    text: str
    #: The text without the numbers that change when other lines are edited.
    key: str


def read_errors(output: str, folder: Path) -> list[LintError] | None:
    """Return the errors that a check printed in `folder`, or None if it crashed or gave no error a position."""
    output = click.unstyle(output).replace(str(folder.resolve()), ".").replace(str(folder), ".")
    if _INCOMPLETE.search(output):
        return None
    lines = [" ".join(line.split()) for line in output.splitlines()]
    lines = [line for line in lines if line and not _EXCERPT.match(line)]
    errors: list[LintError] = []
    heading, has_position = "", False
    for line in lines:
        position = _POSITION.search(line)
        if position is None:
            heading = line
            if _FILE_OR_FAILURE.search(line) and not _TOTAL.search(line):
                errors.append(LintError(line, line))
            continue
        has_position = True
        text = line
        if line.startswith("-->") or position.start() == 0:
            # The line above holds the other half: the message for ruff and rustc, or the file for ESLint.
            text = f"{heading} {line}"
            if errors and errors[-1].text == heading:
                errors.pop()
        key = text.removesuffix(line) + _POSITION.sub("", line, count=1)
        errors.append(LintError(text, _OTHER_LINE.sub("line", key)))
    return errors if has_position else None


def added_errors(old: list[LintError], new: list[LintError]) -> list[str]:
    """Return the errors that `new` has more often than `old`.

    If equal errors have moved within a file, there is no telling which one is new, so each is returned.
    """
    added = Counter(error.key for error in new) - Counter(error.key for error in old)
    return [error.text for error in (Counter(new) - Counter(old)).elements() if error.key in added]
