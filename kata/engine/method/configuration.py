"""Change settings in `config.json`, which people also edit by hand."""

from collections.abc import Mapping
from typing import Any

from kata.engine.workspace import Workspace
from kata.errors import InvalidInput, warn
from kata.models.config import Config
from kata.models.parsing import Rejected, parse
from kata.store.decoding import Unreadable, decode_json
from kata.store.files import read_json, read_text


def configure(workspace: Workspace, settings: Mapping[str, Any]) -> None:
    """Merge `settings` into the config file, leaving every other key as it is."""
    store = workspace.store
    with store.change() as change:
        store.config()  # A broken file is reported, never replaced.
        path = store.files.safe(store.config_file)
        before = read_json(path) if path.exists() else {}
        if (after := _merged(before, settings)) == before:
            return
        try:
            parse(Config, after)
        except Rejected as cause:
            raise InvalidInput(f"Invalid setting {cause}.") from None
        if path.exists() and not _is_strict_json(read_text(path)):
            warn(f"Rewriting {path} drops its comments; the old file is kept as {store.back_up(path)}.")
        change.write(path, after)
    workspace.forget_config()


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, Mapping):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _is_strict_json(text: str) -> bool:
    try:
        decode_json(text, relaxed=False)
    except Unreadable:
        return False
    return True
