"""Find the faults that edits would bring into the method."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kata import (
    Config,
    DefinitionFiles,
    Flavor,
    InvalidInput,
    Kata,
    KataError,
    Project,
    Rejected,
    Step,
    method_files,
    parse,
    read_text,
    stray_keys,
)
from kata_plugins.improve.edits import LEARNINGS, Edits
from kata_plugins.methodologies.api import stored_settings, tried_out


def require_sound(project: Project, edits: Edits) -> None:
    """Refuse edits that would bring a fault."""
    if faults := new_faults(project, edits):
        listing = "".join(f"\n  - {fault}" for fault in faults)
        raise InvalidInput(
            f"That would leave the method broken:{listing}", "Nothing was changed.", code="invalid-change"
        )


def new_faults(project: Project, edits: Edits) -> list[str]:
    """List the faults that the method would have after the edits, and does not have yet."""
    store = project.store
    present = {name: _readable(file) for name, file in method_files(store.path).items()}
    edited = present | {name: edit.after for name, edit in edits.files.items() if not name.startswith(LEARNINGS)}
    known = set(_faults(project, present, stored_settings(store)))
    return [fault for fault in _faults(project, edited, edits.settings(store)) if fault not in known]


def _readable(file: Path) -> str | None:
    try:
        return read_text(file)
    except KataError:
        return None  # A picture beside the prompts, say.


def _faults(project: Project, texts: Mapping[str, str | None], settings: dict[str, Any]) -> list[str]:
    try:
        config = parse(Config, settings)
    except Rejected as cause:
        return [f"The config has an invalid {cause}."]
    kept = {name: text for name, text in texts.items() if text is not None}
    with tried_out(project, kept, config, shown_as=project.store.path) as (method, faults):
        faults += [f"The config has an {stray}" for stray in stray_keys(config)]
        return faults + list(_missing(method, config))


def _missing(method: DefinitionFiles, config: Config) -> Iterator[str]:
    """Find what is named but not defined, or is defined twice. Reading each file alone does not show these."""
    wanted = [("`flavors.default` in the config", stage, name) for stage, name in config.flavors.default.items()]
    for path in method.all_paths():
        try:
            definition = method.read(path)
            if isinstance(definition, Kata):
                hints = (definition.flavor_hints or {}).items()
                wanted += [(f"Kata {path.stem}", stage, name) for stage, hint in hints for name in hint.recommended]
            elif isinstance(definition, Flavor):
                if path.stem == definition.name and method.flavor_path(definition.stage_category, path.stem).exists():
                    yield f"Two files would define the flavor that flavors/{path.name} does."
                for step_type in dict.fromkeys(listed.step_type for listed in definition.steps):
                    if not method.step_path(step_type).exists():
                        yield f"The {definition.stage_category} flavor {definition.name} needs the step '{step_type}'."
            elif isinstance(definition, Step) and definition.prompt_template and method.prompt(definition) is None:
                yield f"The prompt of step {definition.type}, {definition.prompt_template}, is missing."
        except KataError:
            continue  # It is among the faults already.
    for user, stage, name in wanted:
        if not any(path.exists() for path in method.flavor_paths(stage, name)):
            yield f"{user} needs the {stage} flavor '{name}', which is then not defined."
