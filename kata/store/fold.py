"""Work out a run's state from its events, which are the only record of it.

Every command needs this, so the events are read and applied as plain JSON. Only the result is made into records.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kata.errors import warn
from kata.models.run import FINISHED
from kata.store import limits
from kata.store.files import opened

Json = dict[str, Any]


def read_events(log: Path, skipped: list[bytes] | None = None) -> Iterator[Json]:
    """Yield each line of an event log as plain JSON. A line that is no event is warned of, and added to `skipped`."""
    skipped = [] if skipped is None else skipped
    with opened(log) as file:
        while line := file.readline(limits.line_bytes(log) + 1):
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                event = None
            if isinstance(event, dict) and isinstance(event.get("round", 1), int):
                yield event
            elif line.strip() and line.endswith(b"\n"):  # A last line with no end may still be being written.
                skipped.append(line[:100])
    if skipped:
        warn(f"{log}: {len(skipped)} line(s) could not be read, and were skipped. Run `kata doctor`.")


def fold_events(events: Iterable[Json]) -> "Fold | None":
    """Apply each event once to the first `state`, unless that `covers` it. Return None if no event has a state."""
    events = list(events)
    opening = next((event for event in events if "state" in event), None)
    if opening is None:
        return None
    fold = Fold(opening["state"])
    seen = {str(opening.get("id")), *opening.get("covers", ())}
    # When git merges two copies of a log, a line can be repeated, and an earlier round's can follow a later round's.
    for event in sorted(events, key=lambda event: event.get("round", 1)):
        if str(event.get("id")) in seen:
            continue
        seen.add(str(event.get("id")))
        try:
            fold.apply(event)
        except (KeyError, IndexError, TypeError, AttributeError):
            fold.malformed.append(event.get("id"))
            warn(f"Event {event.get('id')} of run {fold.run['id']} is malformed, and was skipped. Run `kata doctor`.")
    return fold


class Fold:
    """A run's state, with the keys that its state files have."""

    def __init__(self, state: Json) -> None:
        """`state` is that of the run's opening event. Only `run` and `stages` are required."""
        self.run: Json = state["run"]
        self.stages: dict[str, Json] = {stage["category"]: stage for stage in state["stages"]}
        self.flavors: dict[tuple[str, str], Json] = {
            (flavor["stageCategory"], flavor["name"]): flavor for flavor in state.get("flavors", ())
        }
        self.plan: Json | None = state.get("plan")
        #: The holds that wait, that a person has rejected, and that were approved. Each names its `stage`.
        self.waiting: list[Json] = state.get("waiting", [])
        self.rejected: list[Json] = state.get("rejected", [])
        self.approvals: list[Json] = state.get("approvals", [])
        #: The approvals of work that was sent back.
        self.void_approvals: list[Json] = state.get("voidApprovals", [])
        self.bypasses: list[Json] = state.get("bypasses", [])
        #: The ids of the artifacts of work that was sent back.
        self.superseded: list[str] = state.get("superseded", [])
        #: The id of the files as this round found them.
        self.starting_tree: str | None = state.get("startingTree")
        #: Every `gate-checked` event, oldest first.
        self.checked: list[Json] = []
        #: Every event since the opening one, oldest first.
        self.applied: list[Json] = []
        #: The ids of the events that could not be applied.
        self.malformed: list[object] = []
        #: `completed` or `failed`, once an event has said so.
        self.ending: str | None = self.run["status"] if self.run["status"] in ("completed", "failed") else None
        #: The run does not go back for an unfinished stage before this one.
        self._first_stage: str = self.run.get("currentStage") or self.run["stageSequence"][0]
        self._update_status()

    def apply(self, event: Json) -> None:
        """Change the state as the event says. An event of an unknown type changes nothing."""
        match event["type"].partition("-")[0]:
            case "run":
                self._apply_to_run(event)
            case "stage" | "synthesis" | "flavor" | "gap":
                self._apply_to_stage(event)
            case "step" | "artifact":
                self._apply_to_step(event)
            case "gate":
                self._apply_to_gate(event)
            case "bypass":
                self._apply_bypass(event)
        self.applied.append(event)
        self._update_status()

    def _apply_to_run(self, event: Json) -> None:
        match event["type"]:
            case "run-planned":
                self.plan = event["plan"]
                self.run.setdefault("methodVersion", event.get("methodVersion"))
            case "run-placed":
                self.run |= {key: event.get(key) for key in ("workDir", "branch", "baseCommit")}
                self.starting_tree = event.get("tree", self.starting_tree)
            case "run-moved":
                self.run |= {"cycleId": event["cycleId"], "betId": event.get("betId", self.run["betId"])}
            case "run-completed":
                self.ending, self.run["completedAt"] = "completed", event["at"]
            case "run-failed":
                self.ending = "failed"
                self.run |= {"completedAt": event["at"], "failureReason": event["reason"]}
                for stage in self.stages.values():
                    if stage["status"] == "running":
                        stage["status"] = "failed"
            case "run-aimed":
                self.run["target"] = event["target"]
            case "run-landed":
                self.run |= {"landedIn": event["target"], "landedCommit": event.get("commit")}
            case "run-reworked":
                self._rework(event)

    def _apply_to_stage(self, event: Json) -> None:
        match event["type"]:
            case "stage-started":
                stage = self.stages[event["stage"]]
                stage |= {"status": "running", "startedAt": stage.get("startedAt") or event["at"]}
                stage["executionMode"] = event.get("mode") or stage.get("executionMode") or "parallel"
            case "stage-completed":
                ending = {"completedAt": event["at"], "synthesisArtifact": event.get("file")}
                self.stages[event["stage"]] |= {"status": "completed", **ending}
            case "synthesis-recorded":
                self.stages[event["stage"]]["synthesisArtifact"] = event["file"]
            case "flavor-selected" if (event["stage"], event["flavor"]) not in self.flavors:
                steps = [_new_step(name, step_type) for name, step_type in event["steps"]]
                self.stages[event["stage"]].setdefault("selectedFlavors", []).append(event["flavor"])
                flavor = {"name": event["flavor"], "stageCategory": event["stage"], "steps": steps}
                self.flavors[event["stage"], event["flavor"]] = flavor
            case "gap-recorded" | "gap-changed":
                stage = self.stages[event["stage"]]
                by_id = {gap["id"]: gap for gap in [*stage.get("gaps", ()), event["gap"]]}
                stage["gaps"] = list(by_id.values())

    def _apply_to_step(self, event: Json) -> None:
        match event["type"]:
            case "step-started":
                step = self._step(event)
                # An entry gate with no conditions has no `gate-checked` event.
                entry = step.get("entryCheck") if step.get("entryCheck", {}).get("passed") else None
                entry = entry or {"passed": True, "checkedAt": event["at"]}
                self._change_step(
                    event, status="running", startedAt=step.get("startedAt", event["at"]), entryCheck=entry
                )
            case "step-completed":
                self._change_step(event, status="completed", completedAt=event["at"])
            case "artifact-recorded":
                step = self._step(event)
                step["artifacts"] = [*step.get("artifacts", ()), event["file"]]

    def _apply_to_gate(self, event: Json) -> None:
        if event["type"] == "gate-checked":
            check: Json = {key: event[key] for key in ("passed", "forced", "tree", "conditions") if key in event}
            check["checkedAt"] = event["at"]
            if "stepNumber" in event:
                self._change_step(event, **{f"{event['side']}Check": check})
            else:
                self.stages[event["stage"]]["lastCheck"] = check
            self.checked.append(event)
        elif "gate" in event:
            hold = {**event["gate"], "stage": self.stages[event["stage"]]["category"]}
            self.waiting = _without(self.waiting, hold)
            if event["type"] == "gate-raised":
                self.waiting.append(hold)
            elif event["type"] == "gate-rejected":
                self.rejected = [*_without(self.rejected, hold), hold]
            elif event["type"] == "gate-approved":
                self.rejected = _without(self.rejected, hold)
                answer = {"approvedAt": event["at"], "approvedBy": event.get("by"), "note": event.get("reason")}
                answer |= {"approver": "human" if event["actor"] == "human" else "agent", "round": event["round"]}
                self.approvals.append({**hold, **answer, "tree": event.get("tree")})

    def _apply_bypass(self, event: Json) -> None:
        if event["bypass"]["kind"] == "stage-skip":
            self.stages[event["stage"]] |= {"status": "skipped", "completedAt": event["at"]}
        elif event["bypass"]["kind"] == "flavor-skip":
            self.flavors[event["stage"], event["flavor"]] |= {"status": "skipped", "currentStep": None}
        self.bypasses.append(event["bypass"])

    def _rework(self, event: Json) -> None:
        """Reset the stages that the event lists or, if it lists none, the one step that it names."""
        stage, redone = event["stage"], event["stages"]
        self._first_stage = min(self._first_stage, stage, key=self.run["stageSequence"].index)
        self.run |= {"round": event["round"], "completedAt": None, "failureReason": None}
        self.run |= {"landedIn": None, "landedCommit": None}
        self.ending, self.starting_tree = None, event.get("tree")
        self.superseded += event["superseded"]
        for name in redone or [stage]:
            self.stages[name] |= {"lastCheck": None, "synthesisArtifact": None}
        for name in redone:
            self.stages[name] |= {"status": "pending", "startedAt": None, "completedAt": None}
        for (name, _), flavor in self.flavors.items():
            if name in redone:
                steps = [_new_step(step.get("name"), step["type"]) for step in flavor["steps"]]
                flavor |= {"status": "pending", "steps": steps, "currentStep": None}
        if redone:
            void = [one for one in self.approvals if one["stage"] in redone]
        else:
            # The step stays past its entry gate, since the work may have undone what that checked.
            status = "running" if self._step(event).get("entryCheck", {}).get("passed") else "pending"
            self._change_step(event, status=status, exitCheck=None, completedAt=None, artifacts=[])
            exit_id = f"{stage}.{event['flavor']}.{event['stepNumber']}.exit"
            void = [one for one in self.approvals if one["gateId"] == exit_id]
        self.void_approvals += void
        self.approvals = [one for one in self.approvals if one not in void]

    def _step(self, event: Json) -> Json:
        step: Json = self.flavors[event["stage"], event["flavor"]]["steps"][event["stepNumber"] - 1]
        return step

    def _change_step(self, event: Json, **changes: object) -> None:
        self._step(event).update(changes)
        flavor = self.flavors[event["stage"], event["flavor"]]
        left = [index for index, step in enumerate(flavor["steps"]) if step["status"] not in FINISHED]
        flavor |= {"status": "running" if left else "completed", "currentStep": left[0] if left else None}

    def _update_status(self) -> None:
        """Set the run's status and current stage. A hold that blocks a stage keeps even a finished run open."""
        sequence = self.run["stageSequence"]
        ahead = sequence[sequence.index(self._first_stage) :]
        unfinished = [name for name in ahead if self.stages[name]["status"] not in FINISHED]
        held = [hold["stage"] for hold in self.waiting if hold.get("scope") != "landing"]
        if self.ending == "failed" or (self.ending == "completed" and not held):
            self.run["status"] = self.ending
        elif any(stage["status"] != "pending" or stage.get("selectedFlavors") for stage in self.stages.values()):
            self.run |= {"status": "running", "currentStage": (unfinished or held or sequence[-1:])[0]}
        else:
            self.run["status"] = "pending"


def _new_step(name: str | None, step_type: str) -> Json:
    return {"name": name, "type": step_type, "status": "pending"}


def _without(holds: list[Json], hold: Json) -> list[Json]:
    return [other for other in holds if (other["stage"], other["gateId"]) != (hold["stage"], hold["gateId"])]
