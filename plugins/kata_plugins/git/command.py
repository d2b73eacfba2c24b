"""Ask git about a checkout's files, its branch, and merges."""

import os
import signal
from contextlib import suppress
from typing import NamedTuple

from kata import KataError, withheld
from kata_plugins.git.plumbing import AS_KATA, NO_HOOKS, changed_paths
from kata_plugins.git.running import GitRunner
from kata_plugins.git.work import present_work

_MOST_PATHS = 100
_MOST_CANDIDATES = 50


class TrialMerge(NamedTuple):
    """What a merge would give."""

    tree: str
    conflicts: list[str]


class Git(GitRunner):
    """Runs git in one folder under a time limit, and answers questions about its files and merges."""

    def branch(self) -> str | None:
        """Return the branch that is checked out, or None on a detached head and where git can't tell."""
        # Every move of a run asks, and at the top of an ordinary checkout git's own file answers twenty times as fast.
        with suppress(OSError):
            head = os.fsdecode((self._folder / ".git" / "HEAD").read_bytes()).strip()
            if head.startswith("ref: refs/heads/") and not head.endswith("/.invalid"):
                return head.removeprefix("ref: refs/heads/")
        return self.ask("branch", "--show-current") or None

    def exchange(self, *arguments: str) -> str:
        """Run a command that talks to a remote. No hook runs, so its credential helper gets what is `withheld`."""
        try:
            return Git(self._folder, timeout=self._timeout, env=withheld() | self._env).run(*NO_HOOKS, *arguments)
        except KataError as error:
            if error.details.get("gitExitCode") == -signal.SIGINT:
                raise KeyboardInterrupt from None  # A terminal sends Ctrl-C to git too.
            raise

    def require_not_refused(self) -> None:
        """Raise git's own error if the folder is in a repository that git won't use, as for `safe.directory`."""
        if any((folder / ".git").exists() for folder in (self._folder, *self._folder.parents)):
            try:
                Git(self._folder, env=self._env | {"LC_ALL": "C"}).run("rev-parse", "--git-dir")
            except KataError as error:
                if error.details.get("gitExitCode") and "not a git repository" not in error.message:
                    raise

    def tree_id(self) -> str | None:
        """Return an id of the present files, committed or not, without ignored files, leftovers and `.kata/`.

        Equal content has an equal id. It is None where git can't tell, as outside a repository. Nothing is stored.
        """
        with suppress(KataError, OSError), present_work(self._folder) as work:
            return work.id
        return None

    def changed_files(self, base: str, commit: str | None = None) -> dict[str, str] | None:
        """Return how the present files, or those of `commit`, differ from `base`, or None where git can't tell.

        Each path, from the top of the repository, has git's letter: `A` added, `D` deleted, `M` modified.
        `.kata/` is left out.
        """
        with suppress(KataError, OSError):
            if commit is None:
                with present_work(self._folder) as work:
                    return work.changed_since(base)
            return changed_paths(self, "--end-of-options", base, commit)
        return None

    def holds(self, commit: str, target: str = "HEAD", *, base: str | None = None) -> bool:
        """Return whether the work of `commit` has reached `target`: by a merge, a squash, a rebase or picked commits.

        `base` is as in `trial_merge`.
        """
        if self.succeeds("merge-base", "--is-ancestor", commit, target):
            return True
        files = self.ask("diff", "-z", "--name-only", "--no-renames", "--no-relative", f"{target}...{commit}")
        if files is None:
            return False
        # The same lines may have been changed again since, so the commits that touched them are tried too.
        paths = [f":(top,literal){path}" for path in files.split("\0")[:-1]][:_MOST_PATHS]
        touching = self.run("rev-list", "--reverse", f"{commit}..{target}", "--", *paths).split()
        squashed = self._squashed(base, target)
        for candidate in [target, *touching[:_MOST_CANDIDATES]]:
            merged = self.ask("merge-tree", "--write-tree", self.with_parent(candidate, squashed), commit)
            if merged == self.run("rev-parse", f"{candidate}^{{tree}}"):
                return True
        return False

    def trial_merge(self, commit: str, target: str = "HEAD", *, base: str | None = None) -> TrialMerge:
        """Merge `commit` into `target` without touching a file or a branch.

        `base` is where the work of `commit` began. What came before is not merged, as a squash may have brought it.
        """
        ours = self.with_parent(target, self._squashed(base, target))
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        tree, *conflicts = self.run("merge-tree", *options, ours, commit, ok=(0, 1)).split("\0")
        if not tree:
            raise KataError(f"Git cannot merge {commit} into {target}.", code="git")
        return TrialMerge(tree, [path for path in conflicts if path])

    def _squashed(self, commit: str | None, target: str) -> str | None:
        """Return `commit` if `target` does not descend from it."""
        return None if commit is None or self.succeeds("merge-base", "--is-ancestor", commit, target) else commit

    def with_parent(self, commit: str, parent: str | None) -> str:
        """Return a stand-in for `commit` that descends from `parent` too, so that a merge starts from there."""
        if parent is None:
            return commit
        return self.run(*AS_KATA, "commit-tree", "-p", commit, "-p", parent, "-m", "Stand-in", f"{commit}^{{tree}}")
