"""The outbox: a file in a worker's output folder, for the records that it may not write to `.kata/` itself."""

import json
import stat
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal
from uuid import UUID

from pydantic import ConfigDict, ValidationError, validate_call

from kata.errors import InvalidInput, KataError, warn
from kata.lookup import find_run
from kata.models.base import Model, Timestamp, new_id, now, to_json
from kata.models.event import GateEvent
from kata.models.parsing import explain
from kata.records.decisions import Decisions
from kata.records.gaps import Gaps, PlacedGap
from kata.run.approvals import Gates
from kata.run.editor import edit_run
from kata.store.logs import Log
from kata.store.transaction import writing
from kata.workspace import Workspace

Kind = Literal["decision", "gap", "question"]

_OUTBOX = ".kata-outbox.jsonl"
#: Its name while it is collected, so that a line added meanwhile is not deleted with it.
_TAKEN = ".kata-outbox.taken.jsonl"
#: Errors that are no fault of the line, so the file is kept for another try.
_PROJECT_FAULTS = ("locked", "write-failed", "damaged-file", "plugin-failed")
_MOST_WARNINGS = 10


class Entry(Model):
    """One line of an outbox."""

    id: str
    at: Timestamp
    run_id: str
    kind: Kind
    #: Those of the method that records it, apart from the run.
    arguments: dict[str, Any]


def leave(workspace: Workspace, run_id: str, folder: Path, kind: Kind, arguments: Mapping[str, Any]) -> Model:
    """Check a record by every rule, and add it to the outbox. Returns what storing it would answer now."""
    if find_run(workspace.store, arguments["run"]).id != run_id:
        raise InvalidInput(f".kata/ is read-only here, so only run {run_id} can be given a {kind}.")
    rehearsal = _as_agent(workspace)
    rehearsal.is_rehearsal = True
    rehearsal.record_id = new_id()
    answer = _recorder(rehearsal, kind)(**arguments)
    kept = {name: value for name, value in arguments.items() if name != "run"}
    entry = Entry(id=rehearsal.record_id, at=now(), run_id=run_id, kind=kind, arguments=kept)
    # One write keeps parallel commands apart, and its first newline ends a line that a killed one left torn.
    line = f"\n{json.dumps(to_json(entry), ensure_ascii=False)}\n".encode(errors="replace")
    with writing(folder), (folder / _OUTBOX).open("ab") as file:
        file.write(line)
    return Gaps(workspace).with_similar(answer) if isinstance(answer, PlacedGap) else answer


def collect(workspace: Workspace, run_id: str, folder: Path) -> None:
    """Store what the outbox holds, and remove it. Repeating this after a kill stores nothing twice."""
    outbox, taken = folder / _OUTBOX, folder / _TAKEN
    if _is_plain_file(taken):
        _store_all(workspace, run_id, taken)
    if _is_plain_file(outbox):
        with writing(folder):
            outbox.replace(taken)
        _store_all(workspace, run_id, taken)


def _is_plain_file(path: Path) -> bool:
    try:
        is_plain = stat.S_ISREG(path.lstat().st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return False
    if not is_plain:
        warn(f"{path} is not a plain file, so nothing was recorded from it. Delete it.")
    return is_plain


def _store_all(workspace: Workspace, run_id: str, file: Path) -> None:
    collector = _Collector(_as_agent(workspace), run_id)
    refused = 0
    for line in Log(workspace.store.files, file, Entry).lines():
        problem = collector.store(line.record) if line.record else line.problem
        if problem:
            refused += 1
            if refused <= _MOST_WARNINGS:
                warn(f"Line {line.number} of the worker's outbox was not recorded: {problem[:500]}")
    if refused > _MOST_WARNINGS:
        warn(f"{refused - _MOST_WARNINGS} more lines of the worker's outbox were not recorded.")
    with writing(file):
        file.unlink()


class _Collector:
    """Stores entries in one run, apart from those that it already has."""

    def __init__(self, workspace: Workspace, run_id: str) -> None:
        self._workspace = workspace
        self._run_id = run_id
        self._stored: set[str | None] = set()
        with edit_run(workspace, run_id) as run:  # Taking the lock finishes the write of a killed collector.
            for stage in [*run.folder.earlier_stages(), *run.stages.values()]:
                self._stored.update(stage.decisions, (gap.id for gap in stage.gaps))
        raised = (event for event in run.folder.events() if event.type == "gate-raised")
        self._last_asked = {event.gate.reason: event.at for event in raised if isinstance(event, GateEvent)}

    def store(self, entry: Entry) -> str | None:
        """Returns why the entry was refused, if it was."""
        if entry.run_id != self._run_id:
            return f"it is for another run, {entry.run_id}."
        try:
            self._workspace.record_id = str(UUID(entry.id))
        except ValueError:
            return "its `id` is not a UUID."
        if self._workspace.record_id in self._stored or self._was_asked(entry):
            return None
        # The worker can write anything here, so the arguments' types are checked as the command line would.
        record = validate_call(config=ConfigDict(strict=True))(_recorder(self._workspace, entry.kind))
        try:
            record(**{**entry.arguments, "run": self._run_id})
        except ValidationError as error:
            return explain(error.errors())
        except KataError as error:
            if error.code in _PROJECT_FAULTS:
                raise
            return error.message
        self._stored.add(self._workspace.record_id)
        return None

    def _was_asked(self, entry: Entry) -> bool:
        """A question has no id of its own. It is known by a gate with its words, raised after it was left."""
        asked_at = self._last_asked.get(str(entry.arguments.get("question")).strip())
        return entry.kind == "question" and asked_at is not None and asked_at >= entry.at


def _recorder(workspace: Workspace, kind: Kind) -> Callable[..., Model]:
    if kind == "decision":
        return Decisions(workspace).record
    return Gaps(workspace).record if kind == "gap" else Gates(workspace).ask


def _as_agent(workspace: Workspace) -> Workspace:
    agent = workspace.with_fresh_config()
    agent.stated_actor = "agent"
    return agent
