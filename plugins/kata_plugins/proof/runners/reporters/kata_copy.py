"""Make a copy of a tree import its own code, where an editable install or `PYTHONPATH` points at the original."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


def install(description: str) -> None:
    with open(description, encoding="utf-8") as file:
        finder = _CopyFinder(**json.load(file))
    sys.path[:] = [finder.in_copy(entry) or entry for entry in sys.path]
    sys.meta_path.insert(0, finder)


class _CopyFinder:
    def __init__(self, original: str, copy: str, ignored: list[str]) -> None:
        self._original, self._copy, self._ignored = original, copy, set(ignored)
        self._searching: set[str] = set()

    def in_copy(self, path: str) -> str | None:
        """Return the copy's counterpart of a path in the original's source, or None for any other path."""
        path = os.path.realpath(path)
        parts = _below(path, self._original)
        if parts is None or _below(path, self._copy) is not None:
            return None
        for depth in range(1, len(parts) + 1):
            outer = "/".join(parts[:depth])
            if outer in self._ignored or os.path.exists(os.path.join(self._original, outer, "pyvenv.cfg")):
                return None
        return os.path.join(self._copy, *parts)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in self._searching:  # Another finder may ask all the others too.
            return None
        self._searching.add(name)
        try:
            finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._searching.discard(name)
        return self._redirected(spec) if spec else self._generated(name, sys.path if path is None else path)

    def _redirected(self, spec: ModuleSpec) -> ModuleSpec:
        from importlib.util import spec_from_file_location

        moved = self.in_copy(spec.origin) if spec.has_location and spec.origin else None
        if not moved:
            return spec
        found = spec_from_file_location(spec.name, moved) if os.path.exists(moved) else None
        if not found:
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return found

    def _generated(self, name: str, path: Sequence[str]) -> ModuleSpec | None:
        """Find a module that only the original has because git ignores it, such as `_version.py`."""
        inside = [_below(os.path.realpath(entry), self._copy) for entry in path]
        spec = PathFinder.find_spec(name, [os.path.join(self._original, *each) for each in inside if each is not None])
        return spec if spec and spec.origin and not self.in_copy(spec.origin) else None


def _below(path: str, folder: str) -> list[str] | None:
    """Return the names that lead from the folder to the path, or None if the path is outside it."""
    return path[len(folder) :].split(os.sep)[1:] if (path + os.sep).startswith(folder + os.sep) else None
