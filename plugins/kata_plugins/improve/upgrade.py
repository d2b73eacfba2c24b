"""Work out the edits that update a project to its methodology's present version and keep the user's edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from kata import InvalidInput, Model, Project, Store, unknown
from kata_plugins.git.api import Git
from kata_plugins.improve.changes import Edit
from kata_plugins.improve.edits import Edits
from kata_plugins.improve.soundness import new_faults
from kata_plugins.methodologies.api import (
    BASE_FILE,
    MethodOffer,
    bases_text,
    offers,
    present_text,
    settings_for,
    stored_bases,
    stored_settings,
)

UpgradeAction = Literal["added", "replaced", "merged", "conflict", "kept", "deleted", "retired"]
#: `git merge-file` exits with the number of conflicts, up to 127.
_MERGE_EXIT_CODES = tuple(range(128))


class FileUpgrade(Model):
    """What an upgrade does with one file. It writes only one that is `added`, `replaced` or `merged`."""

    #: In `.kata/`.
    path: str
    action: UpgradeAction
    #: Why it is left as it is.
    conflict: str | None = None
    #: What is written; for a conflict, what the methodology changed.
    diff: str


class Upgrade(Model):
    """What `kata method upgrade` did, or would do."""

    methodology: str
    files: list[FileUpgrade]
    #: The keys of the config that gain a default.
    settings: list[str]
    #: Its entry in the log, if anything was written.
    change_id: str | None = None


@dataclass
class _File:
    """A file's three texts, each None where there is none, and what is to become of it."""

    name: str
    methodology: str
    base: str | None
    present: str | None
    offered: str | None
    action: UpgradeAction | None = None
    #: The text to write, if any.
    result: str | None = None
    conflict: str | None = None

    @property
    def is_behind(self) -> bool:
        is_deleted = self.present is None and self.base is not None
        return self.offered not in (None, self.base, self.present) and not is_deleted

    def leave(self, conflict: str) -> None:
        self.action, self.result, self.conflict = "conflict", None, conflict


def files_behind(project: Project) -> list[str]:
    """List the files that have a newer version. A method with no file of the methodology's has none."""
    files = _files(project.store, offers(project, project.config.methodology))
    in_use = {file.methodology for file in files if file.base is not None or file.present is not None}
    return [file.name for file in files if file.is_behind and file.methodology in in_use]


def plan_upgrade(project: Project, keep: Sequence[str], take: Sequence[str]) -> tuple[Upgrade, Edits]:
    offered = offers(project, project.config.methodology)
    files = _files(project.store, offered)
    kept, taken = _named(files, keep), _named(files, take)
    if both := sorted(kept & taken):
        raise InvalidInput(f"{both[0]} can't be both kept and taken.", "Give it to one of --keep and --take.")
    for file in files:
        if file.name in taken and file.present != file.offered:
            file.action, file.result = "added" if file.present is None else "replaced", file.offered
        elif file.name in kept and file.is_behind:
            file.action = "kept"
        else:
            _decide(file)
    files = [file for file in files if file.action or file.base != file.offered]
    config = _new_settings(project, offered[0]) if any(file.result is not None for file in files) else {}
    _leave_what_breaks(project, files, config)

    edits = Edits(_file_edits(files), config)
    listed = [_described(file) for file in files if file.action]
    upgrade = Upgrade(methodology=project.config.methodology, files=listed, settings=list(config))
    return upgrade, Edits(edits.files | _base_edit(project.store, offered, files), config)


def _files(store: Store, offered: list[MethodOffer]) -> list[_File]:
    files = []
    for offer in offered:
        for name in sorted(offer.base | offer.texts):
            present = present_text(store, name)
            files.append(_File(name, offer.methodology.name, offer.base.get(name), present, offer.texts.get(name)))
    return files


def _named(files: list[_File], given: Sequence[str]) -> set[str]:
    offered = [file.name for file in files if file.offered is not None]
    names = {Path(name).as_posix().rpartition(".kata/")[2] for name in given}
    if not_offered := sorted(names.difference(offered)):
        raise unknown("file of the methodology", not_offered[0], offered)
    return names


def _decide(file: _File) -> None:
    if file.offered in (file.base, file.present):
        return
    if file.offered is None:
        # It stays, as the project's own, since a run or another definition may need it.
        file.action = "retired"
    elif file.present is None:
        file.action, file.result = ("added", file.offered) if file.base is None else ("deleted", None)
    elif file.base is None:
        file.leave("It differs from the methodology's, and kata has no record of what was installed.")
    elif file.present == file.base:
        file.action, file.result = "replaced", file.offered
    elif (merged := _merged(file.present, file.base, file.offered)) is None:
        file.leave("You and the methodology changed the same lines.")
    else:
        file.action, file.result = "merged", merged


def _merged(present: str, base: str, offered: str) -> str | None:
    texts = {"present": present, "base": base, "offered": offered}
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            # Editors differ over a last newline, which would count as an edit to the last line.
            Path(folder, name).write_bytes(text.rstrip("\n").encode() + b"\n")
        Git(Path(folder)).run("merge-file", *texts, ok=_MERGE_EXIT_CODES)
        merged = Path(folder, "present").read_bytes().decode()
    return None if "<<<<<<< present\n" in merged else merged


def _new_settings(project: Project, offer: MethodOffer) -> dict[str, Edit]:
    """Return the defaults for what the project has not set, such as a stage that a new flavor is for."""
    own, settings = stored_settings(project.store), settings_for(project, offer.methodology)
    return {key: Edit(before=own.get(key), after=value) for key, value in settings.items() if value != own.get(key)}


def _file_edits(files: list[_File]) -> dict[str, Edit]:
    changed = [file for file in files if file.result not in (None, file.present)]
    return {file.name: Edit(before=file.present, after=file.result) for file in changed}


def _leave_what_breaks(project: Project, files: list[_File], config: dict[str, Edit]) -> None:
    """Make a conflict of each file that brings a fault, such as a bad merge, or a new flavor of a deleted step."""
    while faults := new_faults(project, Edits(_file_edits(files), config)):
        suspects = [file for file in files if file.result is not None]
        suspects.sort(key=lambda file: (file.action != "merged", file.name not in "".join(faults)))
        for suspect in suspects:
            others = [file for file in files if file is not suspect]
            remaining = new_faults(project, Edits(_file_edits(others), config))
            if cured := [fault for fault in faults if fault not in remaining]:
                suspect.leave(f"If it were {suspect.action}, the method would be broken: {cured[0]}")
                break
        else:
            return  # No one file is to blame, so the upgrade will be refused as a whole.


def _described(file: _File) -> FileUpgrade:
    edits = _file_edits([file])
    if file.conflict:
        edits = {file.name: Edit(before=file.present if file.base is None else file.base, after=file.offered)}
    return FileUpgrade.build(path=file.name, action=file.action, conflict=file.conflict, diff=Edits(edits, {}).diff())


def _base_edit(store: Store, offered: list[MethodOffer], files: list[_File]) -> dict[str, Edit]:
    """A file in conflict keeps its base, so that it stays behind until it is settled."""
    settled = [file for file in files if not file.conflict and file.base != file.offered]
    if not settled:
        return {}
    bases = stored_bases(store) | {offer.methodology.name: dict(offer.base) for offer in offered}
    for file in settled:
        if file.offered is None:
            del bases[file.methodology][file.name]
        else:
            bases[file.methodology][file.name] = file.offered
    return {BASE_FILE: Edit(before=present_text(store, BASE_FILE), after=bases_text(bases))}
