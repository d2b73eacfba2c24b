"""`kata done`: record a step's work, pass its gates and move on."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from kata.errors import Blocked
from kata.models.base import stable_id
from kata.models.brief import Brief
from kata.models.run import FINISHED
from kata.records.artifacts import Artifacts
from kata.run.outputs import missing_syntheses
from kata.run.rules import require_turn
from kata.run.state import RunState, StepRef, read_run
from kata.run.steps import Steps
from kata.short_way.briefing import SUMMARY, advance
from kata.short_way.choosing import named_step, path_of
from kata.short_way.repeats import LastDone
from kata.store.locks import hold, private_folder
from kata.store.transaction import writing
from kata.workspace import Workspace

_REPEATED = "Nothing has changed since the last `kata done`, so this one completed no step."
_NOT_BEGUN = "This run had not begun, so nothing was recorded in it."
_LATE_SUMMARY = "The summary was not recorded, since no step was open for it."


class Riders(NamedTuple):
    """What is recorded along with a step's files."""

    summary: str
    decisions: Sequence[Mapping[str, Any]]
    gaps: Sequence[Mapping[str, Any]]

    def __bool__(self) -> bool:
        return bool(self.summary or self.decisions or self.gaps)


def done(workspace: Workspace, run_id: str, step: str | None, riders: Riders) -> Brief:
    store = workspace.store
    with writing(store.path):
        lock = store.files.safe(private_folder(store.files, "locks") / f"{run_id}.done")
    # A caller who gave up waiting may repeat the command while the first is still at its gates.
    with hold(lock):
        with store.change(run_id):  # If the last call was killed, this finishes its change.
            state = read_run(store, run_id)
        ref = named_step(state, step) if step else _open_step(state)
        place = f"{state.run.round}/{path_of(ref) if ref else state.current}"
        last = LastDone(workspace, state, riders or None)
        is_repeat = ref.step.status in FINISHED if step and ref else last.is_repeated_at(place)
        if not is_repeat:
            _require_open(state, ref)
            last.begin(place)
        # The repeat of one run's last call may arrive at the next bet's run.
        if (riders.decisions or riders.gaps) and state.has_begun and (step or not is_repeat):
            _record_riders(workspace, state, ref, riders)
        notices = [] if is_repeat else _finish(workspace, state, ref, riders.summary)
        _record_owed_syntheses(workspace, run_id)
        brief = advance(workspace, run_id, closing=True)
        if not brief.scope:
            last.end(needs_a_file=any(output.required is None for output in brief.outputs or ()))
    if is_repeat and brief.status == "ready":
        notices = [f"Step {ref.step.label} was already done." if step and ref else _REPEATED]
    if is_repeat or ref is None:
        notices += _left_out(state, riders)
    return brief.model_copy(update={"notices": [*notices, *(brief.notices or ())] or None})


def _open_step(state: RunState) -> StepRef | None:
    steps = state.open_steps(state.current) if state.current and not state.run.is_over else []
    return steps[0] if steps else None


def _require_open(state: RunState, ref: StepRef | None) -> None:
    """Before files and riders are put down to the wrong step."""
    if ref and (ref.index != ref.flavor.open_step or ref.flavor not in state.open_flavors(ref.stage)):
        require_turn(state, ref)


def _left_out(state: RunState, riders: Riders) -> list[str]:
    """What a call that completed no step could not record."""
    if riders and not state.has_begun:
        return [_NOT_BEGUN]
    if riders.summary and all(artifact.summary != riders.summary for artifact in state.folder.artifacts()):
        return [_LATE_SUMMARY]
    return []


def _record_riders(workspace: Workspace, state: RunState, ref: StepRef | None, riders: Riders) -> None:
    """Each gets its id from the round and its content, so that a repeat finds it, whichever step is open by then."""
    from kata.records.decisions import Decisions
    from kata.records.gaps import Gaps

    stored = {one for stage in state.stages.values() for one in (*stage.decisions, *(gap.id for gap in stage.gaps))}
    stage = ref.stage if ref else None
    at_step: dict[str, Any] = {"flavor": ref.flavor.name, "step": ref.word} if ref else {}
    calls: list[tuple[Callable[..., object], Mapping[str, Any]]] = []
    calls += [(partial(Decisions(workspace).record, **at_step), decision) for decision in riders.decisions]
    calls += [(Gaps(workspace).record, gap) for gap in riders.gaps]
    for record, fields in calls:
        record_id = stable_id(state.id, str(state.run.round), ascii(sorted(fields.items())))
        if record_id not in stored:
            record(state.id, stage=stage, id=record_id, **fields)
            stored.add(record_id)


def _finish(workspace: Workspace, state: RunState, ref: StepRef | None, summary: str) -> list[str]:
    """Returns what should be known of the step, though it did not block."""
    if ref is None:
        return []
    artifacts = Artifacts(workspace)
    artifacts.record_outputs(state.id, summary=summary, **ref.arguments)
    if summary:
        with TemporaryDirectory() as folder:
            file = Path(folder, f"{SUMMARY}.md")
            file.write_bytes(f"{summary}\n".encode(errors="replace"))
            artifacts.record(state.id, file, name=SUMMARY, summary=summary, **ref.arguments)
    try:
        return Steps(workspace).complete(state.id, **ref.arguments).notices or []
    except Blocked as refusal:
        outputs = Steps(workspace).next(state.id, flavor=ref.flavor.name).outputs or ()
        if missing := [output.path for output in outputs if output.required and not output.recorded]:
            refusal.hint = f"Write {' and '.join(missing)}. {refusal.hint}"
        raise


def _record_owed_syntheses(workspace: Workspace, run_id: str) -> None:
    """A flavor may ask for an artifact that none of its steps did."""
    state = read_run(workspace.store, run_id)
    if state.current and not state.run.is_over and not _open_step(state):
        for flavor in missing_syntheses(workspace.store, state, state.current):
            Artifacts(workspace).record_outputs(run_id, stage=state.current, flavor=flavor)
