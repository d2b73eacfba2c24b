"""Check that a flavor can be carried out as it is written. What a condition needs is for its plugin to say."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kata.errors import KataError, KataWarning
from kata.host.results import record_of
from kata.models.config import Config
from kata.models.definitions import Flavor, Step, Validation
from kata.store.definitions import DefinitionFiles
from kata.store.files import Files
from kata.workspace import Workspace

#: A temporary method's files, and the faults found in them.
TriedMethod = tuple[DefinitionFiles, list[str]]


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

    for _, found in workspace.host.call("kata_validate_flavor", record_of(Validation), flavor=flavor, steps=steps):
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
    workspace: Workspace, texts: Mapping[str, str], config: Config, *, shown_as: Path
) -> Iterator[TriedMethod]:
    """A temporary method of these files, and the faults that a project would find in reading it."""
    faults = []
    with TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", KataWarning)  # They come again when the installed files are read.
        for name, text in texts.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        offered = DefinitionFiles(Files(Path(folder)), lambda: config.stage_names)
        for path in offered.all_paths():
            try:
                definition = offered.read(path)
                if isinstance(definition, Flavor):
                    faults += [f"{path}: {error}" for error in validate_flavor(workspace, definition, offered).errors]
            except KataError as error:
                faults.append(error.message)
        yield offered, [fault.replace(folder, str(shown_as)) for fault in faults]
