"""What the method asks of a step now: its definition, with the flavor's override and the config applied."""

import re
from collections.abc import Mapping

from kata.models.definitions import HUMAN_APPROVED, Condition, Gate, Override, Side, Step

SIDES: tuple[Side, Side] = ("entry", "exit")
_TEST_COMMAND = re.compile(r"\{\{\s*testCommand\s*\}\}")
_CHECKS = re.compile(r"\{\{\s*checks\s*\}\}")


def written_gates(step: Step | None, override: Override, flavor: str, side: Side) -> list[Gate]:
    """A required gate and an optional one, either of which may be empty. Commands keep their placeholders."""
    gate = step.gate(side) if step else None
    required: list[Condition] = []
    optional: list[Condition] = []
    for condition in gate.conditions if gate else ():
        if condition.type == HUMAN_APPROVED and override.human_approval is False:
            continue
        if condition.command is not None and override.timeout:
            condition = condition.model_copy(update={"timeout": override.timeout})
        can_block = gate is not None and gate.required and not condition.advisory
        (required if can_block else optional).append(condition)
    if override.human_approval and side == "exit" and all(one.type != HUMAN_APPROVED for one in required):
        required.append(Condition(type=HUMAN_APPROVED, description=f"Flavor {flavor} asks for approval"))
    return [
        Gate.model_construct(type=side, conditions=required, required=True),
        Gate.model_construct(type=side, conditions=optional, required=False),
    ]


def filled_in(conditions: list[Condition], test_command: str | None, checks: Mapping[str, str]) -> list[Condition]:
    """The conditions with real commands. `{{checks}}` becomes one for each check."""
    filled = []
    for condition in conditions:
        command = condition.command or ""
        if _CHECKS.fullmatch(command):
            filled += [condition.model_copy(update={"command": own, "check": name}) for name, own in checks.items()]
        elif not _TEST_COMMAND.search(command):
            filled.append(condition)
        elif test_command is None:
            why = "No test command is set, so a person must confirm the tests"
            filled.append(Condition(type=HUMAN_APPROVED, description=why))
        else:
            filled.append(condition.model_copy(update={"command": test_command.join(_TEST_COMMAND.split(command))}))
    return filled
