"""Check that a flavor can be carried out as it is written. What a condition needs is for its plugin to say."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kata import (
    Config,
    DefinitionFiles,
    Flavor,
    KataError,
    KataWarning,
    Project,
    Step,
    Store,
    Validation,
    record_of,
)


def validate_flavor(project: Project, flavor: Flavor, offered: DefinitionFiles | None = None) -> Validation:
    """Check a flavor. Its steps are looked for first in `offered`, a methodology that is about to be installed."""
    names = [listed.step_name for listed in flavor.steps]
    strangers = [key for key in flavor.overrides or () if key not in names]
    errors = [f"`overrides` names '{key}', which is not one of its steps." for key in strangers]
    warnings = []
    steps: dict[str, Step] = {}
    for listed in flavor.steps:
        try:
            files = offered if offered and offered.step(listed.step_type) else project.store.definitions
            step = files.step(listed.step_type)
            if step is None:
                errors.append(f"Step {listed.step_name} has the type '{listed.step_type}', which is not defined.")
                continue
            steps[listed.step_name] = step
            if step.prompt_template and files.prompt(step) is None:
                warnings.append(f"The prompt of step {listed.step_name}, {step.prompt_template}, is missing.")
        except KataError as error:
            errors.append(error.message)

    for _, found in project.plugins.call("kata_validate_flavor", record_of(Validation), flavor=flavor, steps=steps):
        errors += found.errors
        warnings += found.warnings
    declared = [artifact.name for step in steps.values() for artifact in step.artifacts]
    if flavor.synthesis_artifact not in declared:
        # A run can still record it when the steps are done, so it does not keep a methodology out.
        (warnings if offered else errors).append(
            f"No step declares the synthesis artifact '{flavor.synthesis_artifact}'."
        )
    return Validation(valid=not errors, errors=errors, warnings=warnings)


@contextmanager
def tried_out(
    project: Project, texts: Mapping[str, str], config: Config, *, shown_as: Path
) -> Iterator[tuple[DefinitionFiles, list[str]]]:
    """Read these texts as a temporary method. Give its files, and their faults, which name the folder `shown_as`."""
    faults = []
    with TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", KataWarning)  # They come again when the installed files are read.
        for name, text in texts.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        offered = Store(Path(folder), lambda: config).definitions
        for path in offered.all_paths():
            try:
                definition = offered.read(path)
                if isinstance(definition, Flavor):
                    faults += [f"{path}: {error}" for error in validate_flavor(project, definition, offered).errors]
            except KataError as error:
                faults.append(error.message)
        yield offered, [fault.replace(folder, str(shown_as)) for fault in faults]
