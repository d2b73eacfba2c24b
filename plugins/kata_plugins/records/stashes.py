"""Leave the checkout as git left it, where git itself is going to bring the files back.

Git refuses to pop a stash, or to switch to a branch, over files that kata has put back. So a command that only reads
such files takes them away again when it ends, and the next one puts them back again.
"""

from contextlib import suppress

import click

from kata import KataError, replace_file
from kata_plugins.git.api import Git
from kata_plugins.records.mirror import Mirror


def undo_restore_at_exit(mirror: Mirror) -> bool:
    """If a stash or another branch has the files just put back, undo that when the command ends. Return whether so.

    The caller holds the mirror's lock.
    """
    command = click.get_current_context(silent=True)
    if command is None or not _is_in_a_stash_or_branch(mirror):
        return False
    state = _state(mirror)
    command.find_root().call_on_close(lambda: _undo_restore(mirror, state))
    return True


def _is_in_a_stash_or_branch(mirror: Mirror) -> bool:
    git = Git(mirror.top)
    stashes = (git.ask("rev-list", "--walk-reflogs", "refs/stash", "--") or "").split()
    paths = [f":(literal){(mirror.kata_dir / name).relative_to(mirror.top).as_posix()}" for name in mirror.replaced]
    lines = "\n".join([*stashes, "^HEAD", "--", *paths, ""])
    with suppress(KataError):  # The repository may have no commit yet.
        return bool(git.run("rev-list", "-1", "--full-history", "--branches", "--stdin", stdin=lines))
    return False


def _state(mirror: Mirror) -> object:
    """Return something that changes if anybody writes to the project's files, or makes a commit."""
    return mirror.versions(), Git(mirror.top).ask("rev-parse", "HEAD")


def _undo_restore(mirror: Mirror, state: object) -> None:
    with suppress(OSError, KataError), mirror.lock():
        if _state(mirror) != state:
            return
        mirror.save_stamp(["", ""])  # The next command must compare everything.
        for name, content in mirror.replaced.items():
            if content is None:
                mirror.remove_from_project(name)
            else:
                replace_file(mirror.kata_dir / name, content)
