"""Ask git whether the work on runs' branches has landed, however it was merged."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import cast, get_args

from kata import KataError, Landing, LandingState, Run, replace_file
from kata_plugins.git.command import Git
from kata_plugins.git.merges import is_ancestor, is_reverted, merge_work
from kata_plugins.git.plumbing import object_ids
from kata_plugins.git.work import present_work

#: In a worktree that a landing has merged into, this symbolic ref names the target, which may not be checked out.
MERGED_TARGET = "refs/worktree/kata-target"


def target_ref(run: Run, name: str) -> str:
    """Return the full ref of a landing's `target`."""
    if name == "HEAD":
        return name
    return f"refs/remotes/{name}" if _is_on_its_remote(run, name) else f"refs/heads/{name}"


def _is_on_its_remote(run: Run, name: str | None) -> bool:
    return bool(run.target and name and name.startswith(f"{run.target.partition('/')[0]}/"))


def landings(root: Path, runs: list[Run], target: str | None = None) -> dict[str, Landing]:
    """Return, by run id, whether each run's work has reached `target`, as far as git can tell.

    The default is the branch that the run has landed in or is for, if this clone has it, or else that of `root`.
    """
    by_target = defaultdict(list)
    for run in runs:
        by_target[target_ref(run, target or run.landed_in or run.target or "HEAD")].append(run)
    found: dict[str, Landing] = {}
    for ref, its_runs in by_target.items():
        with suppress(KataError):
            try:
                branch = _Target(root, ref)
            except KataError:
                branch = _Target(root, "HEAD")
            found |= branch.landings(its_runs)
    return found


class _Target:
    """A branch that work lands in, at its present commit."""

    def __init__(self, folder: Path, ref: str) -> None:
        git = self._git = Git(folder)
        places = git.run("rev-parse", "--git-common-dir", ref, "--symbolic-full-name", ref)
        git_dir, self._commit, full_name = places.split("\n")
        self._name = full_name.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        #: An answer takes several git commands, so each run's last one is kept, with the commits that it is about.
        self._answers = folder / git_dir / "kata-landing-states"
        self._descends_from = cache(lambda commit: is_ancestor(git, commit, self._commit))
        self._changed_since = cache(lambda commit: set(git.changed_files(commit, self._commit) or ()))

    def landings(self, runs: list[Run]) -> dict[str, Landing]:
        # The driver's own ref stands in for a branch that was deleted.
        refs = [ref for run in runs for ref in (f"refs/heads/{run.branch}", f"refs/kata/{run.id}")]
        commits = object_ids(self._git, refs)
        tips = [branch or kept for branch, kept in zip(commits[0::2], commits[1::2], strict=True)]
        return {run.id: self._landing(run, tip) for run, tip in zip(runs, tips, strict=True)}

    def _landing(self, run: Run, tip: str | None) -> Landing:
        target = self._name
        state: LandingState = "missing"
        if tip is None and run.landed_in:
            target, state = run.landed_in, self._state_without_branch(run)
        elif tip and run.landed_in == target and _is_on_its_remote(run, target):
            # The forge has merged it, perhaps with commits that this clone's branch lacks.
            state = "reverted" if self._state(run, run.base_commit, tip) == "reverted" else "landed"
        elif tip and tip == run.base_commit:
            state = "unlanded" if self._has_work_to_commit(run) else "empty"
        elif tip and run.branch == self._name:
            state = "unlanded"  # Checking a branch out does not land it.
        elif tip:
            state = self._state(run, run.base_commit, tip)
        return Landing(branch=run.branch or "", target=target, tip=tip, state=state)

    def _has_work_to_commit(self, run: Run) -> bool:
        """Return whether finished work for a pull request is still in its worktree, where landing will commit it."""
        if not (run.target and run.status == "completed"):
            return False
        folder = self._git.ask("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{run.branch}")
        if not (folder and Path(folder).is_dir()):
            return False
        with present_work(Path(folder)) as work:
            return bool(work.changed_since("HEAD"))

    def _state_without_branch(self, run: Run) -> LandingState:
        """Believe the run's record, as for a teammate's run. If its merge is here, look for a revert of that."""
        commit = run.landed_commit
        if commit is None or not self._descends_from(commit):
            return "landed"
        tip = self._git.ask("rev-parse", "--verify", "--quiet", f"{commit}^2")
        state = self._state(run, run.base_commit, tip) if tip else self._state(run, f"{commit}^", commit)
        return "reverted" if state == "reverted" else "landed"

    def _state(self, run: Run, base: str | None, tip: str) -> LandingState:
        work = f"{base}..{tip}"
        state, about = self._last_answer(run, work)
        if state and about == self._commit:
            return state
        if state not in ("landed", "reverted") or not self._descends_from(about):
            state = self._compute_state(base, tip)
        elif base and not self._changed_since(about).isdisjoint(self._git.changed_files(base, tip) or ()):
            state = self._landed_or_reverted(base, tip)
        with suppress(OSError, KataError):  # The repository may be read-only.
            replace_file(self._answers / run.id, f"{work} {self._commit} {state}".encode())
        return state

    def _last_answer(self, run: Run, work: str) -> tuple[LandingState | None, str]:
        """Return the state that was last found for these commits, and the target's commit at the time."""
        with suppress(OSError, ValueError):
            its_work, target, said = (self._answers / run.id).read_text(encoding="ascii").split()
            if its_work == work and said in get_args(LandingState):
                return cast(LandingState, said), target
        return None, ""

    def _compute_state(self, base: str | None, tip: str) -> LandingState:
        if base and self._git.changed_files(base, tip) == {}:
            return "empty"
        if self._git.holds(tip, self._commit, base=base):
            return self._landed_or_reverted(base, tip)
        if base and not self._git.holds(base, self._commit):
            base = None  # What it builds on would come along.
        with suppress(KataError):  # As when the two have no history in common.
            if merge_work(self._git, base, tip, self._commit).conflicts:
                return "conflict"
        return "unlanded"

    def _landed_or_reverted(self, base: str | None, tip: str) -> LandingState:
        with suppress(KataError):  # As in a shallow clone, or a read-only one.
            if base and is_reverted(self._git, base, tip, self._commit):
                return "reverted"
        return "landed"
