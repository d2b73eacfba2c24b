"""Have git's hooks run in a sandbox, while git itself stays outside."""

import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kata_plugins.sandbox.bubblewrap import Sandbox

#: The shell runs a script that has no `#!` line, as git does.
_START = ("/bin/sh", "-c", 'unset GIT_CONFIG_PARAMETERS; exec "$@"', "hook")


@contextmanager
def confined_hooks(sandbox: Sandbox, folder: Path, *, top: Path, git_dir: Path, common_dir: Path) -> Iterator[str]:
    """Yield a folder for `core.hooksPath`, whose scripts each run their namesake in `folder` within the limits."""
    if git_dir != common_dir:
        sandbox = _allowing_staging(sandbox, git_dir, common_dir)
    hooks = [hook for hook in folder.glob("*") if not hook.suffix and hook.is_file() and os.access(hook, os.X_OK)]
    with TemporaryDirectory() as wrappers, ExitStack() as stack:
        confined = stack.enter_context(sandbox.confine(_START, top)) if hooks else []
        for hook in hooks:
            wrapper = Path(wrappers, hook.name)
            wrapper.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join([*confined, str(hook)])} "$@"\n'))
            wrapper.chmod(0o700)
        yield wrappers


def _allowing_staging(sandbox: Sandbox, git_dir: Path, common_dir: Path) -> Sandbox:
    """Let a hook in a worktree stage files, as a formatter does, but not point git at other files or settings."""
    objects = common_dir / "objects"
    pointers = [git_dir / name for name in ("HEAD", "commondir", "gitdir", "config.worktree", "modules")]
    return sandbox.allowing("write", git_dir, objects, common_dir / "lfs").allowing("read", *pointers, objects / "info")
