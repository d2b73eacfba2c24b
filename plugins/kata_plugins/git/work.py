"""Decide which of a checkout's files are the work. Commits, tree ids, diffs, proofs and landing all ask here.

The work is every file that git does not ignore, outside `.kata/`, apart from leftovers. A leftover is the output of a
command that kata ran, or a new file that plainly is no work. It stays on disk, and counts as unchanged.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kata import KataError, warn
from kata_plugins.git.leftovers import TOO_LARGE, installed_folder, why_left_out
from kata_plugins.git.output_notes import OutputNotes
from kata_plugins.git.plumbing import changed_paths, lines_with, listed, objects_in, spare_index
from kata_plugins.git.running import GitRunner

_SUBMODULE_MODE = "160000"
_NO_MODE = "000000"
_MOST_NAMED = 10


class _Change(NamedTuple):
    """A path that differs from the last commit."""

    #: The mode and the id of its committed version. Both are zeros if it is new.
    mode: str
    id: str
    #: Whether the index has the present version already.
    is_staged: bool = False
    is_deleted: bool = False


class _Look(NamedTuple):
    """The work that has been read within `one_look`, by folder, and what closes it afterwards."""

    found: dict[Path, "Work"]
    cleanup: ExitStack


_look: ContextVar[_Look | None] = ContextVar("look", default=None)


@contextmanager
def one_look() -> Iterator[None]:
    """Within the block, read each checkout's files only once. This is for code that changes none, such as a page's."""
    with ExitStack() as cleanup:
        cleanup.callback(_look.reset, _look.set(_look.get() or _Look({}, cleanup)))
        yield


@contextmanager
def present_work(folder: Path, *, keep: bool | Path = False) -> Iterator["Work"]:
    """Yield the work in the checkout that holds `folder`. Raise a `KataError` where git can't tell.

    `keep` has its files stored in the repository, or in the given folder of objects. Otherwise they are only hashed,
    or within `one_look` are stored until that ends.
    """
    look = _look.get()
    if keep or look is None:
        with _read_work(folder, keep, stores=bool(keep)) as work:
            yield work
        return
    if folder not in look.found:
        look.found[folder] = look.cleanup.enter_context(_read_work(folder, keep, stores=True))
    yield look.found[folder]


@contextmanager
def _read_work(folder: Path, keep: bool | Path, *, stores: bool) -> Iterator["Work"]:
    here = GitRunner(folder)
    asked = ("--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "index", "--git-path", "objects")
    *places, algorithm, prefix = here.run("rev-parse", *asked, "--show-object-format", "--show-prefix").split("\n")
    if prefix and here.succeeds("check-ignore", "--quiet", "--no-index", "."):
        raise KataError(f"Git ignores {folder}, so it sees no change there.", code="git")
    top, git_dir, common_dir, index, objects = ((folder / place).resolve() for place in places)
    with TemporaryDirectory() as scratch:
        env = {} if keep is True else objects_in(keep or Path(scratch), objects)
        with spare_index(top, env, copy_of=index) as git:
            absent = _Change(_NO_MODE, "0" * (40 if algorithm == "sha1" else 64))
            notes = OutputNotes(top, git_dir, common_dir)
            yield Work(git, top, notes, absent, is_merging=(git_dir / "MERGE_HEAD").exists(), stores=stores)


class Work:
    """The work at one moment. Paths start from the top of the repository."""

    def __init__(
        self, git: GitRunner, top: Path, notes: OutputNotes, absent: _Change, *, is_merging: bool, stores: bool
    ) -> None:
        #: This runs at the top, on a spare index, and can read the trees that are made here.
        self.git = git
        self.top = top
        self.notes = notes
        self.is_merging = is_merging
        self._absent = absent
        self._stores = stores
        #: One line for each file, which has a letter, and for a tracked one its mode, id and stage.
        self._listing = self._list_files()
        changes = self._changes()
        in_state = set(filter(_is_state, changes))
        #: Why each leftover is one, in words that follow its name. A folder's name ends in a slash.
        self.left_out: dict[str, str] = {}
        #: The leftovers that a command wrote, and can write again.
        self.output: set[str] = set()
        left = in_state | self._find_leftovers({path: one for path, one in changes.items() if path not in in_state})
        self._to_undo = {path: changes[path] for path in left if changes[path] is not absent}
        self._work = {path: change for path, change in changes.items() if path not in left}

    @property
    def uncommitted(self) -> dict[str, str]:
        """The paths of the work that differ from the last commit, each with the id of its committed version."""
        return {path: change.id for path, change in self._work.items()}

    def name_leftovers(self) -> None:
        """Tell the person what is left out, and why."""
        paths = sorted(self.left_out)
        for path in paths[:_MOST_NAMED]:
            warn(f"{path} {self.left_out[path]}, so it is left out of the commit. It is still in {self.top}.")
        if more := paths[_MOST_NAMED:]:
            warn(f"{len(more)} more files are left out. `git status` in {self.top} lists them.")

    def repositories_without_commit(self) -> list[str]:
        """Return the new inner repositories that no tree can list."""
        inner = filter(self._is_repository, self._work)
        return [path for path in inner if not GitRunner(self.top / path).succeeds("rev-parse", "--verify", "HEAD")]

    def add(self, paths: Iterable[str]) -> None:
        """Count these files as work too. Call this before asking for a tree."""
        self._work |= dict.fromkeys(paths, self._absent)

    def tree_to_commit(self) -> str:
        """Return the tree of the work with the last commit's `.kata/`. Ask for no other tree before or after."""
        return self._write_tree(self._to_undo)

    @cached_property
    def tree(self) -> str:
        """The tree of the work with no `.kata/`."""
        tracked = [line.partition("\t")[2] for line in lines_with(r"\.kata/", self._listing)]
        state = filter(_is_state, [*tracked, *self._to_undo])
        return self._write_tree(self._to_undo | dict.fromkeys(state, self._absent))

    @cached_property
    def id(self) -> str:
        """The id of `tree`, except that an inner repository's own work stands in for its commit."""
        tree, stand_ins = self.tree, {}
        submodules = [line.partition("\t")[2] for line in lines_with(f" {_SUBMODULE_MODE} ", self._listing)]
        for path in {*submodules, *self._work}:
            if path and self._is_repository(path) and not _is_state(path):
                with present_work(self.top / path) as inner:
                    stand_ins[path] = _Change(_SUBMODULE_MODE, inner.id)
        self._set(stand_ins)
        return self.git.run("write-tree", "--missing-ok") if stand_ins else tree

    def changed_since(self, base: str) -> dict[str, str]:
        """Return git's letter for each path of the work that differs from a commit."""
        inner = {path: "A" if one.mode == _NO_MODE else "M" for path, one in self._work.items()}
        inner = {path: letter for path, letter in inner.items() if self._is_repository(path)}
        return dict(sorted((inner | changed_paths(self.git, "--end-of-options", base, self.tree)).items()))

    def _list_files(self) -> str:
        listing = "\0" + self.git.run(
            "ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard", "--exclude=.kata/"
        )
        # Git would not look at a file that is marked `assume-unchanged` or `skip-worktree`.
        # A marked file that is absent lies outside a sparse checkout, and has not been deleted.
        marked = re.findall(r"\0[a-zS] [^\t]*\t([^\0]*)", listing)
        present = [path for path in marked if os.path.lexists(self.top / path)]
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            self._update_index([flag], present)
        return listing

    def _changes(self) -> dict[str, _Change]:
        untracked = [path.rstrip("/") for path in re.findall(r"\0\? ([^\0]*)", self._listing)]
        changes = dict.fromkeys(untracked, self._absent)
        # What a merge has brought counts as committed.
        merged = set(
            listed(self.git, "diff", "--name-only", "--no-renames", "HEAD...MERGE_HEAD") if self.is_merging else ()
        )
        options = ("--porcelain=v2", "--untracked-files=no", "--no-renames", "--ignore-submodules=untracked")
        for line in listed(self.git, "status", *options):
            if line.startswith("u "):
                _, _, _, _, our_mode, _, _, _, our_id, _, path = line.split(" ", 10)
                changes[path] = _Change(our_mode, our_id)
            elif line.startswith("1 "):
                _, letters, _, head_mode, index_mode, mode, head_id, index_id, path = line.split(" ", 8)
                is_staged = letters[1] == "." and path not in changes
                is_deleted = mode == _NO_MODE and path not in changes
                if path not in merged:
                    changes[path] = _Change(head_mode, head_id, is_staged, is_deleted)
                elif not is_staged:
                    changes[path] = _Change(index_mode, index_id, is_deleted=is_deleted)
        return changes

    def _find_leftovers(self, changes: dict[str, _Change]) -> set[str]:
        """Return the paths among these that are leftovers, and note why in `left_out`."""
        left, is_tracked = set(), dict[str, bool]()
        for path, change in changes.items():
            is_new = change.mode == _NO_MODE
            folder = installed_folder(self.top, path) if is_new else None
            if folder and folder not in is_tracked:
                is_tracked[folder] = self.git.succeeds("rev-parse", "--verify", "--quiet", f"HEAD:{folder}")
            if folder and not is_tracked[folder]:
                self.left_out[folder] = "holds a cache or installed packages"
                self.output.add(folder)
            elif command := self.notes.writer_of(path, change.id):
                self.left_out[path] = f"was written by `{command:.60}`"
                self.output.add(path)
            elif is_new and (reason := self._why_left_out(path, changes)):
                self.left_out[path] = reason
            else:
                continue
            left.add(path)
        return left

    def _why_left_out(self, path: str, changes: dict[str, _Change]) -> str | None:
        """A large file that Git LFS stores is work, and so is a committed file that was moved."""
        reason = why_left_out(self.top, path)
        if reason is None or (reason == TOO_LARGE and listed(self.git, "check-attr", "filter", "--", path)[2] == "lfs"):
            return None
        deleted = {change.id for change in changes.values() if change.is_deleted}
        return None if deleted and self.git.ask("hash-object", "--", path) in deleted else reason

    def _write_tree(self, versions: dict[str, _Change]) -> str:
        """Have the spare index list the work and these versions of other files, and return its tree."""
        # The deleted come first, as a folder or a link may have taken the place of one.
        deleted = {path: self._absent for path, change in self._work.items() if change.is_deleted}
        self._set(versions | deleted)
        unlisted = {*deleted, *self.repositories_without_commit()}
        paths = [path for path, change in self._work.items() if not change.is_staged and path not in unlisted]
        self._update_index(["--add", "--remove", "--replace", *([] if self._stores else ["--info-only"])], paths)
        return self.git.run("write-tree", "--missing-ok")

    def _is_repository(self, path: str) -> bool:
        return not (self.top / path).is_symlink() and os.path.exists(self.top / path / ".git")

    def _set(self, versions: dict[str, _Change]) -> None:
        if versions:
            entries = "".join(f"{one.mode} {one.id}\t{path}\0" for path, one in versions.items())
            self.git.run("update-index", "-z", "--replace", "--index-info", stdin=entries)

    def _update_index(self, options: list[str], paths: list[str]) -> None:
        if paths:
            self.git.run("update-index", *options, "-z", "--stdin", stdin="".join(f"{path}\0" for path in paths))


def _is_state(path: str) -> bool:
    return "/.kata/" in f"/{path}"
