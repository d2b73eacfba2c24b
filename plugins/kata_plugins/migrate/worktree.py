"""Find the worktree, the branch and the base commit of a run that 0.1.0 drove, since it recorded none of them."""

from contextlib import suppress
from pathlib import Path

from kata_plugins.migrate.files import Json


def placement_of(kata_dir: Path, run: Json) -> Json:
    """Return the run's `workDir`, `branch` and `baseCommit`, or nothing if it had no branch."""
    root, short_id = kata_dir.parent, run["id"][:8]
    worktree = kata_dir / "worktrees" / short_id
    if not worktree.parent.is_dir():
        return {}
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    place = {"workDir": (worktree / root.relative_to(top)).relative_to(root).as_posix()}
    has_worktree = (worktree / ".git").exists()
    if not has_worktree and not _may_have_branch(top / ".git", short_id):
        return {}
    from kata_plugins.git.api import Git

    git = Git(root)
    branch = git.ask("for-each-ref", "--count=1", "--format=%(refname:lstrip=2)", f"refs/heads/kata/*-{short_id}")
    if not branch:
        return place if has_worktree else {}
    ref = f"refs/heads/{branch}"
    oldest = (git.ask("reflog", "show", "--format=%H %gs", ref, "--") or "").rpartition("\n")[2]
    commit, _, how = oldest.partition(" ")
    base = commit if how.startswith("branch: Created from") else git.ask("merge-base", "HEAD", ref)
    # Once a branch is merged, what it shares with HEAD no longer tells where it began.
    is_known = base == commit or run["status"] != "completed" or base != git.ask("rev-parse", ref)
    return place | {"branch": branch, "baseCommit": base if is_known else None}


def _may_have_branch(git_dir: Path, short_id: str) -> bool:
    """Look at git's files, which is quicker than running git for each of many runs."""
    if git_dir.is_file() or (git_dir / "reftable").is_dir() or any(git_dir.glob(f"refs/heads/kata/*-{short_id}")):
        return True
    with suppress(OSError):
        return f"-{short_id}\n".encode() in (git_dir / "packed-refs").read_bytes()
    return False
