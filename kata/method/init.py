"""`kata init`: make a folder a project, have a plugin install its method, and reset nothing that is there."""

from collections.abc import Mapping

from kata.errors import InvalidInput
from kata.host.results import instance_of, record_of
from kata.method.configuration import configure
from kata.models.base import Model
from kata.models.config import Config
from kata.models.methodology import InitOptions, Installation
from kata.store.method import path_in
from kata.workspace import Workspace

#: The files that tell git how to treat `.kata/`, by name.
GIT_FILES = {
    ".gitignore": "locks/\nscratch/\nbackups/\nsessions/\n*.kata-tmp\n",
    # Union merges keep both sides' lines of a log. Artifacts and trusted plugins must stay byte for byte.
    ".gitattributes": (
        "runs/**/*.jsonl merge=union\nruns/**/artifacts/** -text !merge\nruns/**/synthesis*.md -text\n"
        "plugins/*.py -text\n"
    ),
}


class InitResult(Model):
    """What `kata init` did."""

    kata_dir: str
    config: Config
    #: How many steps, flavors and katas the project now has.
    stages_loaded: int
    flavors_loaded: int
    templates_loaded: int
    #: Files that this call added, relative to `.kata/`.
    created: list[str]
    notes: list[str]


def initialise(workspace: Workspace, methodology: str | None, test_command: str | None) -> InitResult:
    store = workspace.store
    name = (methodology or workspace.config.methodology).strip()
    if test_command is not None and not test_command.strip():
        raise InvalidInput("The test command is empty.", "Give --test-command a command, or leave it out.")

    check = record_of(Installation)
    answers = workspace.host.call("kata_install_method", check, strict=True, project=workspace.project, name=name)
    if methodology and not answers:
        raise InvalidInput(f"No active plugin installs the methodology '{name}'.", "See `kata plugins list`.")
    installed = answers[0].value if answers else Installation()
    if not store.files.exists(store.config_file):
        configure(workspace, {"project": {"name": workspace.work_dir.name}})
    created = install(workspace, GIT_FILES) + installed.created

    options = InitOptions(methodology=name, test_command=test_command, created=tuple(created))
    said = workspace.host.call("kata_init", instance_of(str), project=workspace.project, options=options)
    files = store.definitions
    return InitResult(
        kata_dir=str(store.path),
        config=workspace.config,
        stages_loaded=len(files.paths(files.steps_dir)),
        flavors_loaded=len(files.paths(files.flavors_dir)),
        templates_loaded=len(files.kata_names()),
        created=created,
        notes=[answer.value for answer in said] + installed.notes,
    )


def install(workspace: Workspace, texts: Mapping[str, str]) -> list[str]:
    """Write those of the files that don't exist yet, and return their names."""
    store = workspace.store
    paths = {name: path_in(store, name) for name in texts}
    with store.change() as change:
        missing = [name for name, path in paths.items() if not store.files.exists(path)]
        for name in missing:
            change.write_text(paths[name], texts[name])
    return missing
