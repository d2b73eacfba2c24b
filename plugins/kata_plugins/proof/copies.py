"""A copy of the repository, in which tests run on any tree. The user's own tree is only read."""

import glob
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kata import KataError
from kata_plugins.git.api import NO_HOOKS, PACKAGE_FOLDERS, Git
from kata_plugins.processes.api import Confinement
from kata_plugins.proof.snapshots import LEFT_OUT, Snapshots
from kata_plugins.sandbox.api import Sandbox

#: Bytes. A larger ignored file or folder is most likely a build's output, which the copy can make for itself.
_LARGEST_COPIED = 50_000_000
#: To write so many files takes longer than most tests do, so such a copy is kept, and only brought up to date.
_FILES_TO_KEEP = 2000
_RELEASED_INDEX = "released-index"
_NODE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest")


class Copy:
    """One tree's files in a folder of their own, with the ignored files that tests need. It lasts until `cleanup`."""

    def __init__(
        self, snapshots: Snapshots, tree: str, left_out: list[str], sandbox: Confinement | None, cleanup: ExitStack
    ) -> None:
        """`left_out` lists the paths that are taken from the working tree, since no snapshot has them."""
        is_kept = snapshots.count_files(tree) >= _FILES_TO_KEEP
        if is_kept:
            home = cleanup.enter_context(snapshots.store.lend("confined-copies" if sandbox else "copies")).resolve()
        else:
            scratch = cleanup.enter_context(TemporaryDirectory(prefix="kata-copy-", ignore_cleanup_errors=True))
            home = Path(scratch).resolve()
        self._snapshots = snapshots
        self._tree = tree
        self.top = home / "files" / (snapshots.name if is_kept else snapshots.top.name)
        self.folder = self.top / snapshots.prefix
        self.sandbox = _moved(sandbox, snapshots.top, self.top)
        # Uv would point the linked environment at the copy.
        self.env = {"KATA_COPY_OF": f"{snapshots.top}{os.pathsep}{self.top}", "UV_NO_SYNC": "1"}
        if "PYTHONPATH" in os.environ:
            self.env["PYTHONPATH"] = self.relocated(os.environ["PYTHONPATH"])

        self._index = _claim_files(home, self.top)
        self._git = snapshots.git_in(self.top, self._index)
        # The copy has the repository's history, since a suite or its build may ask git for a version.
        clone = ("clone", "--quiet", "--shared", "--no-checkout", "--template=", str(snapshots.top), ".clone")
        Git(self.top.parent).run(*NO_HOOKS, *clone)
        (self.top.parent / ".clone/.git").rename(self.top / ".git")
        alternates = b"\n".join(map(os.fsencode, snapshots.object_folders))
        (self.top / ".git/objects/info/alternates").write_bytes(alternates)
        self._check_out(tree)
        if is_kept:
            cleanup.callback(self._release_files, home)
        for path in left_out:
            with suppress(OSError):  # If the suite needs it, the tests fail on both sides and prove nothing.
                self._bring(path)
        if (self.folder / "Cargo.toml").exists() or "CARGO_TARGET_DIR" in os.environ:
            # What a confined build wrote must not be run by a later check.
            builds = self.folder / "target" if sandbox else home / "target"
            # Cargo goes by the times of files, so a kept copy must always meet its own build again.
            if not (sandbox or is_kept):
                builds = cleanup.enter_context(snapshots.store.lend("builds"))
            self.env["CARGO_TARGET_DIR"] = str(builds)

    def relocated(self, text: str) -> str:
        """Return a command or a search path that names the copy wherever it named the working tree."""
        original = str(self._snapshots.top)
        parts = [str(self.top) if part == original else part for part in text.split(os.pathsep)]
        return os.pathsep.join(parts).replace(f"{original}/", f"{self.top}/")

    def switch(self, tree: str) -> None:
        """Rewrite only the files that differ, so that a compiler can reuse its work on the rest."""
        if tree == self._tree:
            return
        for change in self._snapshots.changes(self._tree, tree):
            # Python would take a file of the same size, written in the same second, for the one that it compiled.
            file = self.top / change.path
            for compiled in file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*.pyc"):
                if compiled.resolve().is_relative_to(self.top):
                    compiled.unlink()
        self._check_out(tree)

    def _check_out(self, tree: str) -> None:
        self._git.run("read-tree", "--reset", "-u", tree)
        with suppress(OSError):  # A test may have removed the folder.
            shutil.copy2(self._index, self.top / ".git/index")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._tree = tree

    def _release_files(self, home: Path) -> None:
        """Remove all that git did not check out, and leave the rest for the next copy."""
        with suppress(KataError, OSError):
            shutil.rmtree(self.top / ".git")
            self._git.run("clean", "-ffdxq")
            self._index.rename(home / _RELEASED_INDEX)

    def _bring(self, path: str) -> None:
        """Link packages and submodules, and copy other ignored files, which the build may have generated."""
        source, target = self._snapshots.top / path, self.top / path
        if not set(LEFT_OUT).isdisjoint(Path(path).parts) or not target.resolve().is_relative_to(self.top):
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        is_repository = (source / ".git").exists()
        if is_repository and target.is_dir():
            target.rmdir()
        if os.path.lexists(target):
            return
        if source.name == "node_modules":
            _link_node_modules(source, target)
        elif is_repository or source.name in (*PACKAGE_FOLDERS, "vendor") or (source / "pyvenv.cfg").is_file():
            target.symlink_to(source)
        elif (source / "CACHEDIR.TAG").exists() or not _is_small(source):
            return
        elif source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(*LEFT_OUT))
        else:
            shutil.copy2(source, target, follow_symlinks=False)


def _claim_files(home: Path, top: Path) -> Path:
    """Return the index of the files in `top`. Those of a copy that was not released, as after a kill, are deleted."""
    files, released = top.parent, home / _RELEASED_INDEX
    if files.exists() and not (released.exists() and top.is_dir()):
        with TemporaryDirectory(dir=home, ignore_cleanup_errors=True) as trash:
            files.rename(Path(trash, "files"))
    top.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        released.rename(files / ".index")
    return files / ".index"


def _link_node_modules(source: Path, target: Path) -> None:
    """Link each package by itself, so that a workspace's link to its own package leads into the copy."""
    target.mkdir()
    for package in source.iterdir():
        if package.is_symlink() and not source.is_symlink():
            (target / package.name).symlink_to(package.readlink())
        elif package.name.startswith("@"):
            _link_node_modules(package, target / package.name)
        elif package.name not in _NODE_CACHES:
            (target / package.name).symlink_to(package)


def _moved(sandbox: Confinement | None, original: Path, top: Path) -> Confinement | None:
    """Return the same limits for the copy. What is hidden in the working tree is hidden there too."""
    if not isinstance(sandbox, Sandbox):
        return sandbox
    hidden = [path for path, access in sandbox.paths.items() if access == "hide" and path.is_relative_to(original)]
    return sandbox.on(top).allowing("hide", *(top / path.relative_to(original) for path in hidden))


def _is_small(path: Path) -> bool:
    size = path.lstat().st_size
    for inner in () if path.is_symlink() else path.rglob("*"):
        size += inner.lstat().st_size
        if size > _LARGEST_COPIED:
            break
    return size <= _LARGEST_COPIED
