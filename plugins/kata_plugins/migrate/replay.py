"""Correct a 0.2.0 run's state files by its events, since a worker could edit those files.

From its first `gates-kept` event on, 0.2.0 stored an event for each move. That event lists what was finished before.
"""

from contextlib import suppress

from kata import Fold
from kata_plugins.migrate.files import FINISHED, Json, StoredRun


def replay(stored: StoredRun, events: list[Json], start: Json | None) -> Fold:
    """Apply the events to the run as it was at `start`, its first `gates-kept` event."""
    finished = {tuple(place): status for place, status in start["finished"]} if start else {}
    selected = {(one.get("stage"), one.get("flavor")) for one in events if one.get("type") == "flavor-selected"}
    run = {"id": stored.folder.id, "stageSequence": stored.run["stageSequence"], "round": 1}
    run |= {"status": finished.get((), "pending"), "currentStage": start and start.get("stage")}
    stages = [{"category": name, "status": finished.get((name,), "pending")} for name in stored.stages]
    flavors = []
    for place, flavor in stored.flavors.items():
        if place not in selected:
            steps = enumerate(flavor["steps"], 1)
            unmoved = [step | {"status": finished.get((*place, number), "pending")} for number, step in steps]
            flavors.append(flavor | {"status": finished.get(place, "pending"), "steps": unmoved})
    fold = Fold({"run": run, "stages": stages, "flavors": flavors})
    for event in sorted(events, key=lambda event: event.get("round", 1)):
        with suppress(KeyError, IndexError, TypeError, AttributeError, ValueError):  # `kata doctor` reports it.
            fold.apply(event)
    return fold


def correct_by_events(stored: StoredRun, replayed: Fold) -> None:
    """Take from the events what is finished, what was checked and where. The files keep every other detail."""
    run = stored.run
    run |= {key: replayed.run[key] for key in ("round", "workDir", "branch", "baseCommit") if key in replayed.run}
    if run["status"] not in ("failed", replayed.ending):
        run |= {key: replayed.run.get(key) for key in ("completedAt", "failureReason", "currentStage")}
        run["status"] = replayed.ending or "running"
    for name, stage in stored.stages.items():
        _correct(stage, replayed.stages[name], "lastCheck")
    for (stage_name, name), by_events in replayed.flavors.items():
        if name not in stored.stages[stage_name]["selectedFlavors"]:
            stored.stages[stage_name]["selectedFlavors"].append(name)
            stored.read_flavor(stage_name, name)
        by_events.setdefault("status", "pending")
        flavor = stored.flavors.setdefault((stage_name, name), by_events)
        if [step["type"] for step in flavor["steps"]] != [step["type"] for step in by_events["steps"]]:
            flavor |= by_events
        _correct(flavor, by_events)
        flavor["currentStep"] = by_events.get("currentStep")
        for step, step_by_events in zip(flavor["steps"], by_events["steps"], strict=True):
            _correct(step, step_by_events, "entryCheck", "exitCheck")
            step["name"] = step_by_events.get("name")


def _correct(state: Json, by_events: Json, *checks: str) -> None:
    if state["status"] != by_events["status"] and (state["status"] in FINISHED or by_events["status"] in FINISHED):
        state["status"] = by_events["status"]
        if "completedAt" in state or "completedAt" in by_events:
            state["completedAt"] = by_events.get("completedAt")
    for key in checks:
        # A file's copy is preferred, since an event leaves out long output.
        if _outcome(state.get(key)) != _outcome(by_events.get(key)):
            state.pop(key, None)
            state |= {key: by_events[key]} if by_events.get(key) else {}


def _outcome(check: Json | None) -> object:
    if not check:
        return None
    verdicts = [
        (one["type"], one["status"], one.get("approval"), one.get("facts", {}).get("command"))
        for one in check.get("conditions", ())
    ]
    return check["passed"], check.get("forced"), verdicts
