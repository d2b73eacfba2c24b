"""Read a worktree's state, and give another worktree that state."""

from pathlib import Path
from tempfile import TemporaryDirectory

from kata_plugins.fleet.parcels import Work
from kata_plugins.git.api import NO_HOOKS, OUTSIDE_STATE, Git, is_secret_file


def capture(folder: Path) -> Work:
    """As in a commit, ignored files and new files of secrets are left out."""
    git = Git(folder)
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--ignore-submodules", "--untracked-files=normal")
    lines = git.run("status", *options, *OUTSIDE_STATE).split("\n")
    tip = lines[0].removeprefix("# branch.oid ")
    if lines[-1].startswith("#"):
        return Work(tip)
    with TemporaryDirectory() as scratch:
        spare = Git(folder, env={"GIT_INDEX_FILE": str(Path(scratch, "index"))})
        spare.run(*NO_HOOKS, "read-tree", tip)
        new = spare.run("ls-files", "-z", "--full-name", "--others", "--exclude-standard", *OUTSIDE_STATE).split("\0")
        secrets = [f":(top,literal,exclude){path}" for path in new if is_secret_file(path)]
        spare.run(*NO_HOOKS, "add", "--all", "--sparse", "--ignore-errors", *OUTSIDE_STATE, *secrets, ok=(0, 1))
        tree = spare.run(*NO_HOOKS, "write-tree")
    merging = git.ask("rev-parse", "--verify", "--quiet", "MERGE_HEAD")
    return Work(tip, None if tree == git.run("rev-parse", f"{tip}^{{tree}}") else tree, merging)


def restore(folder: Path, present: Work, wanted: Work) -> None:
    """Move the checked-out branch too. Files that `capture` leaves out stay as they are."""
    git = Git(folder)
    if wanted == present:
        return
    if present.tree:
        git.run(*NO_HOOKS, "read-tree", "--reset", present.tree)  # So that git removes those of its files that go.
    git.run(*NO_HOOKS, "reset", "--quiet", "--hard", "--no-recurse-submodules", wanted.tip)
    if wanted.tree:
        git.run(*NO_HOOKS, "read-tree", "--reset", "-u", "--no-recurse-submodules", wanted.tree)
        git.run(*NO_HOOKS, "read-tree", "--reset", wanted.tip)
    if wanted.merging:
        (folder / git.run("rev-parse", "--git-path", "MERGE_HEAD")).write_bytes(f"{wanted.merging}\n".encode())
