"""`kata init`: install a methodology, and never reset what is already there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kata.engine.method.configuration import configure
from kata.engine.workspace import Workspace
from kata.errors import InvalidInput, unknown
from kata.host.results import instance_of
from kata.models.base import Model
from kata.models.config import Config
from kata.store.definitions import METHOD_FOLDERS
from kata.store.files import read_text
from kata.store.paths import checked_name

GIT_FILES = {
    ".gitignore": "locks/\nscratch/\nbackups/\nsessions/\nworktrees/\n*.kata-tmp\n",
    # Union merges keep both sides' lines of a log. Artifacts and trusted plugins must stay byte for byte.
    ".gitattributes": (
        "runs/**/*.jsonl merge=union\nruns/**/artifacts/** -text !merge\nruns/**/synthesis*.md -text\n"
        "plugins/*.py -text\n"
    ),
}


@dataclass(frozen=True)
class Methodology:
    """A folder of `stages/`, `flavors/`, `katas/` and `prompts/`, laid out as they are in `.kata/`."""

    name: str
    path: Path
    description: str = ""
    #: By stage. They become `flavors.default` in the config.
    default_flavors: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class InitOptions:
    methodology: str
    test_command: str | None = None


class InitResult(Model):
    kata_dir: str
    config: Config
    stages_loaded: int
    flavors_loaded: int
    templates_loaded: int
    #: Files that this call added, relative to `.kata/`.
    created: list[str]
    notes: list[str]


def initialise(workspace: Workspace, project: object, methodology: str | None, test_command: str | None) -> InitResult:
    store = workspace.store
    name = (methodology or workspace.config.methodology).strip()
    offered = [answer.value for answer in workspace.host.collect("kata_methodologies", instance_of(Methodology))]
    chosen = next((method for method in offered if method.name == name), None)
    if chosen is None:
        raise unknown("methodology", name, (method.name for method in offered))
    if test_command is not None and not test_command.strip():
        raise InvalidInput("The test command is empty.", "Give --test-command a command, or leave it out.")

    wanted = GIT_FILES | _files_of(chosen)
    is_new = not store.files.exists(store.config_file)
    if is_new or chosen.name != workspace.config.methodology:
        settings: dict[str, Any] = {"methodology": chosen.name, "flavors": {"default": dict(chosen.default_flavors)}}
        if is_new:
            settings |= {"execution": {"confidenceThreshold": 0.7}, "project": {"name": workspace.work_dir.name}}
        configure(workspace, settings)
    created = install(workspace, wanted)

    options = InitOptions(methodology=chosen.name, test_command=test_command)
    notes = workspace.host.collect("kata_init", instance_of(str), project=project, options=options)
    files = store.definitions
    return InitResult(
        kata_dir=str(store.path),
        config=workspace.config,
        stages_loaded=len(files.paths(files.steps_dir)),
        flavors_loaded=len(files.paths(files.flavors_dir)),
        templates_loaded=len(files.kata_names()),
        created=created,
        notes=[note for _, note in notes],
    )


def _files_of(methodology: Methodology) -> dict[str, str]:
    root = Path(methodology.path)
    found = sorted(path for folder in METHOD_FOLDERS for path in (root / folder).rglob("*") if path.is_file())
    if not found:
        raise InvalidInput(
            f"Methodology {methodology.name} has no files in {root}.", "Check that its package ships them."
        )
    return {path.relative_to(root).as_posix(): read_text(path) for path in found}


def install(workspace: Workspace, texts: Mapping[str, str]) -> list[str]:
    """Write those of the files that don't exist yet, and return their names."""
    store = workspace.store
    paths = {name: store.path.joinpath(*map(checked_name, name.split("/"))) for name in texts}
    with store.change() as change:
        missing = [name for name, path in paths.items() if not store.files.exists(path)]
        for name in missing:
            change.write_text(paths[name], texts[name])
    return missing
