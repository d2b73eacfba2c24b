"""Run git, and ask it about trees and merges."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import TIMEOUT_MAX, Event, Timer
from typing import TYPE_CHECKING, NamedTuple

from kata import KataError, inherited
from kata_plugins.processes.api import family, send_signal

if TYPE_CHECKING:
    from kata_plugins.sandbox.api import Sandbox

#: Git sets these for its hooks. Inherited, they would send a command to another repository or index.
_PLACE_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_STATE_FOLDERS = "**/.kata/**"
_SUBMODULE_MODE = "160000"
_SECONDS_TO_CLEAN_UP = 5
_MOST_PATHS = 100
_MOST_CANDIDATES = 50
_SECRET_FILE = r"\.env(?!.*\.(?:example|sample|template|dist)$)(?:\..+)?|\.netrc|\.pypirc|id_(?:rsa|ecdsa|ed25519)"


def is_secret_file(path: str) -> bool:
    """Whether a new file of this name is left out of kata's commits and diffs."""
    return re.fullmatch(_SECRET_FILE, Path(path).name) is not None


class TrialMerge(NamedTuple):
    """What a merge would give."""

    tree: str
    conflicts: list[str]


class Git:
    """Runs git in one folder, under a time limit."""

    def __init__(
        self,
        folder: Path,
        *,
        timeout: float = 600,
        env: Mapping[str, str] | None = None,
        sandbox: "Sandbox | None" = None,
    ) -> None:
        """`timeout` is in seconds, for each command. `env` adds to kata's own environment.

        With a `sandbox`, the hooks that a command starts run within its limits, on this folder's tree.
        """
        self._folder = folder
        self._timeout = timeout
        self._env = dict(env or {})
        self._sandbox = sandbox

    def run(self, *arguments: str, stdin: str = "", ok: tuple[int, ...] = (0,), detach: bool = False) -> str:
        """What the command prints, without its last newline, decoded as file names are.

        Raises a `KataError` of code `git` unless its exit code is in `ok`. Its detail `gitExitCode` is None at the time
        limit. With `detach`, a signal to kata's process group does not stop the command halfway.
        """
        env = {name: value for name, value in inherited().items() if name not in _PLACE_VARIABLES}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"} | self._env
        # Files, not pipes, so that a hook's background child can't keep kata waiting.
        with (
            TemporaryFile() as given,
            TemporaryFile() as output,
            TemporaryFile() as errors,
            self._hook_options() as options,
        ):
            given.write(os.fsencode(stdin))
            given.seek(0)
            try:
                process = subprocess.Popen(
                    ["git", *options, *arguments],
                    cwd=self._folder,
                    env=env,
                    stdin=given,
                    stdout=output,
                    stderr=errors,
                    start_new_session=detach,
                )
            except OSError as error:
                raise KataError(f"Cannot run git in {self._folder}: {error.strerror}.", code="git") from error
            has_ended = self._wait(process)
            output.seek(0)
            errors.seek(0)
            if has_ended and process.returncode in ok:
                return os.fsdecode(output.read()).removesuffix("\n")
            said = (errors.read() or output.read()).decode(errors="replace").strip()
        ending = "failed" if has_ended else f"was stopped after {self._timeout:g} s"
        while arguments[:1] == ("-c",):  # Settings would hide which command it was.
            arguments = arguments[2:]
        message = f"`git {shlex.join(arguments):.80}` {ending} in {self._folder}: {said}"
        raise KataError(message, code="git", gitExitCode=process.returncode if has_ended else None)

    @contextmanager
    def _hook_options(self) -> Iterator[tuple[str, ...]]:
        """Git itself stays outside the sandbox, since it moves branches and may sign with a hidden key."""
        if self._sandbox is None:
            yield ()
            return
        from kata_plugins.sandbox.api import confined_hooks

        places = ("--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "hooks")
        listing = Git(self._folder, env=self._env).run("rev-parse", "--path-format=absolute", *places)
        top, git_dir, common_dir, hooks = map(Path, listing.split("\n"))
        sandbox = self._sandbox.on(self._folder)
        with confined_hooks(sandbox, hooks, top=top, git_dir=git_dir, common_dir=common_dir) as wrappers:
            yield ("-c", f"core.hooksPath={wrappers}")

    def ask(self, *arguments: str) -> str | None:
        """As `run`, but None if the command fails, as it does where there is no git or no repository."""
        with suppress(KataError):
            return self.run(*arguments)
        return None

    def succeeds(self, *arguments: str) -> bool:
        """Whether the command exits 0."""
        return self.ask(*arguments) is not None

    def branch(self) -> str | None:
        """The branch that is checked out. None on a detached head, and where git can't tell."""
        # Every move of a run asks, and at the top of an ordinary checkout git's own file answers twenty times as fast.
        with suppress(OSError):
            head = os.fsdecode((self._folder / ".git" / "HEAD").read_bytes()).strip()
            if head.startswith("ref: refs/heads/") and not head.endswith("/.invalid"):
                return head.removeprefix("ref: refs/heads/")
        return self.ask("branch", "--show-current") or None

    def require_not_refused(self) -> None:
        """Raise git's own error if the folder is in a repository that git won't use, as for `safe.directory`."""
        if any((folder / ".git").exists() for folder in (self._folder, *self._folder.parents)):
            try:
                Git(self._folder, env=self._env | {"LC_ALL": "C"}).run("rev-parse", "--git-dir")
            except KataError as error:
                if error.details.get("gitExitCode") and "not a git repository" not in error.message:
                    raise

    def tree_id(self) -> str | None:
        """An id of the repository's files as they now are, committed or not, without ignored files and `.kata/`.

        Equal content has an equal id. None where git can't tell, as outside a repository. Nothing is written to it.
        """
        with suppress(KataError, OSError), self._present_index() as index:
            return index._on_index("write-tree", "--missing-ok")
        return None

    def changed_files(self, base: str, commit: str | None = None) -> dict[str, str] | None:
        """How the files, as they now are or as `commit` has them, differ from `base`. None where git can't tell.

        Each path, from the top of the repository, has git's letter: `A` added, `D` deleted, `M` modified.
        `.kata/` is left out.
        """
        with suppress(KataError):
            outside_state = ("--", ":/", f":(top,glob,exclude){_STATE_FOLDERS}")
            diff = ("diff", "-z", "--name-status", "--no-renames", "--no-relative", "--end-of-options")
            words = self.run(*diff, base, *([commit] if commit else []), *outside_state).split("\0")
            changed = dict(zip(words[1::2], words[0::2], strict=False))
            if commit is None:
                new = self.run("ls-files", "-z", "--full-name", "--others", "--exclude-standard", *outside_state)
                changed |= dict.fromkeys(new.split("\0")[:-1], "A")
            return dict(sorted(changed.items()))
        return None

    def holds(self, commit: str, target: str = "HEAD", *, base: str | None = None) -> bool:
        """Whether the work of `commit` has reached `target`: by a merge, a squash, a rebase or picked commits.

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
            merged = self.ask("merge-tree", "--write-tree", self._with_parent(candidate, squashed), commit)
            if merged == self.run("rev-parse", f"{candidate}^{{tree}}"):
                return True
        return False

    def trial_merge(self, commit: str, target: str = "HEAD", *, base: str | None = None) -> TrialMerge:
        """Merge `commit` into `target` without touching a file or a branch.

        `base` is where the work of `commit` began. What came before is not merged, as a squash may have brought it.
        """
        ours = self._with_parent(target, self._squashed(base, target))
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        tree, *conflicts = self.run("merge-tree", *options, ours, commit, ok=(0, 1)).split("\0")
        if not tree:
            raise KataError(f"Git cannot merge {commit} into {target}.", code="git")
        return TrialMerge(tree, [path for path in conflicts if path])

    def _squashed(self, commit: str | None, target: str) -> str | None:
        """`commit`, if `target` does not descend from it."""
        return None if commit is None or self.succeeds("merge-base", "--is-ancestor", commit, target) else commit

    def _with_parent(self, commit: str, parent: str | None) -> str:
        """A stand-in for `commit` that descends from `parent` too, so that a merge starts from there."""
        if parent is None:
            return commit
        identity = ("-c", "user.name=kata", "-c", "user.email=kata@localhost")
        return self.run(*identity, "commit-tree", "-p", commit, "-p", parent, "-m", "Stand-in", f"{commit}^{{tree}}")

    @contextmanager
    def _present_index(self) -> Iterator["Git"]:
        """Git on a spare index that lists the files as they now are."""
        asked = ("--show-toplevel", "--git-path", "index", "--git-path", "objects", "--show-prefix")
        *places, prefix = self.run("rev-parse", *asked).split("\n")
        if prefix and self.succeeds("check-ignore", "--quiet", "--no-index", "."):
            raise KataError(f"Git ignores {self._folder}, so it sees no change there.", code="git")
        top, index, objects = (self._folder / place for place in places)
        with TemporaryDirectory() as scratch:
            spare_index = Path(scratch, "index")
            if index.exists():
                shutil.copy2(index, spare_index)  # What it knows of unchanged files spares reading them.
            env = {
                "GIT_INDEX_FILE": str(spare_index),
                "GIT_OBJECT_DIRECTORY": scratch,
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(objects),
            }
            spare = Git(top, timeout=self._timeout, env=env)
            spare._list_present_files()
            yield spare

    def _list_present_files(self) -> None:
        entries, changed = self._index_and_changes()
        if self._distrust_unchanged_marks([path for facts, path in entries if facts[0].islower() or facts[0] == "S"]):
            entries, changed = self._index_and_changes()
        if any(".kata/" in path for _, path in entries):
            self._on_index("rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", f":(glob){_STATE_FOLDERS}")
        # The deleted come first, as a folder may have taken a file's name.
        changed.sort(key=lambda path: (self._folder / path).is_file())
        files = [path for path in changed if not self._is_repository(path)]
        # With `--info-only` a file is hashed, but not compressed and stored.
        if files:
            options = ("--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
            self._on_index("update-index", *options, stdin=_list(files))

        # An inner repository's commit says nothing of its uncommitted changes, so its own tree stands in.
        submodules = [path for facts, path in entries if facts.split()[1] == _SUBMODULE_MODE and ".kata/" not in path]
        for path in filter(self._is_repository, {*submodules, *(path.rstrip("/") for path in changed)}):
            content = Git(self._folder / path, timeout=self._timeout).tree_id()
            self._on_index("update-index", "--add", "--cacheinfo", f"{_SUBMODULE_MODE},{content},{path}")

    def _index_and_changes(self) -> tuple[list[tuple[str, str]], list[str]]:
        """The index's entries, as their facts and their path; and the paths outside `.kata/` that differ from it."""
        options = ("-z", "-v", "--stage", "--modified", "--others", "--exclude-standard", "--exclude=.kata/")
        entries, changed = [], []
        # Each line begins with a letter. That of a tracked file then has a mode, an id, a stage and a tab.
        for line in self.run("ls-files", *options).split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            if line[0] == "?":
                changed.append(line[2:])
            elif line[0] not in "Cc":
                entries.append((facts, path))
            elif "/.kata/" not in f"/{path}":
                changed.append(path)
        return entries, list(dict.fromkeys(changed))

    def _is_repository(self, path: str) -> bool:
        return not (self._folder / path).is_symlink() and os.path.exists(self._folder / path / ".git")

    def _distrust_unchanged_marks(self, marked: list[str]) -> bool:
        """Git would not look at a file that is marked `assume-unchanged` or `skip-worktree`. False if none was."""
        # A marked file that is absent lies outside a sparse checkout, and has not been deleted.
        present = [path for path in marked if os.path.lexists(self._folder / path)]
        for flag in ("--no-assume-unchanged", "--no-skip-worktree") if present else ():
            self._on_index("update-index", flag, "-z", "--stdin", stdin=_list(present))
        return bool(present)

    def _on_index(self, *arguments: str, stdin: str = "") -> str:
        # A split index would write its shared half into the repository, and `safecrlf` can refuse a file.
        # No hook is to hear of a spare index.
        settings = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", f"core.hooksPath={os.devnull}")
        return self.run(*settings, *arguments, stdin=stdin)

    def _wait(self, process: "subprocess.Popen[bytes]") -> bool:
        """False if it had to be stopped. It is asked to stop first, so that git removes its lock files."""
        is_stopped = Event()

        def stop() -> None:
            is_stopped.set()
            send_signal(family(process.pid), signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_CLEAN_UP)
            process.kill()

        # A wait with a time limit polls, which adds a third to a quick command.
        alarm = Timer(min(self._timeout, TIMEOUT_MAX), stop)
        alarm.start()
        try:
            process.wait()
        finally:
            alarm.cancel()
            alarm.join()
        return not is_stopped.is_set()


def _list(paths: list[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def _quoted(folder: Path) -> str:
    """In a list of folders, git takes a colon for a separator unless the path is in quotes."""
    return '"' + str(folder).replace("\\", "\\\\").replace('"', '\\"') + '"'
