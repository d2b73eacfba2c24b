"""The plan: the part of the method that a run resolves at its first move, and is held to from then on."""

import re

from kata.models.base import Model, StageName
from kata.models.config import GatesConfig
from kata.models.definitions import HUMAN_APPROVED, Condition, Flavor, FlavorHint, Override, Side, Step

_TEST_COMMAND = re.compile(r"\{\{\s*testCommand\s*\}\}")
_CHECKS = re.compile(r"\{\{\s*checks\s*\}\}")
_NO_OVERRIDE = Override.model_construct()


class Plan(Model):
    """Copies of the definitions and settings that decide what a run must pass. Only a person can replace it."""

    #: Every flavor that the run's stages could take.
    flavors: list[Flavor]
    #: Their steps by type, with each JSON Schema that a step points at copied in.
    steps: dict[str, Step]
    #: By stage: the config's default flavor, and what the run's kata recommends.
    default_flavors: dict[StageName, str] = {}
    hints: dict[StageName, FlavorHint] = {}
    test_command: str | None = None
    checks: dict[str, str] = {}
    gates: GatesConfig

    def flavor(self, stage: StageName, name: str) -> Flavor | None:
        """Return the flavor's definition, if the plan has it."""
        return next((one for one in self.flavors if (one.stage_category, one.name) == (stage, name)), None)

    def override(self, stage: StageName, flavor: str, step_name: str) -> Override:
        """Return what a flavor changes about one of its steps."""
        definition = self.flavor(stage, flavor)
        return ((definition and definition.overrides) or {}).get(step_name) or _NO_OVERRIDE

    def conditions(self, stage: StageName, flavor: str, step_name: str, step_type: str, side: Side) -> list[Condition]:
        """Return one gate's conditions, with the flavor's override applied and the project's commands filled in.

        Those that can't block are marked `advisory`.
        """
        step, override = self.steps.get(step_type), self.override(stage, flavor, step_name)
        gate = step.gate(side) if step else None
        conditions = []
        for written in gate.conditions if gate else ():
            if written.type == HUMAN_APPROVED and override.human_approval is False:
                continue
            changes: dict[str, object] = {} if gate and gate.required else {"advisory": True}
            if written.command and override.timeout:
                changes["timeout"] = override.timeout
            conditions += self._filled_in(written.model_copy(update=changes))
        if override.human_approval and side == "exit":
            conditions.append(
                Condition(type=HUMAN_APPROVED, description=f"The method asks for an approval in {flavor}")
            )
        return conditions

    def _filled_in(self, condition: Condition) -> list[Condition]:
        """Replace `{{testCommand}}` by the real command, and `{{checks}}` by one condition for each check."""
        command = condition.command or ""
        if _CHECKS.fullmatch(command):
            return [condition.model_copy(update={"command": own, "check": name}) for name, own in self.checks.items()]
        if not _TEST_COMMAND.search(command):
            return [condition]
        if self.test_command is None:
            why = "No test command is set, so a person must confirm the tests"
            return [Condition(type=HUMAN_APPROVED, description=why, advisory=condition.advisory)]
        return [condition.model_copy(update={"command": self.test_command.join(_TEST_COMMAND.split(command))})]
