"""Find, read and save the config files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from kata import DamagedFile, InvalidInput, KataError, parse_json, replace_file, warn
from kata_agent.config.schema import check

FILE_NAME = "agent.json"
#: Each file's modification time when this process last read or saved it. It stands in for a lock.
_seen: dict[str, int] = {}


def user_folder() -> Path:
    return user_config_path("kata", appauthor=False)


def read_config(path: Path) -> bytes | None:
    """None when there is no such file."""
    try:
        modified = path.stat().st_mtime_ns
        if not path.is_file():
            raise DamagedFile(f"{path} is not a regular file.")
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise DamagedFile(f"Cannot read {path}: {error.strerror}.") from None
    _seen[os.path.realpath(path)] = modified
    return content


def save_setting(path: Path, key: str | Sequence[str], value: Any) -> None:
    """`key` is dotted, as in `compaction.keep`, or a sequence when a name in it has dots of its own."""
    target = os.path.realpath(path)
    seen = _seen.get(target)
    content = read_config(path)
    data = {} if content is None else parse_json(content, path)
    *parents, last = key.split(".") if isinstance(key, str) else key
    section = data
    for name in parents:
        section = section.setdefault(name, {}) if isinstance(section, dict) else None
    if not isinstance(section, dict):
        raise InvalidInput(f"{path}: cannot set {'.'.join([*parents, last])}, as what holds it is not an object.")
    section[last] = value
    check(data, f"Not saved in {path}")
    has_changed = seen is not None and seen != _seen[target]
    try:
        replace_file(path, json.dumps(data, indent=2).encode() + b"\n", private=True)
        _seen[target] = path.stat().st_mtime_ns
    except OSError as error:
        raise KataError(f"Cannot save {path}: {error.strerror}.") from None
    if has_changed:
        warn(f"{path} changed after it was loaded. The setting was saved into its newer content.")
    try:
        json.loads(content or b"{}")
    except ValueError:
        warn(f"{path} was saved as plain JSON, so any comments in it were lost.")
