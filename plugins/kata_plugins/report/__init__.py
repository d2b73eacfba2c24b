"""`kata report`."""

from pathlib import Path

import click

from kata import InvalidInput, Invocation
from kata_plugins.report.findings import gather
from kata_plugins.report.render import as_html, as_markdown


@click.command()
@click.argument("cycle")
@click.option(
    "--format",
    "form",
    type=click.Choice(["html", "markdown"]),
    help="By default html when FILE ends in .html, else markdown.",
)
@click.option(
    "-o", "--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Write it to FILE."
)
@click.pass_obj
def report(kata: Invocation, cycle: str, form: str | None, output: Path | None) -> None:
    """Report on an active or a finished cycle, as one offline page or as Markdown."""
    path = (kata.cwd / output).resolve() if output else None
    if path and path.is_relative_to(kata.project.kata_dir.resolve()):
        raise InvalidInput(f"{output} is among kata's own records.", "Write the report somewhere else.")
    form = form or ("html" if output and output.suffix.lower() in (".html", ".htm") else "markdown")
    findings = gather(kata.project, cycle)
    text = as_html(findings) if form == "html" else as_markdown(findings)
    about = {"cycleId": findings.cycle.id, "format": form, "provisional": findings.provisional}
    if path is None:
        kata.reply(about | {"content": text}, text)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n", encoding="utf-8", newline="\n")
    kind = "provisional report" if findings.provisional else "report"
    kata.reply(about | {"file": path}, f"Wrote the {kind} on {findings.cycle.label} to {output}.")
