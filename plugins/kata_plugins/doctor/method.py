"""Check what people write: the config, steps, flavors, katas and plugins."""

import warnings
from contextlib import suppress
from pathlib import Path

from kata import Flavor, KataError, NotFound, Project, Step
from kata_plugins.doctor.problems import Problems
from kata_plugins.git.api import Git


def check_method(project: Project, problems: Problems) -> None:
    config_file = project.kata_dir / "config.json"
    with problems.reading(config_file):
        for stage, name in project.config.flavors.default.items():
            _check_named_flavor(project, problems, config_file, stage, name)
        _check_plugins(project, problems, config_file)
    with problems.reading(project.kata_dir):
        for file in project.definitions.files():
            with problems.reading(file):
                _check_definition(project, problems, file)
    with problems.reading(project.work_dir):
        Git(project.work_dir).require_not_refused()
    with suppress(KataError), warnings.catch_warnings(action="ignore"):  # Both have been reported above.
        _check_checks_are_used(project, problems, config_file)
    with problems.reading(project.kata_dir), suppress(NotFound):  # Its methodology's package need not be installed.
        if behind := project.method.behind():
            text = f"The method is behind the installed {project.config.methodology} in {len(behind)} of its files."
            problems.note(project.kata_dir, text, "See `kata method diff`, then run `kata method upgrade`.")


def _check_checks_are_used(project: Project, problems: Problems, config_file: Path) -> None:
    gates = [gate for step in project.definitions.steps() for gate in (step.entry_gate, step.exit_gate) if gate]
    commands = ["".join((condition.command or "").split()) for gate in gates for condition in gate.conditions]
    if project.config.project.checks and "{{checks}}" not in commands:
        hint = 'Add {"type": "command-passes", "command": "{{checks}}"} to the exit gate of each build step.'
        problems.fault(config_file, "`project.checks` is set, but no step runs the checks.", hint)


def _check_definition(project: Project, problems: Problems, file: Path) -> None:
    definitions = project.definitions
    found = definitions.read(file)
    if isinstance(found, Step):
        if found.prompt_template and definitions.prompt(found) is None:
            problems.fault(file, f"Its prompt, {found.prompt_template}, is missing.", "Write it, or correct the path.")
    elif isinstance(found, Flavor):
        for error in definitions.validate(found).errors:
            problems.fault(file, error, f"See `kata flavor inspect {found.name}`.")
        definitions.flavor(found.name, stage=found.stage_category)  # Raises if two files define it.
    else:
        for stage, hint in (found.flavor_hints or {}).items():
            for name in hint.recommended:
                _check_named_flavor(project, problems, file, stage, name)


def _check_named_flavor(project: Project, problems: Problems, file: Path, stage: str, name: str) -> None:
    with problems.reading(file):
        try:
            project.definitions.flavor(name, stage=stage)
        except NotFound:
            text = f"It names the {stage} flavor '{name}', which is not defined."
            problems.fault(file, text, "See `kata flavor list`.")


def _check_plugins(project: Project, problems: Problems, config_file: Path) -> None:
    plugins = project.plugins.all()
    for plugin in plugins:
        file = Path(plugin.source) if plugin.origin == "project" else config_file
        if plugin.state == "failed" or (plugin.required and plugin.state != "active"):
            problems.fault(file, f"Plugin '{plugin.name}' is {plugin.state}. {plugin.reason or ''}".rstrip())
        elif plugin.state == "untrusted":
            problems.note(file, f"Plugin '{plugin.name}' is not trusted.", "Read it, then run `kata plugins trust`.")
    for name in project.config.plugins.required:
        if all(plugin.name != name for plugin in plugins):
            problems.fault(config_file, f"The required plugin '{name}' is not installed.", "Install it.")
