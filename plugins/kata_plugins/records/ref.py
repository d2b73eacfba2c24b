"""Store the mirrored records under a git ref, without the user's index, hooks, filters, name or signing key.

The ref's history has a commit for each sync that brought something. On top of them is at most one draft commit, which
each later change replaces.
"""

import os
from collections.abc import Iterable, Mapping
from io import BytesIO

from kata import KataError, checked_name, replace_file, warn
from kata_plugins.git.api import NO_HOOKS, Git
from kata_plugins.records.layout import all_records, is_record
from kata_plugins.records.mirror import Mirror

_DRAFT = "Keep kata's records"
_SYNCED = "Share kata's records"
#: Forges refuse a larger file.
_MOST_MIB = 100
_MOST_BYTES = _MOST_MIB * 1024 * 1024


class Ref:
    """The ref of one project. Whoever changes it holds the lock of the mirror."""

    def __init__(self, mirror: Mirror) -> None:
        self._kept = mirror
        self._git = Git(mirror.top)
        #: Its name on a remote.
        self.shared_name = f"refs/kata/{mirror.name}"
        # A linked worktree that has a project of its own must not write to the ref of another.
        is_linked = (mirror.git_dir / "commondir").exists()
        self.name = f"refs/worktree/kata/{mirror.name}" if is_linked else self.shared_name

    def exists(self) -> bool:
        return self._git.succeeds("rev-parse", "--verify", self.name)

    def fill_copy(self) -> None:
        """Give the mirror those of the ref's records that it lacks."""
        missing = {name: blob for name, blob in self.records().items() if not (self._kept.path / name).exists()}
        for name, content in read_blobs(self._git, missing).items():
            replace_file(self._kept.path / name, content)

    def records(self, commit: str | None = None, *, warn_of_others: bool = False) -> dict[str, str]:
        """Return the blob of each record in a commit, by default the ref's. Whatever else it holds is left out."""
        commit = commit or self._tip()[0]
        listing = self._git.run("ls-tree", "-r", "-z", "--long", "--full-tree", commit) if commit else ""
        found, others = {}, []
        for line in listing.split("\0")[:-1]:
            facts, _, name = line.partition("\t")
            mode, _, blob, size = facts.split()
            if mode in ("100644", "100755") and size.isdigit() and int(size) <= _MOST_BYTES and _can_share(name):
                found[name] = blob
            else:
                others.append(name)
        if others and warn_of_others:
            warn(f"{len(others)} file(s) on the remote are no records, or are too large, such as {others[0]!r:.200}.")
        return found

    def last_synced(self) -> str | None:
        """Return the commit of the last sync."""
        return self._tip()[1]

    def unshared(self) -> set[str]:
        """Return the records that have been added or changed since the last sync."""
        synced = self.last_synced()
        before, blobs = self.records(synced) if synced else {}, self._hash(all_records(self._kept.path))
        return {name for name, blob in blobs.items() if before.get(name) != blob}

    def store(self, names: Iterable[str]) -> None:
        """Replace the draft commit with one that has these records as they now are."""
        try:
            tip, synced = self._tip()
        except KataError:
            return  # Git is not installed, or refuses the folder. The next sync stores everything.
        names = list(filter(_can_share, names))
        blobs = self._hash(names)
        self._commit(_DRAFT, [synced] if synced else [], tip, {name: blobs.get(name) for name in names})

    def commit_for_sync(self, theirs: str | None) -> str | None:
        """Point the ref at a commit that has all the records and descends from `theirs`. Return it, if there is one."""
        known = list(filter(None, (theirs, self.last_synced())))
        parents = self._git.run("merge-base", "--independent", *known).split() if known else []
        start = theirs if theirs in parents else next(iter(parents), None)
        names = all_records(self._kept.path)
        before, blobs = self.records(start) if start else {}, self._hash(filter(_can_share, names))
        if left_out := sorted(names - blobs.keys()):
            cause = f"are over {_MOST_MIB} MiB or have a name that Windows refuses"
            warn(f"{len(left_out)} file(s) are not shared, as they {cause}, such as {left_out[0]!r}.")
        changes: dict[str, str | None] = {name: blob for name, blob in blobs.items() if before.get(name) != blob}
        changes |= dict.fromkeys(before.keys() - names)
        if changes or len(parents) > 1:
            return self._commit(_SYNCED, parents, start, changes)
        if start:
            self._git.run(*NO_HOOKS, "update-ref", self.name, start, detach=True)
        return start

    def _tip(self) -> tuple[str | None, str | None]:
        """Return the ref's commit, and the newest one that is no draft."""
        facts = self._git.run("for-each-ref", "--format=%(objectname)%00%(parent)%00%(subject)", self.name)
        if not facts:
            return None, None
        commit, parent, subject = facts.split("\0")
        return commit, (parent.partition(" ")[0] or None) if subject == _DRAFT else commit

    def _hash(self, names: Iterable[str]) -> dict[str, str]:
        """Give git the content of those of the records that exist and are within the limit. Return their blobs."""
        files = {name: self._kept.path / name for name in names}
        files = {name: file for name, file in files.items() if file.is_file() and file.stat().st_size <= _MOST_BYTES}
        paths = "".join(f"{_quoted(file.as_posix())}\n" for file in files.values())
        blobs = self._git.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths).split()
        return dict(zip(files, blobs, strict=True))

    def _commit(self, subject: str, parents: list[str], start: str | None, changes: Mapping[str, str | None]) -> str:
        """Point the ref at a new commit, with the files of `start` and these changes. None removes a file."""
        lines = [f"commit {self.name}", "mark :1", "committer kata <kata@localhost> now"]
        lines += [f"data {len(subject)}", subject, *(f"merge {parent}" for parent in parents)]
        if start:
            lines.append(f'M 040000 {self._git.run("rev-parse", f"{start}^{{tree}}")} ""')
        lines += [f"M 100644 {blob} {name}" if blob else f"D {name}" for name, blob in changes.items()]
        stream = "\n".join([*lines, "", "get-mark :1", ""])
        options = ("--quiet", "--force", "--date-format=now")
        return self._git.run(*NO_HOOKS, "fast-import", *options, stdin=stream, detach=True)


def read_blobs(git: Git, blobs: Mapping[str, str]) -> dict[str, bytes]:
    """Return the content of each blob that the repository has, under the same key."""
    wanted = "".join(f"{blob}\n" for blob in blobs.values())
    output = BytesIO(os.fsencode(git.run("cat-file", "--batch=%(objectsize)", stdin=wanted)) if blobs else b"")
    contents = {}
    for key in blobs:
        size = output.readline().strip()
        if size.isdigit():
            contents[key] = output.read(int(size))
            output.readline()
    return contents


def _can_share(name: str) -> bool:
    """Return whether a path is that of a record, and is safe to write on every system."""
    try:
        for part in name.split("/"):
            checked_name(part)
    except KataError:
        return False
    return is_record(name)


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
