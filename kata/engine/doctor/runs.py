"""Check one run: its state files, its logs, and that they agree."""

from functools import partial
from pathlib import Path

from kata.engine.doctor.findings import Problems
from kata.engine.doctor.logs import read_log
from kata.engine.run.state import RunState
from kata.models.artifact import Artifact
from kata.models.bypass import Bypass
from kata.models.decision import Decision, DecisionOutcome
from kata.models.run import CONFIDENCE_GATE, FINISHED, PendingGate, StageState
from kata.models.usage import Usage
from kata.store.runs import ARTIFACT_INDEX, STATE, RunFolder
from kata.store.state import Store
from kata.store.transaction import Transaction

_RESTORE = "Restore it from version control."


def check_run(store: Store, run_id: str, problems: Problems) -> None:
    with problems.reading(store.runs_dir / run_id):
        folder, files = store.run(run_id), store.files
        decisions = read_log(files, problems, folder.decision_log, Decision)
        bypasses = read_log(files, problems, folder.bypass_log, Bypass)
        read_log(files, problems, folder.usage_log, Usage)
        known = {decision.id for decision in decisions}
        for outcome in read_log(files, problems, folder.outcome_log, DecisionOutcome):
            if outcome.decision_id not in known:
                problems.fault(folder.outcome_log, f"It rates decision {outcome.decision_id}, which is not in the log.")
        _check_artifacts(store, folder, problems)

        for stage in folder.run().stage_sequence:
            with problems.reading(folder.folder(stage) / STATE):
                folder.stage(stage)
        position = RunState(store, folder)
        unsure = {d.id for d in decisions if d.low_confidence} - {bypass.decision_id for bypass in bypasses}
        for state in position.stages.values():
            with problems.reading(folder.folder(state.category) / STATE):
                _check_stage(store, position, state, problems)
            logged = [decision.id for decision in decisions if decision.stage_category == state.category]
            _check_decisions(position, state, logged, unsure, problems)
        for decision in decisions:
            if decision.stage_category not in position.stages:
                text = f"Decision {decision.id} is for the {decision.stage_category} stage, which this run lacks."
                problems.fault(folder.decision_log, text)


def _check_stage(store: Store, position: RunState, state: StageState, problems: Problems) -> None:
    folder = position.folder
    file = folder.folder(state.category) / STATE
    if not store.files.exists(file):
        problems.fault(file, "The stage's state file is missing, so it counts as not begun.", _RESTORE)
    if state.synthesis_artifact:
        _check_present(folder, problems, file, state.synthesis_artifact)
    is_ahead = state.status not in FINISHED and not position.run.is_over
    for name in state.selected_flavors:
        flavor = position.flavor(state.category, name) if is_ahead else folder.flavor(state.category, name)
        if flavor is None:
            continue
        flavor_file = folder.folder(state.category, name) / STATE
        if state.status == "completed" and flavor.open_step is not None:
            problems.note(file, f"The stage is completed, but its flavor {name} is not.")
        for step in flavor.steps:
            for path in step.artifacts:
                _check_present(folder, problems, flavor_file, path)
            is_to_do = is_ahead and flavor.status != "skipped" and step.status not in FINISHED
            if is_to_do and store.definitions.step(step.type) is None:
                problems.fault(flavor_file, f"Step {step.type} is still to do, but has no definition.", _RESTORE)


def _check_decisions(
    position: RunState, state: StageState, logged: list[str], unsure: set[str], problems: Problems
) -> None:
    file = position.folder.folder(state.category) / STATE
    unlisted, unlogged = set(logged) - set(state.decisions), set(state.decisions) - set(logged)
    if not (unlisted or unlogged):
        return
    if unlogged and any(problem.file == position.folder.decision_log for problem in problems):
        return  # They may be on the lines that can't be read, so the log is put right first.
    # An unsure decision that never reached the stage's state never raised its gate either.
    raised = {gate.gate_id for gate in (*state.waiting_gates, *state.approved_gates)}
    owed = [
        PendingGate(gate_id=gate_id, gate_type=CONFIDENCE_GATE, required_by="stage", reason="An unsure decision.")
        for decision_id in sorted(unlisted & unsure)
        if (gate_id := f"confidence-{decision_id[:8]}") not in raised and state.status not in FINISHED
    ]
    mended = state.replace(decisions=logged).with_waiting([*state.waiting_gates, *owed])
    problems.fault(
        file,
        f"It disagrees with the decision log: {len(unlisted)} not listed here, {len(unlogged)} not in the log.",
        repair=partial(position.save_stage, state=mended) if file.exists() else None,
    )


def _check_artifacts(store: Store, folder: RunFolder, problems: Problems) -> None:
    by_index: dict[Path, list[Artifact]] = {path: [] for path in folder.path.glob(f"stages/**/{ARTIFACT_INDEX}")}
    for artifact in read_log(store.files, problems, folder.artifact_log, Artifact):
        with problems.reading(folder.artifact_log):
            _check_present(folder, problems, folder.artifact_log, artifact.file_path)
            home = folder.folder(artifact.stage_category, artifact.flavor)
            by_index.setdefault(home / ARTIFACT_INDEX, []).append(artifact)
    for index, expected in by_index.items():
        if index.parent.name == "artifacts" and not expected:
            continue  # An artifact that happens to have an index's name.
        listed = {artifact.id for artifact in read_log(store.files, problems, index, Artifact)}
        if missing := [artifact for artifact in expected if artifact.id not in listed]:
            text = f"It lacks {len(missing)} of the entries in the run's index."
            problems.fault(index, text, repair=partial(_append_all, index, missing))
        # Adding to the run's index could open a gate, so that is left to a person.
        for artifact_id in sorted(listed - {artifact.id for artifact in expected}):
            problems.fault(
                index, f"Artifact {artifact_id} is not in the run's index.", "Copy its line there, or remove it."
            )


def _append_all(index: Path, artifacts: list[Artifact], change: Transaction) -> None:
    for artifact in artifacts:
        change.append(index, artifact)


def _check_present(folder: RunFolder, problems: Problems, file: Path, stored_path: str) -> None:
    with problems.reading(file):
        if not folder.file(stored_path).is_file():
            problems.fault(file, f"It points at {stored_path}, which is missing.", _RESTORE)
