"""Check what people write: the config, steps, flavors, katas and plugins."""

from pathlib import Path

from kata.engine.doctor.findings import Problems
from kata.engine.method.validation import validate_flavor
from kata.engine.plugins import Plugins
from kata.engine.workspace import Workspace
from kata.models.base import StageCategory
from kata.store.definitions import DefinitionFiles


def check_method(workspace: Workspace, problems: Problems) -> None:
    store = workspace.store
    files = store.definitions
    with problems.reading(store.path):
        _check_definitions(files, problems)
    with problems.reading(store.config_file):
        for stage, name in workspace.config.flavors.default.items():
            _check_named_flavor(files, problems, store.config_file, stage, name)
        _check_plugins(workspace, problems)


def _check_definitions(files: DefinitionFiles, problems: Problems) -> None:
    for path in files.paths(files.steps_dir):
        with problems.reading(path):
            step = files.read_step(path)
            if step.prompt_template and files.prompt(step) is None:
                problems.fault(
                    path, f"Its prompt, {step.prompt_template}, is missing.", "Write it, or correct the path."
                )
    for path in files.paths(files.flavors_dir):
        with problems.reading(path):
            flavor = files.read_flavor(path)
            files.flavor(flavor.stage_category, flavor.name)  # Raises if two files define it.
            for error in validate_flavor(files, flavor).errors:
                problems.fault(path, error, f"See `kata flavor inspect {flavor.name}`.")
    for path in files.paths(files.katas_dir):
        with problems.reading(path):
            for stage, hint in (files.read_kata(path).flavor_hints or {}).items():
                for name in hint.recommended:
                    _check_named_flavor(files, problems, path, stage, name)


def _check_named_flavor(
    files: DefinitionFiles, problems: Problems, file: Path, stage: StageCategory, name: str
) -> None:
    with problems.reading(file):
        if files.flavor(stage, name) is None:
            problems.fault(
                file, f"It names the {stage} flavor '{name}', which is not defined.", "See `kata flavor list`."
            )


def _check_plugins(workspace: Workspace, problems: Problems) -> None:
    config_file = workspace.store.config_file
    plugins = Plugins(workspace).all()
    for plugin in plugins:
        file = Path(plugin.source) if plugin.origin == "project" else config_file
        if plugin.state == "failed" or (plugin.required and plugin.state != "active"):
            problems.fault(file, f"Plugin '{plugin.name}' is {plugin.state}. {plugin.reason or ''}".rstrip())
        elif plugin.state == "untrusted":
            problems.note(file, f"Plugin '{plugin.name}' is not trusted.", "Read it, then run `kata plugins trust`.")
    for name in workspace.config.plugins.required:
        if all(plugin.name != name for plugin in plugins):
            problems.fault(config_file, f"The required plugin '{name}' is not installed.", "Install it.")
