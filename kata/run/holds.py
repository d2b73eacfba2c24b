"""`project.gates`: the holds at which runs wait for a person, and the answers to them."""

from collections.abc import Iterator, Sequence
from zlib import crc32

from kata.errors import Blocked, InvalidInput, KataError, NotFound
from kata.lookup import by_prefix
from kata.models.base import StageName
from kata.models.definitions import HUMAN_APPROVED
from kata.models.run import CONFIDENCE_GATE, FINISHED, QUESTION_GATE, ApprovedGate, CheckedCondition, PendingGate
from kata.run import actions
from kata.run.checkout import known_tree, tree_id
from kata.run.editor import edit_run
from kata.run.rework import redo_after_rejection, send_back
from kata.run.rules import rework_target, stated_reason
from kata.run.state import RunState, read_runs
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

    @property
    def command_to_show(self) -> str:
        """`command`, with a place for the answer if the gate is a question."""
        return self.command + (" --note ANSWER" if self.gate_type == "question" else "")


class Approval(ApprovedGate):
    """A gate that was approved, and its run."""

    run_id: str
    stage: StageName
    #: In the answer to `approve`: the command to run now, if a plugin names one.
    next: str | None = None


class Rejection(PendingGate):
    """A gate that a person said no to."""

    run_id: str
    stage: StageName
    #: Where the run now stands.
    current_stage: StageName
    round: int


class Gates(ProjectAPI):
    """The holds at which runs wait for someone's approval."""

    def set(
        self, run: str, gate_id: str, *, type: str = HUMAN_APPROVED, stage: str | None = None, reason: str | None = None
    ) -> WaitingGate:
        """Hold a stage by hand until someone approves. Setting a gate that already waits changes nothing."""
        fields = {"gate_id": gate_id, "gate_type": type.lower(), "reason": reason}
        return self.hold(run, PendingGate.build(**fields, required_by="stage", scope="stage"), stage=stage)

    def ask(self, run: str, question: str) -> WaitingGate:
        """Stop the run until a person answers, by approving with a note or by rejecting."""
        if not question.strip():
            raise InvalidInput("The question is empty.", "Say what you need to know, or why the task can't be done.")
        gate_id = f"question-{crc32(question.strip().encode(errors='replace')):08x}"
        fields = {"gate_id": gate_id, "gate_type": QUESTION_GATE, "reason": question.strip()}
        return self.hold(run, PendingGate.build(**fields, required_by="stage"))

    def hold(self, run: str, gate: PendingGate, *, stage: str | None = None) -> WaitingGate:
        """Make a stage that is not over wait at any hold. If that hold waits already, nothing changes."""
        with edit_run(self._workspace, run) as editor:
            state = editor.stage(stage)
            if state.status in FINISHED or editor.run.is_over:
                raise KataError(f"The {state.category} stage is over, so a gate on it would hold nothing back.")
            same = _with_id(editor, state.category, gate.gate_id) or gate
            if same.gate_type != gate.gate_type:
                raise InvalidInput(f"Gate {gate.gate_id} already waits, as a {same.gate_type}.", "Use another id.")
            editor.hold(gate, state.category)
        return _waiting(editor, state.category, same)

    def before_landing(self, run: str, more: Sequence[CheckedCondition] = ()) -> list[WaitingGate]:
        """Ask for the approvals that a completed run's checks, and `more`, want for landing. Returns those waiting."""
        with edit_run(self._workspace, run) as editor:
            newest = {verdict.type: verdict for check in editor.folder.checks() for verdict in check.conditions}
            # The hold goes on the stage that builds, since a rejection redoes the hold's own stage.
            last = editor.run.stage_sequence[-1]
            for verdict in [*newest.values(), *more] if editor.run.status == "completed" else ():
                if verdict.approval and not editor.is_approved(verdict.approval):
                    fields = {"gate_id": verdict.approval, "reason": verdict.detail, "required_by": "stage"}
                    gate = PendingGate.build(**fields, gate_type="landing", scope="landing")
                    editor.hold(gate, rework_target(editor, last) or last)
        return [gate for gate in waiting_gates(editor) if gate.scope == "landing"]

    def pending(self, *, run: str | None = None, cycle: str | None = None) -> list[WaitingGate]:
        """Return the holds that wait in one run, in one cycle or anywhere."""
        return [gate for state in read_runs(self._store, run, cycle) for gate in waiting_gates(state)]

    def approved(self, *, run: str | None = None, cycle: str | None = None) -> list[Approval]:
        """Return the approvals given in one run, in one cycle or anywhere. Those of earlier rounds come first."""
        states = read_runs(self._store, run, cycle)
        return [_approval(one, given) for one in states for given in (*one.fold.void_approvals, *one.fold.approvals)]

    def approve(
        self, gate_id: str, *, run: str | None = None, agent: bool = False, note: str | None = None
    ) -> Approval:
        """Approve one hold. An agent, or any process with `KATA_RUN` set, can approve only a confidence gate.

        The `note` goes into the run's next prompts, so it is the way to answer a question.
        """
        workspace, states = self._workspace, list(read_runs(self._store, run, None))
        pending = [gate for state in states for gate in waiting_gates(state)]
        given = [earlier for state in states for earlier in _approvals(state, gate_id)]
        if given and all(gate.gate_id != gate_id for gate in pending):
            latest = max(given, key=lambda earlier: earlier.approved_at)
            with self._store.change(latest.run_id):  # If that command was killed, this finishes it.
                return latest
        wanted = _only(pending, gate_id)
        actor = "agent" if agent and not workspace.is_agent else workspace.actor
        if actor != "human" and wanted.gate_type != CONFIDENCE_GATE:
            raise _for_a_human(wanted, "approve")
        command = workspace.ask("kata_before_approve", str, gate=wanted)
        with edit_run(workspace, wanted.run_id) as editor:
            gate = _with_id(editor, wanted.stage, wanted.gate_id)
            if gate and gate.gate_type == wanted.gate_type:  # Someone else may have answered it meanwhile.
                answer = {"reason": (note or "").strip() or None, "by": self._user_name() if actor == "human" else None}
                tree = tree_id(workspace, known_tree(workspace, editor))
                editor.emit("gate-approved", stage=wanted.stage, gate=gate, actor=actor, tree=tree, **answer)
        given = [one for one in _approvals(editor, wanted.gate_id) if one.stage == wanted.stage]
        if not given:
            raise NotFound(f"{wanted.gate_id} has just been rejected or withdrawn.", "See `kata gate list`.")
        return given[-1].replace(next=command)

    @replayable(Rejection)
    def reject(self, gate_id: str, *, reason: str, run: str | None = None, to: str | None = None) -> Rejection:
        """Reject a hold, which only a person may do.

        The current step is redone, or at a review's sign-off the build. With `to`, everything from that stage is.
        """
        reason = stated_reason(reason, "A rejection")
        states = list(read_runs(self._store, run, None))
        for state in states:
            if any(gate["gateId"] == gate_id for gate in state.fold.rejected):
                with self._store.change(state.id, ("reject", gate_id, to)):
                    pass  # If that command was killed, taking the lock finishes it.
        wanted = _only([gate for state in states for gate in waiting_gates(state)], gate_id)
        if self._workspace.is_agent:
            raise _for_a_human(wanted, "reject")
        with edit_run(self._workspace, wanted.run_id, ("reject", wanted.gate_id, to)) as editor:
            gate = _with_id(editor, wanted.stage, wanted.gate_id)
            if gate is None:
                raise NotFound(f"Someone has just answered {wanted.gate_id}.", "See `kata gate list`.")
            editor.emit("gate-rejected", stage=wanted.stage, gate=gate, reason=reason, by=self._user_name())
            if to is None:
                redo_after_rejection(self._workspace, editor, wanted.stage, gate, reason)
            else:
                send_back(self._workspace, editor, to, reason)
            now_at = {"current_stage": editor.stage(None).category, "round": editor.run.round}
            return editor.change.reply(Rejection.build(**dict(gate), run_id=editor.id, stage=wanted.stage, **now_at))

    def _user_name(self) -> str | None:
        return self._workspace.ask("kata_user_name", str, work_dir=self._workspace.work_dir)


def waiting_gates(state: RunState) -> Iterator[WaitingGate]:
    """Yield the holds that wait for an answer. In a failed run, only one about the whole project still does."""
    for stage, gate in state.holds():
        if state.run.status != "failed" or gate.scope == "project":
            yield _waiting(state, stage, gate)


def _only(pending: list[WaitingGate], given_id: str) -> WaitingGate:
    gate_id = by_prefix("pending gate", given_id, (gate.gate_id for gate in pending), "kata gate list")
    matches = [gate for gate in pending if gate.gate_id == gate_id]
    run_ids = list(dict.fromkeys(gate.run_id for gate in matches))
    if len(run_ids) > 1:
        hint = f"Say which with --run: {', '.join(run_ids)}."
        raise InvalidInput(f"{len(run_ids)} runs wait for approval of {gate_id}.", hint, code="ambiguous")
    return matches[0]


def _for_a_human(gate: WaitingGate, verb: str) -> Blocked:
    return Blocked(
        f"Only a human can {verb} {gate.gate_id}; --agent was given or KATA_RUN is set.",
        actions.how_to_answer(gate.run_id, gate),
        code="human-required",
        forHuman=[gate.command],
    )


def _with_id(state: RunState, stage: StageName, gate_id: str) -> PendingGate | None:
    return next((gate for gate in state.stages[stage].waiting_gates if gate.gate_id == gate_id), None)


def _waiting(state: RunState, stage: StageName, gate: PendingGate) -> WaitingGate:
    command = actions.approve(state.id, gate).command
    place = {"run_id": state.id, "stage": stage, "bet_prompt": state.run.bet_prompt, "command": command}
    shown = {"title": state.run.title, "report": actions.on_run("run report", state.id).command}
    return WaitingGate.model_validate(dict(gate) | place | shown)


def _approvals(state: RunState, gate_id: str) -> list[Approval]:
    return [_approval(state, given) for given in state.fold.approvals if given["gateId"] == gate_id]


def _approval(state: RunState, given: dict[str, object]) -> Approval:
    return Approval.model_validate({**given, "runId": state.id})
