"""Sort the files that came back for a lent run into new events, new records and plain files."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TypeVar

from kata import (
    Artifact,
    Decision,
    DecisionOutcome,
    Event,
    InvalidInput,
    Model,
    Rejected,
    RunEditor,
    Unreadable,
    Usage,
    decode_json,
    parse,
    replace_file,
    to_json,
    typed_event,
)

M = TypeVar("M", bound=Model)

DRAFTS = "drafts/"
_LONGEST_NAME = 255
_RECORD_LOGS: dict[str, type[Model]] = {
    "decisions.jsonl": Decision,
    "decision-outcomes.jsonl": DecisionOutcome,
    "usage.jsonl": Usage,
    "artifact-index.jsonl": Artifact,
}
_IN_A_STAGE = re.compile(
    r"(?P<round>rounds/\d+/)?stages/(?P<stage>[^/]+)/(flavors/[^/]+/)?"
    r"(?P<file>state\.json|artifact-index\.jsonl|synthesis[\w-]*\.md|artifacts/.+)"
)
#: Drafts, the driver's logs, and the private folders of plugins.
_IN_ANOTHER_FOLDER = re.compile(r"(?!stages/|rounds/)[\w-]+/.+", re.DOTALL)
#: These only show the events, and are written again here.
_VIEWS = ("run.json", "bypasses.jsonl", "state.json")


class Returned:
    """What came back. It can add to the run's logs and artifacts, but never change what they already hold."""

    def __init__(self, editor: RunEditor, files: Mapping[str, bytes]) -> None:
        self._editor = editor
        self._names = set(files)
        self.events: list[Event] = []
        self._records: list[tuple[Path, Model]] = []
        self._plain_files: dict[Path, bytes] = {}
        for name, content in files.items():
            try:
                self._sort(name, content)
            except (Unreadable, Rejected, UnicodeError) as cause:
                raise InvalidInput(f"{name}: {cause}.") from None

    def add_records(self) -> None:
        """Add the new decisions, outcomes, usage and index entries to the editor's change."""
        for log, record in self._records:
            if isinstance(record, Artifact):
                self._editor.folder.file(record.file_path)  # This refuses a path that leaves the run's folder.
            if isinstance(record, Decision):
                self._require_stage(record.stage_category)
                self._editor.add_decision(record)
            else:
                self._editor.change.append(log, record)

    def write_plain_files(self) -> None:
        """Write them at once. They mean nothing until the editor stores the records that point at them."""
        for place, content in self._plain_files.items():
            if not place.is_file() or place.read_bytes() != content:
                replace_file(place, content)
        if "run.json" in self._names:
            for name in self._removable() - self._names:
                self._editor.change.remove(self._place(name))

    def _sort(self, name: str, content: bytes) -> None:
        if any(len(os.fsencode(part)) > _LONGEST_NAME for part in name.split("/")):
            raise Rejected("its name is too long")
        place, match = self._place(name), _IN_A_STAGE.fullmatch(name)
        has_file_above = any(folder.as_posix() in self._names for folder in PurePosixPath(name).parents)
        if has_file_above or place.is_dir() or place.parent.is_file():
            raise Rejected("a file and a folder would share a name")
        if match:
            self._require_stage(match["stage"])
        file = match["file"] if match else name
        is_written_once = match is not None and (bool(match["round"]) or file.startswith("artifacts/"))
        if file in _VIEWS or (is_written_once and place.exists()):
            return
        if name == "events.jsonl":
            events = map(typed_event, _new_lines(place, content, Event))
            # Where the other machine keeps its tree means nothing here.
            self.events = [event for event in events if event.type != "run-placed"]
        elif file in _RECORD_LOGS:
            self._records += [(place, record) for record in _new_lines(place, content, _RECORD_LOGS[file])]
        elif match or name == "sandboxed" or _IN_ANOTHER_FOLDER.fullmatch(name):
            self._plain_files[place] = content
        else:
            raise Rejected("a run has no such file")

    def _require_stage(self, stage: str) -> None:
        if stage not in self._editor.stages:
            raise InvalidInput(f"The run has no such stage as '{stage}'.")

    def _place(self, name: str) -> Path:
        if {"", ".", "..", ".git"} & set(name.lower().split("/")) or "\\" in name or "\0" in name:
            raise InvalidInput(f"The path {name!r} does not stay in the run's folder.")
        store, folder = self._editor.store, self._editor.folder
        if name.startswith(DRAFTS):
            return store.files.safe(store.drafts_dir(folder.id) / name.removeprefix(DRAFTS))
        return folder.file(name)

    def _removable(self) -> set[str]:
        """Return the files that a driver may delete: drafts, and the synthesis of redone work."""
        own = self._editor.folder.path
        drafts = self._editor.store.drafts_dir(own.name)
        names = {file.relative_to(own).as_posix() for file in own.glob("stages/*/synthesis.md")}
        plain = [file.relative_to(drafts) for file in drafts.rglob("*") if file.is_file() and not file.is_symlink()]
        return names | {DRAFTS + file.as_posix() for file in plain if ".git" not in file.parts}


def _new_lines(log: Path, content: bytes, model: type[M]) -> list[M]:
    """Return the records in `content` that the log lacks. One with the id of a stored record is not new."""
    stored = set(log.read_bytes().splitlines()) if log.exists() else set()
    seen = set(map(_identity, stored))
    records = []
    for line in content.splitlines():
        if line.strip() and line not in stored:
            record = parse(model, decode_json(line.decode(), relaxed=False))
            identity = _identity(json.dumps(to_json(record)).encode())
            if identity not in seen:
                seen.add(identity)
                records.append(record)
    return records


def _identity(line: bytes) -> str:
    """Return a record's id or, for a record that has none, its content."""
    try:
        fields = json.loads(line)
        return str(fields.get("id") or json.dumps(fields, sort_keys=True))
    except (ValueError, AttributeError):  # A damaged line of the run's own log matches nothing.
        return ""
