"""Ask git whether the work on runs' branches has landed, however it was merged."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import cast, get_args

from kata import KataError, Landing, LandingState, Run, replace_file
from kata_plugins.git.command import Git


def landings(root: Path, runs: list[Run]) -> dict[str, Landing]:
    """Return, by run id, whether each run's branch has reached that of the checkout `root`, as far as git can tell."""
    found: dict[str, Landing] = {}
    with suppress(KataError):
        target = _Target(root)
        for run, tip in zip(runs, target.tips(runs), strict=True):
            found[run.id] = Landing(branch=run.branch or "", target=target.name, tip=tip, state=target.state(run, tip))
    return found


class _Target:
    """What the main checkout is on."""

    def __init__(self, folder: Path) -> None:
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
