"""`kata stage`."""

from typing import Any

import click

from kata import CommandGroup, Invocation, StageResult
from kata_plugins.commands.api import Word, reason_option, run_argument, stage_option


@click.group(cls=CommandGroup)
def stage() -> None:
    """List the stages, or start, complete or skip one. A stage is a part of a run, such as build or review."""


@stage.command("list")
@click.pass_obj
def list_(kata: Invocation) -> None:
    """List the project's stages, each with its flavors."""
    config, stages, rows = kata.project.config, [], []
    for name in config.stage_names:
        flavors = [flavor.name for flavor in kata.project.definitions.flavors(stage=name)]
        kind, default = config.stage_kind(name), config.flavors.default.get(name)
        stages.append({"name": name, "kind": kind, "defaultFlavor": default, "flavors": flavors})
        rows.append([name, kind, default, ", ".join(flavors)])
    kata.reply(stages, lambda: kata.table(["Stage", "Kind", "Default", "Flavors"], rows, empty="No stages."))


@stage.command()
@run_argument
@stage_option
@click.option("--flavor", "flavors", multiple=True, help="May be repeated. Default: the recommended one.")
@click.option("--mode", type=Word("parallel", "sequential"), help="Whether flavors take turns. At first: parallel.")
@click.pass_obj
def start(kata: Invocation, /, **given: Any) -> None:
    """Start the next stage, or add flavors to it."""
    result = kata.project.stages.start(**given)
    flavors = ", ".join(result.selected_flavors)
    kata.reply(result, f"The {result.stage} stage is running: {flavors}.\nNext: kata step next {result.run_id[:8]}")


@stage.command()
@run_argument
@stage_option
@click.option("--synthesis", type=click.Path(), help="A file that sums the stage up for later ones.")
@click.option("--force", is_flag=True, help="Complete the run though its last check fails. Recorded as a bypass.")
@click.option("--reason", help="Why; --force needs it.")
@click.pass_obj
def complete(kata: Invocation, /, **given: Any) -> None:
    """Finish a stage whose steps are done."""
    _reply_to_end(kata, kata.project.stages.complete(**given))


@stage.command()
@run_argument
@stage_option
@reason_option
@click.pass_obj
def skip(kata: Invocation, /, **given: Any) -> None:
    """Drop a stage. This is recorded as a bypass."""
    _reply_to_end(kata, kata.project.stages.skip(**given))


def _reply_to_end(kata: Invocation, result: StageResult) -> None:
    onward = f"After it comes {result.next_stage}." if result.next_stage else "It was the last."
    kata.reply(result, "\n".join([f"The {result.stage} stage is {result.status}. {onward}", *(result.notices or ())]))
