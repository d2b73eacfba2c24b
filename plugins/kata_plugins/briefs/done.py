"""`kata done`: record a step's work, pass its gates and move on."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from kata import InvalidInput, Project, RunState, StepRef, hold_lock, stable_id
from kata_plugins.briefs.brief import Brief
from kata_plugins.briefs.choosing import choose_run, named_step, path_of
from kata_plugins.briefs.next import advance
from kata_plugins.briefs.repeats import LastDone
from kata_plugins.overview.api import NO_TEST, proof_of

_REPEATED = "Nothing has changed since the last `kata done`, so this one completed nothing."
_NOT_BEGUN = "This run had not begun, so nothing was recorded in it."
_LATE_SUMMARY = "The summary was not recorded, since no work was open for it."


class StepNotes(NamedTuple):
    """What is recorded along with a step's files."""

    summary: str
    decisions: Sequence[Mapping[str, Any]]
    gaps: Sequence[Mapping[str, Any]]

    def __bool__(self) -> bool:
        return bool(self.summary or self.decisions or self.gaps)


def submit_step(
    project: Project,
    run: str | None = None,
    *,
    step: str | None = None,
    summary: str = "",
    no_test: str | None = None,
    decisions: Sequence[Mapping[str, Any]] = (),
    gaps: Sequence[Mapping[str, Any]] = (),
) -> Brief:
    """Record a step's output folder, pass its gates and return the next work. Raises `Blocked` if a gate refuses.

    Each of `decisions` and `gaps` holds the arguments of its `record`. A repeat records and completes nothing.
    `no_test` says why no test shows the change, which lets it complete as unproven.
    """
    run_id, notes = choose_run(project, run), StepNotes(summary.strip(), decisions, gaps)
    # A caller who gave up waiting may repeat the command while the first is still at its gates.
    with hold_lock(project.private_folder("locks") / f"{run_id}.done"):
        with project.store.change(run_id):  # If the last call was killed, this finishes its change.
            state = project.runs.state(run_id)
        ref = named_step(state, step) if step else _open_step(state)
        place = f"{state.run.round}/{path_of(ref) if ref else state.current}"
        last = LastDone(project, state, notes or None)
        is_repeat = ref.step.status == "completed" if step and ref else last.is_repeated_at(place)
        if not is_repeat:
            if ref and ref.arguments not in [one.arguments for one in state.open_steps(ref.stage)]:
                project.steps.complete(run_id, **ref.arguments)  # This says why it is not that step's turn.
            last.begin(place)
        # The repeat of one run's last call may arrive at the next bet's run.
        if (notes.decisions or notes.gaps) and state.has_begun and (step or not is_repeat):
            _record_notes(project, state, ref, notes)
        if no_test is not None and ref and not is_repeat:
            record_no_test(project, run_id, no_test, **ref.arguments)
        submitted = project.submit(run_id, summary=notes.summary, **ref.arguments) if ref and not is_repeat else None
        notices = (submitted and submitted.notices) or []
        brief = advance(project, run_id, closing=True)
        if brief.scope == "stage" and brief.outputs:
            # A flavor may owe an artifact that none of its steps asked for.
            for flavor in project.runs.state(run_id).stage(None).selected_flavors:
                project.artifacts.record_outputs(run_id, flavor=flavor)
            brief = advance(project, run_id, closing=True)
        if not brief.scope or project.runs.get(run_id).is_over:
            last.end(needs_a_file=any(output.required is None for output in brief.outputs or ()))
    if is_repeat and brief.status == "ready":
        notices = [f"Step {ref.step.label} was already done." if step and ref else _REPEATED]
    if is_repeat or ref is None:
        notices += _unrecorded(state, notes)
    proof = proof_of(state.folder)
    if proof and (str(proof) in notices or brief.scope == "run"):
        brief, notices = brief.model_copy(update={"proof": proof}), [one for one in notices if one != str(proof)]
    return brief.model_copy(update={"notices": [*notices, *(brief.notices or ())] or None})


def record_no_test(project: Project, run: str, reason: str, **place: Any) -> None:
    """Record the reason as an artifact of the step at `place`, so that it lapses when the work is sent back."""
    if not reason.strip():
        raise InvalidInput("--no-test needs a reason.", "Say why no test can show what the change does.")
    with TemporaryDirectory() as folder:
        file = Path(folder, f"{NO_TEST}.md")
        file.write_bytes(f"{reason.strip()}\n".encode(errors="replace"))
        project.artifacts.record(run, file, **place)


def _open_step(state: RunState) -> StepRef | None:
    steps = state.open_steps(state.current) if state.current and not state.run.is_over else []
    return steps[0] if steps else None


def _unrecorded(state: RunState, notes: StepNotes) -> list[str]:
    """Return a notice for what this call could not record, since it completed no step."""
    if notes and not state.has_begun:
        return [_NOT_BEGUN]
    summary = state.store.masked(notes.summary)
    if summary and all(artifact.summary != summary for artifact in state.folder.artifacts()):
        return [_LATE_SUMMARY]
    return []


def _record_notes(project: Project, state: RunState, ref: StepRef | None, notes: StepNotes) -> None:
    """Record the decisions and gaps. An id is made from the round and the content, so a repeat stores nothing."""
    stored = {
        one
        for stage in map(state.folder.stage, state.stages)
        for one in (*stage.decisions, *(gap.id for gap in stage.gaps))
    }
    stage = ref.stage if ref else None
    at_step: dict[str, Any] = {"flavor": ref.flavor.name, "step": ref.word} if ref else {}
    calls: list[tuple[Callable[..., object], Mapping[str, Any]]] = []
    calls += [(partial(project.decisions.record, **at_step), decision) for decision in notes.decisions]
    calls += [(project.gaps.record, gap) for gap in notes.gaps]
    for record, fields in calls:
        record_id = stable_id(state.id, str(state.run.round), ascii(sorted(fields.items())))
        if record_id not in stored:
            record(state.id, stage=stage, id=record_id, **fields)
            stored.add(record_id)
