"""`kata run drive` and `kata cycle drive`: have an executor do the steps, unattended."""

from collections.abc import Callable
from typing import Any

import click

from kata import Blocked, Invocation, KataError, Project
from kata_plugins.driver.confinement import runs_to_confine
from kata_plugins.driver.endings import DriveResult
from kata_plugins.driver.landing.commands import require_a_person
from kata_plugins.driver.options import DEFAULT_MAX_WAIT, DriveOptions
from kata_plugins.driver.preview import preview
from kata_plugins.driver.schedule import drive_all
from kata_plugins.driver.workers import choose_workers


def _with_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--executor", help="Who does the work. Default: `execution.executor` in the config."),
        click.option(
            "--exec", "command", metavar="'CMD ARGS'", help="A program to run, or more arguments for --executor."
        ),
        click.option("--model", help="The model, for an executor that takes one."),
        click.option("--attempts", type=click.IntRange(min=1), help="Tries at each step. Default: 3."),
        click.option(
            "--rounds", type=click.IntRange(min=1), help="Rounds in all before a person is asked. Default: 3."
        ),
        click.option(
            "--timeout", type=click.FloatRange(min=0, min_open=True), help="Seconds for each try. Default: 3600."
        ),
        click.option(
            "--max-wait",
            type=click.FloatRange(min=0, max=10**9),
            default=DEFAULT_MAX_WAIT,
            help="Seconds to wait at a rate limit or usage cap. Default: six hours.",
        ),
        click.option("--worktree", is_flag=True, help="Work on a branch, in a git worktree of the run's own."),
        click.option("--sandbox", is_flag=True, help="Confine the worker, and from now on the run's commands."),
        click.option("--dry-run", is_flag=True, help="Say what would be done, and do nothing."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command("drive")
@click.argument("run")
@_with_options
@click.pass_obj
def drive_run(kata: Invocation, /, run: str, dry_run: bool, **given: Any) -> None:
    """Take a run as far as it can go. Exits 3 if a gate, a human or the budget stops it."""
    _drive(kata, [kata.project.runs.get(run).id], 1, dry_run, given)


@click.command("drive")
@click.argument("cycle")
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Above 1, each bet gets its own git worktree.")
@click.option("--land", is_flag=True, help="Work in worktrees, and land each run as it finishes.")
@_with_options
@click.pass_obj
def drive_cycle(kata: Invocation, /, cycle: str, jobs: int, dry_run: bool, **given: Any) -> None:
    """Take each of a cycle's runs as far as it can go. Exits 3 if any is stopped."""
    found = kata.project.cycles.get(cycle)
    run_ids = [bet.run_id for bet in found.bets if bet.run_id and bet.outcome != "abandoned"]
    if not any(bet.run_id for bet in found.bets):
        raise KataError(
            f"Cycle {found.label} has no runs.", f"Run `kata cycle start {found.id}` first.", code="wrong-state"
        )
    _drive(kata, run_ids, jobs, dry_run, given)


def _drive(kata: Invocation, run_ids: list[str], jobs: int, dry_run: bool, given: dict[str, Any]) -> None:
    options = _drive_options(kata.project, **given, jobs=jobs, say=kata.note)
    to_confine = runs_to_confine(kata.project, run_ids, options)
    if dry_run:
        plan = preview(kata.project, run_ids, options)
        return kata.reply(plan, "\n".join(plan["summary"]))
    if options.land:
        require_a_person()
    for run_id in to_confine:
        kata.project.confine(run_id)
    results = drive_all(kata.project.acting_as("driver"), run_ids, options)
    details = {"runs": results, "forHuman": list(dict.fromkeys(one for result in results for one in result.for_human))}
    text = "\n".join(map(str, results))
    if all(result.status == "completed" for result in results):
        return kata.reply(details, text or "There is no run to drive.")
    kind = KataError if any(_is_error(result, len(results)) for result in results) else Blocked
    raise kind(f"Not every run was completed.\n{text}", "Drive again to resume.", code="drive-stopped", **details)


def _is_error(result: DriveResult, count: int) -> bool:
    """In a cycle, a run that has failed or is someone else's is no fault of this command."""
    return result.status == "error" or (count == 1 and result.status in ("busy", "failed"))


def _drive_options(
    project: Project,
    executor: str | None,
    command: str | None,
    model: str | None,
    attempts: int | None,
    rounds: int | None,
    timeout: float | None,
    **others: Any,
) -> DriveOptions:
    config = project.config.execution
    usual, by_stage = choose_workers(project, executor, command, model)
    return DriveOptions(
        *usual,
        stages=by_stage,
        attempts=attempts or config.attempts,
        rounds=rounds or config.rounds,
        timeout=timeout or config.step_timeout,
        **others,
    )
