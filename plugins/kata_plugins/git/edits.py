"""Tell a person's change to a run's branch from a merge or a rebase of its target."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from kata import KataError, Landing
from kata_plugins.git.command import Git
from kata_plugins.git.merges import is_ancestor
from kata_plugins.git.plumbing import object_ids

#: A rebased branch is searched this far back for the commit that it now starts from.
_MOST_COMMITS = 20


def edited_by_hand(root: Path, landings: Mapping[str, Landing]) -> set[str]:
    """Return the ids of the runs whose branch someone has changed since kata's last commit on it."""
    if not landings:
        return set()
    git = Git(root)
    own = object_ids(git, (f"refs/kata/{run_id}" for run_id in landings))
    tips = zip(landings, own, (landing.tip for landing in landings.values()), strict=True)
    return {run_id for run_id, kept, tip in tips if kept and tip and is_edit(git, kept, tip)}


def is_edit(git: Git, old: str, new: str) -> bool:
    """Return whether `new` is more than the work of `old` with other branches merged in, or on another base.

    If git lacks one of them, any difference is an edit.
    """
    if old == new:
        return False
    with suppress(KataError):
        if is_ancestor(git, old, new):
            added = git.run("rev-list", "--first-parent", "--no-merges", f"{old}..{new}")
            return bool(added) and git.changed_files(old, new) != {}
        last = git.run("rev-list", "--first-parent", "--no-merges", "--max-count=1", new)
        tree = git.run("rev-parse", f"{last}^{{tree}}")
        # A rebase or a squash makes no more commits than there were.
        count = min(_MOST_COMMITS, int(git.run("rev-list", "--count", f"{last}..{old}")))
        bases = git.run("rev-list", "--first-parent", "--skip=1", f"--max-count={count}", last).split()
        return not any(git.trial_merge(old, base).tree == tree for base in bases)
    return True
