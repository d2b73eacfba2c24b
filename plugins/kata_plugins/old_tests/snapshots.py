"""The run's files at one moment, as a git tree. New objects go in the run's folder, so the repository gains none."""

import os
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from kata import KataError, Run, replace_file
from kata_plugins.git.api import Git, listed, spare_index

#: Installed packages. Git may not ignore them, and yet they are no part of the work.
PACKAGE_FOLDERS = ("node_modules", ".venv", "venv", ".tox", ".nox")
LEFT_OUT = (".kata", "__pycache__", ".pytest_cache")
_OWN_FILES = ("--", ".", *(f":(glob,exclude)**/{name}/**" for name in (*PACKAGE_FOLDERS, *LEFT_OUT)))
_NO_FILE = "000000"
_SUBMODULE = "160000"


class Change(NamedTuple):
    """How one file differs between two trees."""

    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    path: str

    @property
    def is_new(self) -> bool:
        return self.old_mode == _NO_FILE


class Snapshots:
    """Raises a `KataError` where git can't tell, as outside a repository. Paths start from the repository's top."""

    def __init__(self, work_dir: Path, run_dir: Path) -> None:
        here = Git(work_dir)
        places = here.run(
            "rev-parse", "--show-toplevel", "--git-path", "index", "--git-path", "objects", "--show-prefix"
        )
        top, index, objects, self.prefix = places.split("\n")
        if self.prefix and here.succeeds("check-ignore", "--quiet", "--no-index", "."):
            raise KataError(f"Git ignores {work_dir}.", code="git")
        self.top = Path(top)
        self._index = work_dir / index
        self._folder = run_dir / "snapshots"
        #: Every folder that holds their objects.
        self.stores = [self._folder / "objects", (work_dir / objects).resolve()]
        self._env = {"GIT_OBJECT_DIRECTORY": str(self.stores[0])}
        self._git = Git(self.top, env=self._env)
        if not (self._folder / ".gitignore").exists():
            replace_file(self._folder / ".gitignore", b"*\n")
        replace_file(self.stores[0] / "info" / "alternates", os.fsencode(self.stores[1]))

    def keep_start(self, run: Run) -> None:
        if not self._start_file(run).exists():
            replace_file(self._start_file(run), self.take().encode())

    def start(self, run: Run) -> str | None:
        """The files as the run found them."""
        file = self._start_file(run)
        return file.read_text(encoding="ascii") if file.exists() else run.base_commit

    def _start_file(self, run: Run) -> Path:
        return self._folder / f"start-{crc32(ascii([run.work_dir, run.base_commit]).encode()):08x}"

    def take(self) -> str:
        """Store the present files as a tree, and return its id."""
        # What the real index knows of unchanged files spares reading them.
        with spare_index(self.top, self._env, copy_of=self._index) as git:
            if any(entry[0] not in "HM" for entry in listed(git, "ls-files", "-v")):
                git.run("read-tree", "HEAD")  # This drops marks such as `assume-unchanged`, which would hide an edit.
            git.run("add", "--ignore-errors", "--all", *_OWN_FILES, ok=(0, 1))
            # Ignoring a file does not hide it from the runner.
            ignored = listed(git, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
            hidden = _runner_files([path for path in ignored if not path.endswith("/") and ".kata/" not in path])
            if hidden:
                git.run("add", "--ignore-errors", "--force", "--", *(f":(literal){path}" for path in hidden))
            return git.run("write-tree")

    def changes(self, old: str, new: str) -> list[Change]:
        words = listed(self._git, "diff-tree", "-r", "--no-renames", old, new, *_OWN_FILES)
        return [
            Change._make([*entry[1:].split()[:4], path]) for entry, path in zip(words[::2], words[1::2], strict=True)
        ]

    def undo(self, changes: list[Change], tree: str) -> str:
        """The tree with these files as they were."""
        with spare_index(self.top, self._env) as git:
            git.run("read-tree", tree)
            # New files go first, as a folder may have taken an old file's name.
            ordered = sorted(changes, key=lambda change: not change.is_new)
            entries = "".join(f"{one.old_mode} {one.old_id}\t{one.path}\0" for one in ordered)
            git.run("update-index", "-z", "--replace", "--index-info", stdin=entries)
            return git.run("write-tree")

    def diff(self, old: str, new: str, paths: list[str], *options: str) -> str:
        literal = [f":(literal){path}" for path in paths]
        patch = self._git.run("diff-tree", "-r", "--patch", "--find-renames", *options, old, new, "--", *literal)
        return patch.encode(errors="replace").decode()

    def files(self, tree: str) -> list[str]:
        return listed(self._git, "ls-tree", "-r", "--name-only", tree)

    def submodules(self, tree: str) -> list[str]:
        entries = listed(self._git, "ls-tree", "-r", tree)
        return [entry.partition("\t")[2] for entry in entries if entry.startswith(_SUBMODULE)]

    def not_in(self, tree: str) -> list[str]:
        """The files and folders that the work's tree has beyond a snapshot of it."""
        with spare_index(self.top, self._env) as git:
            git.run("read-tree", tree)
            return listed(git, "ls-files", "--others", "--directory")


def _runner_files(paths: list[str]) -> list[str]:
    if not paths:
        return []
    from kata_plugins.checks.api import SuiteFiles

    return list(filter(SuiteFiles().configures_runner, paths))
