"""`kata step`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kata import CommandGroup, Invocation
from kata_plugins.commands.api import definition_file_options, place_options, run_argument, together

if TYPE_CHECKING:
    from kata import Manifest, Step, StepResult

_force_options = together(
    click.option("--force", is_flag=True, help="Pass unmet conditions, but never a human's. Recorded as a bypass."),
    click.option("--reason", help="Why; --force needs it."),
)


@click.group(cls=CommandGroup)
def step() -> None:
    """Get the next step, pass its gates, or define or delete one."""


@step.command("next")
@run_argument
@click.option("--flavor", help="This flavor's next step, when several run in parallel.")
@click.pass_obj
def next_(kata: Invocation, run: str, flavor: str | None) -> None:
    """Say what a run needs now. Changes nothing."""
    manifest = kata.project.steps.next(run, flavor=flavor)
    kata.reply(manifest, lambda: _show_manifest(kata, manifest))


@step.command()
@place_options
@_force_options
@click.pass_obj
def start(kata: Invocation, /, **given: Any) -> None:
    """Check a step's entry gate."""
    _reply(kata, kata.project.steps.start(**given))


@step.command()
@place_options
@_force_options
@click.pass_obj
def complete(kata: Invocation, /, **given: Any) -> None:
    """Check a step's gates and finish it. Exits 3 if one is unmet."""
    _reply(kata, kata.project.steps.complete(**given))


@step.command("list")
@click.option("--type", "--ryu", "step_type", help="Only this type.")
@click.pass_obj
def list_(kata: Invocation, step_type: str | None) -> None:
    """List the steps that are defined."""
    steps = [found for found in kata.project.definitions.steps() if step_type in (None, found.type)]
    rows = ([found.type, found.stage_category, found.description] for found in steps)
    kata.reply(steps, lambda: kata.table(["Type", "Stage", "Description"], rows, empty="No steps."))


@step.command()
@click.argument("step_type", metavar="TYPE")
@click.option("--flavor", "--ryu", help="A variant of the step.")
@click.pass_obj
def inspect(kata: Invocation, step_type: str, flavor: str | None) -> None:
    """Show a step's artifacts and gates."""
    found = kata.project.definitions.step(step_type, flavor=flavor)
    kata.reply([found], lambda: _show_step(kata, found))


@step.command()
@definition_file_options
@click.pass_obj
def create(kata: Invocation, file: str, replace: bool) -> None:
    """Define a step from a JSON file."""
    added = kata.project.definitions.add_step(Path(file), replace=replace)
    kata.reply(added, f"Step {added.type} is defined.")


def _reply(kata: Invocation, result: StepResult) -> None:
    forced = "".join(f"\nForced past {condition}" for condition in result.forced or ())
    is_here = result.work_dir in (None, str(kata.project.work_dir))
    where = "" if is_here else f" It was checked in {result.work_dir}."
    notices = "".join(f"\n{notice}" for notice in result.notices or ())
    kata.reply(result, f"Step {result.step} is {result.status}.{where}{forced}{notices}")


def _show_manifest(kata: Invocation, manifest: Manifest) -> None:
    if manifest.status == "ready":
        kata.say(
            f"Step {manifest.step}, of flavor {manifest.flavor} in the {manifest.stage} stage\n\n{manifest.prompt}"
        )
        if conditions := [condition for gate in (manifest.gates or {})["exit"] for condition in gate.conditions]:
            kata.say("\nThe exit gate:" + "".join(f"\n  {condition}" for condition in conditions))
    else:
        kata.say(manifest.message)
    for title, commands in (("Next", manifest.next), ("For a human", manifest.for_human)):
        if commands:
            kata.say(f"\n{title}:" + "".join(f"\n  {command}" for command in commands))


def _show_step(kata: Invocation, found: Step) -> None:
    kata.say(f"{found.type} ({found.stage_category or 'any stage'}): {found.description or ''}")
    kata.say(f"Prompt: {found.prompt_template or 'its description'}")
    kata.say(f"Artifacts: {', '.join(artifact.name for artifact in found.artifacts) or 'none'}")
    for title, gate in (("Entry", found.entry_gate), ("Exit", found.exit_gate)):
        if gate and gate.conditions:
            optional = "" if gate.required else " (optional)"
            kata.say(f"{title} gate{optional}:" + "".join(f"\n  {condition}" for condition in gate.conditions))
    if resources := found.resources:
        names = [tool.name for tool in resources.tools] + [other.name for other in resources.agents + resources.skills]
        kata.say(f"Resources: {', '.join(names)}")
