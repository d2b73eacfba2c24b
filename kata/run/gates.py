"""Work out what a step's gate demands, and have the plugins judge it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from kata.masking import mask_secrets
from kata.models.definitions import HUMAN_APPROVED, Condition, Gate, Side, Step
from kata.models.frozen import frozen
from kata.models.run import CheckedCondition, PendingGate, Verdict
from kata.run.conditions import filled_in, written_gates
from kata.run.kept import compare, described, step_key, to_keep
from kata.run.sandboxing import sandbox_of
from kata.run.state import RunState, StepRef
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.contexts.condition import ConditionContext

V = TypeVar("V", bound=Verdict)


def step_environment(kata_dir: Path, run_id: str, place: tuple[str, str, str], base: str | None) -> dict[str, str]:
    """How a process that works for a step finds its place. `KATA_RUN` also keeps it from approving."""
    stage, flavor, step = place
    return {
        "KATA_DIR": str(kata_dir),
        "KATA_RUN": run_id,
        "KATA_STAGE": stage,
        "KATA_FLAVOR": flavor,
        "KATA_STEP": step,
        "KATA_BASE_COMMIT": base or "",
    }


class Judgement(NamedTuple):
    checked: list[CheckedCondition]
    #: Those of them that are required and not met.
    blocking: list[CheckedCondition]
    #: Whether one of those is a condition that the run kept and the method has lost.
    is_held_back: bool = False


class StepGates:
    """The gates of one occurrence of a step: what the method now asks, and what the run is still held to."""

    def __init__(self, workspace: Workspace, state: RunState, ref: StepRef, work_dir: Path) -> None:
        self._workspace = workspace
        self._state = state
        self._work_dir = work_dir
        self._override = state.override(ref)
        self.ref = ref
        self.definition = workspace.store.definitions.step(ref.step.type)
        self.key = step_key(ref.stage, ref.flavor.name, state.name_of(ref))
        self.present = to_keep(workspace, ref.flavor.name, ref.step.type, self.definition, self._override)
        kept = state.ledger.kept_steps.get(self.key, self.present)
        if state.run.is_over and "testCommand" in kept:
            # The project's commands move on after a run, and nobody can approve that for it any more.
            project = workspace.config.project
            kept = kept | {"testCommand": project.test_command, "checks": project.checks}
        self.change, removed = compare(self.key, kept, self.present)
        self.is_holding = self.change is not None and not self.change.applies(workspace, state)
        self._held = removed if self.is_holding else {}

    def declared(self, side: Side) -> list[Gate]:
        """The required gate, then the optional one. An empty gate is left out."""
        config = self._workspace.config
        gates = []
        for gate in written_gates(self.definition, self._override, self.ref.flavor.name, side):
            conditions = filled_in(gate.conditions, config.project.test_command, config.project.checks)
            if gate.required:
                conditions += [self._marked_as_held(condition) for condition in self._held.get(side, ())]
                conditions += self._bets_checks() if side == "exit" else []
            if conditions:
                timed = [self._timed(condition) if condition.command else condition for condition in conditions]
                gates.append(gate.model_copy(update={"conditions": timed}))
        return gates

    def required(self, side: Side) -> list[Condition]:
        """The conditions that can block."""
        return [condition for gate in self.declared(side) if gate.required for condition in gate.conditions]

    def _bets_checks(self) -> list[Condition]:
        """They end each flavor of a build. A run that builds nothing has them in its last stage."""
        state, ref = self._state, self.ref
        if not state.run.checks or ref.index < len(ref.flavor.steps) - 1:
            return []
        builds = [stage for stage in state.stages if state.kind(stage) == "build"]
        if ref.stage not in (builds or state.run.stage_sequence[-1:]):
            return []
        return [
            Condition(type="command-passes", command=one, description="The bet's check") for one in state.run.checks
        ]

    def _marked_as_held(self, condition: Condition) -> Condition:
        why = f"The run began with {described(condition)}, and nobody has approved its removal from the method"
        return condition.model_copy(update={"description": why, "held": True})

    def _timed(self, condition: Condition) -> Condition:
        timeout = condition.timeout or self._workspace.config.gates.command_timeout
        return condition.model_copy(update={"timeout": timeout})

    def approval(self, side: Side) -> PendingGate | None:
        """The gate that a person has to clear on this side, if there is one."""
        asked = [condition for condition in self.required(side) if condition.type == HUMAN_APPROVED]
        if not asked:
            return None
        ref = self.ref
        action = f"{'Start' if side == 'entry' else 'Complete'} step {ref.step.label}"
        if side == "exit" and self.definition and self.definition.artifacts:
            action += f", judging its {' and '.join(artifact.name for artifact in self.definition.artifacts)}"
        why = "; ".join(condition.description for condition in asked if condition.description)
        return PendingGate(
            gate_id=ref.approval_id(side),
            gate_type=HUMAN_APPROVED,
            required_by=ref.flavor.name,
            reason=f"{action}: {why}" if why else action,
        )

    def missing_approval(self, side: Side, state: RunState) -> PendingGate | None:
        """The side's approval, unless `state` has it."""
        gate = self.approval(side)
        if gate is None:
            return None
        # `required_by` tells the step's own gate from one that `gate set` gave the same id.
        wanted = (gate.gate_id, HUMAN_APPROVED, gate.required_by, "human")
        approvals = state.stages[self.ref.stage].approved_gates
        given = [(one.gate_id, one.gate_type, one.required_by, one.approver) for one in approvals]
        return None if wanted in given else gate

    def judge(self, side: Side, *, dry: bool) -> Judgement:
        """Check every condition but approval. A dry check leaves out those that can't block."""
        if self.definition is None and side == "exit":
            # Deleting a definition must not be a way past its gates.
            detail = f"Step {self.ref.step.type} has no definition, so its gates can't be checked."
            missing = CheckedCondition(type="step-defined", status="unmet", detail=detail)
            return Judgement(checked=[missing], blocking=[missing])
        checked, blocking, is_held_back = [], [], False
        for gate in self.declared(side):
            for condition in gate.conditions:
                if condition.type == HUMAN_APPROVED or (dry and not gate.required):
                    continue
                verdict = self.check(condition, dry=dry)
                if verdict.status != "met" and gate.required:
                    blocking.append(verdict)
                    is_held_back |= is_held(condition)
                elif verdict.status != "met":
                    verdict = verdict.replace(notice=f"Not met, though it does not block: {verdict}", send_back=None)
                checked.append(verdict if gate.required else verdict.replace(advisory=True))
        if side == "exit" and not dry and not blocking:
            more = self.check_work(checked)
            checked += more
            blocking += [verdict for verdict in more if verdict.status != "met" and verdict.approval is None]
        return Judgement(checked, blocking, is_held_back)

    def check_work(self, checks: list[CheckedCondition]) -> list[CheckedCondition]:
        """What the plugins have to add to these verdicts. One that a person has approved is met."""
        verdicts = [_masked(one) for one in self._workspace.host.check_work(checks, self._context())]
        return [one.replace(status="met") if self._state.is_approved(one.approval) else one for one in verdicts]

    def check(self, condition: Condition, *, dry: bool) -> CheckedCondition:
        context = self._context()
        if context.sandbox and condition.command and not dry:
            context.sandbox.require()  # Raised within a plugin, this would count against the work.
        verdict = self._workspace.host.check_condition(self._timed(condition), context, dry=dry)
        if verdict is None:
            verdict = Verdict(status="unmet", detail=f"No active plugin checks conditions of type '{condition.type}'.")
        if not dry:
            verdict = _masked(verdict)
        if is_held(condition):
            notice = "It was held to a condition that the method has lost since the run began."
            verdict = verdict.replace(notice=notice, detail=f"{verdict.detail} {condition.description}.")
        return CheckedCondition(type=condition.type, description=condition.description, **dict(verdict))

    def _context(self) -> ConditionContext:
        from kata.contexts.condition import ConditionContext

        state, ref = self._state, self.ref
        place = (ref.stage, ref.flavor.name, ref.step.type)
        return ConditionContext(
            run=frozen(state.run),
            stage=ref.stage,
            flavor=ref.flavor.name,
            step=frozen(self.definition or Step(type=ref.step.type)),
            artifacts=frozen(state.folder.current_artifacts()),
            completed_steps=frozenset(done.step.type for done in state.completed_steps()),
            work_dir=self._work_dir,
            run_dir=state.folder.path,
            env=step_environment(state.store.path, state.id, place, state.run.base_commit),
            sandbox=sandbox_of(self._workspace, state.folder.path, self._work_dir),
        )


def is_held(condition: Condition) -> bool:
    return getattr(condition, "held", None) is True


def gate_asking(verdict: CheckedCondition, required_by: str) -> PendingGate | None:
    """The gate at which a verdict has the run wait for a person, if it does."""
    if verdict.approval is None or verdict.status == "met":
        return None
    return PendingGate(gate_id=verdict.approval, gate_type=verdict.type, required_by=required_by, reason=verdict.detail)


def _masked(verdict: V) -> V:
    """Any plugin's verdict is stored, in files that are committed."""
    return verdict.model_copy(update={name: _mask(value) for name, value in verdict if name != "status"})


def _mask(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mask(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mask(item) for item in value]
    return mask_secrets(value) if isinstance(value, str) else value
