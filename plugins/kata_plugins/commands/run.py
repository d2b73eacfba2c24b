"""`kata run`."""

from contextlib import suppress

import click

from kata import CommandGroup, Event, Invocation
from kata_plugins.commands.api import Word, any_run_argument, bypass_line, complete_stage, mark, show_runs, tree_line
from kata_plugins.overview.api import RunStatus, give_up, rework_command


@click.group(cls=CommandGroup)
def run() -> None:
    """Look at a run; drive, rework or land it.

    RUN is an id, its start or `latest`. Leave it out if only one run can be meant.
    """


@run.command()
@any_run_argument
@click.pass_obj
def status(kata: Invocation, run: str) -> None:
    """Show a run's stages, flavors and steps."""
    found = kata.project.runs.status(run)
    kata.reply(found, lambda: _show(kata, found))


@run.command("list")
@click.option("--cycle", help="Only this cycle.")
@click.option(
    "--status",
    "statuses",
    type=Word("pending", "running", "completed", "failed"),
    multiple=True,
    help="Only runs with this status. May be repeated.",
)
@click.pass_obj
def list_(kata: Invocation, cycle: str | None, statuses: tuple[str, ...]) -> None:
    """List runs."""
    rows = [row for row in kata.project.runs.all(cycle=cycle) if not statuses or row.status in statuses]
    kata.reply(rows, lambda: show_runs(kata, rows))


@run.command()
@any_run_argument
@click.option("--follow", is_flag=True, help="Print new ones too, until the run is over or Ctrl-C.")
@click.pass_obj
def events(kata: Invocation, run: str, follow: bool) -> None:
    """Show what has happened to a run, oldest first."""
    if follow and kata.json:
        raise click.UsageError("--json gives one document, so it can't be combined with --follow.")
    found = kata.project.runs.events(run, follow=follow)
    if follow:
        with suppress(KeyboardInterrupt):
            for event in found:
                kata.say(_event_line(event))
    else:
        listed = list(found)
        kata.reply(listed, "\n".join(map(_event_line, listed)) or "The run has no events.")


@run.command()
@any_run_argument
@click.pass_obj
def verify(kata: Invocation, run: str) -> None:
    """Run again the checks that the work has passed. Exits 3 if one fails."""
    result = kata.project.runs.verify(run)
    lines = [f"Step {check.step}: {check.detail}" for check in result.checks]
    lines += [f"Checked in {result.work_dir}."] if lines else []
    kata.reply(result, "\n".join(lines) or "The run has passed no check yet, so nothing was checked.")


@run.command()
@any_run_argument
@click.option("--to", required=True, metavar="STAGE", shell_complete=complete_stage, help="The first stage to redo.")
@click.option("--reason", required=True, help="Why. The worker's next prompt has it.")
@click.pass_obj
def rework(kata: Invocation, run: str, to: str, reason: str) -> None:
    """Send a run back to an earlier stage, even if it is complete."""
    reopened = kata.project.runs.rework(run, to=to, reason=reason)
    text = f"Run {reopened.id[:8]} is back at its {reopened.current_stage} stage, in round {reopened.round}."
    kata.reply(reopened, f"{text}\nNext: {rework_command(kata.project, reopened.id)}")


@run.command()
@any_run_argument
@click.pass_obj
def replan(kata: Invocation, run: str) -> None:
    """Have a run follow the method as it now is. For a person only."""
    plan = kata.project.runs.replan(run)
    kata.reply(plan, "The run now follows the present method. `kata run status` shows any check that it lost.")


@run.command()
@any_run_argument
@click.option("--reason", default="No reason was given.", help="Why it is given up.")
@click.pass_obj
def fail(kata: Invocation, run: str, reason: str) -> None:
    """Give a run up, also one that is finished and should not land. Its work is kept."""
    give_up(kata.project, run, reason)
    kata.reply(kata.project.runs.get(run), f"Run {run[:8]} was given up. Its work is kept.")


def _show(kata: Invocation, found: RunStatus) -> None:
    in_round = f", in round {found.run.round}" if found.run.round > 1 else ""
    kata.say(f"{found.run.title}\nRun {found.run.id} is {found.run.status}{in_round}.")
    if found.proof:
        kata.say(found.proof)
    if found.work_dir:
        kata.say(tree_line(found.work_dir, found.run.branch))
    if found.landing:
        kata.say(found.landing)
    if found.pull_request:
        kata.say(found.pull_request)
    for stage in found.stages:
        counts = f"decisions {stage.decision_count}, artifacts {stage.artifact_count}, gaps {len(stage.gaps)}"
        kata.say(f"{mark(stage.status)} {stage.category} ({counts})")
        for flavor in stage.flavors:
            steps = "  ".join(f"{mark(step.status)} {step.label}" for step in flavor.steps)
            kata.say(f"    {flavor.name}{' (skipped)' if flavor.status == 'skipped' else ''}: {steps}")
    for bypass in found.bypasses:
        kata.say(bypass_line(bypass))
    for notice in found.notices:
        kata.say(notice)
    for command in found.for_human:
        kata.say(f"For a human: {command}")


def _event_line(event: Event) -> str:
    line = f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}  {event.actor:6}  {event.type:15}  {event.place}"
    detail = " ".join([*([f"[{event.worker}]"] if event.worker else []), *event.detail.split()])
    return f"{line}  {detail:.300}".rstrip()
