"""Turn a command's flags into options, and drive until each run stops."""

from typing import Any

import click

from kata import Blocked, KataError, Project
from kata_plugins.commands.api import require_a_person, require_extra
from kata_plugins.drive.confinement import runs_to_confine
from kata_plugins.drive.options import DEFAULT_MAX_WAIT, DriveOptions, Worker
from kata_plugins.drive.results import DriveResult
from kata_plugins.drive.schedule import drive_all
from kata_plugins.drive.workers import choose_workers, placeholder_worker
from kata_plugins.execution.api import execution_of
from kata_plugins.sandbox.api import confine


def drive_to_the_end(project: Project, run_ids: list[str], options: DriveOptions) -> list[DriveResult]:
    """Drive the runs, and raise unless every one is completed."""
    to_confine = runs_to_confine(project, run_ids, options)
    if options.land or options.fleet:
        require_a_person("land work" if options.land else "drive a fleet")
    for run_id in to_confine:
        confine(project, run_id)
    results = drive_all(project.acting_as("driver"), run_ids, options)
    if all(result.status == "completed" for result in results):
        return results
    kind = KataError if any(_is_error(result, len(results)) for result in results) else Blocked
    text = "\n".join(["Not every run was completed.", *map(str, results)])
    raise kind(text, "Drive again to resume.", code="drive-stopped", **as_json(results))


def as_json(results: list[DriveResult]) -> dict[str, Any]:
    return {"runs": results, "forHuman": list(dict.fromkeys(one for result in results for one in result.for_human))}


def _is_error(result: DriveResult, count: int) -> bool:
    """Return whether the command exits 1. Among several runs, one that has failed or is busy is no error."""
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
    config = execution_of(project.config)
    if others.get("fleet"):
        require_extra("fleet", "temporalio")
        usual, by_stage = placeholder_worker(executor, command, model), dict[str, Worker]()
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
