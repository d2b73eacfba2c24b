"""Run test commands on a snapshot, in a temporary copy. The run's own tree is only read."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kata import ConditionContext
from kata_plugins.git.api import NO_HOOKS, Git
from kata_plugins.old_tests.snapshots import LEFT_OUT, PACKAGE_FOLDERS, Snapshots
from kata_plugins.processes.api import Confinement, ProcessResult, run_process
from kata_plugins.sandbox.api import Sandbox

#: Bytes. A larger ignored file or folder is most likely a build's output, which the copy can make for itself.
_LARGEST_COPIED = 50_000_000


class ScratchCopies:
    def __init__(self, snapshots: Snapshots, present: str, context: ConditionContext, timeout: float) -> None:
        self._snapshots = snapshots
        self._present = present
        self._context = context
        self._timeout = timeout

    def failure(self, command: str, tree: str) -> ProcessResult | None:
        """How the command ended on that tree, unless it passed."""
        with TemporaryDirectory(prefix="kata-tests-", ignore_cleanup_errors=True) as scratch:
            top = Path(scratch).resolve() / self._snapshots.top.name
            self._check_out(tree, top)
            self._add_untracked_files(top)
            result = self._run(command, top)
        return None if result.exit_code == 0 else result

    def _check_out(self, tree: str, top: Path) -> None:
        """With the repository's history, since a suite or its build may ask git for a version."""
        Git(top.parent).run(
            *NO_HOOKS, "clone", "--quiet", "--shared", "--no-checkout", str(self._snapshots.top), str(top)
        )
        (top / ".git/objects/info/alternates").write_bytes(b"\n".join(map(os.fsencode, self._snapshots.stores)))
        Git(top).run(*NO_HOOKS, "read-tree", "--reset", "-u", tree)
        (top / self._snapshots.prefix).mkdir(parents=True, exist_ok=True)

    def _add_untracked_files(self, top: Path) -> None:
        """Link packages and submodules, and copy the other files that git leaves out."""
        submodules = self._snapshots.submodules(self._present)
        for path in [*submodules, *self._snapshots.not_in(self._present)]:
            source, target = self._snapshots.top / path, top / path
            if not set(LEFT_OUT).isdisjoint(Path(path).parts) or not target.resolve().is_relative_to(top):
                continue
            with suppress(OSError):  # If the suite needs it, it fails on the present files too.
                target.parent.mkdir(parents=True, exist_ok=True)
                if path in submodules:
                    target.rmdir()
                if os.path.lexists(target):
                    continue
                if path in submodules or _holds_packages(source):
                    target.symlink_to(source)
                elif _is_small(source) and source.is_dir() and not source.is_symlink():
                    shutil.copytree(source, target, symlinks=True)
                elif _is_small(source):
                    shutil.copy2(source, target, follow_symlinks=False)

    def _run(self, command: str, top: Path) -> ProcessResult:
        original, folder = str(self._snapshots.top), top / self._snapshots.prefix
        # An editable install points at the run's tree, so Python is told to look in the copy first.
        inherited = os.environ.get("PYTHONPATH", "").replace(original, str(top))
        search_path = os.pathsep.join(filter(None, [inherited, str(folder / "src"), str(folder)]))
        # Uv would point the linked environment at the copy.
        env = self._context.env | {"PYTHONPATH": search_path, "UV_NO_SYNC": "1"}
        command = command.replace(f"{original}/", f"{top}/")
        return run_process(command, cwd=folder, env=env, timeout=self._timeout, sandbox=self._sandbox(top))

    def _sandbox(self, top: Path) -> Confinement | None:
        """What is hidden in the run's tree is hidden in the copy."""
        sandbox: Confinement | None = self._context.sandbox
        if not isinstance(sandbox, Sandbox):
            return sandbox
        original = self._snapshots.top
        hidden = [path for path, access in sandbox.paths.items() if access == "hide" and path.is_relative_to(original)]
        return sandbox.on(top).allowing("hide", *(top / path.relative_to(original) for path in hidden))


def _holds_packages(folder: Path) -> bool:
    return folder.name in (*PACKAGE_FOLDERS, "vendor") or (folder / "pyvenv.cfg").is_file()


def _is_small(path: Path) -> bool:
    size = path.lstat().st_size
    for inner in () if path.is_symlink() else path.rglob("*"):
        size += inner.lstat().st_size
        if size > _LARGEST_COPIED:
            break
    return size <= _LARGEST_COPIED
