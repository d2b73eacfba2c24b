"""Find in git the commits with which people changed what runs wrote."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from kata import Run, RunFolder
from kata_plugins.git.api import Git, is_ancestor, target_ref

_MOST_COMMITS = 300
_MOST_BLAMED = 100
#: A commit of more files than this is a sweep, such as a formatter's, and is about no one place.
_MOST_FILES = 20
#: After this long, a change to a run's lines is new work, and no correction.
_SOON_SECONDS = 14 * 24 * 3600
_LONGEST_DIFF = 400
_BOT = re.compile(r"(?i)\bbot\b|dependabot|renovate|-actions\b")
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)


@dataclass(frozen=True)
class Commit:
    """A commit. Its id is not compared, so that it equals its copy after a rebase or a cherry-pick."""

    time: int
    subject: str
    author: str
    id: str = field(compare=False)
    files: list[str] = field(compare=False)


@dataclass(frozen=True)
class Edit:
    """A person's change to one file of a bet's work."""

    bet_id: str
    path: str
    commit: Commit


class History:
    """What some runs committed, and what people committed on their branches and their targets."""

    def __init__(self, git: Git, folders: list[RunFolder]) -> None:
        self._git = git
        #: The bet of each commit that a run made.
        self._own: dict[Commit, str] = {}
        self._on_branches: dict[Commit, str] = {}
        runs = [folder.run() for folder in folders]
        for run, folder in zip(runs, folders, strict=True):
            theirs = [one for old, new in _pushes(run, folder) for one in self._added(old, new)]
            self._on_branches |= dict.fromkeys(theirs, run.bet_id)
            tips = [f"refs/kata/{run.id}", f"refs/heads/{run.branch}", f"{run.landed_commit}^2"]
            commits = self._log("--first-parent", *tips, f"^{run.base_commit}")
            squash = self._log("--no-walk", run.landed_commit) if run.landed_commit else []
            # A run that builds on another has that one's commits too, so the older run keeps them.
            self._own = {one: run.bet_id for one in (*commits, *squash) if one not in theirs} | self._own
        targets = {target_ref(run, run.landed_in or run.target or "HEAD") for run in runs}
        self._on_targets = [one for one in self._log(*sorted(targets)) if one not in self._own | self._on_branches]

    def writers(self) -> dict[str, set[str]]:
        """Return the bets that changed each file."""
        found = defaultdict(set)
        for commit, bet_id in self._own.items():
            for path in commit.files:
                found[path].add(bet_id)
        return found

    def commits_by_people(self) -> Counter[str]:
        """Count people's commits to each file, also those from before the runs."""
        return Counter(
            path for one in (*self._on_targets, *self._on_branches) if _is_a_persons_edit(one) for path in one.files
        )

    def edits(self) -> Iterator[Edit]:
        """Yield each change on a run's branch, and each change on a target to lines that a run had just written."""
        for commit, bet_id in self._on_branches.items():
            yield from (Edit(bet_id, path, commit) for path in commit.files if _is_a_persons_edit(commit))
        times = defaultdict(list)
        for commit in self._own:
            for path in commit.files:
                times[path].append(commit.time)
        changes = [(commit, path) for commit in self._on_targets if _is_a_persons_edit(commit) for path in commit.files]
        soon = [(commit, path) for commit, path in changes if any(_is_soon(time, commit) for time in times[path])]
        for commit, path in soon[:_MOST_BLAMED]:
            yield from (Edit(bet_id, path, commit) for bet_id in self._bets_edited(commit, path))

    def excerpt(self, edit: Edit) -> str:
        """Return the start of the lines that an edit removed and added."""
        lines = self._diff(edit.commit, edit.path).partition("\n@@")[2].split("\n")
        return "\n".join(line.rstrip() for line in lines if line.startswith(("+", "-")))[:_LONGEST_DIFF]

    def _bets_edited(self, commit: Commit, path: str) -> list[str]:
        recent = {(one.time, one.subject): bet for one, bet in self._own.items() if _is_soon(one.time, commit)}
        since = f"--since={max(0, commit.time - _SOON_SECONDS - 1)} +0000"
        blame = self._text("blame", "--line-porcelain", "--no-textconv", "-w", since, f"{commit.id}^", "--", path)
        origins = re.findall(r"^author-time (\d+)$.*?^summary (.*?)$", blame, re.MULTILINE | re.DOTALL)
        bets = {number: recent.get((int(time), subject)) for number, (time, subject) in enumerate(origins, 1)}
        found = set()
        for hunk in _HUNK.finditer(self._diff(commit, path)):
            start, count = int(hunk[1]), int(hunk[2] or 1)
            found |= {bets.get(number) for number in range(start, start + count)}
            # Added lines count if they come in the midst of a run's.
            if count == 0 and bets.get(start) == bets.get(start + 1):
                found.add(bets.get(start))
        return sorted(filter(None, found))

    def _diff(self, commit: Commit, path: str) -> str:
        return self._text("diff-tree", "-p", "-U0", "--no-commit-id", commit.id, "--", f":(literal){path}")

    def _added(self, old: str, new: str) -> list[Commit]:
        """A branch that was rebased has the target's commits too, so it gives none."""
        return self._log("--first-parent", f"{old}..{new}") if is_ancestor(self._git, old, new) else []

    def _log(self, *revisions: str) -> list[Commit]:
        """Return the commits, newest first and without merges. Paths are from the project's folder."""
        options = (
            "--ignore-missing",
            "--no-merges",
            "--no-renames",
            "--relative",
            "--no-show-signature",
            "--name-only",
        )
        form = "--format=%x01%H%x00%at%x00%s%x00%an"
        limit = () if "--no-walk" in revisions else (f"--max-count={_MOST_COMMITS}",)
        commits = []
        for entry in f"\0{self._text('log', '-z', *options, *limit, form, *revisions, '--')}".split("\0\1")[1:]:
            commit_id, time, subject, author, *names = entry.split("\0")
            files = [
                name for name in (one.removeprefix("\n") for one in names) if name and not name.startswith(".kata/")
            ]
            commits.append(Commit(int(time or 0), subject, author, commit_id, files))
        return commits

    def _text(self, *arguments: str) -> str:
        return (self._git.ask(*arguments) or "").encode(errors="replace").decode()


def _pushes(run: Run, folder: RunFolder) -> Iterator[tuple[str, str]]:
    """Yield the commits before and after each time that someone else may have added to the run's branch."""
    yield f"refs/kata/{run.id}", f"refs/heads/{run.branch}"
    head = None
    for event in folder.events() if run.target else ():
        if event.type in ("pull-pushed", "pull-fetched", "pull-merged"):
            commit = (event.model_extra or {}).get("commit")
            if head and commit and event.type != "pull-pushed":
                yield head, commit
            head = commit


def _is_a_persons_edit(commit: Commit) -> bool:
    return not _BOT.search(commit.author) and len(commit.files) <= _MOST_FILES


def _is_soon(written_at: int, commit: Commit) -> bool:
    return 0 <= commit.time - written_at <= _SOON_SECONDS
