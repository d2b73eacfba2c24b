"""Write the lines of an outbox, and store them in the run."""

import json
import stat
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal
from uuid import UUID, uuid4

from pydantic import AwareDatetime, ConfigDict, ValidationError, validate_call

from kata import GateEvent, InvalidInput, KataError, Model, Project, explain, to_json, warn, writing

Kind = Literal["decision", "gap", "question"]

_OUTBOX = ".kata-outbox.jsonl"
#: Its name while it is collected, so that a line added meanwhile is not deleted with it.
_TAKEN = ".kata-outbox.taken.jsonl"
#: Errors that are no fault of the line, so the file is kept for another try.
_PROJECT_FAULTS = ("locked", "lent", "write-failed", "damaged-file", "plugin-failed")
_MOST_WARNINGS = 10


class Entry(Model):
    """One line of an outbox."""

    id: str
    at: AwareDatetime
    run_id: str
    kind: Kind
    #: The arguments of the function that records it, apart from the run.
    arguments: dict[str, Any]


def leave(project: Project, run_id: str, folder: Path, kind: Kind, arguments: Mapping[str, Any]) -> Model:
    """Check a record by every rule, and add it to the outbox. Return what storing it would answer now."""
    if project.runs.folder(arguments["run"]).id != run_id:
        raise InvalidInput(f".kata/ is read-only here, so only run {run_id} can be given a {kind}.")
    kept = {name: value for name, value in arguments.items() if name not in ("run", "id")}
    now = datetime.now(UTC)
    # Events keep their time to the millisecond, and `_was_asked` compares the two.
    left_at = now.replace(microsecond=now.microsecond // 1000 * 1000)
    entry = Entry(id=arguments.get("id") or str(uuid4()), at=left_at, run_id=run_id, kind=kind, arguments=kept)
    rehearsal = project.acting_as("agent").rehearsing()
    answer = _recorder(rehearsal, kind)(**_arguments(entry))
    # One write keeps parallel commands apart, and its first newline ends a line that a killed one left torn.
    line = f"\n{json.dumps(to_json(entry), ensure_ascii=False)}\n".encode(errors="replace")
    with writing(folder), (folder / _OUTBOX).open("ab") as file:
        file.write(line)
    return answer


def collect(project: Project, run_id: str, folder: Path) -> None:
    """Store what the outbox holds, and remove it. Repeating this after a kill stores nothing twice."""
    outbox, taken = folder / _OUTBOX, folder / _TAKEN
    if _is_plain_file(taken):
        _store_all(project, run_id, taken)
    if _is_plain_file(outbox):
        with writing(folder):
            outbox.replace(taken)
        _store_all(project, run_id, taken)


def _is_plain_file(path: Path) -> bool:
    try:
        is_plain = stat.S_ISREG(path.lstat().st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return False
    if not is_plain:
        warn(f"{path} is not a plain file, so nothing was recorded from it. Delete it.")
    return is_plain


def _store_all(project: Project, run_id: str, file: Path) -> None:
    collector = _Collector(project, run_id)
    refused = 0
    for line in project.runs.folder(run_id).lines(file, Entry):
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

    def __init__(self, project: Project, run_id: str) -> None:
        self._project = project
        self._run_id = run_id
        with project.store.change(run_id):  # Taking the lock finishes the write of a killed collector.
            self._stored = {gap.id for gap in project.gaps.all(run=run_id)}
            self._stored.update(decision.id for _, decision in project.decisions.all(run=run_id))
        raised = (event for event in project.runs.events(run_id) if event.type == "gate-raised")
        self._last_asked = {event.gate.reason: event.at for event in raised if isinstance(event, GateEvent)}

    def store(self, entry: Entry) -> str | None:
        """Store the entry, or return why it was refused."""
        if entry.run_id != self._run_id:
            return f"it is for another run, {entry.run_id}."
        try:
            entry = entry.model_copy(update={"id": str(UUID(entry.id))})
        except ValueError:
            return "its `id` is not a UUID."
        if entry.id in self._stored or self._was_asked(entry):
            return None
        # The worker can write anything here, so the arguments' types are checked as the command line would.
        record = validate_call(config=ConfigDict(strict=True))(_recorder(self._project, entry.kind))
        try:
            record(**_arguments(entry))
        except ValidationError as error:
            return explain(error.errors())
        except KataError as error:
            if error.code in _PROJECT_FAULTS:
                raise
            return error.message
        self._stored.add(entry.id)
        return None

    def _was_asked(self, entry: Entry) -> bool:
        """Return whether a gate with the question's words was raised after it was left. A question has no id."""
        asked_at = self._last_asked.get(self._project.store.masked(str(entry.arguments.get("question")).strip()))
        return entry.kind == "question" and asked_at is not None and asked_at >= entry.at


def _recorder(project: Project, kind: Kind) -> Callable[..., Model]:
    if kind == "decision":
        return project.decisions.record
    return project.gaps.record if kind == "gap" else project.gates.ask


def _arguments(entry: Entry) -> dict[str, Any]:
    """Return the arguments for the entry's recorder. The entry's own run and id override any that a worker wrote."""
    arguments = {**entry.arguments, "run": entry.run_id}
    return arguments if entry.kind == "question" else {**arguments, "id": entry.id}
