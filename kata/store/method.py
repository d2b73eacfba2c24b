"""The method as a whole: its files and its version."""

from hashlib import sha256
from pathlib import Path

from kata.store.definitions import METHOD_FOLDERS
from kata.store.state import Store


def method_files(folder: Path) -> dict[str, Path]:
    """List the steps, flavors, katas and prompts of a folder that is laid out as `.kata/` is, by their paths in it."""
    found = sorted(file for name in METHOD_FOLDERS for file in (folder / name).rglob("*"))
    # An editor's swap and backup files are no part of it.
    kept = [file for file in found if file.is_file() and file.name[0] not in ".#" and file.name[-1] != "~"]
    return {file.relative_to(folder).as_posix(): file for file in kept}


def text_digest(content: bytes) -> str:
    """Return a short digest that is the same for either kind of line ending."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]


def method_version(store: Store) -> str:
    """Return a digest of the method's files, the config, and the learnings that no cooldown wrote."""
    files = method_files(store.path) | ({"config": store.config_file} if store.config_file.exists() else {})
    parts = [(name, text_digest(file.read_bytes())) for name, file in files.items()]
    learnings = [one for one in store.learnings() if one.cycle_id is None and not one.archived]
    parts += sorted((" ".join([one.stage_type or one.category, *(one.files or ())]), one.content) for one in learnings)
    return text_digest(ascii(parts).encode())
