"""`kata artifact`."""

from typing import Any

import click

from kata import CommandGroup, Invocation, to_json
from kata_plugins.commands.api import Word, agent_option, place_options, scope_options


@click.group(cls=CommandGroup)
def artifact() -> None:
    """Record the files that steps produce."""


@artifact.command()
@place_options
@click.option("--file", required=True, type=click.Path(), help="The file to keep a copy of.")
@click.option("--name", help="The name that gates know it by. Default: the file's, without its extension.")
@click.option("--summary", default="", help="A line on what it holds.")
@click.option("--type", type=Word("artifact", "synthesis"), default="artifact", help="A synthesis sums up a flavor.")
@agent_option
@click.pass_obj
def record(kata: Invocation, /, **given: Any) -> None:
    """Copy a file into a run."""
    recorded = kata.project.artifacts.record(**given)
    kata.reply(recorded, f"Recorded {recorded.name} as {recorded.file_path}.")


@artifact.command("list")
@scope_options
@click.pass_obj
def list_(kata: Invocation, run: str | None, cycle: str | None) -> None:
    """List artifacts."""
    found = list(kata.project.artifacts.all(run=run, cycle=cycle))
    rows = ([run_id[:8], entry.logical_name, entry.file_path, entry.summary] for run_id, entry in found)
    data = [to_json(entry) | {"runId": run_id} for run_id, entry in found]
    kata.reply(data, lambda: kata.table(["Run", "Name", "File", "Summary"], rows, empty="No artifacts."))
