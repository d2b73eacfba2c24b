"""`project.gates`: the gates that wait for someone's approval."""

from collections.abc import Iterable, Iterator
from zlib import crc32

from kata.errors import Blocked, InvalidInput, KataError, NotFound, warn
from kata.lookup import by_prefix
from kata.models.base import StageName, now
from kata.models.definitions import HUMAN_APPROVED
from kata.models.run import (
    CONFIDENCE_GATE,
    FINISHED,
    LANDING_GATE,
    METHOD_EDITED_GATE,
    QUESTION_GATE,
    ApprovedGate,
    PendingGate,
    StageState,
)
from kata.run import actions
from kata.run.rules import rework_target, stated_reason
from kata.run.state import RunState, read_runs
from kata.run.trees import known_tree
from kata.store.replay import replayable
from kata.workspace import ProjectAPI


class WaitingGate(PendingGate):
    """A gate that waits for approval, and the run that it holds."""

    run_id: str
    stage: StageName
    bet_prompt: str
    #: The bet's title.
    title: str = ""
    #: What a person runs to clear it.
    command: str
    #: What shows the evidence to judge it by.
    report: str = ""


class Approval(ApprovedGate):
    """A gate that was approved, and its run."""

    run_id: str
    stage: StageName


class Rejection(PendingGate):
    """A gate that a person said no to."""

    run_id: str
    stage: StageName
    #: Where the run now stands.
    current_stage: StageName
    round: int


class Gates(ProjectAPI):
    """The gates that wait for someone's approval."""

    def set(
        self, run: str, gate_id: str, *, type: str = HUMAN_APPROVED, stage: str | None = None, reason: str | None = None
    ) -> WaitingGate:
        """Hold a stage until someone approves. Setting a gate that already waits changes nothing."""
        from kata.run.editor import edit_run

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

    def ask(self, run: str, question: str) -> WaitingGate:
        """Stop the run until a person answers, by approving with a note or by rejecting."""
        if not question.strip():
            raise InvalidInput("The question is empty.", "Say what you need to know, or why the task can't be done.")
        gate_id = f"question-{crc32(question.strip().encode(errors='replace')):08x}"
        return self.set(run, gate_id, type=QUESTION_GATE, reason=question.strip())

    def before_landing(self, run: str) -> list[WaitingGate]:
        """Ask for the approvals that a completed run's checks want before it lands. Returns those that wait."""
        from kata.run.editor import edit_run

        with edit_run(self._workspace, run) as editor:
            if editor.run.status != "completed":
                return []
            # On the stage that builds, since a rejection redoes the gate's own.
            last = editor.run.stage_sequence[-1]
            stage = rework_target(editor, last) or last
            newest = {verdict.type: verdict for check in editor.folder.checks() for verdict in check.conditions}
            for verdict in newest.values():
                gate_id, waiting = verdict.approval, editor.stages[stage].waiting_gates
                if gate_id and not editor.is_approved(gate_id) and not _with_id(waiting, gate_id):
                    gate = PendingGate(
                        gate_id=gate_id, gate_type=LANDING_GATE, required_by="stage", reason=verdict.detail
                    )
                    editor.raise_gate(stage, gate)
        return [gate for gate in waiting_gates(editor) if gate.gate_type == LANDING_GATE]

    def pending(self, *, run: str | None = None, cycle: str | None = None) -> list[WaitingGate]:
        """The gates that wait in one run, in one cycle or anywhere."""
        return [gate for state in read_runs(self._store, run, cycle) for gate in waiting_gates(state)]

    def approved(self, *, run: str | None = None, cycle: str | None = None) -> list[Approval]:
        """The approvals given in one run, in one cycle or anywhere. Those of earlier rounds come first."""
        return [given for state in read_runs(self._store, run, cycle) for given in _all_approvals(state)]

    def approve(
        self, gate_id: str, *, run: str | None = None, agent: bool = False, note: str | None = None
    ) -> Approval:
        """Clear one gate. An agent, or any process with `KATA_RUN` set, can clear only a confidence gate.

        The `note` goes into the run's next prompts, so it is the way to answer a question.
        """
        states = list(read_runs(self._store, run, None))
        pending = [gate for state in states for gate in waiting_gates(state)]
        given = [earlier for state in states for earlier in _approvals(state) if earlier.gate_id == gate_id]
        if given and all(gate.gate_id != gate_id for gate in pending):
            latest = max(given, key=lambda earlier: earlier.approved_at)
            with self._store.change(latest.run_id):  # If that command was killed, this finishes it.
                return latest
        return self._clear(_only(pending, gate_id), is_agent=agent or self._workspace.is_agent, note=note)

    @replayable(Rejection)
    def reject(self, gate_id: str, *, reason: str, run: str | None = None, to: str | None = None) -> Rejection:
        """Say no to a gate. The current step is redone, or with `to` everything from that stage. For a person only."""
        from kata.run.editor import edit_run
        from kata.run.method_edits import is_method_edited
        from kata.run.rework import redo_current_step, send_back

        reason = stated_reason(reason, "A rejection")
        states = list(read_runs(self._store, run, None))
        for state in (state for state in states if gate_id in state.ledger.rejected_gates):
            with self._store.change(state.id, ("reject", gate_id, to)):  # If that command was killed, this finishes it.
                pass
        wanted = _only([gate for state in states for gate in waiting_gates(state)], gate_id)
        if self._workspace.is_agent:
            raise _for_a_human(wanted, "reject")
        with edit_run(self._workspace, wanted.run_id, ("reject", wanted.gate_id, to)) as editor:
            gate = _with_id(editor.stages[wanted.stage].waiting_gates, wanted.gate_id)
            if gate is None:
                raise NotFound(f"Someone has just answered gate {wanted.gate_id}.", "See `kata gate list`.")
            editor.reject(wanted.stage, gate, reason, self._user_name())
            if gate.gate_type == METHOD_EDITED_GATE and is_method_edited(self._workspace, editor.id):
                warn("The method's files are still edited. Restore them, or this gate will be raised again.")
            if to is None:
                redo_current_step(self._workspace, editor, wanted.stage, gate, reason)
            else:
                send_back(self._workspace, editor, to, reason)
            now_at = {"current_stage": editor.stage(None).category, "round": editor.run.round}
            return editor.reply(Rejection.build(**dict(gate), run_id=editor.id, stage=wanted.stage, **now_at))

    def _clear(self, wanted: WaitingGate, *, is_agent: bool, note: str | None) -> Approval:
        from kata.git import Git
        from kata.run.editor import edit_run
        from kata.run.method_edits import forget_settled_edits

        if is_agent and wanted.gate_type != CONFIDENCE_GATE:
            raise _for_a_human(wanted, "clear")
        with edit_run(self._workspace, wanted.run_id) as editor:
            # Someone else may have approved it meanwhile.
            gate = _with_id(editor.stages[wanted.stage].waiting_gates, wanted.gate_id)
            if gate and gate.gate_type == wanted.gate_type:
                approval = ApprovedGate.build(
                    **dict(gate),
                    approved_at=now(),
                    approver="agent" if is_agent else "human",
                    approved_by=None if is_agent else self._user_name(),
                    note=(note or "").strip() or None,
                    tree=Git(known_tree(self._workspace, editor)).tree_id(),
                    round=editor.run.round,
                )
                editor.approve(wanted.stage, approval)
        forget_settled_edits(self._workspace)
        given = [one for one in _approvals(editor) if (one.stage, one.gate_id) == (wanted.stage, wanted.gate_id)]
        if not given:
            raise NotFound(f"Gate {wanted.gate_id} has just been rejected or withdrawn.", "See `kata gate list`.")
        return given[-1]

    def _user_name(self) -> str | None:
        from kata.git import Git

        name = Git(self._workspace.work_dir).ask("config", "user.name")
        return name.encode(errors="replace").decode() if name else None


def waiting_gates(state: RunState) -> Iterator[WaitingGate]:
    """The gates that wait for an answer. An edit of the method holds other runs too, so it outlasts a failed one."""
    for name, stage in state.stages.items():
        for gate in stage.waiting_gates:
            if state.run.status != "failed" or gate.gate_type == METHOD_EDITED_GATE:
                yield _waiting(state, name, gate)


def _only(pending: list[WaitingGate], given_id: str) -> WaitingGate:
    gate_id = by_prefix("pending gate", given_id, (gate.gate_id for gate in pending), "kata gate list")
    matches = [gate for gate in pending if gate.gate_id == gate_id]
    run_ids = list(dict.fromkeys(gate.run_id for gate in matches))
    if len(run_ids) > 1:
        hint = f"Say which with --run: {', '.join(run_ids)}."
        raise InvalidInput(f"{len(run_ids)} runs wait at a gate {gate_id}.", hint, code="ambiguous")
    return matches[0]


def _for_a_human(gate: WaitingGate, verb: str) -> Blocked:
    return Blocked(
        f"Only a human can {verb} gate {gate.gate_id}; --agent was given or KATA_RUN is set.",
        actions.ask_a_human(gate.run_id, gate),
        code="human-required",
        forHuman=[gate.command],
    )


def _with_id(gates: list[PendingGate], gate_id: str) -> PendingGate | None:
    return next((gate for gate in gates if gate.gate_id == gate_id), None)


def _waiting(state: RunState, stage: StageName, gate: PendingGate) -> WaitingGate:
    command = actions.approve(state.id, gate).command
    place = {"run_id": state.id, "stage": stage, "bet_prompt": state.run.bet_prompt, "command": command}
    shown = {"title": state.run.title, "report": actions.report(state.id).command}
    return WaitingGate.model_validate(dict(gate) | place | shown)


def _approvals(state: RunState, stages: Iterable[StageState] | None = None) -> Iterator[Approval]:
    for stage in state.stages.values() if stages is None else stages:
        for gate in stage.approved_gates:
            yield Approval.model_validate(dict(gate) | {"run_id": state.id, "stage": stage.category})


def _all_approvals(state: RunState) -> list[Approval]:
    given = [*_approvals(state, state.folder.earlier_stages()), *_approvals(state)]
    # One that outlasted a round is in that round's copy too.
    return list({(one.stage, one.gate_id, one.approved_at): one for one in given}.values())
