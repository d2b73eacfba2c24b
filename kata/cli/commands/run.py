"""`kata run`."""

import click

from kata.cli.groups import Group
from kata.cli.invocation import Invocation
from kata.cli.options import run_argument
from kata.cli.views import mark, show_runs
from kata.models.run_views import RunStatus


@click.group(cls=Group)
def run() -> None:
    """Look at a bet's run, drive it, verify it, or give it up. RUN is an id or its start."""


@run.command()
@run_argument
@click.pass_obj
def status(kata: Invocation, run: str) -> None:
    """Show a run's stages, flavors and steps."""
    found = kata.project.runs.status(run)
    kata.reply(found, lambda: _show(kata, found))


@run.command("list")
@click.option("--cycle", help="Only this cycle.")
@click.pass_obj
def list_(kata: Invocation, cycle: str | None) -> None:
    """List runs."""
    rows = kata.project.runs.all(cycle=cycle)
    kata.reply(rows, lambda: show_runs(kata, rows))


@run.command()
@run_argument
@click.pass_obj
def verify(kata: Invocation, run: str) -> None:
    """Run the completed steps' gate commands again. Exits 3 if one fails."""
    result = kata.project.runs.verify(run)
    lines = [f"Step {check.step}: {check.detail}" for check in result.checks]
    kata.reply(result, "\n".join(lines) or "No completed step has a gate command, so nothing was checked.")


@run.command()
@run_argument
@click.option("--reason", default="No reason was given.", help="Why it is given up.")
@click.pass_obj
def fail(kata: Invocation, run: str, reason: str) -> None:
    """Give a run up. Its bet counts as partial."""
    failed = kata.project.runs.fail(run, reason=reason)
    kata.reply(failed, f"Run {failed.id[:8]} has failed: {failed.failure_reason}")


def _show(kata: Invocation, found: RunStatus) -> None:
    kata.say(f"{found.run.bet_prompt}\nRun {found.run.id} is {found.run.status}.")
    for stage in found.stages:
        counts = f"decisions {stage.decision_count}, artifacts {stage.artifact_count}, gaps {len(stage.gaps)}"
        kata.say(f"{mark(stage.status)} {stage.category} ({counts})")
        for flavor in stage.flavors:
            steps = "  ".join(f"{mark(step.status)} {step.label}" for step in flavor.steps)
            kata.say(f"    {flavor.name}{' (skipped)' if flavor.status == 'skipped' else ''}: {steps}")
    for bypass in found.bypasses:
        kata.say(f"Bypass ({bypass.kind}, {bypass.stage_category}): {bypass.reason}")
    for command in found.for_human:
        kata.say(f"For a human: {command}")
