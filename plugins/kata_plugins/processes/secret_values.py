"""Find the values that are secrets, in the environment and in a project's `.env` files."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

#: Masking a shorter value, such as `test` or `true`, would damage ordinary text.
_SHORTEST_SECRET = 8
#: A value that has both letters and digits is no ordinary word.
_SHORTEST_MIXED_SECRET = 6
_LARGEST_FILE_BYTES = 1024 * 1024
#: These stand in for a secret on a developer's machine, and are ordinary words.
PLACEHOLDERS = frozenset(
    {"changeme", "database", "development", "disabled", "localhost", "optional", "password", "postgres"}
    | {"placeholder", "production", "required", "undefined", "username"}
)

#: These patterns are compiled on first use.
_SECRET_NAME = (
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY)S?(_|\d|$)"
    r"|(^|_)(KEYS?|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|SALT|WEBHOOK)(_\d+|_BASE|_BASE64|_B64)?$|_PWD?$|WEBHOOK_URL$"
)
#: A setting about a secret, such as `TOKEN_URL` or `MAX_TOKENS`, and git's `GIT_CONFIG_KEY_0`.
_SETTING_NAME = (
    r"_(FILE|PATH|DIR|NAME|TYPE|(?<!WEBHOOK_)URL|URI|ENDPOINT|LIMIT|BUDGET|TTL|BACKEND|HELPER)$"
    r"|(^|_)(MAX|PUBLIC|CACHE)_(\w+_)?(TOKENS?|KEY)$|^GIT_CONFIG_KEY_"
)
_PASSWORD_IN_URL = r"://[^\s/:@]*:([^\s/]+)@"
_ENV_FILE = r"\.env(rc|[.-].+)?|.+\.env"
_EXAMPLE_FILE = r"example|sample|template|defaults|\bdist\b"
#: In a repository of several packages, each folder in one of these may have its own files.
_FOLDERS_OF_PACKAGES = ("apps", "packages", "services")
#: Only these are looked for below the top, since listing every folder would be slow.
_NESTED_FILES = (".env", ".env.local", ".env.development", ".env.test", ".env.production")


def secret_values(env: Mapping[str, str], folders: Iterable[Path]) -> set[str]:
    """Return each line of each secret, also as JSON writes it.

    They come from kata's own environment, from `env`, and from the `.env` files of the folders.
    """
    folders = set(folders)
    in_files = [variable for folder in folders for file in _env_files(folder) for variable in _variables_in(file)]
    values = set(re.split(r",?\s+|,(?=\w+://)", os.environ.get("KATA_NOTIFY_URLS", "")))
    # A password that is also the name of the project or of its database would be masked wherever that is named.
    names = {folder.name for folder in folders}
    for name, value in (*os.environ.items(), *env.items(), *in_files):
        if _is_secret_name(name) and not _is_path(value):
            values.update(line.strip() for line in value.splitlines())
        elif re.search(r"(USER|NAME|DB|DATABASE)$", name) and re.fullmatch(r"[A-Za-z_-]+", value):
            names.add(value)
        if "://" in value:
            values.update(re.findall(_PASSWORD_IN_URL, value))
    values.update(word for _, value in in_files for word in _random_words(value))
    values = set(filter(_may_be_masked, values - names))
    return values | {json.dumps(one, ensure_ascii=only_ascii)[1:-1] for one in values for only_ascii in (True, False)}


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name.upper())) and not re.search(_SETTING_NAME, name.upper())


def _is_path(value: str) -> bool:
    """A random key may start with a slash too, so an absolute path must lead into a folder that exists."""
    if value.startswith(("./", "../", "~/")):
        return True
    top_folder = re.match(r"(/[^/]+|[A-Za-z]:)[/\\]", value)
    return top_folder is not None and os.path.isdir(top_folder[0])


def _random_words(value: str) -> list[str]:
    """Return the parts of a value that look like a key, whatever its name. One like a commit's id is left out."""
    words = re.findall(r"[A-Za-z0-9]{20,}", value)
    return [word for word in words if _is_mixed(word) and not re.fullmatch(r"[0-9a-f]{40}", word)]


def _is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _may_be_masked(value: str) -> bool:
    shortest = _SHORTEST_MIXED_SECRET if _is_mixed(value) else _SHORTEST_SECRET
    return len(value) >= shortest and value.lower() not in PLACEHOLDERS and not value.startswith(("-----", "${"))


def _env_files(folder: Path) -> Iterator[str]:
    """Yield the paths at which a project's folder may have a `.env` file."""
    packages = [entry for name in _FOLDERS_OF_PACKAGES for entry in _entries(folder / name)]
    entries = _entries(folder)
    for entry in entries:
        if "env" in entry.name and re.fullmatch(_ENV_FILE, entry.name) and not re.search(_EXAMPLE_FILE, entry.name):
            yield entry.path
    for entry in entries + packages:
        if entry.is_dir(follow_symlinks=False):
            yield from (f"{entry.path}/{name}" for name in _NESTED_FILES)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError):
        return list(os.scandir(folder))
    return []


def _variables_in(file: str) -> list[tuple[str, str]]:
    # A folder of that name is a virtual environment, and reading a pipe could block for ever.
    if os.access(file, os.R_OK) and os.path.isfile(file):
        with suppress(OSError), open(file, "rb") as content:
            data = content.read(_LARGEST_FILE_BYTES)
            return _parsed(data.decode(json.detect_encoding(data), errors="replace"))
    return []


@lru_cache(maxsize=64)
def _parsed(text: str) -> list[tuple[str, str]]:
    """Return every assignment, those that a later one overrides included."""
    from dotenv.parser import parse_stream

    # Each line is also read alone, so that a quote that is never closed does not hide the lines after it.
    parts = [text, *(line.lstrip("# \t") for line in text.splitlines())]
    bindings = [binding for part in parts for binding in parse_stream(io.StringIO(part))]
    return list(dict.fromkeys((one.key, one.value) for one in bindings if one.key and one.value))
