"""Check one run: its logs, the files that they point at, and its state files."""

import warnings
from functools import partial
from pathlib import Path

from kata import Artifact, Decision, DecisionOutcome, Event, Project, RunFolder, RunState, Usage
from kata_plugins.doctor.logs import as_lines, read_log
from kata_plugins.doctor.problems import Problems
from kata_plugins.doctor.views import check_views

_RESTORE = "Restore an earlier copy of it."
_FINISHED = ("completed", "skipped")


def check_run(project: Project, folder: RunFolder, problems: Problems) -> None:
    read_log(folder, problems, folder.event_log, Event)
    with warnings.catch_warnings(action="ignore"):  # Each line that is skipped is reported as a fault.
        state = RunState(project.store, folder)
    for event_id in state.fold.malformed:
        problems.fault(folder.event_log, f"Event {event_id} is malformed.", "Correct or remove its line.")
    decisions = read_log(folder, problems, folder.decision_log, Decision)
    for decision in decisions:
        if decision.stage_category not in state.stages:
            text = f"Decision {decision.id} is for the {decision.stage_category} stage, which this run lacks."
            problems.fault(folder.decision_log, text)
    # A view may help to put a damaged log right. A run in an older format has no other record than its state files.
    if not (any(problems) or folder.unstored_event):
        check_views(folder, problems, decisions)
    known = {decision.id for decision in decisions}
    for outcome in read_log(folder, problems, folder.outcome_log, DecisionOutcome):
        if outcome.decision_id not in known:
            problems.fault(folder.outcome_log, f"It rates decision {outcome.decision_id}, which is not in the log.")
    read_log(folder, problems, folder.usage_log, Usage)
    _check_artifacts(folder, problems)
    for stage in state.stages.values():
        if stage.synthesis_artifact:
            _check_present(folder, problems, folder.event_log, stage.synthesis_artifact)
    if not state.run.is_over:
        _check_work_ahead(project, state, problems)


def _check_work_ahead(project: Project, state: RunState, problems: Problems) -> None:
    """Report a stage or a step that the run has yet to do, and has no definition of."""
    plan, file = state.folder.plan(), state.folder.event_log
    ahead = [name for name, stage in state.stages.items() if stage.status not in _FINISHED]
    for name in ahead:
        if plan is None and project.config.stage_kind(name) is None:
            text = f"The {name} stage is still to do, but the project has no such stage."
            problems.fault(file, text, "Add it to `stages` in the config.")
    for ref in state.steps():
        is_to_do = ref.stage in ahead and ref.flavor.open_step is not None and ref.step.status not in _FINISHED
        if plan and is_to_do and ref.step.type not in plan.steps:
            hint = f"Define it, then run `kata run replan {state.id[:8]}`."
            problems.fault(file, f"Step {ref.step.type} is still to do, but has no definition.", hint)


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
    return (f"{old}\n" if old else "") + as_lines(artifacts)


def _check_present(folder: RunFolder, problems: Problems, file: Path, stored_path: str) -> None:
    with problems.reading(file):
        if not folder.file(stored_path).is_file():
            problems.fault(file, f"It points at {stored_path}, which is missing.", _RESTORE)
