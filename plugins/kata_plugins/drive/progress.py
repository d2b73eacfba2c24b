"""Tell from a run's events how far its work has got, so that a drive can resume anywhere."""

from kata import AttemptEnded, CheckedCondition, Event, GateChecked, GateEvent, Project, RunFolder, RunState, StepRef
from kata_plugins.overview.api import PROOF, proof_in

#: A shell exits with these when a program is not executable, or is missing.
_CANNOT_START = (126, 127)


def cannot_start(verdict: CheckedCondition) -> bool:
    """Return whether a check failed because its command could not start, which is no fault of the work."""
    return verdict.exit_code in _CANNOT_START


def has_asked(project: Project, run_id: str) -> bool:
    """Return whether a question of the run's waits for its answer."""
    return any(gate.gate_type == "question" for gate in project.gates.pending(run=run_id))


def has_work_to_submit(folder: RunFolder, ref: StepRef) -> bool:
    """Return whether the step has finished work, of the present round, that its exit gate has not refused."""
    has_work, place = False, _place_now(folder, ref)
    for event in folder.events():
        is_own = _place(event) == place
        if isinstance(event, GateEvent) and event.gate.gate_type == "question":
            has_work = False  # The step is tried again with the answer.
        elif is_own and isinstance(event, AttemptEnded):
            has_work = event.ok
        elif is_own and isinstance(event, GateChecked) and event.side == "exit":
            failures = [verdict for verdict in event.conditions if verdict.is_failure]
            has_work = not failures or any(map(cannot_start, failures))
    return has_work


def refusals_by_proof(folder: RunFolder, ref: StepRef) -> list[str]:
    """Return the kind of each proof that has refused the step in this round, if one made its newest refusal."""
    place = _place_now(folder, ref)
    checks = [event for event in folder.events() if isinstance(event, GateChecked) and _place(event) == place]
    proofs = [proof_in(one for one in check.conditions if one.type == PROOF and one.is_failure) for check in checks]
    return [proof.proof for proof in proofs if proof] if proofs and proofs[-1] else []


def _place(event: Event) -> object:
    return event.round, event.stage, event.flavor, event.step_number


def _place_now(folder: RunFolder, ref: StepRef) -> object:
    return folder.run().round, ref.stage, ref.flavor.name, ref.index + 1


def last_completed_step(state: RunState) -> StepRef | None:
    """Return the step that was completed last, unless work has been sent back since."""
    newest: Event | None = None
    for event in state.folder.events():
        if event.type in ("step-completed", "run-reworked"):
            newest = event
    if newest is None or newest.type != "step-completed":
        return None
    return StepRef(state.flavor(newest.stage or "", newest.flavor or ""), (newest.step_number or 1) - 1)
