"""Turn a command's flags into options, prepare the runs, and drive until each one stops."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache
from threading import Event
from typing import Any

import click

from kata import Blocked, Cycle, KataError, Project, Waiting
from kata_plugins.commands.api import require_a_person, require_extra
from kata_plugins.drive.loop import Roster
from kata_plugins.drive.options import DEFAULT_MAX_WAIT, DriveOptions, Worker
from kata_plugins.drive.pause import Pause
from kata_plugins.drive.results import DriveResult, as_json, as_text
from kata_plugins.drive.schedule import drive_all
from kata_plugins.drive.workers import choose_workers, placeholder_worker
from kata_plugins.execution.api import execution_of
from kata_plugins.executors.api import Choice, recall, remember
from kata_plugins.land.api import Requests
from kata_plugins.sandbox.api import Sandbox, confine, sandbox_of, warn_of_missing_paths


def drive_to_the_end(
    project: Project, run_ids: list[str], options: DriveOptions, roster: Roster | None = None
) -> list[DriveResult]:
    """Drive the runs, and raise unless every one is completed."""
    _prepare_runs(project, run_ids, options)
    results = drive_all(project.acting_as("driver"), run_ids, options, roster)
    unfinished = {result.status for result in results} - {"completed"}
    if not unfinished:
        return results
    kind = KataError if any(_is_error(result, len(results)) for result in results) else Blocked
    headline = "The run was not completed." if len(results) == 1 else "Not every run was completed."
    hint = "Repeat the command to go on."
    if unfinished == {"waiting"}:
        kind, headline = Waiting, "The work can't go on yet."
        hint += "" if options.watch or options.fleet else " With --watch, it stays and goes on by itself."
    raise kind(f"{headline}\n{as_text(results)}", hint, code="drive-stopped", **as_json(results))


def _prepare_runs(project: Project, run_ids: list[str], options: DriveOptions) -> None:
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
        # A sandboxed run's worker is no example for the others, since it may have been trusted only in the sandbox.
        all_are_confined = flags.get("sandbox") or config.sandbox
        named = [run_id for run_id, choice in choices.items() if choice.names_a_worker]
        examples = [run_id for run_id in named if all_are_confined or not sandbox_of(project, run_id)]
        known = choices[examples[0]] if examples else given
        choices = {run_id: choice.filled_from(known.worker) for run_id, choice in choices.items()}

    @cache
    def options_of(choice: Choice) -> DriveOptions:
        own: dict[str, Any] = choice.model_dump() | {"in_place": bool(choice.in_place), "choice": choice}
        return drive_options(project, **shared | own)

    usual = next(iter(choices.values()), given)
    by_run = {run_id: options_of(choice) for run_id, choice in choices.items() if choice != usual}
    return replace(options_of(usual), by_run=by_run)


def runs_to_drive(cycle: Cycle) -> list[str]:
    return [bet.run_id for bet in cycle.bets if bet.run_id and bet.outcome != "abandoned"]


def cycle_roster(
    project: Project, cycle_id: str, run_ids: list[str], options: DriveOptions, flags: dict[str, Any]
) -> Roster:
    """Return a roster that follows the cycle. A new run gets the options that it would get in a new drive."""
    known = {run_id: options.for_run(run_id) for run_id in run_ids}

    def roster() -> dict[str, DriveOptions]:
        nonlocal run_ids
        with suppress(KataError):  # Git may be replacing the cycle's file just now.
            run_ids = runs_to_drive(project.store.cycle(cycle_id))
        if added := [run_id for run_id in run_ids if run_id not in known]:
            fresh = options_for_runs(project, run_ids, **flags, pause=options.pause, requests=options.requests)
            _prepare_runs(project, added, fresh)
            known.update({run_id: fresh.for_run(run_id) for run_id in added})
        return {run_id: known[run_id] for run_id in run_ids}

    return roster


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
    """Return the options that these flags give, with the config's values for those that are None."""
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


def runs_to_confine(project: Project, run_ids: list[str], options: DriveOptions) -> list[str]:
    """Return the runs that need a sandbox. Raise a `KataError` if the machine or an executor can't give one."""
    wanted = []
    for run_id in run_ids:
        with suppress(KataError):  # Driving a damaged run reports the damage.
            if sandbox_of(project, run_id) or options.sandbox:
                wanted.append(run_id)
    if wanted:
        require_sandbox(options)
        warn_of_missing_paths(project)
    return wanted


def require_sandbox(options: DriveOptions) -> None:
    """Raise a `KataError` unless this machine has a sandbox and each executor keeps to it."""
    Sandbox.require()
    for executor in options.executors:
        if not executor.supports_sandbox:
            raise KataError(
                f"The worker ({executor.name}) does not support the sandbox.",
                "Choose another, or have it use `Assignment.sandbox` and set `supports_sandbox`.",
                code="no-sandbox",
            )
