"""Install a methodology. Nothing that is there is reset, and nothing that was deleted is brought back."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kata import (
    Config,
    DamagedFile,
    DefinitionFiles,
    InvalidInput,
    Methodology,
    Project,
    Rejected,
    Store,
    parse,
    read_record,
    warn,
)
from kata_plugins.methodologies.base import BASE_FILE, MethodOffer, bases_text, has_text, offers, path_in, stored_bases
from kata_plugins.methodologies.configuration import merged_settings, stored_settings
from kata_plugins.methodologies.validation import tried_out


def install_methodology(project: Project, name: str) -> tuple[list[str], list[str]]:
    """Return the files that were added, by their paths in `.kata/`, and lines to show the user."""
    offered = offers(project, name)
    chosen = offered[0].methodology
    settings = settings_for(project, chosen)
    _refuse_invalid(project, chosen, offered[0].texts, settings)
    project.configure(settings)
    notes = []
    if any(offer.texts.get(path, text) != text for offer in offered for path, text in offer.base.items()):
        notes.append("The methodology has changed since it was installed here. See: kata method diff")
    return _install_new(project.store, offered), notes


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
    """Return whether the project has this flavor in a file whose name leaves out the stage."""
    path = store.path / name
    stage, _, flavor = path.stem.partition(".")
    if path.parent != store.definitions.flavors_dir or not flavor:
        return False
    with suppress(DamagedFile):
        return store.definitions.flavor(stage, flavor) is not None
    return False


def settings_for(project: Project, methodology: Methodology) -> dict[str, Any]:
    """Return the project's settings, with the methodology's defaults for what it has not set."""
    store = project.store
    is_new = not store.files.exists(store.config_file)
    own, defaults = stored_settings(store), _defaults_of(methodology)
    settings: dict[str, Any] = {"project": {"name": project.work_dir.name}} if is_new else {}
    settings = merged_settings(merged_settings(settings, defaults), own)
    if defaults.get("stages"):
        added = [stage for stage in defaults["stages"] if stage["name"] not in project.config.stage_names]
        settings["stages"] = [*(own.get("stages") or ()), *added]
    if is_new or methodology.name != project.config.methodology:
        flavors = {**_default_flavors(defaults), **methodology.default_flavors}
        settings = merged_settings(settings, {"methodology": methodology.name, "flavors": {"default": flavors}})
    return settings


def _defaults_of(methodology: Methodology) -> dict[str, Any]:
    """Return what its `config.json` sets, in kata's own spelling."""
    file = Path(methodology.path) / "config.json"
    if not file.exists():
        return {}
    try:
        config = read_record(file, Config, hand_written=True)
    except DamagedFile as error:
        raise _invalid(methodology, [error.message]) from None
    return config.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude={"methodology"})


def _refuse_invalid(
    project: Project, methodology: Methodology, texts: Mapping[str, str], settings: dict[str, Any]
) -> None:
    """Read the methodology's files as the project would, from a temporary copy."""
    try:
        config = parse(Config, settings)
    except Rejected as cause:
        raise _invalid(methodology, [f"With its defaults, the config has an invalid {cause}."]) from None
    with tried_out(project, texts, config, shown_as=methodology.path) as (offered, faults):
        sources = (offered, project.store.definitions)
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
