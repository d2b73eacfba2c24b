"""Make isolated copies of the user's repository at past commits. The repository itself is only read."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory, gettempdir

from kata import KataError, Project
from kata_plugins.checks.api import SuiteFiles, own_code_probe
from kata_plugins.git.api import Git, GitRunner, listed, set_up_worktree, spare_index
from kata_plugins.processes.api import ProcessResult, run_process
from kata_plugins.sandbox.api import Sandbox
from kata_plugins.trials.tasks import Task

#: A copy has this many commits of history.
_DEPTH = 50
#: Python may take a stale compiled file for a source that was swapped within the second.
_TEST_ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "1"}


class History:
    def __init__(self, project: Project, root: Path | None = None) -> None:
        """`root` is the project's folder in the repository, if `.kata/` is elsewhere."""
        self._project = project
        root = root or project.kata_dir.parent
        self.git = Git(root)
        if not self.git.succeeds("rev-parse", "--verify", "--quiet", "HEAD"):
            raise KataError("Tasks come from git's history, and there is none here.", code="git")
        command = project.config.project.test_command
        if command is None:
            raise KataError("Tasks are judged by the test command, and there is none.", "See `kata init --help`.")
        self.test_command = command
        places = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix")
        top, self._git_dir, common, self.prefix = self.git.run("rev-parse", *places).split("\n")
        self.top, self._common = Path(top), (root / common).resolve()
        self.suite = SuiteFiles(project.config.gates.test_files, [command], self.prefix)
        #: Every copy lies in here, so that one rule hides the others from a worker.
        self._copies = Path(gettempdir()).resolve() / f"kata-replays-{os.getuid()}"

    def places_with_answers(self) -> list[Path]:
        listing = self.git.run("worktree", "list", "--porcelain", "-z").split("\0")
        trees = [Path(line.removeprefix("worktree ")) for line in listing if line.startswith("worktree ")]
        self._copies.mkdir(mode=0o700, exist_ok=True)
        return [path for path in (*trees, self.top, self._common, self._copies) if path.exists()]

    @contextmanager
    def copy_at(self, base: str) -> Iterator[Path]:
        """Yield the top of a set-up copy that has no commit later than `base`, no remote and no `.kata/`."""
        self._copies.mkdir(mode=0o700, exist_ok=True)
        with TemporaryDirectory(dir=self._copies, ignore_cleanup_errors=True) as scratch:
            top = Path(scratch, self.top.name)
            Git(Path(scratch)).run("init", "--quiet", "--template=", "--initial-branch=main", str(top))
            git = Git(top)
            with self._git_in(top) as own:
                own.run("read-tree", "--reset", "-u", base)
            # A partial clone has just fetched the files of `base`, and may lack those of any earlier commit.
            is_partial = self.git.succeeds(
                "config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"
            )
            depth = f"--depth={1 if is_partial else _DEPTH}"
            options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", depth)
            git.run("-c", "protocol.version=2", "fetch", *options, str(self._common), base)
            for setting in (self.git.ask("config", "-z", "--get-regexp", r"^filter\.lfs\.") or "").split("\0")[:-1]:
                git.run("config", *setting.split("\n", 1))
            git.run("reset", "--quiet", base)
            rmtree(top / self.prefix / ".kata", ignore_errors=True)
            (top / self.prefix).mkdir(parents=True, exist_ok=True)
            set_up_worktree(self._project, self.top, top, top / self.prefix, None)
            yield top

    def _git_in(self, top: Path) -> AbstractContextManager[GitRunner]:
        """Only the repository itself has the files of Git LFS, and can fetch those that a partial clone lacks."""
        return spare_index(top, {"GIT_DIR": self._git_dir, "GIT_WORK_TREE": str(top)})

    def check_out_tests(self, top: Path, task: Task, *, with_code: bool = False) -> None:
        """Reset a copy's tests and test settings to those of the task's commit. `with_code` resets every file."""
        with self._git_in(top) as git:
            git.run("read-tree", task.commit)
            wanted, unwanted = listed(git, "ls-files"), self._stray_tests(git)
            if with_code:
                unwanted += set(listed(git, "ls-tree", "-r", "--name-only", task.base)).difference(wanted)
            for path in unwanted:
                if not path.endswith("/") and not (top / path).is_dir():
                    (top / path).unlink(missing_ok=True)
            chosen = [path for path in wanted if ".kata/" not in path and (with_code or self._judges(path))]
            listing = "".join(f"{path}\0" for path in chosen)
            git.run("checkout-index", "--force", "-z", "--stdin", stdin=listing)

    def _stray_tests(self, git: GitRunner) -> list[str]:
        """Return the tests and test settings that the copy has and the index lacks."""
        others = ("ls-files", "--others", "--exclude-standard")
        strays = list(filter(self._judges, listed(git, *others)))
        for path in listed(git, *others, "--ignored", "--directory"):
            # A worker can make git ignore a test of its own. Ignored data may come from the setup, and stays.
            if self.suite.configures_runner(path) or (self._judges(path) and self.suite.is_test_code(path)):
                strays.append(path)
        return strays

    def _judges(self, path: str) -> bool:
        is_own = {".kata", "node_modules", ".venv"}.isdisjoint(path.split("/"))
        return is_own and (self.suite.is_test(path) or self.suite.configures_runner(path))

    def run_tests(self, top: Path, sandbox: Sandbox | None = None) -> ProcessResult:
        timeout = self._project.config.gates.command_timeout
        return run_process(
            self.test_command, cwd=top / self.prefix, timeout=timeout, env=_TEST_ENVIRONMENT, sandbox=sandbox
        )

    def run_tests_on_own_code(self, top: Path) -> ProcessResult:
        """Run the tests. Raise a `KataError` if they use code from the user's checkout, which has the solution."""
        timeout = self._project.config.gates.command_timeout
        with own_code_probe([self.test_command], top / self.prefix, self.top, None) as env:
            return run_process(self.test_command, cwd=top / self.prefix, timeout=timeout, env=_TEST_ENVIRONMENT | env)
