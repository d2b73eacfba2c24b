"""The mirror: a copy of a project's records in git's own folder, where no clean, stash or checkout reaches.

Its files are hard links where the file system has them. So keeping a file takes no space and no git process,
however long the file is, and a line that is added to a log is in both places at once.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from zlib import crc32

from kata_plugins.records.layout import NOTE_FOLDERS, RECORD_FOLDERS, files_in, method_files

_STAMP = "stamp"
#: This is true within `Mirror.lock`, where reading the store must not start another comparison.
holds_lock = ContextVar("holds_lock", default=False)


class Mirror:
    """The mirror of one project."""

    def __init__(self, kata_dir: Path, top: Path, git_dir: Path) -> None:
        self.kata_dir = kata_dir
        #: The top of the checkout.
        self.top = top
        self.git_dir = git_dir
        place = kata_dir.relative_to(top).as_posix()
        #: This tells the project from the others in its repository, and is the same in every clone.
        self.name = "records" if place == ".kata" else f"records-{crc32(os.fsencode(place)):08x}"
        self.path = git_dir / "kata" / self.name
        #: What each file of the project held before this object first changed it. None stands for no file.
        self.replaced: dict[str, bytes | None] = {}

    @classmethod
    def of(cls, kata_dir: Path) -> "Mirror | None":
        """Return the project's copy, which may not exist yet, or None outside a git repository."""
        for top in kata_dir.parents:
            git_dir = top / ".git"
            if os.path.isfile(git_dir):  # This is a linked worktree or a submodule.
                from kata_plugins.git.api import follow_pointer

                with suppress(OSError, ValueError):
                    git_dir = follow_pointer(git_dir)
            if os.path.exists(git_dir / "HEAD"):
                return cls(kata_dir, top, git_dir)
        return None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Surround every change to the copy and its ref. Take no lock of the store within this one."""
        from kata import hold_lock

        self.note_file("lock").parent.mkdir(parents=True, exist_ok=True)
        with hold_lock(self.note_file("lock")):
            token = holds_lock.set(True)
            try:
                yield
            finally:
                holds_lock.reset(token)

    def is_same(self, name: str) -> bool:
        """Return whether the project's file and the mirrored one have the same size and time, or are both absent."""
        return _version(self.kata_dir, name) == _version(self.path, name)

    def keep(self, name: str) -> None:
        """Make the mirrored file the same as the project's, if the project has it."""
        with suppress(FileNotFoundError):
            _link(self.kata_dir / name, self.path / name)

    def put_back(self, name: str) -> None:
        """Make the project's file the same as the mirrored one."""
        _link(self.path / name, self._in_project(name))

    def write(self, name: str, content: bytes | None) -> None:
        """Write a file in both places, or with None remove it."""
        from kata import replace_file

        if content is None:
            _remove(self.path / name)
            self.remove_from_project(name)
        else:
            replace_file(self._in_project(name), content)
            self.keep(name)

    def remove_from_project(self, name: str) -> None:
        """Remove the project's file, and leave the mirrored one."""
        _remove(self._in_project(name))

    def read(self, name: str) -> bytes | None:
        """Return the content of a mirrored file, or None if there is none."""
        file = self.path / name
        return file.read_bytes() if file.is_file() else None

    def _in_project(self, name: str) -> Path:
        """Return the path of a file of the project that is about to be changed, and note what it holds."""
        from kata import Store

        file = Store(self.kata_dir).files.safe(self.kata_dir / name)
        self.replaced.setdefault(name, file.read_bytes() if file.is_file() else None)
        return file

    def versions(self) -> dict[str, object]:
        """Return the size and the time of each mirrored record and file of the method, in both places."""
        names = method_files(self.path).union(*(files_in(self.path, folder) for folder in RECORD_FOLDERS))
        return {name: (_version(self.path, name), _version(self.kata_dir, name)) for name in names}

    def stamp(self) -> list[str]:
        """Return two texts. The first changes with git's index, and the second when a folder gains or loses a file."""
        folders = [_version(self.kata_dir, folder) for folder in (".", *NOTE_FOLDERS, *RECORD_FOLDERS)]
        return [str(_version(self.git_dir, "index")), str(folders)]

    def last_stamp(self) -> list[str]:
        """Return the stamp as it was when the project was last compared with the copy. It is empty before that."""
        try:
            return self.note_file(_STAMP).read_bytes().decode(errors="replace").split("\n")
        except FileNotFoundError:
            return []

    def save_stamp(self, stamp: list[str]) -> None:
        self.note_file(_STAMP).write_bytes("\n".join(stamp).encode())

    def note_file(self, name: str) -> Path:
        """Return the path of a file that is about the copy, and no part of it."""
        return self.path / "locks" / name


def _version(root: Path, name: str) -> tuple[int, int] | None:
    try:
        facts = os.lstat(os.path.join(root, name))
    except (FileNotFoundError, NotADirectoryError):
        return None
    return facts.st_size, facts.st_mtime_ns


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)
    with suppress(OSError):
        os.removedirs(file.parent)


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{os.urandom(8).hex()}.kata-tmp")
    try:
        try:
            os.link(source, temporary)
        except OSError:  # Not every file system has hard links, and git's folder may be on another.
            from shutil import copy2

            copy2(source, temporary)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
