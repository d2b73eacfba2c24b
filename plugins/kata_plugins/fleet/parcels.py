"""Carry a job between machines as a chain of commits on one of kata's refs. Each commit holds one `Parcel`.

A push succeeds only if the ref is still where its pusher last saw it, so a worker that was replaced can't write.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from threading import Lock
from typing import Annotated

import msgspec

from kata import KataError
from kata_plugins.drive.api import Status
from kata_plugins.git.api import NO_HOOKS, Git

_REFS = "refs/kata/fleet/"
_MOST_BYTES = 512 * 1024 * 1024
_SECONDS_TO_ANSWER = 30

ObjectId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{40,64}\Z")]


class WorktreeState(msgspec.Struct, frozen=True):
    """The commit that a worktree is on, and its uncommitted work."""

    tip: ObjectId
    #: The tree of the worktree's files, if they differ from the tip's.
    tree: ObjectId | None = None
    #: The other side of a merge that is in progress.
    merging: ObjectId | None = None


class Ending(msgspec.Struct):
    status: Status
    message: str
    is_at_a_gate: bool = False


class Parcel(msgspec.Struct):
    """All that one machine sends another about a job at one time."""

    work: WorktreeState
    #: The run's files, as `project.loans.files` gives them.
    files: dict[str, bytes] = {}
    #: The first parcel of a chain has the method and the job's other inputs, by their paths in `.kata/`.
    context: dict[str, bytes] = {}
    #: Which of Temporal's attempts sent it. The coordinator's is 0.
    attempt: int = 0
    worker: str = ""
    #: Only the last parcel of a chain has an ending.
    ending: Ending | None = None


class JobRevoked(Exception):
    """The job has been cancelled, or another worker has taken it over."""


class Remote:
    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self._folder = folder
        self._git = Git(folder)
        self._lock = Lock()
        self._tips: dict[str, str] = {}
        self._next_look = 0.0

    def tips(self) -> dict[str, str]:
        """Return each job's newest commit, by the job's id."""
        asking = Git(self._folder, timeout=_SECONDS_TO_ANSWER)
        lines = self._talk(asking, "ls-remote", "--", self.name, f"{_REFS}*").splitlines()
        return {ref.removeprefix(_REFS): commit for commit, ref in (line.split("\t") for line in lines)}

    def recent_tip(self, job: str) -> str | None:
        """Return a job's newest commit from a listing that all jobs share, renewed about once a second or slower."""
        with self._lock:
            started = time.monotonic()
            if started >= self._next_look:
                try:
                    self._tips = self.tips()
                finally:
                    self._next_look = time.monotonic() + min(max(0.5, 5 * (time.monotonic() - started)), 10)
            return self._tips.get(job)

    def fetch(self, job: str) -> None:
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
        self._talk(self._git, "fetch", *options, "--", self.name, _REFS + job)

    def read(self, commit: str) -> Parcel:
        try:
            if int(self._git.run("cat-file", "-s", f"{commit}:parcel")) > _MOST_BYTES:
                raise KataError("It is larger than 512 MiB.")
            content = os.fsencode(self._git.run("cat-file", "blob", f"{commit}:parcel"))
            return msgspec.msgpack.decode(content, type=Parcel)
        except (KataError, msgspec.DecodeError) as cause:
            raise KataError(f"The parcel in commit {commit} can't be read. {cause}", code="refused-work") from None

    def wrap(self, parcel: Parcel, parents: Iterable[str]) -> str:
        """Return a new commit that holds the parcel. Pushing it also sends the parcel's work and `parents`."""
        content = msgspec.msgpack.encode(parcel)
        if len(content) > _MOST_BYTES:
            raise KataError("The run's records are larger than 512 MiB, which is too much for a fleet.")
        work = parcel.work
        first, *others = dict.fromkeys(filter(None, [*parents, work.tip, work.merging]))
        header = ["commit refs/kata/draft", "mark :1", "committer kata <kata@localhost> now", "data 0", f"from {first}"]
        header += [*(f"merge {parent}" for parent in others), "deleteall"]
        header += [f"M 040000 {work.tree} work"] if work.tree else []
        # A newline is added, since `Git.run` drops one when reading. The reset keeps git from writing the ref.
        header += ["M 100644 inline parcel", f"data {len(content) + 1}", os.fsdecode(content)]
        stream = "\n".join([*header, "", "get-mark :1", "reset refs/kata/draft", ""])
        return self._git.run(*NO_HOOKS, "fast-import", "--quiet", "--date-format=now", stdin=stream)

    def push(self, job: str, commit: str, *, after: str | None) -> None:
        """Push the job's ref. Raise `JobRevoked` unless it is still at `after`. With None, overwrite it."""
        lease = "--force" if after is None else f"--force-with-lease={_REFS}{job}:{after}"
        try:
            self._push(lease, "--", self.name, f"{commit}:{_REFS}{job}")
        except KataError as error:
            tip = self.tips().get(job)
            if after is not None and tip not in (after, commit):
                raise JobRevoked from None
            if tip != commit:
                # The remote has just answered, so this is no outage.
                raise KataError(error.message, error.hint, code="push-refused") from None

    def delete(self, job: str) -> None:
        self._push("--", self.name, f":{_REFS}{job}")

    def _push(self, *arguments: str) -> None:
        # A user's settings could otherwise push tags or submodules as well.
        self._talk(self._git, "push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", *arguments)

    def _talk(self, git: Git, *arguments: str) -> str:
        try:
            return git.exchange(*arguments)
        except KataError as error:
            hint = "Every machine of the fleet must be able to fetch from it and push to it. See --remote."
            raise KataError(
                f"The git remote '{self.name}' can't be used. {error.message}", hint, code="remote"
            ) from None
