"""Decide which runs are sandboxed, and within what limits."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zlib import crc32

from kata import hookimpl, warn
from kata_plugins.execution.api import execution_of

if TYPE_CHECKING:
    from kata import Config, Project, RunFolder
    from kata_plugins.sandbox.bubblewrap import Access, Sandbox

#: A file in the run's folder. The code that a sandboxed worker wrote stays confined, whatever a later command asks.
_MARK = "sandboxed"


@hookimpl
def kata_confine(run: RunFolder, work_dir: Path, dry: bool, config: Config) -> Sandbox | None:
    sandbox = _limits(config, run, work_dir)
    if sandbox and not dry:
        sandbox.require()  # If this were raised within a check, it would count against the work.
    return sandbox


def sandbox_of(project: Project, run: str) -> Sandbox | None:
    """Return the limits on a run's commands in the tree `project.work_dir`, or None if the run is not sandboxed."""
    return _limits(project.config, project.runs.folder(run), project.work_dir)


def confine(project: Project, run: str) -> None:
    """Make a run sandboxed from now on. Raise a `KataError` of code `no-sandbox` where it can't be."""
    from kata import writing
    from kata_plugins.sandbox.bubblewrap import Sandbox

    Sandbox.require()
    mark = project.runs.folder(run).path / _MARK
    if not mark.exists():
        with writing(mark.parent):
            mark.write_bytes(b"While this file is here, kata runs this run's code only in a sandbox.\n")


def sandbox_settings(project: Project) -> dict[str, Any]:
    """Return the project's settings with absolute paths, so that they also hold in another folder."""
    paths = {str(path): access for path, access in _paths(project.config, project.kata_dir.parent).items()}
    return {"sandbox": execution_of(project.config).sandbox, "sandboxPaths": paths}


def warn_of_missing_paths(project: Project) -> None:
    """Warn of each listed path that does not exist. A typo in a path to hide would leave the real one readable."""
    for path in execution_of(project.config).sandbox_paths:
        if not os.path.exists(project.kata_dir.parent / os.path.expanduser(path)):
            warn(f"{path}, in execution.sandboxPaths, does not exist, so it is ignored.")


def _paths(config: Config, root: Path) -> dict[Path, Access]:
    return {root / os.path.expanduser(path): access for path, access in execution_of(config).sandbox_paths.items()}


def _limits(config: Config, run: RunFolder, tree: Path) -> Sandbox | None:
    settings, kata_dir = execution_of(config), run.path.parents[1]
    if not (settings.sandbox or (run.path / _MARK).exists()):
        return None
    from kata_plugins.sandbox.bubblewrap import Sandbox

    root = kata_dir.parent
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kata", "sandbox")
    cache = caches / f"{root.name}-{crc32(os.fsencode(root)):08x}"
    sandbox = Sandbox(tree=tree, paths=_paths(config, root), cache=cache, network=settings.sandbox_gate_network)
    worktrees = [root / os.path.expanduser(settings.worktree_dir)]
    return sandbox.allowing("read", kata_dir, *(folder for folder in worktrees if root in folder.resolve().parents))
