"""Sort the files that came back for a lent run into what is new. Nothing that the run had is taken on trust."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from kata.errors import InvalidInput
from kata.models.artifact import Artifact
from kata.models.base import Model, to_json
from kata.models.bypass import Bypass
from kata.models.decision import Decision, DecisionOutcome
from kata.models.event import Event, typed
from kata.models.parsing import Rejected, parse
from kata.models.run import FlavorState, Run, StageState
from kata.models.usage import Usage
from kata.run.state import RunState
from kata.store import disk
from kata.store.decoding import Unreadable, decode_json, decode_text
from kata.store.ledger import plain_events
from kata.store.locks import private_folder
from kata.store.runs import ARTIFACT_INDEX, RunFolder
from kata.store.transaction import Transaction

M = TypeVar("M", bound=Model)

_LONGEST_NAME = 255
DRAFTS = "drafts/"
_EVENTS = "events.jsonl"
_LOGS: dict[str, type[Model]] = {
    "decisions.jsonl": Decision,
    "decision-outcomes.jsonl": DecisionOutcome,
    "bypasses.jsonl": Bypass,
    "usage.jsonl": Usage,
    ARTIFACT_INDEX: Artifact,
    _EVENTS: Event,
}
_IN_A_STAGE = re.compile(
    r"(?P<round>rounds/\d+/)?stages/(?P<stage>[^/]+)/(?P<flavor>flavors/[^/]+/)?"
    r"(?P<file>state\.json|artifact-index\.jsonl|synthesis[\w-]*\.md|artifacts/.+)"
)
#: Drafts, the driver's logs, and the private folders of plugins.
_IN_ANOTHER_FOLDER = re.compile(r"(?!stages/|rounds/)[\w-]+/.+", re.DOTALL)
#: What work can change of `run.json`.
_PROGRESS = ("status", "current_stage", "completed_at", "failure_reason", "round")


class Returned:
    def __init__(self, before: RunState, files: Mapping[str, bytes]) -> None:
        self._before = before
        self._names = set(files)
        #: Each by its path in the run's folder.
        self._states: dict[str, Model] = {}
        self._lines: dict[str, list[Any]] = {}
        self._others: dict[str, bytes] = {}
        for name, content in files.items():
            try:
                self._sort(name, content)
            except (Unreadable, Rejected) as cause:
                raise InvalidInput(f"{name}: {cause}.") from None
        # Where the other machine keeps its tree is its own affair.
        self.events = [event for event in self._lines.pop(_EVENTS, []) if event.type != "run-placed"]
        self._lines[_EVENTS] = self.events

    def _sort(self, name: str, content: bytes) -> None:
        if any(len(os.fsencode(part)) > _LONGEST_NAME for part in name.split("/")):
            raise Rejected("its name is too long")
        place, match = self._place(name), _IN_A_STAGE.fullmatch(name)
        has_file_above = any(folder.as_posix() in self._names for folder in PurePosixPath(name).parents)
        if has_file_above or place.is_dir() or place.parent.is_file():
            raise Rejected("a file and a folder would share a name")
        if match and match["stage"] not in self._before.stages:
            raise Rejected("the run has no such stage")
        if name == "run.json":
            theirs = _record(Run, content)
            self._states[name] = self._before.folder.run().replace(**{key: getattr(theirs, key) for key in _PROGRESS})
        elif name in _LOGS or (match and match["file"] == ARTIFACT_INDEX):
            self._lines[name] = self._new_lines(place, content)
        elif match and (match["round"] or match["file"].startswith("artifacts/")) and place.exists():
            pass  # These are written once.
        elif match and match["file"] == "state.json":
            self._states[name] = _record(FlavorState, content) if match["flavor"] else _record(StageState, content)
        elif match or name == "sandboxed" or _IN_ANOTHER_FOLDER.fullmatch(name):
            self._others[name] = content
        else:
            raise Rejected("a run has no such file")

    def _place(self, name: str) -> Path:
        if {"", ".", "..", ".git"} & set(name.lower().split("/")) or "\\" in name or "\0" in name:
            raise InvalidInput(f"The path {name!r} does not stay in the run's folder.")
        store, folder = self._before.store, self._before.folder
        if name.startswith(DRAFTS):
            return store.files.safe(store.drafts_dir(folder.id) / name.removeprefix(DRAFTS))
        return folder.file(name)

    def _new_lines(self, log: Path, content: bytes) -> list[Model]:
        stored = set(log.read_bytes().splitlines()) if log.exists() else set()
        seen = {_identity(line) for line in plain_events(log)} if stored else set()
        records = []
        for line in content.splitlines():
            if line in stored or not line.strip():
                continue
            record = _record(_LOGS[log.name], line)
            if isinstance(record, Artifact):
                self._before.folder.file(record.file_path)
            if (identity := _identity(to_json(record))) not in seen:
                seen.add(identity)
                records.append(typed(record) if isinstance(record, Event) else record)
        return records

    def preview(self, scratch: Path) -> RunState:
        """The run as it would be, in the folder `scratch`."""
        own = self._before.folder.path
        texts = {file.relative_to(own).as_posix(): file.read_bytes() for file in own.glob("stages/**/state.json")}
        texts["run.json"] = self._before.folder.run_file.read_bytes()
        texts |= {name: json.dumps(to_json(state)).encode() for name, state in self._states.items()}
        new_events = [json.dumps(to_json(event)).encode() for event in self.events]
        texts[_EVENTS] = b"\n".join([(own / _EVENTS).read_bytes(), *new_events, b""])
        copy = scratch / ".kata" / "runs" / own.name
        for name, text in texts.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(text)
        return RunState(self._before.store, RunFolder(copy))

    def store(self, change: Transaction) -> None:
        """Plain files come first, since they mean nothing until a record points at them. Events come last."""
        private_folder(self._before.store.files, "scratch")
        for name, content in self._others.items():
            place = self._place(name)
            if not place.is_file() or place.read_bytes() != content:
                disk.replace_file(place, content)
        for name in self._removable() - self._names if "run.json" in self._names else ():
            disk.remove(self._place(name))
        for name, state in self._states.items():
            change.write(self._place(name), state)
        for name, records in self._lines.items():
            for record in records:
                change.append(self._place(name), record)

    def _removable(self) -> set[str]:
        """The files that a driver deletes: drafts, its marks on a step, and the synthesis of work that is redone."""
        own = self._before.folder.path
        drafts = self._before.store.drafts_dir(own.name)
        files = [*own.glob("attempts/**/worked"), *own.glob("stages/*/synthesis.md")]
        names = {file.relative_to(own).as_posix() for file in files}
        plain = [file for file in drafts.rglob("*") if file.is_file() and not file.is_symlink()]
        return names | {DRAFTS + file.relative_to(drafts).as_posix() for file in plain if ".git" not in file.parts}


def _record(model: type[M], content: bytes) -> M:
    return parse(model, decode_json(decode_text(content), relaxed=False))


def _identity(line: dict[str, Any]) -> str:
    return str(line.get("id") or json.dumps(line, sort_keys=True))
