"""`kata report` and `kata run report`."""

from collections.abc import Mapping
from pathlib import Path

import click

from kata import InvalidInput, Invocation, to_json
from kata_plugins.commands.api import any_run_argument
from kata_plugins.report.findings import gather_cycle
from kata_plugins.report.render import render
from kata_plugins.report.run.facts import gather_run
from kata_plugins.report.run.wording import describe_run

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["html", "markdown"]),
    help="Default: html if FILE ends in .html, else markdown.",
)
file_option = click.option(
    "-o", "--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Write it to FILE."
)


class _Destination:
    """Where a report goes, and in which format."""

    def __init__(self, kata: Invocation, form: str | None, output: Path | None) -> None:
        self._kata = kata
        self._output = output
        self._path = (kata.cwd / output).resolve() if output else None
        if self._path and self._path.is_relative_to(kata.project.kata_dir.resolve()):
            raise InvalidInput(
                f"{output} is inside .kata/, where it could overwrite a record.", "Write the report somewhere else."
            )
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


@click.command()
@click.argument("cycle", default="latest")
@format_option
@file_option
@click.pass_obj
def report(kata: Invocation, cycle: str, form: str | None, output: Path | None) -> None:
    """Report on a cycle, by default the latest, as one offline page or as Markdown."""
    destination = _Destination(kata, form, output)
    findings = gather_cycle(kata.project, cycle)
    text = render("cycle", destination.form, findings)
    kind = "provisional report" if findings.provisional else "report"
    about = {"cycleId": findings.cycle.id, "provisional": findings.provisional}
    destination.deliver(text, about, f"{kind} on {findings.cycle.label}")


@click.command()
@any_run_argument
@format_option
@file_option
@click.pass_obj
def report_run(kata: Invocation, run: str, form: str | None, output: Path | None) -> None:
    """Show what a run changed, its proof and its checks, as Markdown or as one page."""
    destination = _Destination(kata, form, output)
    facts = gather_run(kata.project, run)
    text = render("run", destination.form, describe_run(facts))
    destination.deliver(text, to_json(facts), f"report on run {facts.run_id[:8]}")
