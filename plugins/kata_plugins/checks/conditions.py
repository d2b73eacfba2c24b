"""The built-in gate conditions: on artifacts, earlier steps, schemas, commands and a review's verdict."""

from collections.abc import Mapping

from kata import Condition, ConditionContext, Config, Flavor, Step, Validation, Verdict, hookimpl
from kata_plugins.checks.artifact_text import is_blank


@hookimpl
def kata_check_condition(condition: Condition, context: ConditionContext, dry: bool) -> Verdict | None:
    match condition.type:
        case "artifact-exists":
            return _artifact_exists(condition, context)
        case "predecessor-complete":
            return _predecessor_complete(condition.predecessor_type, context)
        case "schema-valid":
            from kata_plugins.checks.schemas import check_schemas

            return check_schemas(condition, context, dry=dry)
        case "command-passes" | "command-fails":
            return name_check(condition, _command(condition, context, dry))
        case "verdict":
            if condition.artifact_name is None:
                return _lacks("artifactName")
            from kata_plugins.checks.verdict import check_verdict

            file = context.artifact_file(condition.artifact_name)
            return check_verdict(condition.artifact_name, file, again=context.again)
    return None


@hookimpl
def kata_validate_flavor(flavor: Flavor, steps: Mapping[str, Step], config: Config) -> Validation:
    from kata_plugins.checks.validation import validate

    return validate(flavor, steps, config)


def _artifact_exists(condition: Condition, context: ConditionContext) -> Verdict:
    name = condition.artifact_name
    if name is None:
        return _lacks("artifactName")
    file = context.artifact_file(name)
    if file is None:
        return Verdict(status="unmet", detail=f"The run has no artifact named '{name}'.")
    if condition.not_blank and is_blank(file):
        return Verdict(status="unmet", detail=f"The artifact '{name}' is blank: it is empty or only white space.")
    return Verdict(status="met", detail=f"The artifact '{name}' is recorded.")


def _command(condition: Condition, context: ConditionContext, dry: bool) -> Verdict:
    if condition.command is None:
        return _lacks("command")
    if context.again and condition.type == "command-fails":
        return Verdict(status="met", detail="It had to fail only until its step was done.")
    if dry:
        return Verdict(status="undetermined", detail=f"`{condition.command}` has to be run.")
    from kata_plugins.checks.commands import check_command

    return check_command(condition.command, condition, context)


def name_check(condition: Condition, verdict: Verdict) -> Verdict:
    """A condition that comes from an entry of `project.checks` has that entry's name under the key `check`."""
    check = getattr(condition, "check", None)
    if check is None:
        return verdict
    return verdict.replace(detail=f"Check {check}: {verdict.detail}", facts={**(verdict.facts or {}), "check": check})


def _predecessor_complete(step_type: str | None, context: ConditionContext) -> Verdict:
    if step_type is None:
        return _lacks("predecessorType")
    if step_type in context.completed_steps:
        return Verdict(status="met", detail=f"Step {step_type} is complete.")
    return Verdict(status="unmet", detail=f"Step {step_type} has not been completed in this run.")


def _lacks(key: str) -> Verdict:
    return Verdict(status="unmet", detail=f"The step's definition gives this condition no `{key}`.")
