"""`kata step delete` and `kata flavor delete`."""

import click

from kata import Invocation
from kata_plugins.commands.api import complete_stage


@click.command("delete")
@click.argument("step_type", metavar="TYPE")
@click.option("--flavor", "--ryu", help="A variant of the step.")
@click.pass_obj
def delete_step(kata: Invocation, step_type: str, flavor: str | None) -> None:
    """Delete a step that nothing needs. Its prompt stays."""
    entry = kata.project.method.delete_step(step_type, flavor=flavor)
    kata.reply(entry, f"Step {step_type} is deleted. To undo this: kata method revert {entry.id[:8]}")


@click.command("delete")
@click.argument("name")
@click.option("--stage", "--gyo", shell_complete=complete_stage, help="Only this stage's.")
@click.pass_obj
def delete_flavor(kata: Invocation, name: str, stage: str | None) -> None:
    """Delete a flavor that nothing needs. Its steps stay."""
    entry = kata.project.method.delete_flavor(name, stage=stage)
    kata.reply(entry, f"Flavor {name} is deleted. To undo this: kata method revert {entry.id[:8]}")
