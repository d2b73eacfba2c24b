"""Check that a flavor can be carried out as it is written. What a condition needs is for its plugin to say."""

from kata.engine.workspace import Workspace
from kata.errors import KataError
from kata.models.definitions import Flavor, Step, Validation
from kata.store.definitions import DefinitionFiles


def validate_flavor(workspace: Workspace, flavor: Flavor, offered: DefinitionFiles | None = None) -> Validation:
    """`offered` holds a methodology that is about to be installed. Its steps are looked at before the project's."""
    names = [listed.step_name for listed in flavor.steps]
    strangers = [key for key in flavor.overrides or () if key not in names]
    errors = [f"`overrides` names '{key}', which is not one of its steps." for key in strangers]
    warnings = []
    steps: dict[str, Step] = {}
    for listed in flavor.steps:
        try:
            files = offered if offered and offered.step(listed.step_type) else workspace.store.definitions
            step = files.step(listed.step_type)
            if step is None:
                errors.append(f"Step {listed.step_name} has the type '{listed.step_type}', which is not defined.")
                continue
            steps[listed.step_name] = step
            if step.prompt_template and files.prompt(step) is None:
                warnings.append(f"The prompt of step {listed.step_name}, {step.prompt_template}, is missing.")
        except KataError as error:
            errors.append(error.message)

    for found in workspace.host.validate_flavor(flavor, steps):
        errors += found.errors
        warnings += found.warnings
    declared = [artifact.name for step in steps.values() for artifact in step.artifacts]
    if flavor.synthesis_artifact not in declared:
        # A run can still record it when the steps are done, so it does not keep a methodology out.
        (warnings if offered else errors).append(
            f"No step declares the synthesis artifact '{flavor.synthesis_artifact}'."
        )
    return Validation(valid=not errors, errors=errors, warnings=warnings)
