"""Check that a flavor can be carried out as it is written."""

from collections.abc import Iterator

from kata.errors import KataError
from kata.models.base import Model
from kata.models.definitions import Condition, Flavor, Step
from kata.store.definitions import DefinitionFiles

_NEEDED_KEY = {
    "artifact-exists": ("artifact_name", "artifactName"),
    "predecessor-complete": ("predecessor_type", "predecessorType"),
    "command-passes": ("command", "command"),
}


class Validation(Model):
    valid: bool
    errors: list[str] = []
    warnings: list[str] = []


def validate_flavor(files: DefinitionFiles, flavor: Flavor) -> Validation:
    names = [ref.step_name for ref in flavor.steps]
    errors = [
        f"`overrides` names '{key}', which is not one of its steps."
        for key in flavor.overrides or ()
        if key not in names
    ]
    warnings = []
    steps: dict[str, Step] = {}
    for ref in flavor.steps:
        try:
            if (step := files.step(ref.step_type)) is None:
                errors.append(f"Step {ref.step_name} has the type '{ref.step_type}', which is not defined.")
                continue
            steps[ref.step_name] = step
            if step.prompt_template and files.prompt(step) is None:
                warnings.append(f"The prompt of step {ref.step_name}, {step.prompt_template}, is missing.")
        except KataError as error:
            errors.append(error.message)

    ordered = list(steps.values())
    for index, (name, step) in enumerate(steps.items()):
        errors += [f"Step {name}: {fault}" for fault in _incomplete_conditions(step)]
        for condition in step.entry_gate.conditions if step.entry_gate and step.entry_gate.required else ():
            needed = condition.artifact_name or condition.predecessor_type
            if condition.type not in ("artifact-exists", "predecessor-complete") or needed is None:
                continue
            if any(_supplies(earlier, condition) for earlier in ordered[:index]):
                continue
            if any(_supplies(later, condition) for later in ordered[index:]):
                errors.append(f"Step {name} needs '{needed}', which comes only later in this flavor.")
            elif flavor.stage_category == "research" and condition.source_stage is None:
                errors.append(f"Step {name} needs '{needed}', which no earlier step supplies.")
            else:
                warnings.append(f"Step {name} needs '{needed}' from an earlier stage or another flavor.")
    if not any(artifact.name == flavor.synthesis_artifact for step in ordered for artifact in step.artifacts):
        errors.append(f"No step declares the synthesis artifact '{flavor.synthesis_artifact}'.")
    return Validation(valid=not errors, errors=errors, warnings=warnings)


def _supplies(step: Step, condition: Condition) -> bool:
    if condition.type == "predecessor-complete":
        return step.type == condition.predecessor_type
    return any(artifact.name == condition.artifact_name for artifact in step.artifacts)


def _incomplete_conditions(step: Step) -> Iterator[str]:
    for gate in (step.entry_gate, step.exit_gate):
        for condition in gate.conditions if gate else ():
            field, key = _NEEDED_KEY.get(condition.type, ("type", ""))
            if getattr(condition, field) is None:
                yield f"a condition of type {condition.type} needs `{key}`."
