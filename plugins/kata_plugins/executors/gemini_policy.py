"""Write the grants as a policy file for Gemini CLI, and find the policies that the user has already."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from kata_plugins.executors.api import Assignment
from kata_plugins.executors.command_rules import NEVER_GRANTED, CommandRule, command_rules
from kata_plugins.executors.transcript import UNREADABLE

_EDIT_TOOLS = ["write_file", "replace"]
_FILE = r'\x00"file_path":"'
#: The path is matched as it was written, so `..` could lead out of a granted folder.
_NO_WAY_UP = {"decision": "deny", "toolName": _EDIT_TOOLS, "argsPattern": _FILE + r'(?:[^"]*/|)\.\./'}
_NEVER = [
    {"decision": "deny", "toolName": "run_shell_command", "commandRegex": re.escape(pattern).replace(r"\*", '[^"]*')}
    for pattern in NEVER_GRANTED
]
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)


def policy_for(assignment: Assignment) -> str:
    """Return rules in TOML. They have the lowest priority of the user's tier, so the user's own rules outrank them."""
    commands = map(_command_rule, command_rules(assignment.grants))
    rules: list[dict[str, Any]] = [_NO_WAY_UP, *_NEVER, _edit_rule(assignment), *commands]
    lines = []
    for rule in rules:
        lines += ["[[rule]]", "priority = 0"]
        lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in rule.items()]
    return "\n".join(lines) + "\n"


def own_policy_paths(state: Path, tree: Path) -> list[str]:
    """Return the paths that the settings list as `policyPaths`, or else the usual folder."""
    paths = []
    for settings in (state / "settings.json", tree / ".gemini/settings.json"):
        with suppress(OSError, *UNREADABLE):  # Gemini will say what is wrong with the file.
            without_comments = _STRING_OR_COMMENT.sub(r"\1", settings.read_text("utf-8-sig"))
            paths += json.loads(without_comments).get("policyPaths", [])
    return list(dict.fromkeys(paths)) or [str(state / "policies")]


def _edit_rule(assignment: Assignment) -> dict[str, Any]:
    tree, output_dir = assignment.project.work_dir, assignment.output_dir
    starts = [f"{output_dir}/"]
    if assignment.grants.edits:
        starts += [f"{tree}/", ""]
    elif output_dir.is_relative_to(tree):
        starts.append(f"{output_dir.relative_to(tree)}/")
    pattern = f"{_FILE}(?:{'|'.join(map(_literal, starts))})[^/]"
    return {"decision": "allow", "toolName": _EDIT_TOOLS, "argsPattern": pattern}


def _command_rule(rule: CommandRule) -> dict[str, Any]:
    return {
        "decision": "allow",
        "toolName": "run_shell_command",
        "commandRegex": _literal(rule.text) + ('[ "]' if rule.takes_arguments else '"'),
        "allowRedirection": "<" in rule.text or ">" in rule.text,
        "allowCommandSubstitution": "$(" in rule.text,
    }


def _literal(text: str) -> str:
    """Return a pattern for this text inside a JSON string, since Gemini matches a call's arguments as JSON."""
    return re.escape(json.dumps(text, ensure_ascii=False)[1:-1])
