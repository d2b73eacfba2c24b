"""Find the project that a command is about."""

import os
from pathlib import Path
from typing import NamedTuple

from kata.errors import NotFound
from kata.installed import first_answer
from kata.store.notices import before_use

STATE_FOLDER = ".kata"


class Location(NamedTuple):
    kata_dir: Path
    #: The project's folder in the caller's own tree, where gate commands run.
    work_dir: Path


def locate(start: Path) -> Location:
    """Return the project that `KATA_DIR` names, or else the nearest `.kata/` at or above `start`.

    If a plugin says that a folder is a copy of another, that one's `.kata/` comes first, so that they share one state.
    """
    start = start.resolve()
    folders = (start, *start.parents)
    if chosen := os.environ.get("KATA_DIR"):
        kata_dir = Path(chosen).resolve()
        if not _is_project(kata_dir):
            raise NotFound(f"KATA_DIR is {chosen}, which is not a folder.", "Correct or unset it.", code="no-project")
        copies = (folder for folder in folders if first_answer("kata_locate", folder=folder) == kata_dir.parent)
        return Location(kata_dir, next(copies, kata_dir.parent))
    for folder in folders:
        for root in (first_answer("kata_locate", folder=folder), folder):
            if root and _is_project(root / STATE_FOLDER):
                return Location(root / STATE_FOLDER, folder)
    raise NotFound(f"No .kata folder at or above {start}.", "Run `kata init` in your project.", code="no-project")


def _is_project(kata_dir: Path) -> bool:
    before_use(kata_dir)
    return kata_dir.is_dir()
