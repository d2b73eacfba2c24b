"""`project.gates`: the gates that wait for someone's approval."""

import os
from collections.abc import Iterator

from kata.engine.lookup import by_prefix, find_run
from kata.engine.run.actions import approval
from kata.engine.run.state import RunState
from kata.engine.run.surveys import positions
from kata.engine.workspace import ProjectAPI
from kata.errors import Blocked, InvalidInput, KataError
from kata.models.base import StageCategory, now
from kata.models.definitions import HUMAN_APPROVED
from kata.models.run import CONFIDENCE_GATE, FINISHED, ApprovedGate, PendingGate


class WaitingGate(PendingGate):
    run_id: str
    stage: StageCategory
    bet_prompt: str
    #: What a person runs to clear it.
    command: str


class Approval(ApprovedGate):
    run_id: str
    stage: StageCategory


class Gates(ProjectAPI):
    def set(
        self, run: str, gate_id: str, *, type: str = HUMAN_APPROVED, stage: str | None = None, reason: str | None = None
    ) -> WaitingGate:
        """Hold a stage until someone approves. Setting a gate that already waits changes nothing."""
        gate = PendingGate.build(gate_id=gate_id, gate_type=type.lower(), required_by="stage", reason=reason)
        folder = find_run(self._store, run)
        with self._store.change(folder.id) as change:
            position = RunState(self._store, folder)
            state = position.stage(stage)
            if state.status in FINISHED or position.run.is_over:
                raise KataError(f"The {state.category} stage is over, so a gate on it would hold nothing back.")
            same = [waiting for waiting in state.waiting_gates if waiting.gate_id == gate.gate_id]
            if not same:
                position.save_stage(change, state.with_waiting([*state.waiting_gates, gate]))
            elif same[0].gate_type != gate.gate_type:
                raise InvalidInput(f"Gate {gate.gate_id} already waits, as a {same[0].gate_type}.", "Use another id.")
        return _waiting(position, state.category, same[0] if same else gate)

    def pending(self, *, run: str | None = None, cycle: str | None = None) -> list[WaitingGate]:
        return [gate for position in positions(self._store, run, cycle) for gate in waiting_gates(position)]

    def approved(self, *, run: str | None = None, cycle: str | None = None) -> list[Approval]:
        return [given for position in positions(self._store, run, cycle) for given in _approvals(position)]

    def approve(self, gate_id: str, *, run: str | None = None, agent: bool = False) -> Approval:
        """Clear one gate. An agent, or any process with `KATA_RUN` set, can clear only a confidence gate."""
        seen = list(positions(self._store, run, None))
        pending = [gate for position in seen for gate in waiting_gates(position)]
        given = [earlier for position in seen for earlier in _approvals(position) if earlier.gate_id == gate_id]
        if given and all(gate.gate_id != gate_id for gate in pending):
            return max(given, key=lambda earlier: earlier.approved_at)
        gate_id = by_prefix("pending gate", gate_id, (gate.gate_id for gate in pending), "kata gate list")
        matches = [gate for gate in pending if gate.gate_id == gate_id]
        if len(run_ids := list(dict.fromkeys(gate.run_id for gate in matches))) > 1:
            hint = f"Say which with --run: {', '.join(run_ids)}."
            raise InvalidInput(f"{len(run_ids)} runs wait at a gate {gate_id}.", hint, code="ambiguous")
        return self._clear(matches[0], is_agent=agent or bool(os.environ.get("KATA_RUN")))

    def _clear(self, wanted: WaitingGate, *, is_agent: bool) -> Approval:
        folder = self._store.run(wanted.run_id)
        with self._store.change(folder.id) as change:
            position = RunState(self._store, folder)
            state = position.stages[wanted.stage]
            if gate := next((gate for gate in state.waiting_gates if gate.gate_id == wanted.gate_id), None):
                if is_agent and gate.gate_type != CONFIDENCE_GATE:
                    raise Blocked(
                        f"Only a human can clear gate {gate.gate_id}; --agent was given or KATA_RUN is set.",
                        f"Ask a human to run `{wanted.command}`.",
                        code="human-required",
                        forHuman=[wanted.command],
                    )
                approved = ApprovedGate(**dict(gate), approved_at=now(), approver="agent" if is_agent else "human")
                state = state.with_waiting([other for other in state.waiting_gates if other is not gate])
                position.save_stage(change, state.replace(approved_gates=[*state.approved_gates, approved]))
        return [
            given for given in _approvals(position) if (given.stage, given.gate_id) == (wanted.stage, wanted.gate_id)
        ][-1]


def waiting_gates(position: RunState) -> Iterator[WaitingGate]:
    """The gates that hold this run back now, or will when it reaches their stage."""
    for stage, state in position.stages.items():
        if state.status not in FINISHED and not position.run.is_over:
            yield from (_waiting(position, stage, gate) for gate in state.waiting_gates)


def _waiting(position: RunState, stage: StageCategory, gate: PendingGate) -> WaitingGate:
    run = position.run
    place = {"run_id": run.id, "stage": stage, "bet_prompt": run.bet_prompt, "command": approval(run.id, gate)}
    return WaitingGate.model_validate(dict(gate) | place)


def _approvals(position: RunState) -> Iterator[Approval]:
    for stage, state in position.stages.items():
        yield from (
            Approval.model_validate(dict(gate) | {"run_id": position.run.id, "stage": stage})
            for gate in state.approved_gates
        )
