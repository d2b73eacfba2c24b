"""Tell a branch's own work from what it took in, see whether that work was reverted, and merge it."""

from kata_plugins.git.command import Git, TrialMerge
from kata_plugins.git.plumbing import AS_KATA

_MOST_PATHS = 100
_MOST_COMMITS = 50


def start_of_work(git: Git, base: str, tip: str, target: str = "HEAD") -> str:
    """Return the commit that a branch's own work follows. It began on `base`, but may have been merged or rebased."""
    shared = git.ask("merge-base", target, tip)
    if shared == tip:
        last_merge = git.run("rev-list", "--first-parent", "--merges", "--max-count=1", f"{base}..{tip}")
        shared = git.run("rev-parse", f"{last_merge}^2") if last_merge else _fork(git, tip, target)
    if shared is None or shared == tip:
        return base
    return base if is_ancestor(git, shared, base) and is_ancestor(git, base, tip) else shared


def is_reverted(git: Git, base: str, tip: str, target: str) -> bool:
    """Return whether the target has had a branch's work, and has undone all of it. Messages are not read."""
    start = start_of_work(git, base, tip, target)
    paths = [f":(top,literal){path}" for path in git.changed_files(start, tip) or ()][:_MOST_PATHS]
    touching = git.run("rev-list", "--first-parent", f"--max-count={_MOST_COMMITS}", f"{start}..{target}", "--", *paths)
    # Later edits of the same lines hide the answer, so the newest commit at which the work undoes cleanly decides.
    for commit in [target, *touching.split()] if paths else ():
        undone = _apply_change(git, tip, start, onto=commit)
        if not undone.conflicts:
            is_gone = undone.tree == git.run("rev-parse", f"{commit}^{{tree}}")
            return is_gone and git.holds(tip, commit, base=start)
    return False


def merge_work(git: Git, base: str | None, tip: str, target: str) -> TrialMerge:
    """Merge a branch without touching a file. If an earlier part of it was merged and reverted, that comes back too."""
    start = start_of_reverted_part(git, base, tip, target)
    return _apply_change(git, start, tip, onto=target) if start else git.trial_merge(tip, target, base=base)


def start_of_reverted_part(git: Git, base: str | None, tip: str, target: str) -> str | None:
    """Return where a branch's work starts, if the target has merged and reverted an earlier part of it."""
    shared = git.ask("merge-base", target, tip)
    if base is None or shared is None or is_ancestor(git, shared, base):
        return None
    was_merged = _fork(git, shared, target) != shared
    return start_of_work(git, base, shared, target) if was_merged and is_reverted(git, base, shared, target) else None


def is_ancestor(git: Git, earlier: str, later: str) -> bool:
    return git.succeeds("merge-base", "--is-ancestor", earlier, later)


def _fork(git: Git, merged: str, target: str) -> str | None:
    """Return the newest commit on the target's own line that `merged` has. After a fast-forward that is `merged`."""
    later = git.run("rev-list", "--first-parent", f"{merged}..{target}").split()
    return git.ask("rev-parse", "--verify", f"{later[-1]}^") if later else merged


def _apply_change(git: Git, old: str, new: str, *, onto: str) -> TrialMerge:
    """Merge the change from `old` to `new` into `onto`, whatever their history. Git 2.38 has no `--merge-base`."""
    stand_in = (*AS_KATA, "commit-tree", "-p", old, "-m", "Stand-in")
    return git.trial_merge(git.run(*stand_in, f"{new}^{{tree}}"), git.run(*stand_in, f"{onto}^{{tree}}"))
