"""Read a project's files to detect its tools. A missing or broken file reads as an empty one."""

import json
import tomllib
from pathlib import Path
from typing import Any

from kata_plugins.git.api import Git


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    def has(self, *patterns: str) -> bool:
        return any(self.find(pattern) for pattern in patterns)

    def find(self, pattern: str) -> list[str]:
        """Return the relative paths of the files that match a glob."""
        return sorted(path.relative_to(self.root).as_posix() for path in self.root.glob(pattern) if path.is_file())

    def text(self, name: str) -> str:
        try:
            return (self.root / name).read_text("utf-8-sig", errors="replace")
        except OSError:
            return ""

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        """Return the object under `keys` in a JSON or TOML file."""
        parse = json.loads if name.endswith(".json") else tomllib.loads
        try:
            value = parse(self.text(name))
        except (ValueError, RecursionError):
            return {}
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    def shares(self, name: str) -> bool:
        """Return whether a worktree gets this file too, which it doesn't if git ignores it."""
        return self.has(name) and not self.ignores(name)

    def ignores(self, name: str) -> bool:
        return Git(self.root).succeeds("check-ignore", "--quiet", name)
