"""Judge the built-in conditions: on artifacts, earlier steps, schemas, commands and a review's verdict."""

from collections.abc import Mapping

from kata import Condition, ConditionContext, Config, Flavor, Step, Validation, Verdict, hookimpl
from kata_plugins.checks.artifact_text import is_blank
from kata_plugins.checks.validation import missing_key, validate


@hookimpl
def kata_check_condition(condition: Condition, context: ConditionContext, dry: bool) -> Verdict | None:
    if key := missing_key(condition):
        return Verdict(status="unmet", detail=f"The step's definition gives this condition no `{key}`.")
    match condition:
        case Condition(type="artifact-exists", artifact_name=str(name)):
            return _artifact_exists(name, context, must_have_text=bool(condition.not_blank))
        case Condition(type="predecessor-complete", predecessor_type=str(step)):
            if step in context.completed_steps:
                return Verdict(status="met", detail=f"Step {step} is complete.")
            return Verdict(status="unmet", detail=f"Step {step} has not been completed in this run.")
        case Condition(type="schema-valid"):
            from kata_plugins.checks.schemas import check_schemas

            return check_schemas(condition, context, dry=dry)
        case Condition(type="command-passes" | "command-fails", command=str(command)):
            return name_check(condition, _command(command, condition, context, dry))
        case Condition(type="verdict", artifact_name=str(name)):
            from kata_plugins.checks.verdict import check_verdict

            return check_verdict(name, context.artifact_file(name), again=context.again)
    return None


@hookimpl
def kata_validate_flavor(flavor: Flavor, steps: Mapping[str, Step], config: Config) -> Validation:
    return validate(flavor, steps, config)


def _artifact_exists(name: str, context: ConditionContext, *, must_have_text: bool) -> Verdict:
    file = context.artifact_file(name)
    if file is None:
        return Verdict(status="unmet", detail=f"The run has no file named '{name}'.")
    if must_have_text and is_blank(file):
        return Verdict(status="unmet", detail=f"The file '{name}' is blank: it is empty or only white space.")
    return Verdict(status="met", detail=f"The file '{name}' is recorded.")


def _command(command: str, condition: Condition, context: ConditionContext, dry: bool) -> Verdict:
    if context.again and condition.type == "command-fails":
        return Verdict(status="met", detail="It had to fail only before the change was made.")
    if dry:
        return Verdict(status="undetermined", detail=f"`{command}` has to be run.")
    from kata_plugins.checks.commands import check_command

    return check_command(command, condition, context)


def name_check(condition: Condition, verdict: Verdict) -> Verdict:
    """Add the check's name to the verdict, if the condition comes from an entry of `project.checks`."""
    check = getattr(condition, "check", None)
    if check is None:
        return verdict
    return verdict.replace(detail=f"Check {check}: {verdict.detail}", facts={**(verdict.facts or {}), "check": check})
