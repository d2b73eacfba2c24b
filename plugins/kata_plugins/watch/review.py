"""Review a worker's attempt: what it edited outside its work, and the steps that it completed itself."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from kata import KataError, PendingGate, Plan, Project, RunState, hold_lock, lacks_approval, writing
from kata_plugins.watch.method_edits import ask_about_edit, settle_edit
from kata_plugins.watch.notes import LogMark, Note, digest, keep_method, read_note, write_note

Json = dict[str, Any]
#: The ids of the holds that may be answered while a worker runs. None of them lets work past a check.
_ANSWERABLE = ("question-", "confidence-", "method-")


@contextmanager
def watch_attempt(project: Project, run_id: str) -> Iterator[None]:
    """Surround a worker's attempt, and review it afterwards. The caller holds the run's claim."""
    project.runs.prepare(run_id)
    log = project.runs.folder(run_id).event_log
    with project.store.read_lock(run_id):
        length = log.stat().st_size
        mark = LogMark(length=length, digest=digest(log, length))
    note = Note(id=uuid4().hex, pid=os.getpid(), method=keep_method(project, run_id), log=mark)
    write_note(project, run_id, note)
    try:
        yield
    finally:
        _review(project, run_id, note, mark)


@contextmanager
def claim(project: Project, run: str) -> Iterator[None]:
    """Be the run's only driver for the length of the block, or raise. Other commands are not held up."""
    run_id = project.runs.folder(run).id
    lock = project.store.files.safe(project.private_folder("locks") / f"{run_id}.driver")
    with ExitStack() as stack:
        try:
            with writing(project.kata_dir):
                stack.enter_context(hold_lock(lock, wait=0))
        except KataError as error:
            if error.code != "locked":
                raise
            raise KataError(f"Another driver has run {run_id}.", "Let it finish, or stop it.", code="claimed") from None
        yield


@contextmanager
def claim_run(project: Project, run_id: str) -> Iterator[None]:
    """Hold the run's claim. First review an attempt whose driver was killed, if there is one."""
    with claim(project, run_id):
        note = read_note(project, run_id)
        if note and note.log:
            _review(project, run_id, note, note.log)
        yield


def _review(project: Project, run_id: str, note: Note, mark: LogMark) -> None:
    project.runs.folder(run_id)  # Finding the run puts back the files that git removed meanwhile.
    note = note.replace(pid=None)
    write_note(project, run_id, note)  # The worker may have removed the file.
    is_method_edited = ask_about_edit(project, run_id) is not None
    plan = project.runs.plan(run_id)
    with project.runs.edit(run_id) as editor:
        log = editor.folder.event_log
        if digest(log, mark.length) == mark.digest:
            events = _events_from(log, mark.length)
            forged = [event for event in events if _is_unexpected(event, plan)]
            edits = [f"A {one.get('type')} event was added in the name of the {one.get('actor')}." for one in forged]
        else:
            events, edits = _events_from(log, 0), [f"{log.name} was rewritten."]
        if edits:
            reason = f"The run's events were edited during a worker's attempt. {' '.join(dict.fromkeys(edits))}"
            fields = {"gate_id": f"edited-{note.id[:8]}", "gate_type": "state-edited", "required_by": "driver"}
            editor.hold(PendingGate.build(**fields, reason=f"{reason} Approve if it was you"))
    # A person may approve an edit, so the work is checked all the same, unless the edit has broken a file.
    with suppress(KataError) if edits or is_method_edited else nullcontext():
        _check_again(project, editor, plan, events)
    write_note(project, run_id, note.replace(log=None))
    settle_edit(project, run_id)


def _events_from(log: Path, offset: int) -> list[Json]:
    """Return the events from a byte of the log onwards, as plain JSON, since a forged one may fit no model."""
    events = []
    with log.open("rb") as file:
        file.seek(offset)
        for line in file:
            with suppress(ValueError, RecursionError):
                events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def _is_unexpected(event: Json, plan: Plan) -> bool:
    """Return whether no command of a worker's adds such an event, and nobody else has reason to during an attempt."""
    match event:
        case {"state": _} | {"type": "run-planned" | "run-placed"}:
            return True
        case {"type": "gate-raised"} | {"type": "gate-withdrawn", "gate": {"gateType": "method-edited"}}:
            return False  # Another run's driver may have seen the method change.
        case {"type": "run-blocked" | "drive-ended"}:
            return False  # The run's previous driver may end later. Neither event moves the run.
        case {"actor": "driver"}:
            return True
        case {"type": "gate-approved", "gate": dict(gate)}:
            return gate.get("scope") != "stage" and not str(gate.get("gateId")).startswith(_ANSWERABLE)
        case {"type": "bypass", "bypass": {"kind": "force" | "stage-skip" | "flavor-skip"}}:
            return event.get("actor") != "agent" or not plan.gates.agent_bypass
    return False


def _check_again(project: Project, state: RunState, plan: Plan, events: list[Json]) -> None:
    """Check what these events say the worker completed, and send the run back to the first stage that fails."""
    failures = [*_unfinished_stages(state, events), *_failing_steps(project, state, plan, events)]
    if state.fold.ending == "completed" and not failures:
        stages = state.run.stage_sequence
        target = next((stage for stage in stages if state.kind(stage) == "build"), stages[-1])
        failures = [(target, str(check)) for check in project.runs.check_again(state.id).failures]
    if failures:
        reason = f"The worker completed this itself, but it does not pass: {' '.join(text for _, text in failures)}"
        first = min((stage for stage, _ in failures), key=state.run.stage_sequence.index)
        project.runs.rework(state.id, to=first, reason=reason, by_kata=True)


def _unfinished_stages(state: RunState, events: list[Json]) -> Iterator[tuple[str, str]]:
    """Yield each stage that the events end, or whose run they end, although it has work left."""
    ended = [event.get("stage") for event in events if event.get("type") == "stage-completed"]
    for name, stage in state.stages.items():
        has_work_left = not stage.selected_flavors or bool(state.open_steps(name))
        is_ended_early = stage.status == "completed" and name in ended and has_work_left
        is_left_behind = state.fold.ending == "completed" and stage.status == "running"
        if is_ended_early or is_left_behind:
            yield name, f"The {name} stage was not finished."


def _failing_steps(project: Project, state: RunState, plan: Plan, events: list[Json]) -> Iterator[tuple[str, str]]:
    """Yield the stage and the failure of each step that the events complete, and that does not pass."""
    completions = [event for event in events if event.get("type") == "step-completed"]
    places = [(event.get("stage"), event.get("flavor"), event.get("stepNumber")) for event in completions]
    steps = [ref for ref in state.completed_steps() if (ref.stage, ref.flavor.name, ref.index + 1) in places]
    for ref in steps:
        if lacks_approval(state, plan, ref, "entry", "exit"):
            yield ref.stage, f"Step {ref.step.label} was not approved."
        was_forced = ref.step.exit_check is not None and ref.step.exit_check.forced
        # What held only for a while, such as a failing test, can't be checked once a later step is done.
        if ref is steps[-1] and not was_forced:
            for verdict in project.runs.check_again(state.id, ref).conditions:
                if verdict.status != "met" and not verdict.advisory:
                    yield ref.stage, str(verdict)
