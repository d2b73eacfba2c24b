"""`project.gates`: the gates that wait for someone's approval."""

from collections.abc import Iterator

from kata.engine.lookup import by_prefix
from kata.engine.run import actions
from kata.engine.run.state import RunState, read_runs
from kata.engine.workspace import ProjectAPI
from kata.errors import Blocked, InvalidInput, KataError
from kata.models.base import StageName
from kata.models.definitions import HUMAN_APPROVED
from kata.models.run import CONFIDENCE_GATE, FINISHED, ApprovedGate, PendingGate


class WaitingGate(PendingGate):
    """A gate that waits for approval, and the run that it holds."""

    run_id: str
    stage: StageName
    bet_prompt: str
    #: What a person runs to clear it.
    command: str


class Approval(ApprovedGate):
    """A gate that was approved, and its run."""

    run_id: str
    stage: StageName


class Gates(ProjectAPI):
    """The gates that wait for someone's approval."""

    def set(
        self, run: str, gate_id: str, *, type: str = HUMAN_APPROVED, stage: str | None = None, reason: str | None = None
    ) -> WaitingGate:
        """Hold a stage until someone approves. Setting a gate that already waits changes nothing."""
        from kata.engine.run.editor import edit_run

        gate = PendingGate.build(gate_id=gate_id, gate_type=type.lower(), required_by="stage", reason=reason)
        with edit_run(self._workspace, run) as editor:
            state = editor.stage(stage)
            if state.status in FINISHED or editor.run.is_over:
                raise KataError(f"The {state.category} stage is over, so a gate on it would hold nothing back.")
            same = _with_id(state.waiting_gates, gate.gate_id)
            if same is None:
                editor.raise_gate(state.category, gate)
            elif same.gate_type != gate.gate_type:
                raise InvalidInput(f"Gate {gate.gate_id} already waits, as a {same.gate_type}.", "Use another id.")
        return _waiting(editor, state.category, same or gate)

    def pending(self, *, run: str | None = None, cycle: str | None = None) -> list[WaitingGate]:
        """The gates that wait in one run, in one cycle or anywhere."""
        return [gate for state in read_runs(self._store, run, cycle) for gate in waiting_gates(state)]

    def approved(self, *, run: str | None = None, cycle: str | None = None) -> list[Approval]:
        """The approvals given in one run, in one cycle or anywhere."""
        return [given for state in read_runs(self._store, run, cycle) for given in _approvals(state)]

    def approve(self, gate_id: str, *, run: str | None = None, agent: bool = False) -> Approval:
        """Clear one gate. An agent, or any process with `KATA_RUN` set, can clear only a confidence gate."""
        states = list(read_runs(self._store, run, None))
        pending = [gate for state in states for gate in waiting_gates(state)]
        given = [earlier for state in states for earlier in _approvals(state) if earlier.gate_id == gate_id]
        if given and all(gate.gate_id != gate_id for gate in pending):
            latest = max(given, key=lambda earlier: earlier.approved_at)
            with self._store.change(latest.run_id):  # If that command was killed, this finishes it.
                return latest
        gate_id = by_prefix("pending gate", gate_id, (gate.gate_id for gate in pending), "kata gate list")
        matches = [gate for gate in pending if gate.gate_id == gate_id]
        run_ids = list(dict.fromkeys(gate.run_id for gate in matches))
        if len(run_ids) > 1:
            hint = f"Say which with --run: {', '.join(run_ids)}."
            raise InvalidInput(f"{len(run_ids)} runs wait at a gate {gate_id}.", hint, code="ambiguous")
        return self._clear(matches[0], is_agent=agent or self._workspace.is_agent)

    def _clear(self, wanted: WaitingGate, *, is_agent: bool) -> Approval:
        from kata.engine.run.editor import edit_run

        with edit_run(self._workspace, wanted.run_id) as editor:
            # Someone else may have approved it meanwhile.
            if gate := _with_id(editor.stages[wanted.stage].waiting_gates, wanted.gate_id):
                if is_agent and gate.gate_type != CONFIDENCE_GATE:
                    raise Blocked(
                        f"Only a human can clear gate {gate.gate_id}; --agent was given or KATA_RUN is set.",
                        f"Ask a human to run `{wanted.command}`.",
                        code="human-required",
                        forHuman=[wanted.command],
                    )
                editor.approve(wanted.stage, gate, is_agent=is_agent)
        given = [one for one in _approvals(editor) if (one.stage, one.gate_id) == (wanted.stage, wanted.gate_id)]
        return given[-1]


def waiting_gates(state: RunState) -> Iterator[WaitingGate]:
    """The gates that hold this run back now, or will when it reaches their stage."""
    if state.run.is_over:
        return
    for name, stage in state.stages.items():
        if stage.status not in FINISHED:
            yield from (_waiting(state, name, gate) for gate in stage.waiting_gates)


def _with_id(gates: list[PendingGate], gate_id: str) -> PendingGate | None:
    return next((gate for gate in gates if gate.gate_id == gate_id), None)


def _waiting(state: RunState, stage: StageName, gate: PendingGate) -> WaitingGate:
    command = actions.approve(state.id, gate).command
    place = {"run_id": state.id, "stage": stage, "bet_prompt": state.run.bet_prompt, "command": command}
    return WaitingGate.model_validate(dict(gate) | place)


def _approvals(state: RunState) -> Iterator[Approval]:
    for name, stage in state.stages.items():
        for gate in stage.approved_gates:
            yield Approval.model_validate(dict(gate) | {"run_id": state.id, "stage": name})
