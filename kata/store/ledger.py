"""What a run's events say of it, and how far its state files may be believed.

State files can be edited by a worker, rewritten by the original kata, or merged by git. From the moment that a run
keeps its gates, a state is finished only if an event says so. Every command needs this, so the log is read as
plain JSON, which is quicker than as records.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from kata.models.run import (
    CONFIDENCE_GATE,
    FINISHED,
    LANDING_GATE,
    NOT_BLOCKING,
    QUESTION_GATE,
    ROUNDS_GATE,
    FlavorState,
    PendingGate,
    Run,
    StageState,
    StepState,
    belongs_to_a_step,
    with_step,
)
from kata.store import limits
from kata.store.files import opened

#: The run is `()`. Then come a stage, one of its flavors, and the number of one of its steps.
Place = tuple[str | int, ...]
_SETTLED_BY_A_NO = (CONFIDENCE_GATE, QUESTION_GATE, ROUNDS_GATE, LANDING_GATE)
_PLACEMENT = {"work_dir": "workDir", "branch": "branch", "base_commit": "baseCommit"}


def plain_events(log: Path, offset: int = 0) -> Iterator[dict[str, Any]]:
    """The lines that are JSON objects. The others are for `doctor` to report."""
    with opened(log) as file:
        file.seek(offset)
        while line := file.readline(limits.LOG_LINE_BYTES + 1):
            with suppress(ValueError, RecursionError):
                if isinstance(event := json.loads(line), dict):
                    yield event


def place_in(event: dict[str, Any]) -> Place:
    return tuple(event[key] for key in ("stage", "flavor", "stepNumber") if event.get(key) is not None)


class Ledger:
    def __init__(self) -> None:
        self.types: set[str] = set()
        self.round = 1
        #: The gates that the run keeps, by step, and its bypass settings.
        self.kept_steps: dict[str, dict[str, Any]] = {}
        self.kept_settings: dict[str, Any] = {}
        #: The id of the files as this round found them.
        self.starting_tree: str | None = None
        #: The ids of the artifacts of work that was sent back.
        self.superseded: set[str] = set()
        self.rejected_gates: set[str] = set()
        #: By stage and id, the gates that someone set on a stage and a person has rejected, and not approved since.
        self.owed_gates: dict[tuple[str, str], dict[str, Any]] = {}
        self._sequence: list[str] = []
        self._checks: list[str] | None = None
        self._first_stage: str | None = None
        self._placement: dict[str, str | None] = {}
        self._steps: dict[Place, list[StepState]] = {}
        #: How each place was last finished, and in which round.
        self._finished: dict[Place, tuple[str, int]] = {}
        #: The round that began when each was last sent back: with all that is in it, or because a part of it was.
        self._redone: dict[Place, int] = {}
        self._reopened: dict[Place, int] = {}
        #: By stage and id.
        self._unanswered: dict[tuple[str, str], dict[str, Any]] = {}
        self._approvals: list[tuple[str, str, int]] = []
        self._raised: set[tuple[str, str]] = set()

    @property
    def is_binding(self) -> bool:
        """Before this, the run may be another tool's, or 0.1.0's, and its files are all that there is to go on."""
        return "gates-kept" in self.types

    def take(self, event: dict[str, Any]) -> None:
        with suppress(KeyError, TypeError, ValueError, AttributeError):  # `doctor` reports a malformed event.
            self._take(event, event["type"], place_in(event), int(event.get("round", 1)))

    def _take(self, event: dict[str, Any], kind: str, place: Place, round_number: int) -> None:
        if kind in ("step-completed", "stage-completed", "run-completed"):
            self._finish(place, "completed", round_number)
        elif kind == "bypass" and event["bypass"]["kind"] in ("stage-skip", "flavor-skip"):
            self._finish(place, "skipped", round_number)
        elif kind == "flavor-selected":
            self._steps[place] = [StepState.model_construct(name=name, type=type) for name, type in event["steps"]]
        elif kind == "run-started":
            self._checks = event.get("checks")
        elif kind == "gates-kept":
            self._keep(event)
        elif kind == "run-placed":
            self._placement = {name: event.get(key) for name, key in _PLACEMENT.items()}
            self.starting_tree = event.get("tree", self.starting_tree)
        elif kind == "run-reworked":
            self._send_back(event, place, round_number)
        elif "gate" in event:
            self._take_gate_event(event, kind, round_number)
        self.types.add(kind)

    def _finish(self, place: Place, status: str, round_number: int) -> None:
        if round_number >= self._finished.get(place, ("", 0))[1]:
            self._finished[place] = (status, round_number)

    def _keep(self, event: dict[str, Any]) -> None:
        self.kept_steps |= event.get("steps", {})
        self.kept_settings |= event.get("settings", {})
        if not self.is_binding:
            self._sequence, self._first_stage = list(event["stageSequence"]), event.get("stage")
            for place, status in event["finished"]:
                self._finish(tuple(place), status, 1)

    def _send_back(self, event: dict[str, Any], place: Place, round_number: int) -> None:
        self.round = max(self.round, round_number)
        self.superseded.update(event["superseded"])
        self.starting_tree = event.get("tree")
        self._first_stage = min(self._first_stage or event["stage"], event["stage"], key=self._sequence.index)
        for redone in [(stage,) for stage in event["stages"]] or [place]:
            self._redone[redone] = max(round_number, self._redone.get(redone, 1))
            for outer in _prefixes(redone):
                self._reopened[outer] = max(round_number, self._reopened.get(outer, 1))

    def _take_gate_event(self, event: dict[str, Any], kind: str, round_number: int) -> None:
        stage, gate_id = event["stage"], event["gate"]["gateId"]
        self._unanswered.pop((stage, gate_id), None)
        if kind == "gate-raised":
            self._unanswered[stage, gate_id] = event["gate"]
            self._raised.add((stage, gate_id))
        elif kind == "gate-approved":
            self._approvals.append((stage, gate_id, round_number))
            self.owed_gates.pop((stage, gate_id), None)
        elif kind == "gate-rejected":
            self.rejected_gates.add(gate_id)
            if event["gate"]["requiredBy"] == "stage" and event["gate"]["gateType"] not in _SETTLED_BY_A_NO:
                self.owed_gates[stage, gate_id] = event["gate"]

    def still_counts(self, place: Place, round_number: int) -> bool:
        """Whether what was done there in that round has not been sent back since."""
        redone = [self._redone.get(outer, 1) for outer in _prefixes(place)]
        return round_number >= max([*redone, self._reopened.get(place, 1)])

    def _supports(self, place: Place, status: str) -> bool:
        recorded, round_number = self._finished.get(place, ("", 0))
        return recorded == status and self.still_counts(place, round_number)

    # Each of these returns a state as far as the events support it, and adds to `faults` what they don't.

    def believed_run(self, run: Run, faults: list[str]) -> Run:
        if self._checks and run.checks != self._checks:
            faults.append("Its `checks` are not those that it began with.")
            run = run.model_copy(update={"checks": self._checks})
        if not self.is_binding:
            return run
        changes: dict[str, Any] = {"round": self.round, "stage_sequence": self._sequence, **self._placement}
        if run.stage_sequence != self._sequence:
            faults.append(f"Its stages are not those that it began with: {', '.join(self._sequence)}.")
        if run.work_dir not in (None, self._placement.get("work_dir")):
            faults.append("Its `workDir` is not the tree that its events name.")
        is_waiting = any(gate.get("gateType") not in NOT_BLOCKING for gate in self._unanswered.values())
        if run.status == "completed" and not self._supports((), "completed"):
            faults.append("It says that the run is completed, but no event does.")
            changes |= {"status": "running", "completed_at": None}
        elif run.status == "completed" and is_waiting:
            changes["status"] = "running"
        if changes.get("status", run.status) not in ("completed", "failed"):
            changes["current_stage"] = self._first_stage
        return run.model_copy(update=changes)

    def believed_stage(self, state: StageState, faults: list[str]) -> StageState:
        stage = state.category
        if lost := self._lost_gates(state):
            state = state.with_waiting([*state.waiting_gates, *lost])
        if not self.is_binding:
            return state
        for _, flavor in (place for place in self._steps if place[0] == stage):
            if flavor not in state.selected_flavors:
                faults.append(f"Flavor {flavor} was selected, but is no longer listed.")
        for gate in state.approved_gates:
            # The original kata may raise and approve gates of its own, but never one of a step.
            if "run-started" in self.types and (stage, gate.gate_id) not in self._raised and belongs_to_a_step(gate):
                faults.append(f"Gate {gate.gate_id} is approved, but no event raised it.")
        if state.status in FINISHED and not self._supports((stage,), state.status):
            faults.append(f"It says that the stage is {state.status}, but no event does.")
            return state.replace(status="running" if state.started_at else "pending", completed_at=None)
        return state

    def believed_flavor(
        self, stage: str, name: str, state: FlavorState | None, faults: list[str]
    ) -> FlavorState | None:
        if not self.is_binding:
            return state
        selected = self._steps.get((stage, name))
        if selected and (state is None or _types(state.steps) != _types(selected)):
            faults.append(
                f"It does not list the steps that the flavor was selected with: {', '.join(_types(selected))}."
            )
            state = FlavorState(name=name, stage_category=stage, steps=self._steps_by_events((stage, name), selected))
        if state is None:
            return None
        if state.status == "skipped" and not self._supports((stage, name), "skipped"):
            faults.append("It says that the flavor was skipped, but no event does.")
            state = state.replace(status="running")
        for index, step in enumerate(state.steps):
            if step.status in FINISHED and not self._supports((stage, name, index + 1), step.status):
                faults.append(f"It says that step {step.label} is {step.status}, but no event does.")
                status = "running" if step.has_entered else "pending"
                state = with_step(state, index, step.replace(status=status, completed_at=None)).replace(status=status)
        return state

    def _steps_by_events(self, flavor: Place, steps: list[StepState]) -> list[StepState]:
        done = [self._supports((*flavor, number), "completed") for number in range(1, len(steps) + 1)]
        return [
            step.replace(status="completed" if is_done else "pending")
            for step, is_done in zip(steps, done, strict=True)
        ]

    def _lost_gates(self, state: StageState) -> list[PendingGate]:
        """The original kata drops queued gates when it rewrites a stage. Its own approvals leave no event."""
        answered = {gate.gate_id for gate in state.waiting_gates} | self.approvals_without_event(state)
        return [
            PendingGate.build(**gate)
            for (stage, gate_id), gate in self._unanswered.items()
            if stage == state.category and gate_id not in answered
        ]

    def approvals_without_event(self, state: StageState) -> set[str]:
        """The ids of the stage's approvals that kata did not give."""
        stage = state.category
        since = self._redone.get((stage,), 1)
        given = Counter(gate_id for where, gate_id, number in self._approvals if where == stage and number >= since)
        return set(Counter(gate.gate_id for gate in state.approved_gates) - given)


def _prefixes(place: Place) -> list[Place]:
    """The place and each that holds it."""
    return [place[:length] for length in range(len(place) + 1)]


def _types(steps: list[StepState]) -> list[str]:
    return [step.type for step in steps]
