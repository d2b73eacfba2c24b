"""While the method differs from what a worker's attempt began with, no run moves until a person has answered."""

import json
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from kata import Blocked, NotFound, PendingGate, Project, replace_file, writing
from kata_plugins.processes.api import is_alive
from kata_plugins.watch import METHOD_EDITED, notes_folder
from kata_plugins.watch.notes import Note, kept_file, method_digests, read_note, write_note
from kata_plugins.wording.api import name_few

_FILES_NAMED = 10


class EditedFile(NamedTuple):
    """A file of the method that differs from what an attempt began with."""

    #: Its path in `.kata/`.
    name: str
    is_new: bool
    #: None if it is new, or if its copy is gone.
    before: bytes | None
    #: None if it was removed.
    after: bytes | None


def require_method_unedited(project: Project) -> None:
    """Raise `Blocked` if an edit waits for a person. Hold no lock, since this may raise a hold in any run."""
    for run_id in sorted(file.stem for file in notes_folder(project.kata_dir).glob("*.json")):
        if hold := ask_about_edit(project, run_id):
            approval = f"kata approve {hold.gate_id} --run {run_id}"
            raise Blocked(
                f"No run moves until a person has answered this, in run {run_id[:8]}: {hold.reason}.",
                f"Ask a human to run `{approval}` or `kata reject {hold.gate_id} --run {run_id} --reason TEXT`.",
                code=METHOD_EDITED,
                gates=[hold],
                forHuman=[approval],
            )
        settle_edit(project, run_id)


def ask_about_edit(project: Project, run_id: str) -> PendingGate | None:
    """If the method was edited during the run's attempt and nobody has approved that, raise a hold and return it."""
    note = read_note(project, run_id)
    hold = _hold_for_edit(project, run_id, note) if note else None
    if hold:
        with project.runs.edit(run_id) as editor:
            editor.withdraw(lambda other: other.gate_type == METHOD_EDITED and other.gate_id != hold.gate_id)
            editor.hold(hold)
    return hold


def settle_edit(project: Project, run_id: str) -> bool:
    """Return whether the method is unedited or approved. If so, and the attempt is over, stop comparing it."""
    note = read_note(project, run_id)
    if note is None or note.method is None:
        return True
    if _hold_for_edit(project, run_id, note):
        return False
    # While its driver reviews the attempt, writing the note from here could bring back a mark that it has just cleared.
    is_over = note.log is None if note.pid is None else not is_alive(note.pid)
    if is_over:
        write_note(project, run_id, note.replace(method=None))
    return True


def edited_files(project: Project, run_id: str) -> list[EditedFile]:
    """Return the files of the method that are not as the run's last attempt found them."""
    note = read_note(project, run_id)
    if note is None or note.method is None:
        return []
    files = []
    for name in _differing(note.method, method_digests(project)):
        after = None
        with suppress(OSError):
            after = (project.kata_dir / name).read_bytes()
        files.append(EditedFile(name, name not in note.method, kept_file(project, run_id, name), after))
    return files


def undo_edit(project: Project, run_id: str, gate_id: str) -> None:
    """Restore the files that a rejected hold asked about, unless the method has changed again since it asked.

    The edit may have been a person's own, so the edited files are kept in `.kata/backups/`.
    """
    note = read_note(project, run_id)
    hold = _hold_for_edit(project, run_id, note) if note else None
    if hold is None or hold.gate_id != gate_id:
        return
    backups = project.private_folder("backups") / gate_id
    with writing(project.kata_dir):
        for file in edited_files(project, run_id):
            if file.after is not None:
                replace_file(project.store.files.safe(backups / file.name), file.after, private=True)
            if file.is_new:
                (project.kata_dir / file.name).unlink(missing_ok=True)
            elif file.before is not None:
                replace_file(project.kata_dir / file.name, file.before)


def _differing(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def _hold_for_edit(project: Project, run_id: str, note: Note) -> PendingGate | None:
    if note.method is None:
        return None
    present = method_digests(project)
    edited = _differing(note.method, present)
    # An approval is of exactly these files' content.
    gate_id = f"method-{crc32(json.dumps([note.id, present], sort_keys=True).encode()):08x}"
    try:
        if not edited or project.runs.state(run_id).is_approved(gate_id):
            return None
    except NotFound:
        return None  # The run has been removed.
    reason = (
        f"The method was edited during a worker's attempt: {name_few(edited, _FILES_NAMED)}. "
        "Approve to accept the edit, or reject to restore the files"
    )
    return PendingGate(gate_id=gate_id, gate_type=METHOD_EDITED, required_by="driver", reason=reason, scope="project")
