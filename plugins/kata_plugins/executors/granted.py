"""Decide whether an assignment's grants cover a command or a file."""

import os
import re
from pathlib import Path

from kata_plugins.executors.work import Assignment, Grants
from kata_plugins.shell.api import NotUnderstood, split

#: The prompt offers this variable to a shell that does not find `kata`.
_KATA_BIN = re.compile(r'^("?)\$(KATA_BIN|\{KATA_BIN\})\1(?= )')
#: Git runs the hooks and settings in its folder as programs, and kata's folder holds the method and the record.
_RESERVED_FOLDERS = {".git", ".kata"}
#: With such an argument `git diff` writes a file, or shows one that git does not track, such as `.env` or a key.
_BEYOND_THE_REPOSITORY = re.compile(r"^(--output(=|$)|--no-index|[/~])|(^|/)\.\.(/|$)|\{.*,")


def may_run(grants: Grants, command: str) -> bool:
    """Return whether the command is a granted one, with nothing added to it but plain arguments."""
    command = command.strip(" \t\n")
    spellings = {command, _KATA_BIN.sub("kata", command)}
    return any(_only_adds_arguments(one, granted.strip()) for one in spellings for granted in grants.commands)


def may_read(assignment: Assignment, path: str) -> bool:
    """Return whether the path is in the tree, the output folder, or another folder that is granted for reading."""
    folders = [assignment.project.work_dir, assignment.output_dir, *assignment.grants.reads]
    return any(_resolve(assignment, path).is_relative_to(folder.resolve()) for folder in folders)


def may_write(assignment: Assignment, path: str) -> bool:
    """Return whether the path is in the output folder, or is a file of the tree that may be edited."""
    project, target = assignment.project, _resolve(assignment, path)
    tree, state = project.work_dir.resolve(), project.kata_dir.resolve()
    if target.is_relative_to(assignment.output_dir.resolve()):
        return True
    if not assignment.grants.edits or tree not in target.parents:
        return False
    # The state may be in a folder of another name, and a worktree may be inside it.
    is_state = target.is_relative_to(state) and not tree.is_relative_to(state)
    return not is_state and _RESERVED_FOLDERS.isdisjoint(part.casefold() for part in target.relative_to(tree).parts)


def _resolve(assignment: Assignment, path: str) -> Path:
    return Path(os.path.realpath(assignment.project.work_dir / os.path.expanduser(path)))


def _only_adds_arguments(command: str, granted: str) -> bool:
    if command == granted:
        return True
    if not command.startswith(f"{granted} "):
        return False
    try:
        # The word at the end makes a second command of what follows a trailing `&` or `;`.
        added, *others = split(f"program{command.removeprefix(granted)} end")
        # A granted command may itself end in an operator or a comment, which changes what the added text means.
        has_same_parts = len(split(command)) == len(split(granted))
    except NotUnderstood:
        return False
    if granted.startswith("git ") and any(_BEYOND_THE_REPOSITORY.search(word.text) for word in added.words):
        return False
    return has_same_parts and not others and not added.redirects and not any(word.expands for word in added.words)
