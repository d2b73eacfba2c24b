"""Store a repository's files at one moment as a git tree. New objects go in the store, not in the repository."""

import os
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from kata import KataError, NotFound
from kata_plugins.checks.api import SuiteFiles
from kata_plugins.git.api import (
    CACHE_FOLDERS,
    Git,
    GitRunner,
    ignored_paths,
    lines_with,
    listed,
    objects_in,
    on_index,
    present_work,
    spare_index,
)
from kata_plugins.proof.store import Store

LEFT_OUT = (".kata", *CACHE_FOLDERS)
_OWN_FILES = ("--", ".", *(f":(glob,exclude)**/{name}/**" for name in LEFT_OUT))
_IN_LEFT_OUT = re.compile(f"[\t/](?:{'|'.join(map(re.escape, LEFT_OUT))})/")
_NO_FILE = "000000"
_SUBMODULE = "160000"


class Version(NamedTuple):
    """One file of a tree, or its absence."""

    path: str
    mode: str
    id: str

    @property
    def exists(self) -> bool:
        return self.mode != _NO_FILE

    @property
    def is_regular(self) -> bool:
        return self.mode.startswith("100")


class Change(NamedTuple):
    """How one file differs between two trees."""

    old: Version
    new: Version

    @property
    def path(self) -> str:
        return self.new.path


class Snapshots:
    """Takes, reads and combines the trees of one repository. Paths start from its top."""

    def __init__(self, work_dir: Path) -> None:
        here = Git(work_dir)
        asked = ("--show-toplevel", "--git-common-dir", "--git-path", "objects", "--show-prefix")
        top, git_dir, objects, self.prefix = here.run("rev-parse", *asked).split("\n")
        if self.prefix and here.succeeds("check-ignore", "--quiet", "--no-index", "."):
            raise KataError(f"Git ignores {work_dir}.", code="git")
        self.top = Path(top)
        self._git_dir = (work_dir / git_dir).resolve()
        #: The name of the main checkout's folder.
        self.name = self._git_dir.parent.name if self._git_dir.name == ".git" else self.top.name
        self.store = Store(self._git_dir)
        #: Every folder that holds the objects of a snapshot.
        self.object_folders = [self.store.objects, (work_dir / objects).resolve()]
        self._env = objects_in(*self.object_folders)
        self._git = Git(self.top, env=self._env)
        self._texts: dict[str, str] = {}
        self._listings: dict[str, str] = {}
        self.store.objects.mkdir(exist_ok=True)

    def take(self) -> str:
        """Store the present files as a tree, and return its id."""
        with present_work(self.top, keep=self.store.objects) as work:
            # A file that is ignored or left out is not hidden from the runner.
            unlisted = [*ignored_paths(work.git), *work.left_out]
            files = [path for path in unlisted if not path.endswith("/") and ".kata/" not in path]
            work.add(filter(SuiteFiles().configures_runner, files))
            return work.tree

    def git_in(self, top: Path, index: Path) -> GitRunner:
        """Return a git of this repository that checks trees out in another folder.

        Only this repository knows its filters, such as Git LFS, and where a partial clone gets the files that it lacks.
        """
        return on_index(top, index, self._env | {"GIT_DIR": str(self._git_dir), "GIT_WORK_TREE": str(top)})

    def tree_of(self, name: str) -> str:
        """Return the id of the tree of a commit, a branch or a snapshot."""
        tree = self._git.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{tree}}", ok=(0, 1))
        if not tree:
            raise NotFound(f"Git knows no commit '{name:.200}'.", "In a shallow clone, fetch it first.")
        return tree

    def files(self, tree: str, ending: str = "") -> Iterator[Version]:
        """Yield the tree's files, without kata's state and caches. `ending` is a pattern for the end of their paths."""
        for line in lines_with(f"(?:{ending})\0", self._listing(tree)):
            about, path = line.split("\t", 1)
            yield Version(path, *about.split()[::2])

    def count_files(self, tree: str) -> int:
        return self._listing(tree).count("\0")

    def content_id(self, tree: str) -> str:
        """Return an id that two trees share if they differ only in kata's state."""
        return sha256(os.fsencode(self._listing(tree))).hexdigest()

    def _listing(self, tree: str) -> str:
        """Return git's list of the files as one text, which is many times quicker to search than to split."""
        if tree not in self._listings:
            listing = self._git.run("ls-tree", "-z", "-r", tree)
            if any(f"{name}/" in listing for name in LEFT_OUT):
                listing = "\0".join(filterfalse(_IN_LEFT_OUT.search, listing.split("\0")))
            self._listings[tree] = listing
        return self._listings[tree]

    def changes(self, old: str, new: str) -> list[Change]:
        words = listed(self._git, "diff-tree", "-r", "--no-renames", old, new, *_OWN_FILES)
        changes = []
        for entry, path in zip(words[::2], words[1::2], strict=True):
            old_mode, new_mode, old_id, new_id = entry[1:].split()[:4]
            changes.append(Change(Version(path, old_mode, old_id), Version(path, new_mode, new_id)))
        return changes

    def text(self, file: Version) -> str:
        """Return what a regular file holds, without its last newline. Anything else reads as empty."""
        if file.is_regular and file.id not in self._texts:
            self._texts[file.id] = self._git.run("cat-file", "blob", file.id)
        return self._texts.get(file.id, "")

    def rewritten(self, file: Version, text: str) -> Version:
        """Store another text for a file."""
        return file._replace(id=self._git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=f"{text}\n"))

    def with_files(self, tree: str, files: Iterable[Version]) -> str:
        """Return the tree with these versions in place of its own."""
        # Deletions go first, as a folder may have taken a file's name.
        entries = "".join(f"{one.mode} {one.id}\t{one.path}\0" for one in sorted(files, key=lambda one: one.exists))
        with spare_index(self.top, self._env) as git:
            git.run("read-tree", tree)
            git.run("update-index", "-z", "--replace", "--index-info", stdin=entries)
            return git.run("write-tree")

    def patch(self, change: Change) -> str:
        """Return the diff of a file that both trees have, with no lines of context."""
        return self._git.run("diff", "--no-ext-diff", "--no-color", "--unified=0", change.old.id, change.new.id)

    def left_out(self, tree: str) -> list[str]:
        """Return what the working tree has and a copy lacks: submodules, installed packages and ignored files."""
        submodules = [line.partition("\t")[2] for line in lines_with(f"{_SUBMODULE} commit ", self._listing(tree))]
        with spare_index(self.top, self._env) as git:
            git.run("read-tree", tree)
            return [*submodules, *listed(git, "ls-files", "--others", "--directory")]
