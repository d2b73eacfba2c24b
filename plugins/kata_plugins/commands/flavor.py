"""`kata flavor`."""

from pathlib import Path
from typing import Any

import click

from kata import CommandGroup, Invocation, to_json, warn
from kata_plugins.commands.api import (
    complete_stage,
    definition_file_options,
    flavor_option,
    reason_option,
    stage_option,
)

_in_stage = click.option("--stage", "--gyo", shell_complete=complete_stage, help="Only this stage's.")


@click.group(cls=CommandGroup)
def flavor() -> None:
    """Look at, check, define, delete or skip a flavor. A flavor is one way to do a stage."""


@flavor.command("list")
@_in_stage
@click.pass_obj
def list_(kata: Invocation, stage: str | None) -> None:
    """List the flavors."""
    flavors = kata.project.definitions.flavors(stage=stage)
    defaults = kata.project.config.flavors.default
    rows = (
        [f.stage_category, f.name + (" (default)" if defaults.get(f.stage_category) == f.name else ""), f.description]
        for f in flavors
    )
    kata.reply(flavors, lambda: kata.table(["Stage", "Flavor", "Description"], rows, empty="No flavors."))


@flavor.command()
@click.argument("name")
@_in_stage
@click.pass_obj
def inspect(kata: Invocation, name: str, stage: str | None) -> None:
    """Show a flavor's steps and merged resources."""
    found = kata.project.definitions.flavor(name, stage=stage)
    resources = kata.project.definitions.resources(found)

    def show() -> None:
        kata.say(f"{found.name} ({found.stage_category}): {found.description or ''}")
        for number, ref in enumerate(found.steps, 1):
            override = (found.overrides or {}).get(ref.step_name)
            changes = "".join(f", {key} {value}" for key, value in to_json(override or {}).items())
            kata.say(f"  {number}. {ref.step_name} ({ref.step_type}{changes})")
        kata.say(f"Synthesis artifact: {found.synthesis_artifact}\n")
        rows = (
            [offer.kind, offer.name, f"{offer.origin} {offer.source}", "shadowed" if offer.shadowed else "used"]
            for offer in resources.resource_origins
        )
        kata.table(["Resources", "Name", "From", "State"], rows, empty="No resources.")

    kata.reply([{**to_json(found), **to_json(resources)}], show)


@flavor.command()
@click.argument("name")
@_in_stage
@click.pass_obj
def validate(kata: Invocation, name: str, stage: str | None) -> None:
    """Check that a flavor can be carried out. Exits 1 if not."""
    definitions = kata.project.definitions
    result = definitions.validate(definitions.flavor(name, stage=stage))
    lines = [f"Flavor {name} is {'valid' if result.valid else 'invalid'}."]
    lines += [f"  error: {text}" for text in result.errors] + [f"  warning: {text}" for text in result.warnings]
    kata.reply(result, "\n".join(lines))
    if not result.valid:
        raise click.exceptions.Exit(1)


@flavor.command()
@definition_file_options
@click.pass_obj
def create(kata: Invocation, file: str, replace: bool) -> None:
    """Define a flavor from a JSON file."""
    added = kata.project.definitions.add_flavor(Path(file), replace=replace)
    for fault in kata.project.definitions.validate(added).errors:
        warn(f"Flavor {added.name} is not valid yet. {fault}")
    kata.reply(added, f"Flavor {added.name} is defined for the {added.stage_category} stage.")


@flavor.command()
@click.argument("run")
@click.argument("name", required=False)
@flavor_option
@stage_option
@reason_option
@click.pass_obj
def skip(kata: Invocation, /, name: str | None, flavor: str | None, **given: Any) -> None:
    """Drop a flavor from a run. This is recorded as a bypass."""
    if name and flavor and name != flavor:
        raise click.UsageError("Name the flavor once.")
    state = kata.project.stages.skip_flavor(flavor=name or flavor, **given)
    kata.reply(state, f"Flavor {state.name} is skipped.")
