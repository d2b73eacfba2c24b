"""Work out what a step's gate demands, and have the plugins judge it."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from kata.engine.run.state import RunState, StepRef
from kata.engine.workspace import Workspace
from kata.host.results import record_of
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


class StepGates:
    """The gates of one occurrence of a step, with the flavor's overrides and the config applied."""

    def __init__(self, workspace: Workspace, position: RunState, spot: StepRef) -> None:
        self._workspace = workspace
        self._position = position
        self._spot = spot
        self.definition = workspace.store.definitions.step(spot.step.type)
        self._override = position.override(spot)

    def declared(self, side: Side) -> list[Gate]:
        """At most one gate, except that a required approval stands apart from an optional gate."""
        gate = self.definition.gate(side) if self.definition else None
        gate = gate or Gate.model_construct()
        approval = self._override.human_approval
        kept = [self._resolved(c) for c in gate.conditions if c.type != HUMAN_APPROVED or approval is not False]
        gates = [gate.model_copy(update={"type": side, "conditions": kept})]
        if approval and side == "exit" and not (gate.required and any(c.type == HUMAN_APPROVED for c in kept)):
            asked = Condition(type=HUMAN_APPROVED, description=f"Flavor {self._spot.flavor.name} asks for approval")
            if gate.required:
                return [gates[0].replace(conditions=[*kept, asked])]
            gates.append(Gate(type=side, conditions=[asked]))
        return [gate for gate in gates if gate.conditions]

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
        asked = [
            c for gate in self.declared(side) if gate.required for c in gate.conditions if c.type == HUMAN_APPROVED
        ]
        if not asked:
            return None
        spot = self._spot
        why = "; ".join(condition.description for condition in asked if condition.description)
        return PendingGate(
            gate_id=f"{spot.stage}.{spot.flavor.name}.{spot.index + 1}.{side}",
            gate_type=HUMAN_APPROVED,
            required_by=spot.flavor.name,
            reason=f"{'Start' if side == 'entry' else 'Complete'} step {spot.step.label}" + (f": {why}" if why else ""),
        )

    def is_approved(self, gate: PendingGate) -> bool:
        # `required_by` tells the step's own gate from one that `gate set` gave the same id.
        return any(
            (given.gate_id, given.gate_type, given.required_by, given.approver)
            == (gate.gate_id, HUMAN_APPROVED, gate.required_by, "human")
            for given in self._position.stages[self._spot.stage].approved_gates
        )

    def judge(self, side: Side, *, dry: bool) -> tuple[list[CheckedCondition], list[CheckedCondition]]:
        """The verdict on every condition but approval, and then those of them that block."""
        if self.definition is None and side == "exit":
            # Deleting a definition must not be a way past its gates.
            detail = f"Step {self._spot.step.type} has no definition, so its gates can't be checked."
            missing = CheckedCondition(type="step-defined", status="unmet", detail=detail)
            return [missing], [missing]
        checked = [
            (gate.required, self.check(condition, dry=dry))
            for gate in self.declared(side)
            if gate.required or not dry
            for condition in gate.conditions
            if condition.type != HUMAN_APPROVED
        ]
        return [c for _, c in checked], [c for required, c in checked if required and c.status != "met"]

    def check(self, condition: Condition, *, dry: bool) -> CheckedCondition:
        answer = self._workspace.host.first(
            "kata_check_condition",
            _verdict,
            on_failure=lambda problem: Verdict(status="unmet", detail=f"The check failed to run: {problem}"),
            condition=frozen(condition),
            context=self._context(),
            dry=dry,
        )
        no_one = f"No active plugin checks conditions of type '{condition.type}'."
        verdict = answer.value if answer else Verdict(status="unmet", detail=no_one)
        return CheckedCondition(type=condition.type, description=condition.description, **dict(verdict))

    def _context(self) -> "ConditionContext":
        from kata.contexts.condition import ConditionContext

        position, spot, workspace = self._position, self._spot, self._workspace
        stored = (
            position.folder.flavor(s, name) for s, state in position.stages.items() for name in state.selected_flavors
        )
        return ConditionContext(
            run=frozen(position.run),
            stage=spot.stage,
            flavor=spot.flavor.name,
            step=frozen(self.definition or Step(type=spot.step.type)),
            artifacts=frozen(list(position.folder.artifacts())),
            completed_steps=frozenset(s.type for f in stored if f for s in f.steps if s.status == "completed"),
            work_dir=workspace.work_dir,
            run_dir=position.folder.path,
            env=step_environment(workspace.store.path, position.run.id, spot.stage, spot.flavor.name, spot.step.type),
        )


def _verdict(result: object) -> Verdict:
    if isinstance(result, bool):
        return Verdict(status="met" if result else "unmet")
    if isinstance(result, str) and result in ("met", "unmet", "undetermined"):
        return Verdict.build(status=result)
    return record_of(Verdict)(result)
