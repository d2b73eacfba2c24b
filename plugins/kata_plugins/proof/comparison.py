"""Compare each test's result on the old code and the new, and sort the tests by what they show."""

from kata_plugins.proof.changes import Changes
from kata_plugins.proof.failures import judge_failures
from kata_plugins.proof.pairing import Pairing
from kata_plugins.proof.reruns import RERUNS_TO_BLAME, RERUNS_TO_CONFIRM, Reruns, Steadiness
from kata_plugins.proof.results import Case, Finding, Group, SuiteRun
from kata_plugins.proof.suites import COMMAND, HUNG, Suites, cases_of, has_failed, last_lines, load_error
from kata_plugins.wording.api import name_few

_MISSING_NAME = (
    "ImportError",
    "ModuleNotFoundError",
    "NameError",
    "has no attribute",
    "unexpected keyword argument",
    "is not a function",
    "is not defined",
)


class Comparison:
    """What each test shows about a change. Making one runs whatever tests it needs beyond the two whole runs."""

    def __init__(self, suites: Suites, changes: Changes, before: SuiteRun, after: SuiteRun) -> None:
        self._suites = suites
        self._changes = changes
        #: By test id. The first finding about a test stands.
        self.findings: dict[str, Finding] = {}
        #: For each new test that is no evidence, a sentence that says why.
        self.doubts: list[str] = []
        if self._has_ended_early(before, after):
            after = suites.whole("new", changes.tree, again=True)
        self.reruns = Reruns(suites, after)
        if self._has_ended_early(before, after):
            self.pairing = Pairing(changes, before, after)
            self._report_early_end()
            return
        self.pairing = Pairing(changes, before, self._with_tests_cut_off(before, after))
        self.findings = judge_failures(suites, self.reruns, changes, self.pairing)
        #: The tests that pass on the new code, some of them only when they were run again.
        self._passing = [
            case for case in self.pairing.new.values() if case.outcome != "skipped" and case.id not in self.findings
        ]
        self._find_lost_tests()
        self._find_ignored_failures(before, after)
        self._run_old_tests_on_new_code()
        self._run_new_tests_on_old_code()
        for case in self._passing:
            if has_failed(case):
                self._note(case, "flaky", "It failed once, and then passed in every rerun.")
            elif self.pairing.is_new_or_edited(case):
                self._note(case, "pass_either_way")
        self._doubt_new_tests()

    def _note(self, case: Case, group: Group, why: str = "") -> None:
        self.findings.setdefault(case.id, Finding(group, why))

    def _not_run(self, before: SuiteRun, after: SuiteRun) -> list[Case]:
        """Return the tests of the base that the new tree still has, and that gave no result on it."""
        changes = self._changes
        missing = [case for case in before.cases.values() if case.id not in after.cases]
        return [
            case
            for case in missing
            if not changes.is_in_changed_file(case, changes.base) or changes.body(case, changes.tree)
        ]

    def _has_ended_early(self, before: SuiteRun, after: SuiteRun) -> bool:
        if after.exit_code is None or (after.ended_early and not before.ended_early):
            return True
        return (after.ended_early or not after.runners) and bool(self._not_run(before, after))

    def _report_early_end(self) -> None:
        after = self.pairing.after
        for case in filter(has_failed, after.cases.values()):
            self._note(case, "already_failing" if has_failed(self.pairing.former(case)) else "broken", case.message)
        if after.exit_code is None:
            ending = f"It did not finish within {self._suites.settings.timeout:g} s."
        else:
            ending = f"It ended early, with exit code {after.exit_code}."
        lost = [case.id for case in self._not_run(self.pairing.before, after)]
        if lost:
            ending += f" Tests that ran before did not run: {name_few(lost)}."
        self.findings[COMMAND] = Finding("broken", f"{ending}\n{last_lines(after)}".strip())

    def _with_tests_cut_off(self, before: SuiteRun, after: SuiteRun) -> SuiteRun:
        """Add the results of the tests that a failure kept from running, as in `a && b`. It may be an old failure."""
        if self._changes.bears_on_all_old_tests or not any(map(has_failed, after.cases.values())):
            return after
        missing = [case for case in self._not_run(before, after) if not load_error(after, case)]
        if not missing:
            return after
        return after.replace(cases=self._suites.some("new", self._changes.tree, missing).cases | after.cases)

    def _find_lost_tests(self) -> None:
        pairing, changes = self.pairing, self._changes
        files = {case.file for case in pairing.new.values()}
        for old, new in pairing.pairs():
            if new is None:
                is_there = old.file in files or not changes.is_in_changed_file(old, changes.base)
                loads_now = old.outcome == "error" and is_there
                if old.id != COMMAND and not loads_now and not load_error(pairing.after, old):
                    self._note(old, "changed", "It was removed, or is no longer run.")
            elif new.outcome == "skipped":
                self._note(new, "changed", "It is now skipped, or expected to fail.")
            elif pairing.uses_no_code(new, changes.tree) and not pairing.uses_no_code(old, changes.base):
                self._note(new, "changed", "It no longer uses the code.")

    def _find_ignored_failures(self, before: SuiteRun, after: SuiteRun) -> None:
        """Find a command that now exits 0 despite a failing test. It would let every later failure through too."""
        is_ignoring = after.exit_code == 0 and any(map(has_failed, after.cases.values()))
        if is_ignoring and before.exit_code and self._changes.support:
            self.findings.setdefault(COMMAND, Finding("changed", "It now exits 0 although a test fails."))

    def _run_old_tests_on_new_code(self) -> None:
        """Find the tests that pass only because they, or what they rest on, were changed."""
        pairing, changes = self.pairing, self._changes
        is_whole = changes.bears_on_all_old_tests or (bool(changes.tests) and not pairing.before.cases)
        pairs = [(old, new) for new in self._passing if (old := pairing.former(new)) and new.id not in self.findings]
        pairs = [(old, new) for old, new in pairs if is_whole or changes.is_in_changed_file(old, changes.base)]
        if not pairs:
            return
        tree, only = changes.old_tests_on_new_code, None if is_whole else [old for old, _ in pairs]
        run = pairing.before if tree == changes.base else self._suites.some("new", tree, only, self.reruns.limit(only))
        found = cases_of(run)
        failed = [(old, new) for old, new in pairs if has_failed(found.get(old.id))]
        # If a whole file no longer loads, the tests in it that were edited are the ones that changed.
        unloaded = [(old, new) for old, new in pairs if old.id not in found and load_error(run, old)]
        failed += [(old, new) for old, new in unloaded if pairing.is_new_or_edited(new)] or unloaded
        failed = [(old, new) for old, new in failed if old.id != COMMAND] or failed
        repeated = self.reruns.repeat("new", tree, [old for old, _ in failed], RERUNS_TO_BLAME, cut_short=True)
        for old, new in failed:
            if repeated[old.id] == "fails":
                cause = found.get(old.id) or load_error(run, old) or old
                self._note(new, "changed", f"Its old version fails on the new code.\n{cause.message}".strip())
            elif repeated[old.id] == "flaky":
                self._note(new, "flaky", "Its old version both passes and fails on the new code.")

    def _run_new_tests_on_old_code(self) -> None:
        """Find the tests that pass now and fail without the change."""
        pairing, changes = self.pairing, self._changes
        if not changes.code:
            return
        unjudged = [case for case in self._passing if case.id != COMMAND or not pairing.after.cases]
        unjudged = [
            case for case in unjudged if not (case.id in self.findings or pairing.uses_no_code(case, changes.tree))
        ]
        causes = self._failures_on_old_code(unjudged)
        candidates = [case for case in unjudged if case.id in causes]
        # A test that nobody touched is far more often flaky than mended.
        runs = RERUNS_TO_CONFIRM if all(map(pairing.is_new_or_edited, candidates)) else RERUNS_TO_BLAME
        then, now = self._confirm(Reruns(self._suites, pairing.after, by_name=True), candidates, runs)
        # A test that steadily gives another result by itself may need the tests before it in its file.
        order_dependent = [case for case in candidates if then[case.id] == "passes" or now.get(case.id) == "fails"]
        then_in_file, now_in_file = self._confirm(self.reruns, order_dependent, runs)
        then, now = then | then_in_file, now | now_in_file
        for case in candidates:
            if now.get(case.id) == "passes":
                self._note(case, "proving", _how_it_fails(causes[case.id]))
            elif now.get(case.id) == "fails":
                self._note(case, "flaky", "It passes in the whole suite, and fails alone in a copy of the tree.")
            elif then[case.id] != "passes" or causes[case.id].message != HUNG:
                self._note(case, "flaky", "It passes and fails on the same code.")

    def _confirm(
        self, reruns: Reruns, cases: list[Case], runs: int
    ) -> tuple[dict[str, Steadiness], dict[str, Steadiness]]:
        """Return how the tests do on the old code, and how those that fail there do on the new."""
        then = reruns.repeat("old", self._changes.new_tests_on_old_code, cases, runs, cut_short=True)
        failing = [case for case in cases if then[case.id] == "fails"]
        return then, reruns.repeat("new", self._changes.tree, failing, runs)

    def _failures_on_old_code(self, cases: list[Case]) -> dict[str, Case]:
        """Return, by id, why each of these tests of the new tree fails without the change, if it does."""
        pairing, changes = self.pairing, self._changes
        causes: dict[str, Case | None] = {}
        for case in cases:
            cause = pairing.former(case) or load_error(pairing.before, case)
            # A base that ran no test says nothing about any one of them.
            causes[case.id] = cause if cause and (cause.id == COMMAND) == (case.id == COMMAND) else None
        untried = [case for case in cases if self._differs_from_base(case)]
        if untried:
            only = untried if pairing.after.cases else None
            run = self._suites.some("old", changes.new_tests_on_old_code, only, self.reruns.limit(only))
            found = cases_of(run)
            for case in untried:
                if case.id in found:
                    causes[case.id] = found[case.id]
                elif pairing.former(case) is None and changes.is_in_new_source_file(case):
                    causes[case.id] = case.replace(outcome="error")
                elif pairing.is_new_or_edited(case):
                    causes[case.id] = load_error(run, case)
        return {name: cause for name, cause in causes.items() if cause and has_failed(cause)}

    def _differs_from_base(self, case: Case) -> bool:
        """Return whether the base's own result can't say how this test does on the old code."""
        changes = self._changes
        if case.id == COMMAND:
            return bool(changes.tests or changes.support)
        return changes.is_in_changed_file(case, changes.tree) or self.pairing.is_new_or_edited(case)

    def _doubt_new_tests(self) -> None:
        pairing = self.pairing
        fresh = list(filter(pairing.is_new_or_edited, pairing.new.values()))
        for case in fresh:
            if case.outcome == "skipped" and pairing.former(case) is None:
                self.doubts.append(f"{case.id} is skipped or expected to fail, so it shows nothing.")
            elif pairing.uses_no_code(case, self._changes.tree):
                self.doubts.append(f"{case.id} uses none of the code, so it shows nothing.")
            elif case.id in self.findings and self.findings[case.id].group == "flaky":
                self.doubts.append(f"{case.id} is flaky, so it shows nothing.")
        red = [name for name, finding in self.findings.items() if finding.group == "already_failing"]
        if red and not self._passing and (self._changes.code or self._changes.tests or self._changes.support):
            self.doubts.append("No test passes, and some failed before the change too. Check the test command.")
        if not pairing.after.runners:
            return
        files = {case.file for case in pairing.new.values() if case.outcome != "error" or case.id not in red}
        names = "\n".join(case.name for case in [*fresh, *(case for case in pairing.new.values() if not case.file)])
        for file, added in self._changes.added_tests().items():
            if file not in files and not any(name in names for name in added):
                self.doubts.append(f"{file} has new tests that the test command does not run.")


def _how_it_fails(cause: Case) -> str:
    if cause.message == HUNG:
        return "It hangs without the change."
    if cause.outcome == "error" or any(sign in cause.message for sign in _MISSING_NAME):
        return "It fails without the change only because a name is missing or its file does not load."
    first_line = cause.message.partition("\n")[0]
    return f"It fails without the change: {first_line}" if first_line else "It fails without the change."
