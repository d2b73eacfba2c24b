"""Judge a change to one repository by one test command."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from kata import NotFound
from kata_plugins.checks.api import SuiteFiles
from kata_plugins.processes.api import Confinement
from kata_plugins.proof.changes import Changes
from kata_plugins.proof.comparison import Comparison
from kata_plugins.proof.pairing import Pairing
from kata_plugins.proof.reruns import RERUNS_TO_BLAME, Reruns
from kata_plugins.proof.results import Case, Proof, ProofKind, ProofTests, SuiteRun
from kata_plugins.proof.runners.runner import Runner
from kata_plugins.proof.snapshots import Snapshots
from kata_plugins.proof.sources import defined_tests
from kata_plugins.proof.suites import COMMAND, Settings, Suites, cases_of, has_failed


class Prover:
    """Runs a test command on old and new files, and compares the results.

    It raises a `KataError` of code `git` for a folder that git does not know or refuses.
    A `base` or a `tree` is a commit, a branch or a snapshot. A `tree` of None is the working tree.
    """

    def __init__(
        self,
        work_dir: Path,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        sandbox: Confinement | None = None,
        test_files: Iterable[str] = (),
        runners: Sequence[Runner] | None = None,
        in_place: bool = False,
    ) -> None:
        """`timeout` is in seconds, for each run. `test_files` has more patterns of files that test.

        Tests run in a copy of the tree. With `in_place`, a whole suite on the working tree's files runs there instead.
        """
        self._snapshots = Snapshots(work_dir)
        self._settings = Settings(command, timeout, env or {}, sandbox, runners, in_place)
        self._test_files = list(test_files)

    def snapshot(self) -> str:
        """Store the working tree's files as a git tree, and return its id. It is kept for 30 days."""
        return self._snapshots.take()

    def result(self, tree: str, *, again: bool = False) -> SuiteRun:
        """Return the whole suite's run, even one that timed out or could not start. `again` runs it anew, alone."""
        with self._suites() as suites:
            return suites.whole("new", self._snapshots.tree_of(tree), again=again)

    def present_result(self, *, again: bool = False) -> tuple[str, SuiteRun]:
        """Return a snapshot of the working tree, and its `result`."""
        with self._suites() as suites:
            return suites.present, suites.whole("new", suites.present, again=again)

    def output_of(self, command: str, tree: str) -> SuiteRun:
        """Return what another command, such as a linter, prints in a copy of the tree. It is kept for a day."""
        with self._suites() as suites:
            return suites.output_of(command, self._snapshots.tree_of(tree))

    def knows(self, tree: str) -> bool:
        """Return whether this commit or snapshot is here. A snapshot may have expired, or be on another machine."""
        with suppress(NotFound):
            return bool(self._snapshots.tree_of(tree))
        return False

    def changed_tests(self, base: str, tree: str) -> list[str]:
        """Return the `changed` tests of the proof. Nothing is run unless tests or their support files differ."""
        with self._suites() as suites:
            changes = self._changes(suites, base, tree)
        return self.prove(base, tree).tests.changed if changes.tests or changes.support else []

    def prove(
        self, base: str, tree: str | None = None, *, hunks: bool = False, hunk_seconds: float = math.inf
    ) -> Proof:
        """Return what the change from `base` to `tree` is shown to do.

        With `hunks`, each hunk is reverted in turn. No further one is begun after `hunk_seconds`. If the base gives no
        result, raise a `KataError` of code `tests-timed-out` or `tests-not-run`.
        """
        with self._suites() as suites:
            changes = self._changes(suites, base, tree)
            proof = Proof(
                proof="empty",
                summary="Nothing changed, apart from any comments and white space.",
                tests=ProofTests(),
                command=self._settings.command,
                base_tree=changes.base,
                tree=changes.tree,
            )
            if changes.is_empty:
                return proof
            comparison = Comparison(suites, changes, *_whole_runs(suites, changes))
            proof = _with_findings(proof, changes, comparison)
            if hunks and proof.proof != "broken":
                from kata_plugins.proof.hunks import unnoticed_hunks

                unnoticed = unnoticed_hunks(self._snapshots, suites, changes, comparison, hunk_seconds)
                proof = proof.replace(unnoticed_hunks=unnoticed)
            return proof

    def newly_failing(self, base: str, tree: str | None = None) -> list[Case]:
        """Return the new or edited tests that steadily fail, and were not failing on the base.

        A changed file of tests that no longer loads is one case, and so is a command that gives no results.
        """
        with self._suites() as suites:
            changes = self._changes(suites, base, tree)
            if not (changes.tests or changes.support):
                return []
            pairing = Pairing(changes, *_whole_runs(suites, changes))
            fault = suites.fault(pairing.after)
            if fault:
                raise fault
            failing = [case for case in pairing.new.values() if _is_newly_failing(case, pairing)]
            repeated = Reruns(suites, pairing.after).repeat("new", changes.tree, failing, RERUNS_TO_BLAME)
            return [case for case in failing if repeated[case.id] == "fails"]

    def steadily(self, outcome: Literal["passing", "failing"], cases: list[Case]) -> list[Case]:
        """Return those of these tests that pass, or fail, in each of several runs in a copy of the working tree."""
        with self._suites() as suites:
            for _ in range(RERUNS_TO_BLAME):
                found = suites.some("new", suites.present, cases).cases if cases else {}
                # A file that could not be loaded is no longer a case once it can be.
                cases = [case for case in cases if found and has_failed(found.get(case.id)) == (outcome == "failing")]
        return cases

    def has_test_files(self) -> bool:
        """Return whether the working tree has a test, by the names of its files or by Rust's `#[test]`."""
        snapshots = self._snapshots
        patterns = SuiteFiles(self._test_files, [self._settings.command], snapshots.prefix)
        files = [file for file in snapshots.files(self.snapshot()) if file.path.startswith(snapshots.prefix)]
        files.sort(key=lambda file: "test" not in file.path)  # To match every name of a large tree takes seconds.
        if any(patterns.is_test(file.path) for file in files):
            return True
        return any(defined_tests(snapshots.text(file)) for file in files if file.path.endswith(".rs"))

    @contextmanager
    def _suites(self) -> Iterator[Suites]:
        with ExitStack() as cleanup:
            yield Suites(self._snapshots, self._settings, cleanup)

    def _changes(self, suites: Suites, base: str, tree: str | None) -> Changes:
        old, new = self._snapshots.tree_of(base), self._snapshots.tree_of(tree) if tree else suites.present
        return Changes(self._snapshots, old, new, self._settings.command, self._test_files)


def _whole_runs(suites: Suites, changes: Changes) -> tuple[SuiteRun, SuiteRun]:
    """Return the results of the base and of the new tree."""
    if not (changes.code or changes.tests or changes.support):
        after = suites.whole("new", changes.tree)
        # If docs alone changed and every test passes, the base has nothing to add.
        if not any(map(has_failed, cases_of(after).values())):
            return after, after
    before = suites.whole("old", changes.base)
    fault = suites.fault(before)
    # The command can't be expected to start on the base if the change brings the project's first tests.
    brings_first_tests = (changes.tests or changes.support) and not any(one.old.exists for one in changes.tests)
    if fault and (before.exit_code is None or not brings_first_tests):
        raise fault
    after = suites.whole("new", changes.tree)
    if fault and suites.fault(after):
        raise fault
    return before, after


def _is_newly_failing(case: Case, pairing: Pairing) -> bool:
    if not has_failed(case) or has_failed(pairing.former(case)):
        return False
    if case.id == COMMAND:
        return not pairing.after.cases
    return case.outcome == "error" or pairing.is_new_or_edited(case)


def _with_findings(proof: Proof, changes: Changes, comparison: Comparison) -> Proof:
    groups: dict[str, list[str]] = {}
    for name, (group, _) in comparison.findings.items():
        groups.setdefault(group, []).append(name)
    tests = ProofTests.model_validate(groups)
    kind, summary = _verdict(tests, changes, comparison)
    notes = list(comparison.doubts)
    if not comparison.pairing.after.runners and kind != "broken":
        notes.append("The command gives no result for each test, so it counts as one test.")
    details = {name: why for name, (_, why) in comparison.findings.items() if why}
    return proof.replace(proof=kind, summary=summary, tests=tests, details=details, notes=notes)


def _verdict(tests: ProofTests, changes: Changes, comparison: Comparison) -> tuple[ProofKind, str]:
    if tests.broken == [COMMAND]:
        return "broken", "The test command fails or ends early with the change."
    if tests.broken:
        return "broken", f"{_counted(tests.broken, 'test fails', 'tests fail')} with the change."
    if tests.changed:
        count = _counted(tests.changed, "test that ran before was", "tests that ran before were")
        return "tests-changed", f"{count} removed, skipped or made to expect something else."
    if tests.proving:
        return "proven", f"{_counted(tests.proving, 'test passes', 'tests pass')} only with the change."
    if changes.code:
        return "unproven", "Code changed, and no test notices."
    if comparison.doubts:
        return "unproven", "No code changed, and a new test shows nothing."
    return "no-code", "Only docs or tests changed, and nothing broke."


def _counted(names: list[str], one: str, many: str) -> str:
    return f"1 {one}" if len(names) == 1 else f"{len(names)} {many}"
