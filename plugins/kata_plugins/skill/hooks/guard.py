"""Decide which of an agent's tool calls to refuse."""

import os
from pathlib import Path

from kata_plugins.skill.hooks.commands import ALWAYS_ALLOWED, BYPASSES, PERSON_ONLY, KataCommand
from kata_plugins.skill.hooks.tool_call import ToolCall

#: The folders of `.kata/` in which an agent does its work.
_OPEN_FOLDERS = ("scratch", "worktrees")


def refusal(call: ToolCall) -> str | None:
    for name in call.written:
        if _is_state(Path(os.path.realpath(name))):
            return (
                f"{name} is kata's own. Change it with a kata command, or ask a person to. "
                "A step's outputs go in .kata/scratch/."
            )
    for command in call.kata_commands:
        if entry := _person_only_entry(command):
            return f"Only a person may give `kata {entry}`. Show them the command, and wait for their answer."
    return None


def _is_state(path: Path) -> bool:
    """Return whether kata owns the path. The innermost `.kata/` decides, since a worktree has its own copy."""
    chosen = os.environ.get("KATA_DIR")
    for folder in (path, *path.parents):
        if folder.name == ".kata" or (chosen and folder == Path(chosen).resolve()):
            return folder.is_dir() and not any(path.is_relative_to(folder / name) for name in _OPEN_FOLDERS)
    return False


def _person_only_entry(command: KataCommand) -> str | None:
    if command.entry_in(ALWAYS_ALLOWED) or not _may_be_in_project(Path(command.cwd).resolve()):
        return None
    if bypass := command.entry_in(BYPASSES):
        from kata import Project

        return None if Project(command.cwd).config.gates.agent_bypass else bypass
    return command.entry_in(PERSON_ONLY)


def _may_be_in_project(start: Path) -> bool:
    """Return whether the folder may belong to a project. A linked worktree may share its main checkout's."""
    has_state = any((folder / ".kata").is_dir() or (folder / ".git").is_file() for folder in (start, *start.parents))
    return has_state or bool(os.environ.get("KATA_DIR"))
