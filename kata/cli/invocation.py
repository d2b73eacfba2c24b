"""One call of the command line: its global options, its project, and its output."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from kata import Project

# Whole escape sequences first, then any other control or direction-changing character but tab and newline.
_UNSAFE = (
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def plain_text(text: object) -> str:
    """Return the text without the escape sequences and control characters that could steer a terminal."""
    return re.sub(_UNSAFE, "", str(text))


class Invocation:
    """What a command is given by `@click.pass_obj`."""

    def __init__(self) -> None:
        self.json = False
        self.verbose = False
        self.cwd = Path()
        # Kept now, because `sys.stdout` points at stderr while a plugin runs.
        self.stdout: TextIO = sys.stdout
        self.has_replied = False

    @cached_property
    def project(self) -> Project:
        """The project at or above `cwd`, opened on first use. A broken config raises here."""
        from kata import Project

        project = Project(self.cwd)
        project.config  # noqa: B018 - a broken config stops every command, not only those that consult it
        return project

    def reply(self, data: object, text: str | Callable[[], object]) -> None:
        """Give the command's one result: `data` under `--json`, else `text`, or whatever calling it says."""
        if self.json:
            from kata.models.base import to_json

            self.emit(to_json(data))
        elif callable(text):
            text()
        else:
            self.say(text)

    def emit(self, document: object) -> None:
        """Write plain values as the JSON document."""
        is_utf8 = (self.stdout.encoding or "").lower().replace("-", "") == "utf8"
        text = json.dumps(document, indent=2, ensure_ascii=not is_utf8)
        if not text.isascii():
            text = re.sub("[\x7f-\x9f\ud800-\udfff]", lambda found: f"\\u{ord(found.group()):04x}", text)
        self.has_replied = True
        _write(self.stdout, text)

    def say(self, text: object = "") -> None:
        """Print a line for a person. Under `--json` it goes to stderr."""
        _write(sys.stderr if self.json else self.stdout, plain_text(text))

    def note(self, text: object) -> None:
        """Print a warning or a word of progress on stderr."""
        _write(sys.stderr, plain_text(text))

    def table(
        self, columns: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "Nothing to show."
    ) -> None:
        """Print rows in columns. Cells are text, never markup."""
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False, header_style="bold")
        for column in columns:
            table.add_column(Text(plain_text(column)), overflow="fold")
        for row in rows:
            table.add_row(*(Text("" if cell is None else plain_text(cell)) for cell in row))
        if not table.row_count:
            return self.say(empty)
        stream = sys.stderr if self.json else self.stdout
        # In a pipe a row stays on one line, for grep.
        console = Console(file=stream, width=None if stream.isatty() else 10_000)
        with console.capture() as drawn:
            console.print(table)
        return _write(stream, "\n".join(line.rstrip() for line in drawn.get().splitlines()))


def _write(stream: TextIO, line: str) -> None:
    encoding = stream.encoding or "utf-8"
    stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()
