"""`kata sync`: exchange the records with a git remote."""

import random
import time

import click

from kata import Invocation, KataError, Model, Project, hold_lock, writing
from kata_plugins.git.api import Git
from kata_plugins.records.cycles import join_begun_cycles
from kata_plugins.records.incoming import merge_incoming
from kata_plugins.records.layout import run_ids
from kata_plugins.records.mirror import Mirror
from kata_plugins.records.ref import Ref
from kata_plugins.records.restore import restore
from kata_plugins.records.spare_runs import settle_spare_runs
from kata_plugins.records.unmasked import mask_records

_TRIES = 10
_AGAIN = "Nothing was lost. Repeat `kata sync` when that is put right."
# A user's settings could otherwise bring tags or submodules along, or leave the files' content behind.
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_PUSH = ("push", "--quiet", "--no-follow-tags", "--no-recurse-submodules")


class Synced(Model):
    """What a sync did."""

    remote: str
    ref: str
    #: How many files changed here, and how many on the remote.
    received: int
    sent: int


@click.command()
@click.option("--remote", metavar="NAME", help="The git remote. By default it is origin, or else the only one.")
@click.pass_obj
def sync(kata: Invocation, remote: str | None) -> None:
    """Exchange runs, cycles and cooldowns with a git remote."""
    done = sync_records(kata.project, remote)
    kata.reply(done, f"Synced with {done.remote}: {done.received} file(s) received, {done.sent} sent.")


def sync_records(project: Project, remote: str | None = None) -> Synced:
    """Merge the remote's records into the project's, and push the result."""
    project.require_a_person("sync the records")
    mirror = Mirror.of(project.kata_dir)
    if mirror is None:
        message = f"{project.kata_dir.parent} is not in a git repository, so there is no remote to sync with."
        raise KataError(message, "Run `git init`, then `git remote add origin URL`.", code="no-remote")
    other = _Remote(mirror, remote)
    with writing(mirror.path):
        restore(mirror, run_ids(mirror.kata_dir) | run_ids(mirror.path))
        with hold_lock(mirror.note_file("sync.lock")):
            mask_records(project, mirror, Ref(mirror).unshared())
            return _exchange(project, mirror, other)


def _exchange(project: Project, mirror: Mirror, remote: "_Remote") -> Synced:
    ref, git = Ref(mirror), Git(mirror.top)
    received: set[str] = set()
    for attempt in range(_TRIES):
        time.sleep(random.uniform(0, 0.1 * attempt))
        theirs, last = remote.fetch(), ref.last_synced()
        base = git.run("merge-base", last, theirs, ok=(0, 1)) if last and theirs else None
        before = ref.records(theirs, warn_of_others=theirs != base) if theirs else {}
        if theirs:
            received |= merge_incoming(project, mirror, ref.records(base) if base else {}, before)
        settle_spare_runs(project, mirror)
        join_begun_cycles(project)
        with mirror.lock():
            ours = ref.commit_for_sync(theirs)
        if ours is None or ours == theirs or remote.push(ours, after=theirs):
            sent = {name for name, _ in before.items() ^ ref.records(ours).items()}
            return Synced(remote=remote.name, ref=ref.shared_name, received=len(received), sent=len(sent))
    raise KataError(f"The records on '{remote.name}' kept changing.", "Nothing was lost. Try again.", code="busy")


class _Remote:
    """The project's ref on a git remote."""

    def __init__(self, mirror: Mirror, name: str | None) -> None:
        self._git = Git(mirror.top)
        self._ref = Ref(mirror).shared_name
        known = self._git.run("remote").split()
        self.name = name or (known[0] if len(known) == 1 else "origin")
        if self.name not in known:
            hint = f"Choose one with --remote: {', '.join(known)}." if known else "Run `git remote add origin URL`."
            raise KataError(f"The repository has no remote named '{self.name}'.", hint, code="no-remote")

    def fetch(self) -> str | None:
        """Return the ref's commit, now in this repository, or None if the remote has no records yet."""
        tip = self._tip()
        if tip:
            self._exchange(*_FETCH, "--no-filter", "--", self.name, self._ref)
        return tip

    def push(self, commit: str, *, after: str | None) -> bool:
        """Push without force. Return False if somebody else has moved the ref from `after` meanwhile."""
        try:
            self._exchange(*_PUSH, "--", self.name, f"{commit}:{self._ref}")
        except KataError as error:
            if self._tip() != after:
                return False
            message = f"The records of '{self.name}' are merged here, but yours were refused. {error.__cause__}"
            raise KataError(message, _AGAIN, code="push-refused") from None
        return True

    def _tip(self) -> str | None:
        lines = self._exchange("ls-remote", "--", self.name, self._ref).splitlines()
        return next((commit for commit, ref in map(str.split, lines) if ref == self._ref), None)

    def _exchange(self, *arguments: str) -> str:
        try:
            return self._git.exchange(*arguments)
        except KataError as error:
            raise KataError(
                f"The remote '{self.name}' can't be used. {error.message}", _AGAIN, code="remote"
            ) from error
