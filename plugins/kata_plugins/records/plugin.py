"""The hooks that keep the records. Every command loads this module, so it imports the rest only when it is needed."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kata import KataError, hookimpl, warn
from kata_plugins.records.kept import Kept, holds_lock
from kata_plugins.records.layout import LOANS, PROJECT_LOCK, is_record, lock_of, records_of

if TYPE_CHECKING:
    from kata import Event, Problem, Project, RunFolder


@hookimpl
def kata_before_use(kata_dir: Path, lock: str | None) -> None:
    """Put back what was lost. The stamp shows whether anything may have been; a lock's own files are all compared."""
    kept = None if holds_lock.get() else Kept.of(kata_dir)
    if kept is None or not (kata_dir.is_dir() or kept.path.is_dir()):
        return
    with _without_failing(kept):
        names = records_of(kata_dir, lock) | records_of(kept.path, lock) if lock else ()
        if kept.stamp() != kept.last_stamp() or not all(map(kept.is_same, names)):
            from kata_plugins.records.restore import restore

            restore(kept, [lock] if lock else [])


@hookimpl
def kata_after_write(kata_dir: Path, writes: list[tuple[str, str, str]]) -> None:
    """Pass a change on to the kept copy, and one to a cycle or a cooldown also to the ref."""
    from kata_plugins.records.writes import pass_on

    kept = Kept.of(kata_dir)
    if kept is None:
        return
    records = [name for _, name, _ in writes if is_record(name)]
    with _without_failing(kept), kept.lock():
        pass_on(kept, [(kind, name, text) for kind, name, text in writes if is_record(name) or name.startswith(LOANS)])
        if PROJECT_LOCK in map(lock_of, records):
            from kata_plugins.records.ignoring import mark_ignored_folders
            from kata_plugins.records.ref import Ref

            mark_ignored_folders(kept)
            Ref(kept).store(records)


@hookimpl
def kata_event(event: Event, project: Project) -> None:
    """Store a run under the ref when it ends and when it lands."""
    if event.type in ("run-completed", "run-failed", "run-landed") and (kept := Kept.of(project.kata_dir)):
        from kata_plugins.records.ref import Ref

        kata_before_use(project.kata_dir, event.run_id)  # This keeps the files that were written outside a change.
        with _without_failing(kept), kept.lock():
            Ref(kept).store(records_of(kept.path, event.run_id))


@hookimpl
def kata_doctor_checks(project: Project, run: RunFolder | None) -> list[Problem]:
    """Tell a project that commits its records how to stop."""
    from kata import Problem
    from kata_plugins.records.ignoring import step_to_stop_committing

    kept = None if run else Kept.of(project.kata_dir)
    command = step_to_stop_committing(kept) if kept else None
    if command is None:
        return []
    text = "Runs, cycles and cooldowns go into your commits. Kata can keep them out, and share them with `kata sync`."
    hint = f"To stop committing them, run this and commit: {command}"
    return [Problem(file=project.kata_dir / ".gitignore", text=text, hint=hint, is_fault=False)]


@contextmanager
def _without_failing(kept: Kept) -> Iterator[None]:
    """Let the command go on if the copy can't be kept. The next command that can write to it catches up."""
    try:
        yield
    except (OSError, KataError) as error:
        # A worker in a sandbox may not write to git's folder, which is no news to anybody.
        if getattr(error, "errno", None) not in (errno.EACCES, errno.EPERM, errno.EROFS):
            warn(f"The copy of the records in {kept.path} could not be brought up to date. {error}")
