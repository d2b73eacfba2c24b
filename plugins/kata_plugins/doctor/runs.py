"""Check one run: its state files, its logs, and that they agree."""

import json
from functools import partial
from pathlib import Path

from kata import (
    Artifact,
    Bypass,
    Decision,
    DecisionOutcome,
    Event,
    FlavorState,
    NotFound,
    PendingGate,
    Project,
    RunFolder,
    StageState,
    Usage,
    to_json,
)
from kata_plugins.doctor.logs import read_log
from kata_plugins.doctor.problems import Problems
from kata_plugins.doctor.support import check_support

_RESTORE = "Restore it from version control."
_FINISHED = ("completed", "skipped")


def check_run(project: Project, folder: RunFolder, problems: Problems) -> None:
    decisions = read_log(folder, problems, folder.decision_log, Decision)
    bypasses = read_log(folder, problems, folder.bypass_log, Bypass)
    read_log(folder, problems, folder.usage_log, Usage)
    events = read_log(folder, problems, folder.event_log, Event)
    known = {decision.id for decision in decisions}
    for outcome in read_log(folder, problems, folder.outcome_log, DecisionOutcome):
        if outcome.decision_id not in known:
            problems.fault(folder.outcome_log, f"It rates decision {outcome.decision_id}, which is not in the log.")
    _check_artifacts(folder, problems)

    for stage in folder.run().stage_sequence:
        with problems.reading(_state_file(folder, stage)):
            folder.stage(stage)
    run = project.runs.get(folder.id)
    check_support(folder, problems, run, events)
    unsure = {one.id for one in decisions if one.low_confidence} - {bypass.decision_id for bypass in bypasses}
    for stage in run.stage_sequence:
        state = folder.stage(stage)
        with problems.reading(_state_file(folder, stage)):
            _check_stage(project, folder, problems, state, is_ahead=state.status not in _FINISHED and not run.is_over)
        logged = [decision.id for decision in decisions if decision.stage_category == stage]
        _check_decisions(folder, problems, state, logged, unsure)
    for decision in decisions:
        if decision.stage_category not in run.stage_sequence:
            text = f"Decision {decision.id} is for the {decision.stage_category} stage, which this run lacks."
            problems.fault(folder.decision_log, text)


def _state_file(folder: RunFolder, stage: str, flavor: str | None = None) -> Path:
    return folder.folder(stage, flavor) / "state.json"


def _check_stage(project: Project, folder: RunFolder, problems: Problems, state: StageState, *, is_ahead: bool) -> None:
    stage, file = state.category, _state_file(folder, state.category)
    if not file.exists():
        problems.fault(file, "The stage's state file is missing, so it counts as not begun.", _RESTORE)
    if is_ahead and project.config.stage_kind(stage) is None:
        text = f"The {stage} stage is still to do, but the project has no such stage."
        problems.fault(folder.run_file, text, "Add it to `stages` in the config.")
    if state.synthesis_artifact:
        _check_present(folder, problems, file, state.synthesis_artifact)
    for name in state.selected_flavors:
        flavor = folder.flavor(stage, name)
        if flavor is not None:
            if state.status == "completed" and flavor.open_step is not None:
                problems.note(file, f"The stage is completed, but its flavor {name} is not.")
            _check_flavor(project, folder, problems, flavor, is_ahead=is_ahead and flavor.status != "skipped")
        elif is_ahead and not (_has_step(project, name) or _has_flavor(project, stage, name)):
            hint = f"Define it, or drop it with `kata flavor skip {folder.id} --flavor {name} --reason TEXT`."
            problems.fault(file, f"The {stage} stage selects '{name}', which is neither a flavor nor a step.", hint)


def _check_flavor(
    project: Project, folder: RunFolder, problems: Problems, flavor: FlavorState, *, is_ahead: bool
) -> None:
    file = _state_file(folder, flavor.stage_category, flavor.name)
    for step in flavor.steps:
        for path in step.artifacts:
            _check_present(folder, problems, file, path)
        if is_ahead and step.status not in _FINISHED and not _has_step(project, step.type):
            problems.fault(file, f"Step {step.type} is still to do, but has no definition.", _RESTORE)


def _has_step(project: Project, step_type: str) -> bool:
    try:
        return bool(project.definitions.step(step_type))
    except NotFound:
        return False


def _has_flavor(project: Project, stage: str, name: str) -> bool:
    return any(flavor.name == name for flavor in project.definitions.flavors(stage=stage))


def _check_decisions(
    folder: RunFolder, problems: Problems, state: StageState, logged: list[str], unsure: set[str]
) -> None:
    file = _state_file(folder, state.category)
    unlisted, unlogged = set(logged) - set(state.decisions), set(state.decisions) - set(logged)
    if not (unlisted or unlogged):
        return
    if unlogged and any(problem.file == folder.decision_log for problem in problems):
        return  # They may be on the lines that can't be read, so the log is put right first.
    # An unsure decision that never reached the stage's state never raised its gate either.
    raised = {gate.gate_id for gate in (*state.waiting_gates, *state.approved_gates)}
    gates = state.waiting_gates
    for decision_id in sorted(unlisted & unsure):
        gate_id = f"confidence-{decision_id[:8]}"
        if gate_id not in raised and state.status not in _FINISHED:
            reason = "An unsure decision."
            gates.append(PendingGate(gate_id=gate_id, gate_type="confidence-gate", required_by="stage", reason=reason))
    problems.fault(
        file,
        f"It disagrees with the decision log: {len(unlisted)} not listed here, {len(unlogged)} not in the log.",
        repair=partial(state.replace(decisions=logged).with_waiting, gates) if file.exists() else None,
    )


def _check_artifacts(folder: RunFolder, problems: Problems) -> None:
    index_name = folder.artifact_log.name
    by_index: dict[Path, list[Artifact]] = {path: [] for path in folder.path.glob(f"stages/**/{index_name}")}
    for artifact in read_log(folder, problems, folder.artifact_log, Artifact):
        with problems.reading(folder.artifact_log):
            _check_present(folder, problems, folder.artifact_log, artifact.file_path)
            home = folder.folder(artifact.stage_category, artifact.flavor)
            by_index.setdefault(home / index_name, []).append(artifact)
    for index, expected in by_index.items():
        if index.parent.name == "artifacts" and not expected:
            continue  # An artifact that happens to have an index's name.
        listed = {artifact.id for artifact in read_log(folder, problems, index, Artifact)}
        if missing := [artifact for artifact in expected if artifact.id not in listed]:
            text = f"It lacks {len(missing)} of the entries in the run's index."
            problems.fault(index, text, repair=partial(_with_lines, index, missing))
        # Adding to the run's index could open a gate, so that is left to a person.
        for artifact_id in sorted(listed - {artifact.id for artifact in expected}):
            problems.fault(
                index, f"Artifact {artifact_id} is not in the run's index.", "Copy its line there, or remove it."
            )


def _with_lines(index: Path, artifacts: list[Artifact]) -> str:
    old = index.read_text("utf-8", errors="replace").removesuffix("\n") if index.exists() else ""
    added = [json.dumps(to_json(artifact), ensure_ascii=False, separators=(",", ":")) for artifact in artifacts]
    return "".join(f"{text}\n" for text in [old, *added] if text)


def _check_present(folder: RunFolder, problems: Problems, file: Path, stored_path: str) -> None:
    with problems.reading(file):
        if not folder.file(stored_path).is_file():
            problems.fault(file, f"It points at {stored_path}, which is missing.", _RESTORE)
