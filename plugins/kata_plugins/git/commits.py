"""Commit a worker's changes on the run's branch, through the project's own hooks."""

from pathlib import Path

from kata import KataError, Run
from kata_plugins.git.command import Git
from kata_plugins.git.locate import in_main_checkout
from kata_plugins.git.messages import MESSAGE_FILE, commit_message
from kata_plugins.git.plumbing import NO_HOOKS, changed_paths, identity_options
from kata_plugins.git.screening import problem_with
from kata_plugins.git.work import present_work
from kata_plugins.sandbox.api import Sandbox

_HOOK_REFUSED = 1
_GITLINK = "160000"
_QUOTED_CHARACTERS = 4000


class CommitRefused(Exception):
    """The work can't be committed as it is, and the worker can fix that."""


def commit_work(
    folder: Path, run: Run, message_file: Path | None, timeout: float, sandbox: Sandbox | None, fix: str = ""
) -> None:
    """Commit the work, if there is any or a merge is under way. Leftovers are named, and stay as they are."""
    git, committer = Git(folder), Git(folder, timeout=timeout, sandbox=sandbox)
    tree = _stage(folder)
    if tree is None:
        return
    is_merging = git.succeeds("rev-parse", "--verify", "--quiet", "MERGE_HEAD")
    paths = list(changed_paths(git, "HEAD", tree))
    message = commit_message(folder, run, paths, message_file, is_merging=is_merging, fix=fix)
    try:
        _commit(committer, message)
    except CommitRefused:
        # A formatter's hook refuses the commit after fixing its files, so the fixed files are tried once.
        fixed = _stage(folder)
        if fixed == tree:
            raise
        if fixed:
            _commit(committer, message)


def _stage(folder: Path) -> str | None:
    """Have the index list the work and nothing else. Return its tree, or None if there is nothing to commit."""
    git = Git(folder)
    with present_work(folder, keep=True) as work:
        work.name_leftovers()
        if not (work.uncommitted or work.left_out or work.is_merging):
            return None
        tree = work.tree_to_commit()
        # A `.env` that the worker made in its worktree holds its own inventions.
        env_folders = filter(None, map(in_main_checkout, (folder, work.top)))
        if problem := problem_with(work.git, tree, is_merging=work.is_merging, env_folders=env_folders):
            raise CommitRefused(problem)
    git.run(*NO_HOOKS, "read-tree", "--reset", tree)
    if work.is_merging:
        return tree
    if inner := [*inner_repositories_with_work(folder, "HEAD"), *work.repositories_without_commit()]:
        git.run(*NO_HOOKS, "reset", "--quiet", "--", *(f":(top,literal){path}" for path in inner))
        raise CommitRefused(
            f"A commit can't hold the work in {', '.join(inner)}, which has its own git repository. "
            "Remove the .git of a new folder. Undo a change within a submodule, or say that it is needed with kata ask."
        )
    return None if tree == git.run("rev-parse", "HEAD^{tree}") else tree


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
