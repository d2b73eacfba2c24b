"""Gather the instruction files for the system prompt."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from kata import warn
from kata_agent.config.files import user_folder
from kata_agent.config.imports import imported_files
from kata_agent.config.layers import AgentConfig
from kata_agent.permissions import Guard
from kata_agent.toolkit.tool import Action

_NAMES = ("AGENTS.md", "CLAUDE.md")
_DEEPEST_IMPORT = 5
_CAP = 32 * 1024
_CUT = b"\n[The rest was cut.]"


def load_instructions(cwd: Path, root: Path, config: AgentConfig) -> str:
    """At most 32 KiB, from the most general file to the most specific."""
    texts = _gather(cwd.resolve(), root.resolve(), config)
    # The most specific files get the room first.
    sections: list[bytes] = []
    room = _CAP
    for text, path in reversed(texts.items()):
        heading = f"Instructions from {path}:\n".encode(errors="replace")
        section = heading + text.encode()
        if len(section) > room:
            warn(f"The instructions exceed 32 KiB, so {path} was cut short or left out.")
            if room <= len(heading) + len(_CUT):
                continue
            section = section[: room - len(_CUT)] + _CUT
        sections.insert(0, section)
        room -= len(section) + 2
    return b"\n\n".join(sections).decode(errors="ignore")


def _gather(cwd: Path, root: Path, config: AgentConfig) -> dict[str, Path]:
    """Each distinct text with its file. Imports come before the file that names them, and so are cut before it."""
    guard = Guard(config.rules(), root)
    texts: dict[str, Path] = {}
    seen: set[Path] = set()

    def add(path: Path, is_trusted: bool, depth: int) -> None:
        real = Path(os.path.realpath(path))
        if real in seen:
            return
        # A cloned project must not get a private file sent to the provider by naming it or linking to it.
        if not is_trusted and (not real.is_relative_to(root) or guard.is_denied(Action("read", real))):
            if not config.instructions.get(real):
                warn(f"{path} was left out of the instructions: it leads outside the project, or may not be read.")
        elif depth > _DEEPEST_IMPORT:
            warn(f"{path} was left out of the instructions: it is more than {_DEEPEST_IMPORT} imports deep.")
        else:
            seen.add(real)
            text = _read(real)
            for imported in imported_files(text, real.parent):
                add(imported, False, depth + 1)
            if text:
                texts.setdefault(text, path)

    for path, is_trusted in _instruction_files(cwd, root, config):
        add(path, is_trusted, 0)
    return texts


def _instruction_files(cwd: Path, root: Path, config: AgentConfig) -> Iterator[tuple[Path, bool]]:
    """Each file with whether it is trusted, and so may lie outside the project."""
    user_file = user_folder() / "AGENTS.md"
    if os.path.exists(user_file):
        yield user_file, True
    folders = [folder for folder in (*reversed(cwd.parents), cwd) if folder.is_relative_to(root)]
    for folder in folders or [root]:
        for name in _NAMES:
            if os.path.exists(folder / name):
                yield folder / name, False
    yield from config.instructions.items()


def _read(path: Path) -> str:
    try:
        if path.is_file():
            with path.open("rb") as file:
                # In the widest encoding, a character takes four bytes.
                return _decode(file.read(4 * (_CAP + 1)), path)
        warn(f"The instruction file {path} is missing, or is not a regular file.")
    except OSError as error:
        warn(f"Cannot read the instruction file {path}: {error.strerror}.")
    return ""


def _decode(content: bytes, path: Path) -> str:
    text = content.decode(json.detect_encoding(content), errors="replace")
    # The last character may only have been cut in two.
    if "\ufffd" in text[:-1]:
        warn(f"Some characters of the instruction file {path} could not be read. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text).strip()
