"""Options and small operations that kata's git commands share."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kata_plugins.git.running import GitRunner

#: These arguments select the whole repository except each `.kata/`.
OUTSIDE_STATE = ("--", ":/", ":(top,glob,exclude)**/.kata/**")
#: These options turn hooks off. No hook should run on kata's own refs and copies, least of all one that a worker wrote.
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
#: These options make kata the author of a commit.
AS_KATA = ("-c", "user.name=kata", "-c", "user.email=kata@localhost")
#: The user's settings are meant for the real index. On a spare one they could hide files or write to the repository.
_SPARE_INDEX_SETTINGS = (
    f"'core.hooksPath={os.devnull}' 'core.splitIndex=false' 'core.sparseCheckout=false' "
    "'core.fsmonitor=false' 'core.safecrlf=false' 'submodule.recurse=false'"
)


@contextmanager
def spare_index(
    folder: Path, env: Mapping[str, str] | None = None, *, copy_of: Path | None = None
) -> Iterator[GitRunner]:
    """Yield a git that runs no hooks and uses a temporary index, which is empty unless the file `copy_of` exists."""
    with TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        if copy_of and copy_of.exists():
            shutil.copy2(copy_of, index)
        yield on_index(folder, index, env or {})


def on_index(folder: Path, index: Path, env: Mapping[str, str]) -> GitRunner:
    """Return a git that runs no hooks, and uses this file as its index."""
    settings = f"{os.environ.get('GIT_CONFIG_PARAMETERS', '')} {_SPARE_INDEX_SETTINGS}".strip()
    return GitRunner(folder, env={**env, "GIT_INDEX_FILE": str(index), "GIT_CONFIG_PARAMETERS": settings})


def objects_in(folder: Path, alternate: Path) -> dict[str, str]:
    """Return the variables that have git store new objects in `folder`, and also read those in `alternate`."""
    # In a list of folders, git takes a colon for a separator unless the path is in quotes.
    quoted = '"' + str(alternate).replace("\\", "\\\\").replace('"', '\\"') + '"'
    return {"GIT_OBJECT_DIRECTORY": str(folder), "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted}


def listed(git: GitRunner, command: str, *arguments: str) -> list[str]:
    """Run a git command with `-z`, and return the entries that it prints."""
    return git.run(command, "-z", *arguments).split("\0")[:-1]


def ignored_paths(git: GitRunner) -> list[str]:
    """Return what git ignores. A folder that is ignored as a whole is one entry, which ends in a slash."""
    return listed(git, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")


def object_ids(git: GitRunner, names: Iterable[str]) -> list[str | None]:
    """Return the id that each name, such as a ref, stands for, or None if git knows no such object."""
    lines = git.run("cat-file", "--batch-check=%(objectname)", stdin="".join(f"{name}\n" for name in names))
    return [None if line.endswith(" missing") else line for line in lines.split("\n") if line]


def lines_with(pattern: str, listing: str) -> Iterator[str]:
    """Yield the entry of a `-z` listing around each match. This is many times quicker than to test every entry."""
    for found in re.finditer(pattern, listing):
        yield listing[listing.rfind("\0", 0, found.start()) + 1 : listing.index("\0", found.start())]


def changed_paths(git: GitRunner, *compared: str) -> dict[str, str]:
    """Return git's letter for each path outside `.kata/` that `git diff` finds changed with these arguments."""
    words = listed(git, "diff", "--name-status", "--no-renames", "--no-relative", *compared, *OUTSIDE_STATE)
    return dict(zip(words[1::2], words[0::2], strict=True))


def identity_options(git: GitRunner) -> tuple[str, ...]:
    """Return the options that let git commit as kata if it knows of no user."""
    if git.succeeds("var", "GIT_COMMITTER_IDENT") and git.succeeds("var", "GIT_AUTHOR_IDENT"):
        return ()
    return AS_KATA
