"""Turn a command's flags into options, and drive until each run stops."""

import math
from dataclasses import replace
from functools import cache
from threading import Event
from typing import Any

import click

from kata import Blocked, KataError, Project, Waiting
from kata_plugins.commands.api import require_a_person, require_extra
from kata_plugins.drive.confinement import runs_to_confine
from kata_plugins.drive.loop import Roster
from kata_plugins.drive.options import DEFAULT_MAX_WAIT, DriveOptions, Worker
from kata_plugins.drive.pause import Pause
from kata_plugins.drive.results import DriveResult, as_json, as_text
from kata_plugins.drive.schedule import drive_all
from kata_plugins.drive.workers import choose_workers, placeholder_worker
from kata_plugins.execution.api import execution_of
from kata_plugins.executors.api import Choice, recall, remember
from kata_plugins.land.api import Requests
from kata_plugins.sandbox.api import confine, sandbox_of


def drive_to_the_end(
    project: Project, run_ids: list[str], options: DriveOptions, roster: Roster | None = None
) -> list[DriveResult]:
    """Drive the runs, and raise unless every one is completed."""
    prepare_runs(project, run_ids, options)
    results = drive_all(project.acting_as("driver"), run_ids, options, roster)
    unfinished = {result.status for result in results} - {"completed"}
    if not unfinished:
        return results
    kind = KataError if any(_is_error(result, len(results)) for result in results) else Blocked
    headline, hint = "Not every run was completed.", "Drive again to resume."
    if unfinished == {"waiting"}:
        kind, headline = Waiting, "The drive has gone as far as it can for now."
        hint += "" if options.watch or options.fleet else " With --watch, it stays and goes on by itself."
    raise kind(f"{headline}\n{as_text(results)}", hint, code="drive-stopped", **as_json(results))


def prepare_runs(project: Project, run_ids: list[str], options: DriveOptions) -> None:
    """Confine the runs that need a sandbox, and have each remember its worker. Raise if they may not be driven so."""
    to_confine = runs_to_confine(project, run_ids, options)
    if options.land or options.fleet:
        require_a_person("land work" if options.land else "drive a fleet")
    for run_id in to_confine:
        confine(project, run_id)
    for run_id in run_ids:
        if choice := options.for_run(run_id).choice:
            remember(run_id, choice)


def _is_error(result: DriveResult, count: int) -> bool:
    """Return whether the command exits 1. Among several runs, one that has failed or is busy is no error."""
    return result.status == "error" or (count == 1 and result.status in ("busy", "failed"))


def options_for_runs(project: Project, run_ids: list[str], **flags: Any) -> DriveOptions:
    """Return the options of a drive in which each run fills in the flags that it remembers."""
    cancel = Event()
    requests = Requests(project, say=flags["say"], cancel=cancel)
    pause = Pause(releases_runs=bool(flags.get("watch")))
    shared: dict[str, Any] = {"cancel": cancel, "pause": pause, "requests": requests} | flags
    if flags.get("fleet"):
        return drive_options(project, **shared)
    given, config = Choice.from_flags(flags), execution_of(project.config)
    choices = {run_id: given.filled_from(recall(project, run_id)) for run_id in run_ids}
    if not (config.executor or config.command or config.stages):
        # A bet that was added since the last drive is done by the worker of the others.
        # That of a sandboxed run may have been trusted only there.
        all_are_confined = flags.get("sandbox") or config.sandbox
        named = [run_id for run_id, choice in choices.items() if choice.names_a_worker]
        lenders = [run_id for run_id in named if all_are_confined or not sandbox_of(project, run_id)]
        known = choices[lenders[0]] if lenders else given
        choices = {run_id: choice.filled_from(known.worker) for run_id, choice in choices.items()}

    @cache
    def options_of(choice: Choice) -> DriveOptions:
        own: dict[str, Any] = choice.model_dump() | {"in_place": bool(choice.in_place), "choice": choice}
        return drive_options(project, **shared | own)

    usual = next(iter(choices.values()), given)
    by_run = {run_id: options_of(choice) for run_id, choice in choices.items() if choice != usual}
    return replace(options_of(usual), by_run=by_run)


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
    config = execution_of(project.config)
    if max_wait is None:
        max_wait = math.inf if others.get("watch") else DEFAULT_MAX_WAIT
    if others.get("fleet") and others.get("watch"):
        raise click.UsageError("--watch can't go with --fleet, which waits at gates by itself, for up to --max-wait.")
    if others.get("fleet"):
        require_extra("fleet", "temporalio")
        usual, by_stage = placeholder_worker(executor, command, model), dict[str, Worker]()
    elif others.get("address"):
        raise click.UsageError("--address needs --fleet.")
    else:
        usual, by_stage = choose_workers(project, executor, command, model)
    options = DriveOptions(
        *usual,
        stages=by_stage,
        attempts=attempts or config.attempts,
        rounds=rounds or config.rounds,
        timeout=timeout or config.step_timeout,
        max_wait=max_wait,
        **others,
    )
    if options.in_place and options.needs_git:
        raise click.UsageError("--in-place can't go with --worktree, --land, --pr, --fleet or --jobs above 1.")
    return options
