"""Keep what was read from a file until the file changes, so that a server does not parse the history for each page."""

import os
import stat
import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
#: A file's times are coarse, and a change writes several files. So nothing is kept of a file that is newer than this.
_SECONDS_TO_SETTLE = 2
_cache: dict[tuple[str, str], tuple[object, Any]] = {}


def until_changed(path: str, what: str, read: Callable[[], T]) -> T:
    """Return `read()`, or its last result for this file and this `what` if the file is as it was. Don't alter it."""
    try:
        facts = os.lstat(path)
    except (OSError, ValueError):
        return read()
    version = (facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
    cached = _cache.get((path, what))
    if cached and cached[0] == version:
        return cached[1]  # type: ignore[no-any-return]
    has_settled = time.time() - facts.st_ctime > _SECONDS_TO_SETTLE
    value = read()
    if has_settled and stat.S_ISREG(facts.st_mode):
        _cache[path, what] = version, value
    return value


def forget_all() -> None:
    """Empty the cache before a change, since a network disk may report a file's earlier times."""
    _cache.clear()
