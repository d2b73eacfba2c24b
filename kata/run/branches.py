"""Ask git whether the work on runs' branches has landed, however it was merged."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import cast, get_args

from kata.errors import KataError
from kata.models.run import Run
from kata.models.run_views import Landing, LandingState
from kata.store.disk import replace_file
from kata.workspace import Workspace


def landings(workspace: Workspace, runs: Iterable[Run]) -> dict[str, Landing]:
    """By run id. A run that works in place has none, nor has any where git can't tell."""
    begun = [run for run in runs if run.status != "pending"]
    on_branches = [run for run in begun if run.branch and run.work_dir not in (None, ".")]
    on_branches += _on_branches_of_old_driver(workspace, [run for run in begun if run.work_dir is None])
    found: dict[str, Landing] = {}
    if not on_branches:
        return found
    with suppress(KataError):
        target = _Target(workspace.store.path.parent)
        for run, tip in zip(on_branches, target.tips(on_branches), strict=True):
            found[run.id] = Landing(branch=run.branch or "", target=target.name, tip=tip, state=target.state(run, tip))
    return found


def _on_branches_of_old_driver(workspace: Workspace, runs: list[Run]) -> list[Run]:
    """Kata 0.1.0 did not record a run's branch, but ended its name with the start of the run's id."""
    if not runs or not (workspace.store.path / "worktrees").is_dir():
        return []
    from kata.git import Git

    names = Git(workspace.work_dir).ask("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/kata/") or ""
    by_run = {name[-8:]: name for name in names.split()}
    found = [run.replace(branch=by_run[run.id[:8]]) for run in runs if run.id[:8] in by_run]
    return [run.replace(base_commit=first_commit_of(workspace.work_dir, run.branch or "")) for run in found]


def first_commit_of(folder: Path, branch: str) -> str | None:
    """Where the branch was made, as long as git's log of it goes back that far. Kata 0.1.0 recorded no base."""
    from kata.git import Git

    log = Git(folder).ask("reflog", "show", "--format=%H %gs", f"refs/heads/{branch}", "--") or ""
    commit, _, how = log.rpartition("\n")[2].partition(" ")
    return commit if how.startswith("branch: Created from") else None


class _Target:
    """What the main checkout is on."""

    def __init__(self, folder: Path) -> None:
        from kata.git import Git  # Here, since `step next` starts no program.

        git = self._git = Git(folder)
        places = git.run("rev-parse", "--git-common-dir", "HEAD", "--symbolic-full-name", "HEAD")
        git_dir, self._commit, ref = places.split("\n")
        self.name = ref.removeprefix("refs/heads/")
        #: An answer takes several git commands, so each run's last one is kept, with the commits that it is about.
        self._answers = folder / git_dir / "kata-landings"
        self._descends_from = cache(lambda commit: git.succeeds("merge-base", "--is-ancestor", commit, self._commit))

    def tips(self, runs: list[Run]) -> list[str | None]:
        """The driver's own ref stands in for a branch that was deleted."""
        refs = "".join(f"refs/heads/{run.branch}\nrefs/kata/{run.id}\n" for run in runs)
        lines = self._git.run("cat-file", "--batch-check=%(objectname)", stdin=refs).split("\n")
        commits = [None if line.endswith(" missing") else line for line in lines]
        return [branch or kept for branch, kept in zip(commits[0::2], commits[1::2], strict=True)]

    def state(self, run: Run, tip: str | None) -> LandingState:
        if tip is None:
            return "missing"
        if tip == run.base_commit:
            return "empty"
        if run.branch == self.name:
            return "unlanded"  # Checking a branch out does not land it.
        state, about = self._last_answer(run, tip)
        if state and about == self._commit:
            return state
        if state != "landed" or not self._descends_from(about):
            state = self._work_out(run.base_commit, tip)
        with suppress(OSError, KataError):  # The repository may be read-only.
            replace_file(self._answers / run.id, f"{tip} {self._commit} {state}".encode())
        return state

    def _last_answer(self, run: Run, tip: str) -> tuple[LandingState | None, str]:
        """The state that was found for this tip, and the target's commit at the time."""
        with suppress(OSError, ValueError):
            its_tip, target, said = (self._answers / run.id).read_text(encoding="ascii").split()
            if its_tip == tip and said in get_args(LandingState):
                return cast(LandingState, said), target
        return None, ""

    def _work_out(self, base: str | None, tip: str) -> LandingState:
        if base and self._git.changed_files(base, tip) == {}:
            return "empty"
        if self._git.holds(tip, self._commit, base=base):
            return "landed"
        if base and not self._git.holds(base, self._commit):
            base = None  # What it builds on would come along.
        with suppress(KataError):  # As when the two have no history in common.
            if self._git.trial_merge(tip, self._commit, base=base).conflicts:
                return "conflict"
        return "unlanded"
