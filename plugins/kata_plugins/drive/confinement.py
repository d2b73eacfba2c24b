"""Decide which runs of a drive get a sandbox."""

from contextlib import suppress

from kata import KataError, Project
from kata_plugins.drive.options import DriveOptions
from kata_plugins.sandbox.api import Sandbox, sandbox_of, warn_of_missing_paths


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
                f"Executor {executor.name} does not say that it keeps to the sandbox.",
                "Choose another, or have it use `Assignment.sandbox` and set `supports_sandbox`.",
                code="no-sandbox",
            )
