"""Find out which files a command writes in one of kata's worktrees, so that they are not taken for the worker's."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kata import KataError
from kata_plugins.git.command import Git
from kata_plugins.git.leftovers import is_source
from kata_plugins.git.output_notes import NOTES_FILE
from kata_plugins.git.plumbing import changed_paths, object_ids
from kata_plugins.git.work import present_work

_LOCK_FILE = r"(?:[.-]lock(?:b|file|\.json|\.yaml)?|(?:^|/)go\.(?:mod|sum)|shrinkwrap\.json)$"


def begin_noting_output(tree: Path) -> None:
    (tree / Git(tree).run("rev-parse", "--git-path", NOTES_FILE)).touch()


@contextmanager
def noting_output(folder: Path, command: str, base: str | None = None) -> Iterator[None]:
    """Note what `command` writes within the block. `base` is the commit that the work began on.

    A file that the work has changed stays part of it, as when a formatter tidies it. So does a lock file that follows
    a change of the work's.
    """
    notes = Git(folder).ask("rev-parse", "--git-path", NOTES_FILE)
    # A worker that runs kata may be editing meanwhile.
    if not (notes and (folder / notes).exists()) or "KATA_RUN" in os.environ:
        yield
        return
    with present_work(folder) as work:
        before = {*work.uncommitted, *_changed_by_work(Git(folder), base)}
    try:
        yield
    finally:
        with suppress(KataError), present_work(folder) as work:
            written = {path: version for path, version in work.uncommitted.items() if path not in before}
            if before:
                written = {path: version for path, version in written.items() if not re.search(_LOCK_FILE, path)}
            if written:
                work.notes.add_written(written, command)


def learn_rewritten_files(folder: Path, command: str, run_again: Callable[[], object]) -> None:
    """After a command's first run, find the files that it writes every time. They are its output whoever runs it.

    A formatter writes a file only once, and a worker may well edit the same file. So the command is run again if it
    wrote a file that is not known yet, or if a known one has been committed anew. Source and lock files never count,
    since a worker's edit of one must not be lost.
    """
    with present_work(folder) as work:
        notes = work.notes
    paths = [path for path, note in notes.written.items() if note[-1] == command and path in work.output]
    paths = [path for path in paths if not (is_source(path) or re.search(_LOCK_FILE, path))]
    paths += [path for path, note in notes.rewritten.items() if note[-1] == command]
    committed = object_ids(Git(work.top), (f"HEAD:{path}" for path in paths))
    versions = {path: version or "" for path, version in zip(paths, committed, strict=False)}
    versions = {path: version for path, version in versions.items() if notes.rewritten.get(path) != [version, command]}
    if versions:
        stamps = {path: stamp_of(work.top / path) for path in versions}
        run_again()
        untouched = {path for path in stamps if stamp_of(work.top / path) == stamps[path]}
        notes.set_rewritten(versions, command, but=untouched)


def discard_output(folder: Path, change: str) -> None:
    """Delete the files that a command wrote and that `change` touches, since they would be in the way of its merge."""
    with present_work(folder) as work:
        output = [path for path in changed_paths(work.git, change) if path in work.output]
    for path in output:
        (work.top / path).unlink(missing_ok=True)  # A merge takes a missing file for an unchanged one.


def _changed_by_work(git: Git, base: str | None) -> list[str]:
    """Return the files that the work's commits have changed. What a merge has brought is not among them."""
    options = ("--first-parent", "--no-merges", "--no-renames", "--no-relative", "--name-only", "--format=", "-z")
    return (git.ask("log", *options, f"{base}..HEAD") or "").split("\0")[:-1] if base else []


def stamp_of(file: Path) -> tuple[int, int] | None:
    """Return a file's size and modification time, which tell whether it was written. Return None if it is absent."""
    with suppress(OSError):
        facts = file.lstat()
        return facts.st_size, facts.st_mtime_ns
    return None
