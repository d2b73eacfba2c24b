"""Make git worktrees, and find them again after a crash or after the project was moved or copied."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Lock

from platformdirs.unix import Unix

from kata import Project
from kata_plugins.execution.api import execution_of
from kata_plugins.git.command import Git
from kata_plugins.git.locate import follow_pointer, linked_trees
from kata_plugins.git.plumbing import NO_HOOKS
from kata_plugins.git.setup import set_up_worktree
from kata_plugins.sandbox.api import Sandbox

INCOMPLETE_MARK = "kata has not finished making it"
#: Git can't add two worktrees to a repository at once.
_ADDING = Lock()


class Worktrees:
    """Makes, finds and removes the worktrees of one project."""

    def __init__(self, project: Project, *, set_up: bool = True) -> None:
        """With `set_up` false, a worktree gets only the files that git tracks."""
        self._project = project
        self._sets_up = set_up
        self._git = Git(project.work_dir)
        places = self._git.run("rev-parse", "--show-toplevel", "--git-common-dir", "--show-prefix").split("\n")
        self._top = Path(places[0])
        #: Git's record of each worktree is a folder in here.
        self._records = (project.work_dir / places[1] / "worktrees").resolve()
        #: The path from the top of the repository to the project.
        self._prefix = places[2]

    def find(self, name: str, last_seen: Path | None = None) -> Path | None:
        """Return the top of this repository's worktree of that name, and repair its links to git."""
        places = [self._project.kata_dir / "worktrees" / name, *self._taken_places(name)]
        if last_seen:
            places += [folder for folder in (last_seen, *last_seen.parents) if folder.name.startswith(name)]
        return next((place for place in places if self._adopt(place)), None)

    def open(self, name: str, branch: str, last_seen: Path | None, sandbox: Sandbox | None) -> Path:
        """Return the project's folder in a worktree that is set up. If there is none, make one on `branch`."""
        place = self.find(name, last_seen)
        if place and self._is_half_made(place):
            self.remove(place)
            place = None
        return self._set_up(place or self._add(name, branch, sandbox), sandbox)

    @contextmanager
    def temporary(self, name: str, commit: str, sandbox: Sandbox | None) -> Iterator[Path]:
        """Yield the project's folder in a detached worktree, then remove it. A leftover of that name is replaced."""
        if left := self.find(name):
            self.remove(left)
        place = self._add(name, commit, sandbox, "--detach")
        try:
            yield self._set_up(place, sandbox)
        finally:
            self.remove(place)

    def remove(self, place: Path) -> None:
        """Remove a worktree with all that it holds. It is marked first, so that a half-removed one is recognised."""
        record = _record_of(place)
        if record and record.parent == self._records:
            (record / "locked").write_text(INCOMPLETE_MARK, encoding="utf-8")
            for entry in [entry for entry in place.iterdir() if entry.name != ".git"]:
                if entry.is_dir() and not entry.is_symlink():
                    shutil.rmtree(entry)
                else:
                    entry.unlink()
            with _ADDING:
                self._git.run("worktree", "remove", "--force", "--force", str(place))

    def _home(self) -> Path:
        chosen = execution_of(self._project.config).worktree_dir
        # This is used on macOS too, where the space in `Application Support` would break make and node-gyp.
        folder = os.path.expanduser(chosen.replace("{{stateDir}}", Unix("kata").user_state_dir))
        return (self._project.kata_dir.parent / folder).resolve()

    def _places(self, name: str) -> Iterator[Path]:
        """Yield the places to try. A copy of the project has the same runs, so the original may have the first."""
        home = self._home()
        return (home / (name if number == 1 else f"{name}-{number}") for number in count(1))

    def _taken_places(self, name: str) -> list[Path]:
        """Return the places of that name: in the present folder for worktrees, and wherever git lists one."""
        home = self._home()
        listed = [place for place in linked_trees(self._records.parent) if re.fullmatch(rf"{name}(-\d+)?", place.name)]
        return [home / name, *sorted(home.glob(f"{name}-[0-9]*")), *listed]

    def _adopt(self, place: Path) -> bool:
        """Return whether the worktree is this repository's, and repair its links if the project was moved or copied.

        `git worktree repair` is no use here, since in a copy it would take the worktree away from the original.
        """
        named = _record_of(place)
        if named is None:
            return False
        own = self._records / named.name
        has_come_along = place.is_relative_to(self._top) or not named.exists()
        if not own.is_dir() or (named != own and not has_come_along):
            return False
        if named != own:
            (own / "gitdir").write_bytes(os.fsencode(f"{place.as_posix()}/.git\n"))
            (place / ".git").write_bytes(os.fsencode(f"gitdir: {own.as_posix()}\n"))
        return True

    def _is_half_made(self, place: Path) -> bool:
        record = self._records / (_record_of(place) or place).name
        lock = record / "locked"
        return not (record / "index").exists() or (lock.exists() and INCOMPLETE_MARK.encode() in lock.read_bytes())

    def _add(self, name: str, commit: str, sandbox: Sandbox | None, *options: str) -> Path:
        if self._home() == self._project.kata_dir.resolve() / "worktrees":
            self._project.private_folder("worktrees")
        place = next(place for place in self._places(name) if not place.exists() or not any(place.iterdir()))
        with _ADDING:
            # Git may still list a worktree that is gone, or is the original project's, with this branch or place.
            force = ["--force", "--force"] if not self._is_checked_out(commit) else []
            lock = ("--lock", "--reason", INCOMPLETE_MARK)
            # A hook can be confined to the new tree only once that exists.
            hooks = NO_HOOKS if sandbox else ()
            self._git.run(*hooks, "worktree", "add", "--quiet", *force, *lock, *options, str(place), commit)
            if sandbox:
                head = Git(place).run("rev-parse", "HEAD")
                hook = ("hook", "run", "--ignore-missing", "post-checkout", "--", "0" * len(head), head, "1")
                Git(place, sandbox=sandbox.online()).run(*hook)
            self._git.run("worktree", "unlock", str(place))
        return place

    def _is_checked_out(self, branch: str) -> bool:
        """Return whether the branch is checked out in a checkout that exists and belongs to this repository."""
        holder = self._git.run("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
        if not holder or not Path(holder, ".git").exists():
            return False
        record = _record_of(Path(holder))
        return record is None or record.parent == self._records

    def _set_up(self, place: Path, sandbox: Sandbox | None) -> Path:
        folder = place / self._prefix
        folder.mkdir(parents=True, exist_ok=True)
        if self._sets_up:
            set_up_worktree(self._project, self._top, place, folder, sandbox and sandbox.on(folder).online())
        return folder


def _record_of(place: Path) -> Path | None:
    """Return the folder that a linked worktree's `.git` file points to."""
    link = place / ".git"
    return follow_pointer(link) if link.is_file() else None
