"""The driver's part in the sandbox: which runs get one, and what a worker may leave for kata to read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from kata import KataError, Project, Sandbox, warn
from kata_plugins.driver.options import DriveOptions


def runs_to_confine(project: Project, run_ids: list[str], options: DriveOptions) -> list[str]:
    """Raises a `KataError` if there are some, and the machine or an executor can't confine them."""
    wanted = []
    for run_id in run_ids:
        with suppress(KataError):  # Driving a damaged run reports the damage.
            if project.sandbox(run_id) or options.sandbox:
                wanted.append(run_id)
    if not wanted:
        return []
    Sandbox.require()
    for executor in options.executors:
        if not executor.supports_sandbox:
            raise KataError(
                f"Executor {executor.name} does not say that it keeps to the sandbox.",
                "Choose another, or have it use `Assignment.sandbox` and set `supports_sandbox`.",
                code="no-sandbox",
            )
    _warn_of_missing_paths(project)
    return wanted


def can_confine(drives: list[DriveOptions]) -> bool:
    try:
        Sandbox.require()
    except KataError:
        return False
    return all(executor.supports_sandbox for drive in drives for executor in drive.executors)


def sandbox_settings(project: Project) -> dict[str, Any]:
    """The project's, in a form that holds in another folder."""
    execution, root = project.config.execution, project.kata_dir.parent
    paths = {str(root / Path(path).expanduser()): access for path, access in execution.sandbox_paths.items()}
    return {"sandbox": execution.sandbox, "sandboxPaths": paths}


def _warn_of_missing_paths(project: Project) -> None:
    """A slip in a path that is to be hidden would leave the real one readable."""
    for path in project.config.execution.sandbox_paths:
        if not os.path.exists(project.kata_dir.parent / os.path.expanduser(path)):
            warn(f"{path}, in execution.sandboxPaths, does not exist, so it is passed over.")


def remove_links(output_dir: Path) -> None:
    """Kata reads this folder outside the sandbox, where a link could lead it to a hidden file."""
    for folder, folders, files in os.walk(output_dir):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if path.is_symlink():
                path.unlink()
                warn(f"The link {path} was removed: a sandboxed worker must leave its files themselves.")
