"""Check a flavor's conditions before a run meets them: each has its keys, and what it waits for comes earlier."""

from collections.abc import Mapping

from kata import Condition, Config, Flavor, Step, Validation

_NEEDED_KEY = {
    "artifact-exists": ("artifact_name", "artifactName"),
    "predecessor-complete": ("predecessor_type", "predecessorType"),
    "command-passes": ("command", "command"),
    "command-fails": ("command", "command"),
    "verdict": ("artifact_name", "artifactName"),
}


def validate(flavor: Flavor, steps: Mapping[str, Step], config: Config) -> Validation:
    errors, warnings = [], []
    ordered = list(steps.values())
    # Nothing comes before research, unless the team has added a stage of that kind.
    is_first_stage = flavor.stage_category == "research" and all(own.kind != "research" for own in config.stages)
    for index, (name, step) in enumerate(steps.items()):
        for condition in (one for gate in (step.entry_gate, step.exit_gate) if gate for one in gate.conditions):
            if key := missing_key(condition):
                errors.append(f"Step {name}: a condition of type {condition.type} needs `{key}`.")
        for condition in step.entry_gate.conditions if step.entry_gate and step.entry_gate.required else ():
            needed = condition.artifact_name or condition.predecessor_type
            if condition.type not in ("artifact-exists", "verdict", "predecessor-complete") or needed is None:
                continue
            if any(_supplies(earlier, condition) for earlier in ordered[:index]):
                continue
            if any(_supplies(later, condition) for later in ordered[index:]):
                errors.append(f"Step {name} needs '{needed}', which comes only later in this flavor.")
            elif is_first_stage and condition.source_stage is None:
                errors.append(f"Step {name} needs '{needed}', which no earlier step supplies.")
            else:
                warnings.append(f"Step {name} needs '{needed}' from an earlier stage or another flavor.")
    return Validation(errors=errors, warnings=warnings)


def _supplies(step: Step, condition: Condition) -> bool:
    if condition.type == "predecessor-complete":
        return step.type == condition.predecessor_type
    return any(artifact.name == condition.artifact_name for artifact in step.artifacts)


def missing_key(condition: Condition) -> str | None:
    """Return the key that a condition of this type needs and lacks, as a step's file spells it."""
    field, key = _NEEDED_KEY.get(condition.type, ("type", None))
    return key if getattr(condition, field) is None else None
