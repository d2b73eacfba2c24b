"""The hooks that keep the records. Every command loads this module, so it imports the rest only when it is needed."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kata import KataError, hookimpl, warn
from kata_plugins.records.layout import NOTE_FOLDERS, PROJECT_LOCK, TEAMMATES, is_record, lock_of, records_of
from kata_plugins.records.mirror import Mirror, holds_lock

if TYPE_CHECKING:
    from kata import Event, Problem, Project, RunFolder


@hookimpl
def kata_before_use(kata_dir: Path, lock: str | None) -> None:
    """Put back what was lost. The stamp shows whether anything may have been; a lock's own files are all compared."""
    mirror = None if holds_lock.get() else Mirror.of(kata_dir)
    if mirror is None or not (kata_dir.is_dir() or mirror.path.is_dir()):
        return
    with _without_failing(mirror):
        names = records_of(kata_dir, lock) | records_of(mirror.path, lock) if lock else ()
        if mirror.stamp() != mirror.last_stamp() or not all(map(mirror.is_same, names)):
            from kata_plugins.records.restore import restore

            restore(mirror, [lock] if lock else [])


@hookimpl
def kata_after_write(kata_dir: Path, writes: list[tuple[str, str, str]]) -> None:
    """Write a change to the mirror, and one to a cycle or a cooldown also to the ref."""
    from kata_plugins.records.writes import mirror_writes

    mirror = Mirror.of(kata_dir)
    if mirror is None:
        return
    records = [name for _, name, _ in writes if is_record(name)]
    with _without_failing(mirror), mirror.lock():
        kept = [(kind, name, text) for kind, name, text in writes if is_record(name) or name.startswith(NOTE_FOLDERS)]
        mirror_writes(mirror, kept)
        if PROJECT_LOCK in map(lock_of, records):
            from kata_plugins.records.ignoring import mark_ignored_folders
            from kata_plugins.records.ref import Ref

            mark_ignored_folders(mirror)
            Ref(mirror).store(records)


@hookimpl
def kata_event(event: Event, project: Project) -> None:
    """Store a run under the ref when it ends and when it lands. A teammate's run that is worked on here is ours."""
    if event.type in ("run-placed", "step-started") and project.store.is_teammates(event.run_id):
        with project.store.change(event.run_id) as change:
            change.remove(project.kata_dir / TEAMMATES / event.run_id)
    if event.type in ("run-completed", "run-failed", "run-landed") and (mirror := Mirror.of(project.kata_dir)):
        from kata_plugins.records.ref import Ref

        kata_before_use(project.kata_dir, event.run_id)  # This keeps the files that were written outside a change.
        with _without_failing(mirror), mirror.lock():
            Ref(mirror).store(records_of(mirror.path, event.run_id))


@hookimpl
def kata_doctor_checks(project: Project, run: RunFolder | None) -> list[Problem]:
    """Tell a project that commits its records how to stop."""
    from kata import Problem
    from kata_plugins.records.ignoring import step_to_stop_committing

    mirror = None if run else Mirror.of(project.kata_dir)
    command = step_to_stop_committing(mirror) if mirror else None
    if command is None:
        return []
    text = "Runs, cycles and cooldowns go into your commits. Kata can keep them out, and share them with `kata sync`."
    hint = f"To stop committing them, run this and commit: {command}"
    return [Problem(file=project.kata_dir / ".gitignore", text=text, hint=hint, is_fault=False)]


@contextmanager
def _without_failing(mirror: Mirror) -> Iterator[None]:
    """Let the command go on if the copy can't be kept. The next command that can write to it catches up."""
    try:
        yield
    except (OSError, KataError) as error:
        # A worker in a sandbox may not write to git's folder, which needs no warning.
        if getattr(error, "errno", None) not in (errno.EACCES, errno.EPERM, errno.EROFS):
            warn(f"The copy of the records in {mirror.path} could not be brought up to date. {error}")
