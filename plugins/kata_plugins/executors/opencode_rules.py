"""Write the grants as permission rules for OpenCode, which permits nearly everything unless it is told otherwise."""

import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from kata_plugins.executors.api import Assignment
from kata_plugins.executors.command_rules import NEVER_GRANTED, command_rules
from kata_plugins.executors.preset import has_flag

#: A pattern, and `allow`, `ask` or `deny`. The last rule that matches decides.
Rule = tuple[str, str]


def permissions_for(assignment: Assignment, own: dict[str, Any]) -> dict[str, Any]:
    """Return `own`, which is the `permission` of the user's config, with the grants added."""
    grants = assignment.grants
    # --auto approves whatever would ask.
    refusal = "ask" if has_flag(assignment, "--auto") else "deny"
    commands = [_literal(rule.text) + (" *" if rule.takes_arguments else "") for rule in command_rules(grants)]
    bash = [("*", refusal), *((command, "allow") for command in commands)]
    bash += [(pattern, refusal) for pattern in NEVER_GRANTED]
    own_edits = _own_rules(own, "edit")
    if grants.edits:
        edits = [("*", "allow"), *((_edits_in(folder, assignment), refusal) for folder in grants.reads)]
    else:
        edits = [("*", refusal)]
        own_edits = [(pattern, action) for pattern, action in own_edits if action == "deny"]
    added = {
        "bash": [*bash, *_own_rules(own, "bash")],
        "edit": [*edits, (_edits_in(assignment.output_dir, assignment), "allow"), *own_edits],
        "external_directory": [(f"{folder}/*", "allow") for folder in (assignment.output_dir, *grants.reads)],
    }
    # OpenCode merges rules by key, and a key may be a pattern. The star keeps these apart from the user's, and last.
    return own | {f"{tool}*": _last_of_each(rules) for tool, rules in added.items()}


def _own_rules(own: dict[str, Any], tool: str) -> list[Rule]:
    """Return the user's rules for a tool, but for one that asks about everything, which the grants answer."""
    rules: list[Rule] = []
    for key, setting in own.items():
        if fnmatchcase(tool, key):
            rules += [("*", setting)] if isinstance(setting, str) else setting.items()
    return [rule for rule in rules if rule != ("*", "ask")]


def _last_of_each(rules: list[Rule]) -> dict[str, str]:
    kept: dict[str, str] = {}
    for pattern, action in rules:
        kept.pop(pattern, None)
        kept[pattern] = action
    return kept


def _edits_in(folder: Path, assignment: Assignment) -> str:
    """Return a pattern for a folder's files. OpenCode names them from the top of the repository, wherever that is."""
    from_tree = Path(os.path.relpath(folder, assignment.project.work_dir))
    return "*" + _literal("/".join(part for part in from_tree.parts if part != "..")) + "/*"


def _literal(text: str) -> str:
    """Return a pattern for the text. A star can't be escaped, so it becomes the wildcard for one character."""
    return text.replace("*", "?")
