"""Give a worktree what git leaves out of it: ignored files, submodules, hooks and installed packages."""

import json
import os
import re
import shutil
from pathlib import Path
from stat import S_ISDIR
from tempfile import TemporaryDirectory

from kata import InvalidInput, KataError, Project, warn
from kata_plugins.execution.api import execution_of
from kata_plugins.git.command import Git
from kata_plugins.git.leftovers import CACHE_FOLDERS
from kata_plugins.git.output import begin_noting_output, noting_output
from kata_plugins.git.plumbing import ignored_paths
from kata_plugins.processes.api import run_process
from kata_plugins.sandbox.api import Sandbox

INCLUDE_FILE = ".worktreeinclude"
#: Hatch-vcs, setuptools-scm and the like write this file when a package is installed, and the package imports it.
_VERSION_FILE = re.compile(r"(?:^|/)_*version_*\.py$")


def set_up_worktree(project: Project, main: Path, tree: Path, folder: Path, sandbox: Sandbox | None) -> None:
    """Copy the included files and run `execution.setup`, once, and again when either setting has changed.

    `folder` is the project's folder within `tree`.
    """
    setup = execution_of(project.config).setup
    wanted = [*_included(main), *filter(_VERSION_FILE.search, ignored_paths(Git(main)))]
    mark = _mark(tree)
    asked = json.dumps([setup, wanted])
    begin_noting_output(tree)
    if mark.exists() and mark.read_text(encoding="utf-8") == asked:
        _copy_updated(main, tree, _staying_inside(tree, wanted))
        return
    _fill_submodules(main, tree)
    with noting_output(tree, "kata"):
        for path in _staying_inside(tree, [*wanted, *_generated_hooks(main)]):
            _copy(main / path, tree / path)
    if setup:
        # Poetry and others would install into an active environment, and so point the user's own at this tree.
        command = f"unset VIRTUAL_ENV\n{setup}"
        timeout = execution_of(project.config).step_timeout
        with noting_output(tree, setup):
            result = run_process(command, cwd=folder, timeout=timeout, sandbox=sandbox)
        if result.exit_code != 0:
            ending = "was killed at its time limit" if result.exit_code is None else f"exited {result.exit_code}"
            raise KataError(
                f"The setup command `{setup}` {ending}, in {folder}.\n{result.output_tail}".strip(),
                "\nCorrect `execution.setup`, or what it needs.",
                code="environment",
            )
    mark.write_text(asked, encoding="utf-8")


def ignored_since_setup(tree: Path) -> list[str]:
    """Return the ignored files and folders that were written after the worktree was set up, other than caches."""
    mark = _mark(tree)
    since = mark.stat().st_mtime_ns if mark.exists() else 0

    def is_new(file: Path) -> bool:
        facts = file.lstat()
        # A copy can keep an old modification time. A package manager's next hard link renews the change time.
        written = facts.st_ctime_ns if facts.st_nlink == 1 else facts.st_mtime_ns
        return (
            written > since
            and not S_ISDIR(facts.st_mode)
            and set(file.relative_to(tree).parts).isdisjoint(CACHE_FOLDERS)
        )

    def holds_new(path: str) -> bool:
        return any(map(is_new, (tree / path).rglob("*") if path.endswith("/") else [tree / path]))

    return list(filter(holds_new, ignored_paths(Git(tree))))


def _mark(tree: Path) -> Path:
    """Return the file that is written once the worktree is set up."""
    return tree / Git(tree).run("rev-parse", "--git-path", "kata-furnished")


def _staying_inside(tree: Path, paths: list[str]) -> list[str]:
    """Drop the paths that a symbolic link in the worktree would lead out of it."""
    return [path for path in paths if (tree / path).parent.resolve().is_relative_to(tree.resolve())]


def _copy_updated(main: Path, tree: Path, paths: list[str]) -> None:
    """Copy a listed file again if the main checkout's is newer than the worktree's."""
    for source, copy in ((main / path, tree / path) for path in paths):
        if source.is_file() and copy.is_file() and source.stat().st_mtime_ns > copy.stat().st_mtime_ns:
            _copy_file(source, copy)


def _included(main: Path) -> list[str]:
    """Return the files and folders that the include file lists and git ignores."""
    if not (main / INCLUDE_FILE).is_file():
        return []
    git = Git(main)
    try:
        patterns = (main / INCLUDE_FILE).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{main / INCLUDE_FILE} is not UTF-8 text.", "Save it as UTF-8.") from None
    with TemporaryDirectory() as scratch:
        clean = Path(scratch, INCLUDE_FILE)
        clean.write_text(patterns, encoding="utf-8")
        matching = git.run("ls-files", "-z", "--others", "--ignored", "--directory", f"--exclude-from={clean}")
    try:
        ignored = git.run("check-ignore", "-z", "--stdin", stdin=matching)
    except KataError:
        return []  # Git ignores none of them.
    return [path for path in ignored.split("\0") if path and ".kata" not in Path(path).parts]


def _generated_hooks(main: Path) -> list[str]:
    """Return the hooks folder that a tool such as husky generates. Git ignores it, so a worktree would lack it."""
    folder = Git(main).ask("config", "--type=path", "core.hooksPath")
    return [folder] if folder and not os.path.isabs(folder) and (main / folder).is_dir() else []


def _copy(source: Path, target: Path) -> None:
    """Copy a file or a folder, without overwriting anything."""
    if source.is_dir() and not source.is_symlink():
        if target.is_symlink():
            return
        target.mkdir(parents=True, exist_ok=True)
        for entry in source.iterdir():
            _copy(entry, target / entry.name)
    elif (source.is_file() or source.is_symlink()) and not os.path.lexists(target):
        _copy_file(source, target)


def _copy_file(source: Path, target: Path) -> None:
    """Copy to a temporary name and rename, so that a kill leaves no partial file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.kata-tmp")
    partial.unlink(missing_ok=True)
    shutil.copy2(source, partial, follow_symlinks=False)
    partial.replace(target)


def _fill_submodules(main: Path, tree: Path) -> None:
    """Check out the submodules, from the main checkout if possible: it needs no network and has unpushed commits."""
    git = Git(tree)
    listing = git.ask("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    for key, _, path in (entry.partition("\n") for entry in listing.split("\0") if entry):
        if (tree / path / ".git").exists():
            continue
        own = ("-c", "protocol.file.allow=always", "-c", f"{key.removesuffix('.path')}.url={main / path}")
        try:
            if not ((main / path / ".git").exists() and git.succeeds(*own, "submodule", "update", "--", path)):
                git.run("submodule", "update", "--init", "--", path)
        except KataError as error:
            warn(f"The submodule {path} stays empty. {error.message}")
        else:
            _fill_submodules(main / path, tree / path)
