"""Change settings in `config.json`, which people also edit by hand."""

from collections.abc import Mapping
from typing import Any

from kata import (
    Config,
    InvalidInput,
    Project,
    Rejected,
    Store,
    Transaction,
    Unreadable,
    decode_json,
    parse,
    read_json,
    read_text,
    warn,
)


def configure(project: Project, settings: Mapping[str, Any]) -> None:
    """Merge `settings`, spelt as in the file, into `config.json`, leaving every other key as it is."""
    store = project.store
    with store.change() as change:
        before = stored_settings(store)
        if (after := merged_settings(before, settings)) != before:
            write_settings(store, change, after)
    project.reload()


def write_settings(store: Store, change: Transaction, settings: dict[str, Any]) -> None:
    """Check these settings, and write them as the whole of `config.json`."""
    try:
        parse(Config, settings)
    except Rejected as cause:
        raise InvalidInput(f"Invalid setting {cause}.") from None
    path = store.files.safe(store.config_file)
    if path.exists() and not _is_strict_json(read_text(path)):
        warn(f"Rewriting {path} drops its comments; the old file is kept as {store.back_up(path)}.")
    change.write(path, settings)


def stored_settings(store: Store) -> dict[str, Any]:
    """Return the config as it is spelt in its file. A broken file is reported, so that it is never replaced."""
    store.config()
    settings: dict[str, Any] = read_json(store.config_file) if store.config_file.exists() else {}
    return settings


def merged_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Return `old` with `new` laid over it, at every depth."""
    result = dict(old)
    for key, value in new.items():
        are_objects = isinstance(old.get(key), Mapping) and isinstance(value, Mapping)
        result[key] = merged_settings(old[key], value) if are_objects else value
    return result


def _is_strict_json(text: str) -> bool:
    try:
        decode_json(text, relaxed=False)
    except Unreadable:
        return False
    return True
