"""`kata run drive` and `kata cycle drive`: have a worker do the steps, unattended."""

from typing import Any

import click

from kata import Cycle, Invocation, KataError
from kata_plugins.commands.api import any_run_argument, pr_option
from kata_plugins.drive.driving import cycle_roster, drive_to_the_end, options_for_runs, runs_to_confine, runs_to_drive
from kata_plugins.drive.flags import fleet_options, in_place_option, watch_option, worker_options
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.preview import preview
from kata_plugins.drive.results import as_json, as_text
from kata_plugins.drive.stopping import resume_if_stopped
from kata_plugins.overview.api import goal_progress
from kata_plugins.single_bet.api import is_goal

_worktree = click.option("--worktree", is_flag=True, help="Fail if the run can't have a git worktree.")
_dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done, and do nothing.")


@click.command("drive")
@any_run_argument
@worker_options
@pr_option
@watch_option
@in_place_option
@_worktree
@_dry_run
@click.pass_obj
def drive_run(kata: Invocation, /, run: str, dry_run: bool, **given: Any) -> None:
    """Have a worker take a run as far as it can go. Exits 3 if it is stopped or waits for you."""
    run_id = kata.project.runs.get(run).id
    if not dry_run:
        resume_if_stopped(kata.project, run_id)
    _drive(kata, [run_id], 1, dry_run, given)


@click.command("drive")
@click.argument("cycle")
@click.option("--jobs", type=click.IntRange(min=1), help="How many bets to drive at once. Default: 1.")
@click.option("--land", is_flag=True, help="Land each run as it finishes.")
@worker_options
@fleet_options
@pr_option
@watch_option
@in_place_option
@_worktree
@_dry_run
@click.pass_obj
def drive_cycle(kata: Invocation, /, cycle: str, jobs: int | None, dry_run: bool, **given: Any) -> None:
    """Have a worker take each of a cycle's runs as far as it can go. Exits 3 if any is stopped."""
    found = kata.project.cycles.get(cycle)
    if not any(bet.run_id for bet in found.bets):
        raise KataError(
            f"Cycle {found.label} has no runs.", f"Run `kata cycle start {found.id}` first.", code="wrong-state"
        )
    if not dry_run:
        kata.project.plugins.call("kata_before_drive", lambda _: None, cycle=found)
        found = kata.project.cycles.get(found.id)
    _drive(kata, runs_to_drive(found), jobs, dry_run, given, found)


def _drive(
    kata: Invocation,
    run_ids: list[str],
    jobs: int | None,
    dry_run: bool,
    given: dict[str, Any],
    cycle: Cycle | None = None,
) -> None:
    flags = given | {"jobs": jobs, "say": kata.note}
    options = options_for_runs(kata.project, run_ids, **flags)
    if dry_run:
        runs_to_confine(kata.project, run_ids, options)
        plan = preview(kata.project, run_ids, options)
        return kata.reply(plan, "\n".join(plan["summary"]))
    if cycle and is_goal(cycle):
        return _drive_goal(kata, cycle.id, run_ids, options, flags)
    roster = cycle_roster(kata.project, cycle.id, run_ids, options, flags) if cycle and options.watch else None
    results = drive_to_the_end(kata.project, run_ids, options, roster)
    return kata.reply(as_json(results), as_text(results) or "There is no run to drive.")


def _drive_goal(
    kata: Invocation, cycle_id: str, run_ids: list[str], options: DriveOptions, flags: dict[str, Any]
) -> None:
    """Drive a goal's runs, and those that it gains meanwhile, such as its last review. End with how the goal stands."""
    project = kata.project
    try:
        results = drive_to_the_end(project, run_ids, options, cycle_roster(project, cycle_id, run_ids, options, flags))
    except KataError as stop:
        if "runs" in stop.details and (goal := goal_progress(project, project.cycles.get(cycle_id))):
            stop.message, stop.details["goal"] = f"{stop.message}\n\n{goal}\n", goal
        raise
    goal = goal_progress(project, project.cycles.get(cycle_id))
    kata.reply(as_json(results) | {"goal": goal}, f"{as_text(results)}\n\n{goal or ''}")
