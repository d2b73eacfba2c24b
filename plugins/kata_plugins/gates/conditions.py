"""The gate conditions: `artifact-exists`, `predecessor-complete`, `schema-valid` and `command-passes`."""

from collections.abc import Mapping

from kata import Condition, ConditionContext, Config, Flavor, Step, Validation, Verdict, hookimpl


@hookimpl
def kata_check_condition(condition: Condition, context: ConditionContext, dry: bool) -> Verdict | None:
    match condition.type:
        case "artifact-exists":
            return _artifact_exists(condition.artifact_name, context)
        case "predecessor-complete":
            return _predecessor_complete(condition.predecessor_type, context)
        case "schema-valid":
            from kata_plugins.gates.schemas import check_schemas

            return check_schemas(condition, context)
        case "command-passes":
            if condition.command is None:
                return _lacks("command")
            if dry:
                return Verdict(status="undetermined", detail=f"`{condition.command}` has to be run.")
            from kata_plugins.gates.commands import check_command

            return check_command(condition.command, condition.timeout, context)
    return None


@hookimpl
def kata_validate_flavor(flavor: Flavor, steps: Mapping[str, Step], config: Config) -> Validation:
    from kata_plugins.gates.validation import validate

    return validate(flavor, steps, config)


def _artifact_exists(name: str | None, context: ConditionContext) -> Verdict:
    if name is None:
        return _lacks("artifactName")
    if context.artifact_file(name):
        return Verdict(status="met", detail=f"The artifact '{name}' is recorded.")
    return Verdict(status="unmet", detail=f"The run has no artifact named '{name}'.")


def _predecessor_complete(step_type: str | None, context: ConditionContext) -> Verdict:
    if step_type is None:
        return _lacks("predecessorType")
    if step_type in context.completed_steps:
        return Verdict(status="met", detail=f"Step {step_type} is complete.")
    return Verdict(status="unmet", detail=f"Step {step_type} has not been completed in this run.")


def _lacks(key: str) -> Verdict:
    return Verdict(status="unmet", detail=f"The step's definition gives this condition no `{key}`.")
