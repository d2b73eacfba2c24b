"""Commit a worker's changes on the run's branch, through the project's own hooks."""

import re
from pathlib import Path

from kata import KataError, Run, warn
from kata_plugins.git.command import Git, is_secret_file
from kata_plugins.git.plumbing import OUTSIDE_STATE, identity_options
from kata_plugins.sandbox.api import Sandbox

#: A worker writes this file in its output folder when a hook refuses the driver's message.
MESSAGE_FILE = ".commit-message"
_HOOK_REFUSED = 1
_GITLINK = "160000"
_QUOTED_CHARACTERS = 4000


class CommitRefused(Exception):
    """The work can't be committed as it is, and the worker can fix that."""


def commit_message(run: Run, place: str, workers_own: Path | None = None) -> str:
    """Return the worker's own message, or else one that names `place`, which is `stage/flavor/step`."""
    if workers_own and workers_own.is_file():
        with workers_own.open(encoding="utf-8-sig", errors="replace") as file:
            if text := file.read(_QUOTED_CHARACTERS).strip():
                return text
    subject = f"{place.rpartition('/')[2]}: {run.title}"[:72]
    return f"{subject}\n\nFrom {place}, in run {run.id}."


def commit_all(folder: Path, message: str, timeout: float, sandbox: Sandbox | None) -> None:
    git = Git(folder, sandbox=sandbox)
    committer = Git(folder, timeout=timeout, sandbox=sandbox)
    is_merging = git.succeeds("rev-parse", "--verify", "--quiet", "MERGE_HEAD")
    everything = ("--untracked-files=normal", "--ignore-submodules=none")
    if not (is_merging or git.run("status", "--porcelain", *everything, "--", ":/")):
        return
    _stage(git, is_merging)
    if is_merging:
        _require_no_conflict(git)
    elif inner := inner_repositories_with_work(folder, "HEAD"):
        git.run("reset", "--quiet", "--", *(f":(top,literal){path}" for path in inner))
        raise CommitRefused(
            f"A commit can't hold the work in {', '.join(inner)}, which has its own git repository. "
            "Remove the .git of a new folder. Undo a change within a submodule, or say that it is needed with kata ask."
        )
    elif git.succeeds("diff", "--cached", "--quiet"):
        return
    try:
        _commit(committer, message)
    except CommitRefused:
        if git.succeeds("diff", "--quiet", *OUTSIDE_STATE):
            raise
        # A formatter's hook refuses the commit after fixing its files, so the fixed files are tried once.
        _stage(git, is_merging)
        _commit(committer, message)


def inner_repositories_with_work(folder: Path, since: str) -> list[str]:
    """Return the inner repositories that changed since a commit, and whose work exists only in this worktree."""
    top = Path(Git(folder).run("rev-parse", "--show-toplevel"))
    git = Git(top)
    words = git.run("diff", "-z", "--raw", "--no-renames", "--ignore-submodules=untracked", since).split("\0")
    changed = [path for modes, path in zip(words[0::2], words[1::2], strict=False) if modes.split()[1] == _GITLINK]
    listed = git.ask("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$") or ""
    return [path for path in changed if f"\n{path}\0" not in listed or _has_own_work(top / path)]


def _has_own_work(submodule: Path) -> bool:
    git = Git(submodule)
    return (submodule / ".git").exists() and bool(
        git.run("status", "--porcelain", "--untracked-files=no")
        or git.run("rev-list", "HEAD", "--not", "--remotes", "--tags")
    )


def _commit(git: Git, message: str) -> None:
    try:
        git.run(*identity_options(git), "commit", "--quiet", "--file=-", stdin=message)
    except KataError as error:
        if error.details.get("gitExitCode") != _HOOK_REFUSED:
            raise
        hint = f"If it is the commit's message that is refused, write another in $KATA_OUTPUT_DIR/{MESSAGE_FILE}."
        raise CommitRefused(f"A commit hook refused the work.\n{error.message[-_QUOTED_CHARACTERS:]}\n{hint}") from None


def _stage(git: Git, is_merging: bool) -> None:
    new = git.run("ls-files", "-z", "--full-name", "--others", "--exclude-standard", *OUTSIDE_STATE)
    if not is_merging:
        new += git.run("diff", "-z", "--cached", "--name-only", "--no-relative", "--diff-filter=A")
    secrets = [path for path in new.split("\0") if is_secret_file(path)]
    for path in secrets:
        warn(f"{path} may hold secrets, so it was left out of the commit. Ignore it, or commit it yourself.")
        git.run("rm", "--cached", "--sparse", "--force", "--quiet", "--ignore-unmatch", "--", f":(top,literal){path}")
    git.run("add", "--all", "--sparse", *OUTSIDE_STATE, *(f":(top,literal,exclude){path}" for path in secrets))


def _require_no_conflict(git: Git) -> None:
    try:
        git.run("diff", "--cached", "--check")
    except KataError as error:
        if marks := re.findall(r"\S+: leftover conflict marker", error.message):
            raise CommitRefused("The merge still has conflicts:\n" + "\n".join(marks[:10])) from None
