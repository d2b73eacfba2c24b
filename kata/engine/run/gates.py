"""Work out what a step's gate demands, and have the plugins judge it."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kata.engine.run.state import RunState, StepRef
from kata.engine.workspace import Workspace
from kata.models.definitions import HUMAN_APPROVED, Condition, Gate, Side, Step
from kata.models.frozen import frozen
from kata.models.run import CheckedCondition, PendingGate, Verdict

if TYPE_CHECKING:
    from kata.contexts.condition import ConditionContext

_TEST_COMMAND = re.compile(r"\{\{\s*testCommand\s*\}\}")


def step_environment(kata_dir: Path, run_id: str, stage: str, flavor: str, step: str) -> dict[str, str]:
    """How a process that works for a step finds its place. `KATA_RUN` also keeps it from approving."""
    return {
        "KATA_DIR": str(kata_dir),
        "KATA_RUN": run_id,
        "KATA_STAGE": stage,
        "KATA_FLAVOR": flavor,
        "KATA_STEP": step,
    }


class Judgement(NamedTuple):
    checked: list[CheckedCondition]
    #: Those of them that are required and not met.
    blocking: list[CheckedCondition]


class StepGates:
    """The gates of one occurrence of a step, with the flavor's overrides and the config applied."""

    def __init__(self, workspace: Workspace, state: RunState, ref: StepRef) -> None:
        self._workspace = workspace
        self._state = state
        self._ref = ref
        self.definition = workspace.store.definitions.step(ref.step.type)
        self._override = state.override(ref)

    def declared(self, side: Side) -> list[Gate]:
        """At most one gate, except that a required approval stands apart from an optional gate."""
        defined = self.definition.gate(side) if self.definition else None
        gate = defined or Gate.model_construct()
        wants_approval = self._override.human_approval
        conditions = [self._resolved(condition) for condition in gate.conditions if self._is_kept(condition)]
        gates = [gate.model_copy(update={"type": side, "conditions": conditions})]
        has_approval = gate.required and any(condition.type == HUMAN_APPROVED for condition in conditions)
        if wants_approval and side == "exit" and not has_approval:
            asked = Condition(type=HUMAN_APPROVED, description=f"Flavor {self._ref.flavor.name} asks for approval")
            if gate.required:
                return [gates[0].replace(conditions=[*conditions, asked])]
            gates.append(Gate(type=side, conditions=[asked]))
        return [gate for gate in gates if gate.conditions]

    def required(self, side: Side) -> list[Condition]:
        """The conditions that can block."""
        return [condition for gate in self.declared(side) if gate.required for condition in gate.conditions]

    def _is_kept(self, condition: Condition) -> bool:
        return condition.type != HUMAN_APPROVED or self._override.human_approval is not False

    def _resolved(self, condition: Condition) -> Condition:
        if condition.command is None:
            return condition
        config = self._workspace.config
        test_command = config.project.test_command
        if test_command is None and _TEST_COMMAND.search(condition.command):
            return Condition(
                type=HUMAN_APPROVED, description="No test command is set, so a person must confirm the tests"
            )
        return condition.replace(
            command=_TEST_COMMAND.sub(lambda _: test_command or "", condition.command),
            timeout=self._override.timeout or condition.timeout or config.gates.command_timeout,
        )

    def approval(self, side: Side) -> PendingGate | None:
        """The gate that a person has to clear on this side, if there is one."""
        asked = [condition for condition in self.required(side) if condition.type == HUMAN_APPROVED]
        if not asked:
            return None
        ref = self._ref
        why = "; ".join(condition.description for condition in asked if condition.description)
        return PendingGate(
            gate_id=f"{ref.stage}.{ref.flavor.name}.{ref.index + 1}.{side}",
            gate_type=HUMAN_APPROVED,
            required_by=ref.flavor.name,
            reason=f"{'Start' if side == 'entry' else 'Complete'} step {ref.step.label}" + (f": {why}" if why else ""),
        )

    def is_approved(self, gate: PendingGate) -> bool:
        # `required_by` tells the step's own gate from one that `gate set` gave the same id.
        return any(
            (given.gate_id, given.gate_type, given.required_by, given.approver)
            == (gate.gate_id, HUMAN_APPROVED, gate.required_by, "human")
            for given in self._state.stages[self._ref.stage].approved_gates
        )

    def judge(self, side: Side, *, dry: bool) -> Judgement:
        """Check every condition but approval. A dry check leaves out those that can't block."""
        judgement = Judgement(checked=[], blocking=[])
        if self.definition is None and side == "exit":
            # Deleting a definition must not be a way past its gates.
            detail = f"Step {self._ref.step.type} has no definition, so its gates can't be checked."
            missing = CheckedCondition(type="step-defined", status="unmet", detail=detail)
            return Judgement(checked=[missing], blocking=[missing])
        for gate in self.declared(side):
            for condition in gate.conditions:
                if condition.type == HUMAN_APPROVED or (dry and not gate.required):
                    continue
                verdict = self.check(condition, dry=dry)
                judgement.checked.append(verdict)
                if gate.required and verdict.status != "met":
                    judgement.blocking.append(verdict)
        return judgement

    def check(self, condition: Condition, *, dry: bool) -> CheckedCondition:
        verdict = self._workspace.host.check_condition(condition, self._context(), dry=dry)
        if verdict is None:
            verdict = Verdict(status="unmet", detail=f"No active plugin checks conditions of type '{condition.type}'.")
        return CheckedCondition(type=condition.type, description=condition.description, **dict(verdict))

    def _context(self) -> "ConditionContext":
        from kata.contexts.condition import ConditionContext

        state, ref, workspace = self._state, self._ref, self._workspace
        return ConditionContext(
            run=frozen(state.run),
            stage=ref.stage,
            flavor=ref.flavor.name,
            step=frozen(self.definition or Step(type=ref.step.type)),
            artifacts=frozen(list(state.folder.artifacts())),
            completed_steps=frozenset(done.step.type for done in state.completed_steps()),
            work_dir=workspace.work_dir,
            run_dir=state.folder.path,
            env=step_environment(workspace.store.path, state.id, ref.stage, ref.flavor.name, ref.step.type),
        )
