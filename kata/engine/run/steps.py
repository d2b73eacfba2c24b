"""`project.steps`: what to do next, and taking a step through its gates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from kata.engine.run import actions
from kata.engine.run.gates import Judgement, StepGates, step_environment
from kata.engine.run.manifest import next_manifest
from kata.engine.run.rules import require_turn, stated_reason
from kata.engine.run.state import RunState, StepRef, read_run
from kata.engine.workspace import ProjectAPI, Workspace
from kata.errors import Blocked, KataError
from kata.models.base import Model, StageName, now
from kata.models.definitions import HUMAN_APPROVED, Side
from kata.models.manifest import Manifest
from kata.models.run import FINISHED, CheckedCondition, GateCheck, PendingGate, Status, StepState
from kata.store.replay import replayable

# What writes is imported where it is used, so that `step next` does not pay for it.
if TYPE_CHECKING:
    from kata.engine.run.editor import RunEditor
    from kata.models.bypass import Bypass

Goal = Literal["start", "complete"]
_LONGEST_PROBLEM = 4000


class StepResult(Model):
    """A step that has passed a gate."""

    run_id: str
    stage: StageName
    flavor: str
    step: str
    status: Status
    #: The conditions that `--force` passed.
    forced: list[CheckedCondition] | None = None


class Steps(ProjectAPI):
    """`stage`, `flavor` and `step` default to the current one where that is unambiguous."""

    def next(self, run: str, *, flavor: str | None = None) -> Manifest:
        """What the run needs now. This writes nothing and runs no command."""
        return next_manifest(self._workspace, read_run(self._store, run), flavor)

    def environment(self, manifest: Manifest) -> dict[str, str]:
        """The variables by which a process that does this step finds its place."""
        place = (manifest.stage or "", manifest.flavor or "", manifest.step or "")
        variables = step_environment(self._store.path, manifest.run_id, *place)
        return variables | {"KATA_OUTPUT_DIR": manifest.output_dir or ""}

    def start(
        self,
        run: str,
        *,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        force: bool = False,
        reason: str | None = None,
    ) -> StepResult:
        """Check the whole entry gate and store the result. Raises `Blocked` unless it passes."""
        return self._pass_gates("start", run, (stage, flavor, step), self._force_reason(force, reason))

    def complete(
        self,
        run: str,
        *,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        force: bool = False,
        reason: str | None = None,
    ) -> StepResult:
        """Check both gates and finish the step. Raises `Blocked` with each unmet condition."""
        return self._pass_gates("complete", run, (stage, flavor, step), self._force_reason(force, reason))

    def end_attempt(
        self, manifest: Manifest, *, executor: str, attempt: int, seconds: float, problem: str | None = None
    ) -> None:
        """Record that an executor has finished one try at the manifest's step, and why it failed if it did."""
        from kata.engine.run.editor import edit_run

        if problem is not None:
            problem = problem[:_LONGEST_PROBLEM].encode(errors="replace").decode()
        with edit_run(self._workspace, manifest.run_id) as run:
            ref = run.step_ref(manifest.stage, manifest.flavor, manifest.step_ref)
            run.end_attempt(ref, executor=executor, attempt=attempt, seconds=seconds, problem=problem)

    def _force_reason(self, force: bool, reason: str | None) -> str | None:
        if force and not self._workspace.config.gates.allow_force:
            raise KataError("This project does not allow --force.", "See `gates.allowForce`.", code="force-disabled")
        return stated_reason(reason, "--force") if force else None

    @replayable(StepResult)
    def _pass_gates(
        self, goal: Goal, run_id: str, place: tuple[str | None, str | None, str | None], force_reason: str | None
    ) -> StepResult:
        from kata.engine.run.editor import edit_run
        from kata.git import Git

        workspace, request = self._workspace, ("step", goal, *place)
        with edit_run(workspace, run_id, request) as before:
            ref = before.step_ref(*place)
            sides = _sides_to_check(ref.step, goal)
            if not sides:
                return _result(before, ref)
            require_turn(before, ref)

        # A gate command may take minutes, so no lock is held, and afterwards everything is read again.
        gates = StepGates(workspace, before, ref)
        trees, judgements = {}, {}
        for side in sides:
            has_event = side == "exit" or gates.declared(side)
            trees[side] = Git(workspace.work_dir).tree_id() if has_event else None
            judgements[side] = gates.judge(side, dry=False)

        with edit_run(workspace, before.id, request) as run:
            ref = run.reread(ref)
            sides = _sides_to_check(ref.step, goal)
            if not sides:
                return _result(run, ref)
            require_turn(run, ref)
            move = _Move(workspace, run, ref, force_reason)
            for side in sides:
                move.through(side, judgements[side], trees[side])
            if not move.unmet:
                return run.reply(_result(run, run.reread(ref)).replace(forced=move.forced or None))
        # Raised only now, so that the failed check is stored.
        raise move.refusal()


class _Move:
    """Stores what a step's checks found, and moves the step as far as that allows."""

    def __init__(self, workspace: Workspace, run: RunEditor, ref: StepRef, force_reason: str | None) -> None:
        self._run = run
        self._ref = ref
        self._gates = StepGates(workspace, run, ref)
        self._force_reason = force_reason
        self._raised: PendingGate | None = None
        self._refused_force: Blocked | None = None
        self.unmet: list[CheckedCondition] = []
        self.forced: list[CheckedCondition] = []

    def through(self, side: Side, judgement: Judgement, tree: str | None) -> None:
        run, ref = self._run, self._ref
        if side == "entry" and self._gates.definition is None:
            # Nothing was checked and nothing is stored, so the gate still holds when the definition comes back.
            run.start_step(ref)
            return

        bypass = self._bypass_of(judgement.blocking)
        if bypass is None:
            self.unmet += judgement.blocking

        conditions = list(judgement.checked)
        approval = self._gates.approval(side)
        is_time_to_ask = False
        if approval:
            verdict = _approval_verdict(approval, self._gates.is_approved(approval))
            conditions.append(verdict)
            if verdict.status != "met":
                is_time_to_ask = not self.unmet
                self.unmet.append(verdict)

        passed = not self.unmet
        if passed and bypass:
            run.record_bypass(bypass)
            self.forced += judgement.blocking
        is_forced = passed and bypass is not None
        check = GateCheck(passed=passed, forced=is_forced or None, checked_at=now(), conditions=conditions)
        run.record_check(ref, side, check, tree)
        if approval and is_time_to_ask:
            self._raised = self._with_what_is_forced(approval, judgement.blocking)
            run.raise_gate(ref.stage, self._raised, ref)
        elif passed and side == "entry":
            run.start_step(ref)
        elif passed:
            run.complete_step(ref)

    def _bypass_of(self, blocking: list[CheckedCondition]) -> Bypass | None:
        """What forcing past these would record. None if nothing is being forced, or a plugin refuses."""
        if not blocking or self._force_reason is None:
            return None
        ref = self._ref
        place = {"stage_category": ref.stage, "flavor": ref.flavor.name, "step": ref.step.type}
        unmet = [str(condition) for condition in blocking]
        try:
            return self._run.permitted_bypass(kind="force", reason=self._force_reason, unmet=unmet, **place)
        except Blocked as refusal:
            self._refused_force = refusal
            return None

    def refusal(self) -> Blocked:
        if self._refused_force:
            return self._refused_force
        listing = "".join(f"\n  - {condition.report}" for condition in self.unmet)
        message = f"Step {self._ref.step.label} is blocked:{listing}"
        if self._raised is None:
            hint = "Meet each condition, then repeat the command."
            return Blocked(message, hint, code="gate-unmet", unmet=self.unmet)
        command = actions.approve(self._run.id, self._raised).command
        hint = f"Ask a human to run `{command}`, then repeat the command."
        return Blocked(message, hint, code="gate-pending", unmet=self.unmet, gates=[self._raised], forHuman=[command])

    def _with_what_is_forced(self, gate: PendingGate, blocking: list[CheckedCondition]) -> PendingGate:
        """Whoever approves must know that the other conditions did not really pass."""
        if not blocking:
            return gate
        past = "; ".join(map(str, blocking))
        return gate.replace(reason=f"{gate.reason}. Being forced ({self._force_reason}) past: {past}")


def _sides_to_check(step: StepState, goal: Goal) -> list[Side]:
    if step.status in FINISHED:
        return []
    entry: list[Side] = [] if step.has_entered else ["entry"]
    return [*entry, "exit"] if goal == "complete" else entry


def _approval_verdict(gate: PendingGate, approved: bool) -> CheckedCondition:
    if approved:
        return CheckedCondition(type=HUMAN_APPROVED, status="met", detail=f"A human approved {gate.gate_id}.")
    detail = f"A human must approve, once the other conditions pass. {gate.reason}."
    return CheckedCondition(type=HUMAN_APPROVED, status="unmet", description=gate.reason, detail=detail)


def _result(state: RunState, ref: StepRef) -> StepResult:
    return StepResult(
        run_id=state.id, stage=ref.stage, flavor=ref.flavor.name, step=ref.step.type, status=ref.step.status
    )
