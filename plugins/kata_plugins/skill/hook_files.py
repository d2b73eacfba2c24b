"""Put kata's hooks into a program's file, or take them out, and keep whatever else is there."""

import json
import re
from copy import deepcopy
from pathlib import Path
from typing import Any

from kata import DamagedFile, KataError, parse_json
from kata_plugins.skill.programs import Program

#: It names no path, so it works in any clone. Where kata is missing, the agent goes on.
_COMMAND = "kata-hook || exit 0"
_EXTENSIONS = Path(__file__).parent / "extensions"
_EXTENSION_MARK = b"// Written by `kata skill install --hooks`"


def with_hooks(program: Program, content: bytes, path: Path) -> bytes:
    if not program.events:
        if content and _EXTENSION_MARK not in content:
            raise _refusal(f"{path} was not written by kata.", "Rename it")
        extension = (_EXTENSIONS / "ask.js").read_bytes() + (_EXTENSIONS / f"{program.name}.js").read_bytes()
        return content if content.replace(b"\r\n", b"\n") == extension else extension
    before = _read_settings(content, path, program)
    settings = deepcopy(before)
    for event in program.events:
        groups = settings.setdefault("hooks", {}).setdefault(event, [])
        if not any(_is_ours(hook) for group in groups for hook in group.get("hooks", [])):
            groups.append({"hooks": [{"type": "command", "command": _COMMAND}]})
    return content if settings == before else _in_style_of(content, settings)


def without_hooks(program: Program, content: bytes, path: Path) -> bytes:
    """Return the file without kata's hooks, or no bytes if it held nothing else."""
    if not program.events:
        return b"" if _EXTENSION_MARK in content else content
    if b"kata-hook" not in content.replace(b"\0", b""):
        return content
    before = _read_settings(content, path, program)
    settings = deepcopy(before)
    events = settings.get("hooks", {})
    for event in program.events:
        for group in list(events.get(event, [])):
            if not any(map(_is_ours, group.get("hooks", []))):
                continue
            group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
            if not group["hooks"]:
                events[event].remove(group)
            if not events[event]:
                del events[event]
    if settings == before:
        return content
    if not events:
        del settings["hooks"]
    return _in_style_of(content, settings) if settings else b""


def _is_ours(hook: dict[str, Any]) -> bool:
    """Return whether the hook runs `kata-hook`. A user may have given it a path, or put `uv run` before it."""
    return bool(re.search(r"(^|[\s/])kata-hook(\s|$)", str(hook.get("command"))))


def _read_settings(content: bytes, path: Path, program: Program) -> dict[str, Any]:
    try:
        # Strict, because writing the file again would lose its comments.
        settings = parse_json(content, path, relaxed=False) if content.strip() else {}
    except DamagedFile as damage:
        raise _refusal(damage.message, "Make it plain JSON, without comments") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise _refusal(f"{path} and its `hooks` must be JSON objects.", "Correct it")
    for event in program.events:
        groups = settings.get("hooks", {}).get(event, [])
        if not _is_list_of_objects(groups) or not all(_is_list_of_objects(one.get("hooks", [])) for one in groups):
            raise _refusal(f"In {path}, `hooks.{event}` is not a list of groups of hooks.", "Correct it")
    return settings


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _in_style_of(content: bytes, settings: dict[str, Any]) -> bytes:
    """Return the settings as UTF-8, with the file's indentation and line ends."""
    indent = re.search(rb'\n([ \t]+)"', content)
    text = json.dumps(settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode(errors="backslashreplace")


def _refusal(problem: str, remedy: str) -> KataError:
    hint = f"Nothing was changed. {remedy}, or name only other programs with --for."
    return KataError(problem, hint, code="invalid-input")
