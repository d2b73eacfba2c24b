"""Whether a run is sandboxed, and within what limits."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.sandbox import Sandbox

#: A file in the run's folder. The code that a sandboxed worker wrote stays confined, whatever a later command asks.
_MARK = "sandboxed"


def sandbox_of(workspace: Workspace, run_dir: Path, tree: Path) -> Sandbox | None:
    settings, kata_dir = dict(workspace.config)["execution"], workspace.store.path
    if not (settings.sandbox or (run_dir / _MARK).exists()):
        return None
    from kata.sandbox import Sandbox

    root = kata_dir.parent
    paths = {root / os.path.expanduser(path): access for path, access in settings.sandbox_paths.items()}
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kata", "sandbox")
    cache = caches / f"{root.name}-{crc32(os.fsencode(root)):08x}"
    sandbox = Sandbox(tree=tree, paths=paths, cache=cache, network=settings.sandbox_gate_network)
    worktrees = [root / os.path.expanduser(settings.worktree_dir)] if settings.worktree_dir else []
    return sandbox.allowing("read", kata_dir, *(folder for folder in worktrees if root in folder.resolve().parents))


def mark_as_sandboxed(run_dir: Path) -> None:
    from kata.sandbox import Sandbox
    from kata.store.transaction import writing

    Sandbox.require()
    if not (run_dir / _MARK).exists():
        with writing(run_dir):
            (run_dir / _MARK).write_bytes(b"While this file is here, kata runs this run's code only in a sandbox.\n")
