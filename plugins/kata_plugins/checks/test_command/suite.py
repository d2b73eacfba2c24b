"""A detected test command with its setup, and the pieces that such shell commands are built from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suite:
    """Two shell commands. Both are committed and run in worktrees, so their paths are relative."""

    command: str
    #: Installs what `command` needs in a fresh checkout. None where the command fetches that itself.
    setup: str | None = None


def chain(*commands: str | None) -> str:
    """Return one shell command that runs these in turn, and stops at the first failure."""
    return " && ".join(command for command in commands if command)


def hide_from_git(folder: str) -> str:
    """Return a shell command that makes a folder ignore itself, with no change to the project's own files."""
    return f"echo '*' > {folder}/.gitignore"
