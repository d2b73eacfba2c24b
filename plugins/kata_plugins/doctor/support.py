"""Check that a run's checks and events support what its state says is finished."""

from kata import Event, GateChecked, Run, RunFolder
from kata_plugins.doctor.problems import Problems

_RESTORE = "Kata goes by the events. Restore the file from version control, or do the work through kata."


def check_support(folder: RunFolder, problems: Problems, run: Run, events: list[Event]) -> None:
    for file, text in folder.unsupported():
        problems.fault(file, text, _RESTORE)
    # Only a release that keeps events records a run's tree.
    if run.work_dir is not None and all(event.type != "gates-kept" for event in events):
        problems.fault(folder.event_log, "The run's events are missing, so nothing supports its state.", _RESTORE)

    passed = set()
    for event in events:
        step = (event.place, event.step_number, event.round)
        if isinstance(event, GateChecked) and event.side == "exit" and event.passed:
            passed.add(step)
        elif event.type == "step-completed" and step not in passed:
            problems.fault(folder.event_log, f"Step {event.place} is completed, but no check of it passed.", _RESTORE)

    for stage in map(folder.stage, run.stage_sequence):
        is_finished = stage.status in ("completed", "skipped") or run.status == "completed"
        file = folder.folder(stage.category) / "state.json"
        for gate in stage.blocking_gates if run.status != "failed" else ():
            hint = f"Run `kata approve {gate.gate_id} --run {run.id}`, or reject it."
            if gate.gate_type == "state-edited":
                problems.fault(file, f"{gate.reason}.", hint)
            elif is_finished:
                text = f"The {stage.category} stage is finished, but its gate {gate.gate_id} was never answered."
                problems.fault(file, text, hint)
