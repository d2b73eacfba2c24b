"""Note how the method and a run's event log stood when an attempt began. A note outlasts a killed driver."""

import json
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from kata import Model, Project, method_files, replace_file, to_json, writing
from kata_plugins.watch import notes_folder


class LogMark(Model):
    """The length of a run's event log, and a digest of that many bytes."""

    length: int
    digest: str


class Note(Model):
    """What is compared after an attempt. A part is None once it has been settled."""

    id: str
    #: The driver's process, while the attempt goes on.
    pid: int | None = None
    method: dict[str, str] | None = None
    log: LogMark | None = None


def method_digests(project: Project) -> dict[str, str]:
    """Return a digest of each file that says how work is done and judged, by its path in `.kata/`."""
    folder = project.kata_dir
    files = [folder / "config.json", folder / "agent.json", *project.store.plugins_dir.glob("[!.#]*.py")]
    files += method_files(folder).values()
    return {file.relative_to(folder).as_posix(): digest(file) for file in files if file.is_file()}


def keep_method(project: Project, run_id: str) -> dict[str, str]:
    """Keep a copy of the method for as long as the run's note, and return its digests."""
    digests, packed = method_digests(project), BytesIO()
    with ZipFile(packed, "w") as archive:
        for name in digests:
            with suppress(OSError):
                archive.writestr(name, (project.kata_dir / name).read_bytes())
    project.private_folder("locks")
    with writing(project.kata_dir):
        replace_file(_file(project, run_id, "zip"), packed.getvalue(), private=True)
    return digests


def kept_file(project: Project, run_id: str, name: str) -> bytes | None:
    """Return a file of the method as it was when the attempt began, or None if there is no copy of it."""
    try:
        with ZipFile(_file(project, run_id, "zip")) as archive:
            return archive.read(name)
    except (OSError, KeyError, BadZipFile):
        return None


def digest(file: Path, length: int | None = None) -> str:
    """Return a digest of the file's first `length` bytes, by default all. It is empty if the file can't be read."""
    try:
        with file.open("rb") as content:
            return sha256(content.read(length)).hexdigest()
    except OSError:
        return ""


def read_note(project: Project, run_id: str) -> Note | None:
    """Return the note on the run's last attempt, or None if nothing of it is left to compare."""
    try:
        return Note.model_validate(json.loads(_file(project, run_id).read_bytes()))
    except (OSError, ValueError):
        return None


def write_note(project: Project, run_id: str, note: Note) -> None:
    """Store a note, or remove it if both its parts are settled."""
    project.private_folder("locks")
    with writing(project.kata_dir):
        if note.method is None and note.log is None:
            _file(project, run_id).unlink(missing_ok=True)
            _file(project, run_id, "zip").unlink(missing_ok=True)
        else:
            replace_file(_file(project, run_id), json.dumps(to_json(note)).encode())


def _file(project: Project, run_id: str, ending: str = "json") -> Path:
    return project.store.files.safe(notes_folder(project.kata_dir) / f"{run_id}.{ending}")
