"""`kata report` and `kata run report`."""

from pathlib import Path

import click

from kata import Invocation, to_json
from kata_plugins.report.findings import gather
from kata_plugins.report.output import Destination, file_option, format_option
from kata_plugins.report.render import render
from kata_plugins.report.run.facts import gather_run
from kata_plugins.report.run.wording import describe


@click.command()
@click.argument("cycle")
@format_option
@file_option
@click.pass_obj
def report(kata: Invocation, cycle: str, form: str | None, output: Path | None) -> None:
    """Report on an active or a finished cycle, as one offline page or as Markdown."""
    destination = Destination(kata, form, output)
    findings = gather(kata.project, cycle)
    text = render("cycle", destination.form, findings)
    kind = "provisional report" if findings.provisional else "report"
    about = {"cycleId": findings.cycle.id, "provisional": findings.provisional}
    destination.deliver(text, about, f"{kind} on {findings.cycle.label}")


@click.command()
@click.argument("run")
@format_option
@file_option
@click.pass_obj
def report_run(kata: Invocation, run: str, form: str | None, output: Path | None) -> None:
    """Show a run's evidence to the person who signs, as the body of a pull request."""
    destination = Destination(kata, form, output)
    facts = gather_run(kata.project, run)
    text = render("run", destination.form, describe(facts))
    destination.deliver(text, to_json(facts), f"report on run {facts.run_id[:8]}")
