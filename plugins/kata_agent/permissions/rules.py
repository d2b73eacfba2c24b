"""What a rule is, and how one is written."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from kata import InvalidInput

Verdict = Literal["allow", "deny", "prompt"]


@dataclass(frozen=True)
class Rule:
    permission: str
    pattern: str
    action: Verdict
    #: The pattern has no wildcards: it is one whole command, one subject, or a path and what lies below it.
    literal: bool = False

    @property
    def is_bare(self) -> bool:
        return self.pattern == "*" and not self.literal

    def __str__(self) -> str:
        return self.permission if self.is_bare else f"{self.permission}:{self.pattern}"


def parse_rule(text: str, action: Verdict) -> Rule:
    """From `TOOL` or `TOOL:PATTERN`."""
    permission, colon, pattern = (piece.strip() for piece in text.partition(":"))
    if not re.fullmatch(r"[\w*?-]+", permission) or (colon and not pattern) or "\0" in pattern:
        raise InvalidInput(f"'{text}' is not a rule.", "Write TOOL or TOOL:PATTERN, such as edit or 'bash:git diff *'.")
    return Rule(permission, pattern or "*", action)


def parse_rules(table: Mapping[str, Verdict | Mapping[str, Verdict]]) -> list[Rule]:
    """From a config's `permission`: for each tool, a verdict or one for each pattern."""
    return [
        parse_rule(f"{tool}:{pattern}", action)
        for tool, given in table.items()
        for pattern, action in (given if isinstance(given, Mapping) else {"*": given}).items()
    ]


def allow_inside(folder: Path, *tools: str) -> list[Rule]:
    return [Rule(tool, str(folder.resolve()), "allow", literal=True) for tool in tools]


def default_rules(root: Path) -> list[Rule]:
    return allow_inside(root, "read", "ls", "glob", "grep")


def fits(text: str, pattern: str) -> bool:
    """Only `*` and `?` are wildcards, since brackets are common in commands and file names."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def fixed_start(pattern: str) -> str:
    return re.split(r"[*?]", pattern, maxsplit=1)[0]
