"""Run the suite, or some of it, on any tree: whole runs are kept, and reruns are made alone."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from kata import KataError
from kata_plugins.checks.api import NO_TESTS, why_no_real_failure
from kata_plugins.processes.api import Confinement, run_process
from kata_plugins.proof.copies import Copy
from kata_plugins.proof.results import Case, SuiteRun
from kata_plugins.proof.runners.runner import Runner
from kata_plugins.proof.runners.suite import built_in_runners, run_suite
from kata_plugins.proof.snapshots import Snapshots

#: The id of the one test that stands for the exit code, where no other test explains it.
COMMAND = "(the test command)"
HUNG = "It did not finish in time."
#: Each side has its own copy, so that a compiler's work on its code is reused.
Side = Literal["old", "new"]
_VARIABLES_THAT_MATTER = re.compile(r"CI|PATH|VIRTUAL_ENV|(?:PYTEST_ADDOPTS|PYTHON|NODE_|GO|RUST|CARGO_).*")
#: The shell sets these anew for each command.
_SHELL_VARIABLES = ("_", "PWD", "OLDPWD", "SHLVL")
_OUTPUT_LINES = 12


@dataclass(frozen=True)
class Settings:
    """How the tests are run. `Prover` describes each."""

    command: str
    timeout: float
    env: Mapping[str, str]
    sandbox: Confinement | None
    runners: Sequence[Runner] | None
    in_place: bool


class Suites:
    """Runs the test command on the trees of one repository. Its copies of them last until `cleanup` closes."""

    def __init__(self, snapshots: Snapshots, settings: Settings, cleanup: ExitStack) -> None:
        self.settings = settings
        self._snapshots = snapshots
        self._cleanup = cleanup
        self._copies: dict[Side, Copy] = {}

    @cached_property
    def present(self) -> str:
        """The snapshot of the working tree."""
        return self._snapshots.take()

    @cached_property
    def _left_out(self) -> list[str]:
        return self._snapshots.left_out(self.present)

    def whole(self, side: Side, tree: str, *, again: bool = False) -> SuiteRun:
        """Return the result of the whole suite. With `again`, it is run alone, and replaces the kept result."""
        store, key = self._snapshots.store, self._key(tree)
        kept = None if again else store.result(key)
        if kept:
            return kept
        is_here = self.settings.in_place and key == self._key(self.present)
        run = self._run(None if is_here else self._copy(side, tree), None, self.settings.timeout, alone=again)
        if self.fault(run) is None:
            store.keep(key, run)
        return run

    def some(
        self,
        side: Side,
        tree: str,
        only: Sequence[Case | str] | None,
        limit: float | None = None,
        by_name: bool = False,
    ) -> SuiteRun:
        """Run these tests' files alone, or all for None. `run_suite` describes `by_name`. The result is not kept."""
        timeout = min(limit or self.settings.timeout, self.settings.timeout)
        return self._run(self._copy(side, tree), only, timeout, alone=True, by_name=by_name)

    def output_of(self, command: str, tree: str) -> SuiteRun:
        """Run another command, such as a linter, in a copy. The result is kept, with all of the output and no cases."""
        store, settings, key = self._snapshots.store, self.settings, self._key(tree, command)
        kept = store.result(key)
        if kept:
            return kept
        copy = self._copy("old", tree)
        with TemporaryDirectory(prefix="kata-check-") as scratch:
            log, env = Path(scratch, "output"), {**settings.env, **copy.env}
            ended = run_process(
                copy.relocated(command),
                cwd=copy.folder,
                env=env,
                timeout=settings.timeout,
                log=log,
                sandbox=copy.sandbox,
            )
            output = log.read_text(encoding="utf-8", errors="replace")
        # Paths become relative, as the result outlives the copy and serves other worktrees.
        for folder in (copy.folder, self._snapshots.top / self._snapshots.prefix):
            output = output.replace(str(folder), ".")
        run = SuiteRun(cases={}, runners=[], exit_code=ended.exit_code, output=output, seconds=ended.seconds)
        if run.exit_code is not None:
            store.keep(key, run)
        return run

    def fault(self, run: SuiteRun) -> KataError | None:
        """Return why a run is no result at all: it timed out, or never got as far as a test."""
        command = self.settings.command
        if run.exit_code is None:
            message = f"`{command:.200}` did not finish within {self.settings.timeout:g} s."
            hint = "Allow more time: with --timeout for kata check, or else gates.commandTimeout in .kata/config.json."
            return KataError(message, hint, code="tests-timed-out")
        cause = _why_no_tests(run)
        if cause in (None, NO_TESTS):
            return None
        return KataError(f"`{command:.200}` ran no tests: {cause}.", last_lines(run), code="tests-not-run")

    def _key(self, tree: str, *more: str) -> str:
        """Return the name under which a result on this tree is kept."""
        return sha256(ascii([self._snapshots.content_id(tree), self._circumstances, *more]).encode()).hexdigest()

    def _copy(self, side: Side, tree: str) -> Copy:
        if side not in self._copies:
            self._copies[side] = Copy(self._snapshots, tree, self._left_out, self.settings.sandbox, self._cleanup)
        self._copies[side].switch(tree)
        return self._copies[side]

    def _run(
        self,
        copy: Copy | None,
        only: Sequence[Case | str] | None,
        timeout: float,
        *,
        alone: bool,
        by_name: bool = False,
    ) -> SuiteRun:
        settings = self.settings
        with self._snapshots.store.turn(alone=alone):
            try:
                return run_suite(
                    copy.relocated(settings.command) if copy else settings.command,
                    copy.folder if copy else self._snapshots.top / self._snapshots.prefix,
                    timeout=timeout,
                    env={**settings.env, **(copy.env if copy else {})},
                    sandbox=copy.sandbox if copy else settings.sandbox,
                    only=only,
                    by_name=by_name,
                    runners=settings.runners,
                )
            except OSError as error:
                raise KataError(f"Cannot start `{settings.command:.200}`: {error}.", code="tests-not-run") from error

    @cached_property
    def _circumstances(self) -> str:
        """What a result depends on besides the tree. It is the same in worktrees that are set up alike."""
        settings, top = self.settings, self._snapshots.top
        folder = top / self._snapshots.prefix
        # Kata adds to PYTHONPATH only what watches the imports, which changes no result.
        given = {**os.environ, **settings.env, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        variables = [item for item in given.items() if _VARIABLES_THAT_MATTER.fullmatch(item[0])]
        variables += [item for item in given.items() if re.search(rf"\$\{{?{re.escape(item[0])}\b", settings.command)]
        if not settings.in_place:
            # Any variable may switch tests on. Only a run names fewer, since its steps are in different shells.
            variables = [item for item in given.items() if item[0] not in _SHELL_VARIABLES]
        # The driver must not believe what its worker saw. A worktree may lack what the main checkout has installed.
        variables += [("is worker", str("KATA_RUN" in os.environ)), ("is worktree", str((top / ".git").is_file()))]
        packages = [path.name for path in folder.glob("*venv/lib/*/site-packages/*.dist-info")]
        lists = [*folder.glob("node_modules/.package-lock.json"), *folder.glob("node_modules/.pnpm/lock.yaml")]
        lists += [file for file in sorted(folder.glob(".env*")) if file.is_file() and os.access(file, os.R_OK)]
        digests = [sha256(file.read_bytes()).hexdigest() for file in lists]
        runners = [runner.name for runner in settings.runners or built_in_runners()]
        facts = [settings.command, str(folder), bool(settings.sandbox), runners, sorted(variables), sorted(packages)]
        return ascii([facts, digests]).replace(str(top), "")


def cases_of(run: SuiteRun) -> dict[str, Case]:
    """Return the run's cases, with the command as one more unless a failed test explains its exit code."""
    if run.exit_code is None:
        # The test that was running at the time limit has no duration.
        hung = [case for case in run.cases.values() if has_failed(case) and case.seconds is None]
        hung.append(Case(id=COMMAND, name=COMMAND, outcome="failed"))
        return run.cases | {case.id: case.replace(message=HUNG) for case in hung}
    if not run.ended_early and any(map(has_failed, run.cases.values())):
        return dict(run.cases)
    if not run.ended_early and (run.exit_code == 0 or _why_no_tests(run) == NO_TESTS):
        return {**run.cases, COMMAND: Case(id=COMMAND, name=COMMAND, outcome="passed")}
    ending = "It ended before its tests did." if run.ended_early else f"It exited with code {run.exit_code}."
    message = f"{ending}\n{last_lines(run)}".strip()
    return {**run.cases, COMMAND: Case(id=COMMAND, name=COMMAND, outcome="failed", message=message)}


def _why_no_tests(run: SuiteRun) -> str | None:
    """Return why a command that failed never got as far as a test, if its output says."""
    if run.cases or not run.exit_code:
        return None
    return why_no_real_failure(" ".join(run.runners), run.exit_code, run.output)


def load_error(run: SuiteRun, case: Case) -> Case | None:
    """Return the failure that kept a test from running: that of its file, of its package, or of the whole command."""
    errors = [error for error in run.cases.values() if error.outcome == "error" and error.name == error.id]
    own = [error for error in errors if _is_built_with(case, error)]
    if not own and run.cases and not run.ended_early and run.exit_code is not None:
        return None
    found = cases_of(run)
    cause = found[next((error.id for error in [*own, *errors]), COMMAND)]
    return cause if has_failed(cause) else None


def _is_built_with(case: Case, error: Case) -> bool:
    """An error in any file of a Rust crate keeps all its tests from being built."""
    is_rust = all(str(one.file).endswith(".rs") for one in (case, error))
    return is_rust or error.file == case.file or case.id.startswith(f"{error.id}::")


def has_failed(case: Case | None) -> bool:
    return case is not None and case.outcome in ("failed", "error")


def has_passed(case: Case | None) -> bool:
    return case is not None and case.outcome == "passed"


def last_lines(run: SuiteRun) -> str:
    return "\n".join([line[:300] for line in run.output.splitlines() if line.strip()][-_OUTPUT_LINES:])
