"""Take other people's commits into a run's branch. Nothing that they pushed is ever overwritten."""

from dataclasses import dataclass
from pathlib import Path

from kata_plugins.git.api import MERGED_TARGET, Git, discard_output, identity_options, is_ancestor
from kata_plugins.land.sending import start_merge, update_submodules
from kata_plugins.overview.api import Feedback
from kata_plugins.sandbox.api import Sandbox


@dataclass(frozen=True)
class RunBranch:
    """The branch of a run, checked out in `folder`."""

    folder: Path
    #: Git's hooks run in this sandbox.
    sandbox: Sandbox | None

    @property
    def git(self) -> Git:
        return Git(self.folder, sandbox=self.sandbox)

    def tip(self) -> str:
        return self.git.run("rev-parse", "HEAD")

    def has(self, commit: str) -> bool:
        return is_ancestor(self.git, commit, "HEAD")

    def is_merging(self) -> bool:
        return self.git.succeeds("rev-parse", "--verify", "--quiet", "MERGE_HEAD")

    def compare_with(self, ref: str) -> None:
        """Tell the proof that what this branch takes in from `ref` is not the run's own change."""
        self.git.run("symbolic-ref", MERGED_TARGET, ref)

    def move_to(self, commit: str) -> None:
        """Move the branch and its files. Git refuses if that would lose uncommitted work."""
        discard_output(self.folder, f"HEAD..{commit}")
        self.git.run("reset", "--quiet", "--keep", commit, detach=True)
        update_submodules(self.folder)

    def conflict_with(self, name: str, commit: str, squashed: str | None = None) -> Feedback | None:
        """Return what a worker must resolve to merge `commit` of the branch `name` in, or None if git can do it."""
        tip = self.tip()
        files = self.git.trial_merge(tip, commit, base=squashed).conflicts
        if not files:
            return None
        feedback_id, text = f"conflict:{tip}:{commit}", "\n".join(files)
        return Feedback(id=feedback_id, kind="conflict", source=name, text=text, commit=commit, squashed=squashed)

    def merge(self, name: str, commit: str, squashed: str | None = None) -> Feedback | None:
        """Merge `commit` in, in one move that a kill can't leave half done. At a conflict, only return that.

        `squashed` is a commit of this branch whose work `commit` has without descending from it.
        """
        if conflict := self.conflict_with(name, commit, squashed):
            return conflict
        tree = self.git.trial_merge(self.tip(), commit, base=squashed).tree
        self._move_to_new(tree, f"Merge branch '{name}'", "-p", self.tip(), "-p", commit)
        return None

    def replay(self, since: str, onto: str) -> bool:
        """Make the work after `since` one commit on `onto`. Return False if it has a merge or would conflict."""
        own, merged = f"{since}..HEAD", self.git.trial_merge(self.tip(), onto, base=since)
        if merged.conflicts or self.git.run("rev-list", "--merges", own):
            return False
        messages = self.git.run("log", "--reverse", "--no-show-signature", "--format=%B", own, "--")
        self._move_to_new(merged.tree, messages, "-p", onto)
        return True

    def _move_to_new(self, tree: str, message: str, *parents: str) -> None:
        git = self.git
        signing = ["-S"] if git.ask("config", "--type=bool", "commit.gpgSign") == "true" else []
        self.move_to(git.run(*identity_options(git), "commit-tree", *signing, *parents, tree, stdin=f"{message}\n"))

    def start_merge(self, conflict: Feedback) -> None:
        """Put a conflict's merge in the tree for the worker, unless it is there or was concluded already."""
        if conflict.commit is None or self.has(conflict.commit):
            return
        if not self.is_merging():
            start_merge(self.folder, self.git.with_parent(conflict.commit, conflict.squashed), self.sandbox)
        if conflict.squashed and self.is_merging():
            # The stand-in has served to find the changes. The real commit is the one to have in the history.
            merge_head = self.folder / self.git.run("rev-parse", "--git-path", "MERGE_HEAD")
            merge_head.write_bytes(f"{conflict.commit}\n".encode())
