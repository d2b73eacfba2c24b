"""Run the tests of an earlier moment on the present code, and say what their failure means."""

from typing import Literal, NamedTuple

from kata_plugins.checks.api import SuiteFiles, why_no_real_failure
from kata_plugins.old_tests.scratch_copy import ScratchCopies
from kata_plugins.old_tests.snapshots import Change, Snapshots
from kata_plugins.processes.api import ProcessResult

#: The old tests fail, and: failed before too; passed before; or the copy can't run even the new ones.
Outcome = Literal["failed-before", "passed-before", "unknown"]
#: The second is what a command gets that names a test which is not written yet.
_NO_TESTS = ("no tests were collected", "pytest reported a usage error")


class Finding(NamedTuple):
    outcome: Outcome
    #: The tree whose tests were used.
    earlier: str
    changes: list[Change]
    output: str


class Comparison(NamedTuple):
    snapshots: Snapshots
    copies: ScratchCopies
    patterns: SuiteFiles
    command: str
    present: str

    def since(self, earlier: str, *, is_known_to_fail: bool) -> Finding | None:
        """None if the earlier tests pass, or there is no need to run them."""
        changes = self.snapshots.changes(earlier, self.present)
        touched = [change for change in changes if self._is_touched(change, earlier)]
        if not touched:
            return None
        # A renamed test may clash with its old self, so new tests are left out too. New data for them is not.
        added = [change for change in changes if change.is_new and self.patterns.is_test_code(change.path)]
        failure = self.copies.failure(self.command, self.snapshots.undo([*touched, *added], self.present))
        if failure is None:
            return None
        if not is_known_to_fail:
            before = self.copies.failure(self.command, earlier)
            if before is None:
                return Finding("passed-before", earlier, touched, failure.output_tail)
            if self._had_no_tests(earlier, before):
                return None
        if trouble := self.copies.failure(self.command, self.present):
            return Finding("unknown", earlier, touched, trouble.output_tail)
        return Finding("failed-before", earlier, touched, failure.output_tail)

    def _is_touched(self, change: Change, earlier: str) -> bool:
        path = change.path
        if self.patterns.configures_runner(path) or (self.patterns.is_test(path) and not change.is_new):
            return True
        words = self.patterns.telling_words(path)
        options = (f"-G{words}", "--regexp-ignore-case")
        return words is not None and bool(self.snapshots.diff(earlier, self.present, [path], *options))

    def _had_no_tests(self, earlier: str, before: ProcessResult) -> bool:
        """Setting up a project's first tests changes the runner's files, and there is nothing to judge that by."""
        cause = why_no_real_failure(self.command, before.exit_code, before.output_tail) if before.exit_code else None
        return cause in _NO_TESTS or bool(cause and not any(map(self.patterns.is_test, self.snapshots.files(earlier))))
