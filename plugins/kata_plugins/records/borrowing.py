"""Leave the checkout as git left it, where git itself is going to bring the files back.

Git refuses to pop a stash, or to switch to a branch, over files that kata has put back. So a command that only reads
such files takes them away again when it ends, and the next one puts them back again.
"""

from contextlib import suppress

import click

from kata import KataError, replace_file
from kata_plugins.git.api import Git
from kata_plugins.records.kept import Kept


def give_back_later(kept: Kept) -> bool:
    """If a stash or another branch has the files just put back, undo that when the command ends. Return whether so.

    The caller holds the copy's lock.
    """
    command = click.get_current_context(silent=True)
    if command is None or not _is_held_by_git(kept):
        return False
    state = _state(kept)
    command.find_root().call_on_close(lambda: _give_back(kept, state))
    return True


def _is_held_by_git(kept: Kept) -> bool:
    git = Git(kept.top)
    stashes = (git.ask("rev-list", "--walk-reflogs", "refs/stash", "--") or "").split()
    paths = [f":(literal){(kept.kata_dir / name).relative_to(kept.top).as_posix()}" for name in kept.replaced]
    lines = "\n".join([*stashes, "^HEAD", "--", *paths, ""])
    with suppress(KataError):  # The repository may have no commit yet.
        return bool(git.run("rev-list", "-1", "--full-history", "--branches", "--stdin", stdin=lines))
    return False


def _state(kept: Kept) -> object:
    """Return something that changes if anybody writes to the project's files, or makes a commit."""
    return kept.versions(), Git(kept.top).ask("rev-parse", "HEAD")


def _give_back(kept: Kept, state: object) -> None:
    with suppress(OSError, KataError), kept.lock():
        if _state(kept) != state:
            return
        kept.save_stamp(["", ""])  # The next command must compare everything.
        for name, content in kept.replaced.items():
            if content is None:
                kept.remove_from_project(name)
            else:
                replace_file(kept.kata_dir / name, content)
