"""The options that every report has: its format, and where it goes."""

from collections.abc import Mapping
from pathlib import Path

import click

from kata import InvalidInput, Invocation

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["html", "markdown"]),
    help="By default html when FILE ends in .html, else markdown.",
)
file_option = click.option(
    "-o", "--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Write it to FILE."
)


class Destination:
    def __init__(self, kata: Invocation, form: str | None, output: Path | None) -> None:
        self._kata = kata
        self._output = output
        self._path = (kata.cwd / output).resolve() if output else None
        if self._path and self._path.is_relative_to(kata.project.kata_dir.resolve()):
            raise InvalidInput(f"{output} is among kata's own records.", "Write the report somewhere else.")
        self.form = form or ("html" if output and output.suffix.lower() in (".html", ".htm") else "markdown")

    def deliver(self, text: str, about: Mapping[str, object], name: str) -> None:
        """Print the report or write its file. `about` is the rest of the JSON reply."""
        reply = {**about, "format": self.form}
        if self._path is None:
            self._kata.reply(reply | {"content": text}, text)
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(text + "\n", encoding="utf-8", newline="\n")
        self._kata.reply(reply | {"file": self._path}, f"Wrote the {name} to {self._output}.")
