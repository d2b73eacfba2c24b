"""`kata init`: install a methodology, and never reset what is already there or bring back what was deleted."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kata.errors import DamagedFile, InvalidInput, warn
from kata.host.results import instance_of
from kata.method.base import BASE_FILE, MethodOffer, bases_text, has_text, offers, stored_bases
from kata.method.configuration import configure, merged, stored_settings
from kata.method.validation import tried_out
from kata.models.base import Model
from kata.models.config import Config
from kata.models.methodology import InitOptions, Methodology
from kata.models.parsing import Rejected, parse
from kata.store.definitions import DefinitionFiles
from kata.store.files import read_record
from kata.store.method import path_in
from kata.store.state import Store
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
    offered = offers(workspace, name)
    chosen = offered[0].methodology
    if test_command is not None and not test_command.strip():
        raise InvalidInput("The test command is empty.", "Give --test-command a command, or leave it out.")

    settings = settings_for(workspace, chosen)
    _refuse_invalid(workspace, chosen, offered[0].texts, settings)
    configure(workspace, settings)
    created = install(workspace, GIT_FILES) + _install_new(store, offered)

    options = InitOptions(methodology=chosen.name, test_command=test_command, created=tuple(created))
    answers = workspace.host.call("kata_init", instance_of(str), project=workspace.project, options=options)
    notes = [answer.value for answer in answers]
    if any(offer.texts.get(name, text) != text for offer in offered for name, text in offer.base.items()):
        notes.append("The methodology has changed since it was installed here. See: kata method diff")
    files = store.definitions
    return InitResult(
        kata_dir=str(store.path),
        config=workspace.config,
        stages_loaded=len(files.paths(files.steps_dir)),
        flavors_loaded=len(files.paths(files.flavors_dir)),
        templates_loaded=len(files.kata_names()),
        created=created,
        notes=notes,
    )


def _install_new(store: Store, offered: list[MethodOffer]) -> list[str]:
    """Write the files that the project never had, and store their base."""
    created = []
    with store.change() as change:
        stored = stored_bases(store)
        bases = dict(stored)
        for offer in offered:
            base = dict(stored.get(offer.methodology.name, offer.base))
            new = {name: text for name, text in offer.texts.items() if name not in base}
            for name, text in new.items():
                if not (store.files.exists(path_in(store, name)) or _has_under_short_name(store, name)):
                    change.write_text(path_in(store, name), text)
                    created.append(name)
                if name in created or has_text(store, name, text):
                    base[name] = text
            bases[offer.methodology.name] = base
        if bases != stored:
            change.write_text(path_in(store, BASE_FILE), bases_text(bases))
    return created


def _has_under_short_name(store: Store, name: str) -> bool:
    """A flavor's file may leave out the stage, and two files for one flavor are a fault."""
    path = store.path / name
    stage, _, flavor = path.stem.partition(".")
    if path.parent != store.definitions.flavors_dir or not flavor:
        return False
    with suppress(DamagedFile):
        return store.definitions.flavor(stage, flavor) is not None
    return False


def settings_for(workspace: Workspace, methodology: Methodology) -> dict[str, Any]:
    """The project's settings, with the methodology's defaults for what it has not set."""
    store = workspace.store
    is_new = not store.files.exists(store.config_file)
    own, defaults = stored_settings(store), _defaults_of(methodology)
    settings: dict[str, Any] = {"project": {"name": workspace.work_dir.name}} if is_new else {}
    settings = merged(merged(settings, defaults), own)
    if defaults.get("stages"):
        added = [stage for stage in defaults["stages"] if stage["name"] not in workspace.config.stage_names]
        settings["stages"] = [*(own.get("stages") or ()), *added]
    if is_new or methodology.name != workspace.config.methodology:
        flavors = {**_default_flavors(defaults), **methodology.default_flavors}
        settings = merged(settings, {"methodology": methodology.name, "flavors": {"default": flavors}})
    return settings


def _defaults_of(methodology: Methodology) -> dict[str, Any]:
    """What its `config.json` sets, in kata's own spelling."""
    file = Path(methodology.path) / "config.json"
    if not file.exists():
        return {}
    try:
        config = read_record(file, Config, hand_written=True)
    except DamagedFile as error:
        raise _invalid(methodology, [error.message]) from None
    return config.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude={"methodology"})


def _refuse_invalid(
    workspace: Workspace, methodology: Methodology, texts: Mapping[str, str], settings: dict[str, Any]
) -> None:
    """Read the methodology's files as the project would, from a temporary copy."""
    try:
        config = parse(Config, settings)
    except Rejected as cause:
        raise _invalid(methodology, [f"With its defaults, the config has an invalid {cause}."]) from None
    with tried_out(workspace, texts, config, shown_as=methodology.path) as (offered, faults):
        sources = (offered, workspace.store.definitions)
        faults += _undefined(_default_flavors(_defaults_of(methodology)), sources)
        if methodology.default_kata and all(methodology.default_kata not in one.kata_names() for one in sources):
            faults.append(f"Its default kata, '{methodology.default_kata}', is not defined.")
        # These are only warnings, because such a stage can still start with another flavor.
        doubts = _undefined(methodology.default_flavors, sources)
    if faults:
        raise _invalid(methodology, faults)
    for doubt in doubts:
        warn(f"Methodology {methodology.name}: {doubt}")


def _undefined(flavors: Mapping[str, str], sources: Sequence[DefinitionFiles]) -> list[str]:
    faults = []
    for stage, name in flavors.items():
        if not any(path.exists() for source in sources for path in source.flavor_paths(stage, name)):
            faults.append(f"Its default {stage} flavor, '{name}', is not defined.")
    return faults


def _default_flavors(settings: dict[str, Any]) -> dict[str, str]:
    return dict(settings.get("flavors", {}).get("default", {}))


def _invalid(methodology: Methodology, faults: list[str]) -> InvalidInput:
    listing = "".join(f"\n  - {fault}" for fault in faults)
    return InvalidInput(
        f"Methodology {methodology.name} is not valid:{listing}",
        "Nothing was installed. Correct its files, or tell its author.",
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
