"""Keep an answer that takes the whole history to work out, since an open page is asked for twice a second."""

import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from kata import Project

T = TypeVar("T")
#: Kata writes a file by renaming it, which changes its folder's time. A change to a run passes a journal in `locks`.
_FOLDERS = ("cycles", "cooldowns", "proposals", "locks")
#: A folder's time is coarse, so a second write may leave it as it is. Nothing is kept so soon after a write.
_SECONDS_TO_SETTLE = 2
_kept: dict[tuple[str, str], tuple[list[float], Any]] = {}


def remembered(project: Project, name: str, read: Callable[[], T]) -> T:
    """Return what `read` gave when it was last called under this name, unless kata has written a record since."""
    folders = [project.kata_dir / folder for folder in _FOLDERS]
    key, times = (str(project.kata_dir), name), [folder.stat().st_ctime for folder in folders if folder.is_dir()]
    if key in _kept and _kept[key][0] == times:
        return cast(T, _kept[key][1])
    has_settled = time.time() - max(times, default=0) > _SECONDS_TO_SETTLE
    value = read()
    if has_settled:
        _kept[key] = times, value
    return value
