"""`kata usage`."""

from typing import Any

import click

from kata import CommandGroup, Invocation
from kata_plugins.commands.api import flavor_option, run_argument, stage_option
from kata_plugins.commands.repeats import record_id


@click.group(cls=CommandGroup)
def usage() -> None:
    """Record tokens and cost."""


@usage.command()
@run_argument
@click.option("--input-tokens", required=True, type=int)
@click.option("--output-tokens", required=True, type=int)
@click.option("--cost", type=float, help="In the currency of the cycle's cost budget.")
@stage_option
@flavor_option
@click.option("--step", help="The name, type or number of the step that spent it, for `kata stats`.")
@click.pass_obj
def record(kata: Invocation, /, **given: Any) -> None:
    """Add to what a run has spent."""
    project = kata.project
    with record_id(project, "usage", given) as chosen:
        recorded = chosen.stored_in(lambda: project.runs.folder(given["run"]).usage())
        recorded = recorded or project.usage.record(**given, id=chosen.value)
        kata.reply(recorded, f"Recorded {recorded.input_tokens + recorded.output_tokens:,} tokens.")
