"""The one place where a name becomes part of a path."""

import os
import re
from pathlib import Path

from kata.errors import InvalidInput

# Windows is the strictest host, and a project must be able to be checked out there.
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MAX_BYTES = 200


def checked_name(name: str, kind: str = "name") -> str:
    """Return `name` if it can be one file or folder name on every system; refuse it otherwise."""
    if found := _FORBIDDEN.search(name):
        fault = f"it contains {found.group()!r}"
    elif not name or name.endswith((".", " ")):
        fault = "it is empty, or ends in a dot or a space"
    elif _DEVICE.fullmatch(name):
        fault = "Windows reserves it"
    elif len(name.encode(errors="replace")) > _MAX_BYTES:
        fault = f"it is longer than {_MAX_BYTES} bytes"
    else:
        return name
    raise InvalidInput(
        f"The {kind} {name!r} cannot be used as a file name: {fault}.", "Choose a plain name.", code="unsafe-path"
    )


def _is_plainly_within(path: str, folder: str) -> bool:
    """Return whether the path is below the folder with no `..` and no link, which is quicker than resolving it."""
    if not path.startswith(folder + os.sep):
        return False
    for part in path[len(folder) + 1 :].split(os.sep):
        folder += os.sep + part
        if part == ".." or os.path.islink(folder):
            return False
    return True


def confined(path: Path, *folders: Path) -> Path:
    """Return `path` if, with every link followed, it lies in one of the (already resolved) `folders`."""
    if _is_plainly_within(os.fspath(path), os.fspath(folders[-1])):
        return path
    real = os.path.realpath(path) + os.sep
    if any(real.startswith(os.path.join(folder, "")) for folder in folders):
        return path
    raise InvalidInput(
        f"{path} leads outside {folders[0]}.",
        "Kata follows no stored path or link out of the project; put the file itself there.",
        code="unsafe-path",
    )
