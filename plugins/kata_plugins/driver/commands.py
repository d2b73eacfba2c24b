"""`kata run drive` and `kata cycle drive`: have an executor do the steps, unattended."""

from typing import Any

import click

from kata import Blocked, Invocation, KataError, Project
from kata_plugins.driver.confinement import runs_to_confine
from kata_plugins.driver.endings import DriveResult
from kata_plugins.driver.flags import fleet_options, require_extra, worker_options
from kata_plugins.driver.landing.commands import require_a_person
from kata_plugins.driver.options import DEFAULT_MAX_WAIT, DriveOptions, Worker
from kata_plugins.driver.preview import preview
from kata_plugins.driver.schedule import drive_all
from kata_plugins.driver.workers import choose_workers, fleets_worker

_worktree = click.option("--worktree", is_flag=True, help="Work on a branch, in a git worktree of the run's own.")
_dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done, and do nothing.")


@click.command("drive")
@click.argument("run")
@worker_options
@_worktree
@_dry_run
@click.pass_obj
def drive_run(kata: Invocation, /, run: str, dry_run: bool, **given: Any) -> None:
    """Take a run as far as it can go. Exits 3 if a gate, a human or the budget stops it."""
    _drive(kata, [kata.project.runs.get(run).id], 1, dry_run, given)


@click.command("drive")
@click.argument("cycle")
@click.option("--jobs", type=click.IntRange(min=1), help="Bets at once. Above 1, each gets its own git worktree.")
@click.option("--land", is_flag=True, help="Work in worktrees, and land each run as it finishes.")
@worker_options
@fleet_options
@_worktree
@_dry_run
@click.pass_obj
def drive_cycle(kata: Invocation, /, cycle: str, jobs: int | None, dry_run: bool, **given: Any) -> None:
    """Take each of a cycle's runs as far as it can go. Exits 3 if any is stopped."""
    found = kata.project.cycles.get(cycle)
    run_ids = [bet.run_id for bet in found.bets if bet.run_id and bet.outcome != "abandoned"]
    if not any(bet.run_id for bet in found.bets):
        raise KataError(
            f"Cycle {found.label} has no runs.", f"Run `kata cycle start {found.id}` first.", code="wrong-state"
        )
    _drive(kata, run_ids, jobs, dry_run, given)


def _drive(kata: Invocation, run_ids: list[str], jobs: int | None, dry_run: bool, given: dict[str, Any]) -> None:
    options = drive_options(kata.project, **given, jobs=jobs, say=kata.note)
    if dry_run:
        runs_to_confine(kata.project, run_ids, options)
        plan = preview(kata.project, run_ids, options)
        return kata.reply(plan, "\n".join(plan["summary"]))
    results = drive_to_the_end(kata.project, run_ids, options)
    return kata.reply(_details(results), "\n".join(map(str, results)) or "There is no run to drive.")


def drive_to_the_end(project: Project, run_ids: list[str], options: DriveOptions) -> list[DriveResult]:
    """Raises unless every run is completed."""
    to_confine = runs_to_confine(project, run_ids, options)
    if options.land or options.fleet:
        require_a_person("land work" if options.land else "drive a fleet")
    for run_id in to_confine:
        project.confine(run_id)
    results = drive_all(project.acting_as("driver"), run_ids, options)
    if all(result.status == "completed" for result in results):
        return results
    kind = KataError if any(_is_error(result, len(results)) for result in results) else Blocked
    text = "\n".join(["Not every run was completed.", *map(str, results)])
    raise kind(text, "Drive again to resume.", code="drive-stopped", **_details(results))


def _details(results: list[DriveResult]) -> dict[str, Any]:
    return {"runs": results, "forHuman": list(dict.fromkeys(one for result in results for one in result.for_human))}


def _is_error(result: DriveResult, count: int) -> bool:
    """In a cycle, a run that has failed or is someone else's is no fault of this command."""
    return result.status == "error" or (count == 1 and result.status in ("busy", "failed"))


def drive_options(
    project: Project,
    executor: str | None,
    command: str | None,
    model: str | None,
    attempts: int | None,
    rounds: int | None,
    timeout: float | None,
    max_wait: float | None,
    **others: Any,
) -> DriveOptions:
    config = project.config.execution
    if others.get("fleet"):
        require_extra("fleet", "temporalio")
        usual, by_stage = fleets_worker(executor, command, model), dict[str, Worker]()
    elif others.get("address"):
        raise click.UsageError("--address needs --fleet.")
    else:
        usual, by_stage = choose_workers(project, executor, command, model)
    return DriveOptions(
        *usual,
        stages=by_stage,
        attempts=attempts or config.attempts,
        rounds=rounds or config.rounds,
        timeout=timeout or config.step_timeout,
        max_wait=DEFAULT_MAX_WAIT if max_wait is None else max_wait,
        **others,
    )
