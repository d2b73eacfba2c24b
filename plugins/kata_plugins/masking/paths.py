"""Rewrite the paths of this machine, so that they name no user and mean the same in another clone."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kata_plugins.git.api import Place

#: A folder that one of these variables names is written as the variable.
_VARIABLES = ("TMPDIR", "XDG_CACHE_HOME", "XDG_STATE_HOME")
#: What may come before a path: nothing that would make it the end of a longer one. Escapes and colour codes may.
_PATH_START = r"(?:(?<![\w.~\]-])|(?<=\\[nrt])|(?<=[\d\[][mK])|(?<=\s-[A-Z]))"
_FOLDER_END = r"(?![\w-]|\.\w)"


class _Wording(NamedTuple):
    """What is written for a folder."""

    itself: str
    #: At the start of the path of something in it.
    start: str


def without_paths(text: str, own: Place, linked: Sequence[Place], work_dir: Path) -> str:
    """Write a path in one of the project's trees as `./src/app.py`, and another in the home folder as `~/notes.md`."""
    if "/" not in text:
        return text
    wordings = _wordings(own, linked, work_dir)
    for folder in sorted(wordings, key=len, reverse=True):
        if folder in text:
            # There is one `.kata/` for all trees, so `./.kata` would mislead a worker in a worktree.
            path = _PATH_START + re.escape(folder)
            text = re.sub(rf"{path}(?=/(?!\.kata\b))", wordings[folder].start, text)
            text = re.sub(path + _FOLDER_END, wordings[folder].itself, text)
    return re.sub(r"/pytest-of-[^/\s\"]+/", "/pytest-of-user/", text) if "/pytest-of-" in text else text


def _wordings(own: Place, linked: Sequence[Place], work_dir: Path) -> dict[str, _Wording]:
    """Return the wording of each folder, under every spelling that a program may print."""
    folders = {Path(os.environ[name]): _Wording(f"${name}", f"${name}") for name in _VARIABLES if name in os.environ}
    folders[Path.home()] = _Wording("~", "~")
    folders[work_dir] = _Wording("[worktree]", ".")
    for tree in (*linked, own):
        folders[tree.top] = _Wording("[repository]", os.path.relpath(tree.top, tree.folder))
        folders[tree.folder] = _Wording("[project]" if tree is own else "[worktree]", ".")
    spellings: dict[str, _Wording] = {}
    for folder, wording in folders.items():
        for path in (str(folder), os.path.realpath(folder)):
            # A folder such as `/app` names nobody, and the same word often starts a route in a web application.
            if path == "/root" or (path.startswith("/") and path.count("/") > 1):
                spellings |= dict.fromkeys((path, json.dumps(path)[1:-1], path.replace(" ", "%20")), wording)
    return spellings
