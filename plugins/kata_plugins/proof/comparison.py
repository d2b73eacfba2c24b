"""Compare each test's result on the old code and the new, and sort the tests by what they show.

A test that fails one time in two must repeat a result in every rerun to be misjudged. The counts below make that about
one in 2,000 for `broken`, and one in 256 for `proving`, which every good change pays for.
"""

from functools import cached_property
from typing import Literal

from kata_plugins.proof.changes import Changes, plain_name
from kata_plugins.proof.reruns import Reruns
from kata_plugins.proof.results import Case, SuiteRun
from kata_plugins.proof.sources import uses_no_name
from kata_plugins.proof.suites import COMMAND, Suites, cases_of, has_failed, has_passed, last_lines

Group = Literal["proving", "broken", "changed", "already_failing", "flaky", "pass_either_way"]
_RERUNS_TO_BREAK = 5
_RERUNS_TO_CONFIRM = 3
_LOST_NAMED = 3


class Comparison:
    """`judge` fills `findings`, in which each test has one group."""

    def __init__(self, suites: Suites, changes: Changes, before: SuiteRun, after: SuiteRun) -> None:
        self._suites = suites
        self._changes = changes
        self._before = before
        self.after = after
        self.reruns = Reruns(suites, after)
        self._old = cases_of(before)
        self.new = cases_of(after)
        #: By test id: its group, and why.
        self.findings: dict[str, tuple[Group, str]] = {}
        #: Why a new test is no evidence, for each that is none.
        self.doubts: list[str] = []
        #: The tests that failed among the others, and then always passed alone.
        self._recovered: list[str] = []

    def judge(self) -> None:
        if self._has_ended_early():
            self._run_whole_again()
        if self._has_ended_early():
            self._report_early_end()
            return
        self._run_what_failures_cut_off()
        self._judge_failures()
        self._find_lost_tests()
        self._run_old_tests_on_new_code()
        self._run_new_tests_on_old_code()
        self._doubt_new_tests()
        for name in self._recovered:
            self._note(name, "flaky", "It failed once, and then passed in every rerun.")

    def _note(self, name: str, group: Group, why: str = "") -> None:
        self.findings.setdefault(name, (group, why))

    def _run_whole_again(self) -> None:
        self.after = self._suites.whole("new", self._changes.tree, again=True)
        self.new = cases_of(self.after)
        self.__dict__.pop("_former_ids", None)

    def _has_ended_early(self) -> bool:
        """Return whether the new suite stopped short, or was silent about tests that are still there."""
        if self.after.exit_code is None or (self.after.ended_early and not self._before.ended_early):
            return True
        kept = [case for case in self._before.cases.values() if not self._is_rewritten(case)]
        return bool(kept) and not self.after.cases

    def _is_rewritten(self, old: Case) -> bool:
        return self._changes.is_in_changed_file(old, self._changes.base)

    def _report_early_end(self) -> None:
        failed = [case for case in self.after.cases.values() if has_failed(case)]
        for case in failed:
            self._note(case.id, "already_failing" if has_failed(self._old.get(case.id)) else "broken", case.message)
        lost = [name for name in self._before.cases if name not in self.new]
        if self.after.exit_code is None:
            ending = f"It did not finish within {self._suites.settings.timeout:g} s."
        else:
            ending = f"It ended early, with exit code {self.after.exit_code}."
        if lost:
            named = ", ".join(lost[:_LOST_NAMED]) + (", and more" if len(lost) > _LOST_NAMED else "")
            ending += f" Tests that ran before did not run: {named}."
        self._note(COMMAND, "broken", f"{ending}\n{last_lines(self.after)}".strip())

    def _run_what_failures_cut_off(self) -> None:
        """A runner may stop at its first failure, and `a && b` does. The failure may not be the change's fault."""
        missing = [case for case in self._before.cases.values() if case.id not in self.new]
        missing = [case for case in missing if not self._is_rewritten(case) and not load_error(self.after, case)]
        if missing and any(map(has_failed, self.after.cases.values())) and not self._changes.bears_on_all_old_tests:
            self.new = self._suites.some("new", self._changes.tree, missing).cases | self.new

    @cached_property
    def _former_ids(self) -> dict[str, str]:
        """The id on the base of each test that was renamed or moved."""
        changes = self._changes
        gone = [case for case in self._before.cases.values() if case.id not in self.new]
        come = [case for case in self.new.values() if case.id not in self._old]
        former: dict[str, str] = {}
        for mark in (_name_mark, self._body_mark, self._function_mark):
            waiting: dict[object, list[Case]] = {}
            matched = set(former.values())
            for case in gone:
                if case.id not in matched:
                    waiting.setdefault(mark(case, changes.base), []).append(case)
            for case in come:
                key = mark(case, changes.tree)
                if key and waiting.get(key) and case.id not in former:
                    former[case.id] = waiting[key].pop(0).id
        return former

    def _body_mark(self, case: Case, tree: str) -> object:
        body = self._changes.body(case, tree)
        return body and (body, case.name.removeprefix(plain_name(case)))

    def _function_mark(self, case: Case, tree: str) -> object:
        """In a file that did not change, the parameters in a test's id can still vary from run to run."""
        return not self._changes.is_in_changed_file(case, tree) and (case.file, plain_name(case))

    def former(self, case: Case) -> Case | None:
        """Return the result on the base of a test of the new tree."""
        return self._old.get(self._former_ids.get(case.id, case.id))

    def is_new_or_edited(self, case: Case) -> bool:
        old, changes = self.former(case), self._changes
        if old is None or old.outcome == "skipped" != case.outcome:
            return case.id != COMMAND and (changes.is_in_changed_file(case, changes.tree) or bool(changes.support))
        return changes.body(case, changes.tree) != changes.body(old, changes.base)

    def _judge_failures(self) -> None:
        base, tree = self._changes.base, self._changes.tree
        failing = [case for case in self.new.values() if has_failed(case)]
        formers = {case.id: old for case in failing if (old := self.former(case)) and old.outcome != "skipped"}
        red = self.reruns.habits("old", base, filter(has_failed, formers.values()), _RERUNS_TO_CONFIRM)
        for case in failing:
            habit = red.get(formers[case.id].id) if case.id in formers else None
            was_unloadable = case.id not in formers and not self.is_new_or_edited(case) and self._was_unloadable(case)
            if habit == "fails" or was_unloadable:
                self._note(case.id, "already_failing", case.message)
            elif habit == "flaky":
                self._note(case.id, "flaky", "It passes and fails on the old code too.")

        suspects = [case for case in failing if case.id not in self.findings]
        now = self.reruns.habits("new", tree, suspects, _RERUNS_TO_BREAK)
        passing_alone = [case for case in suspects if now[case.id] == "passes"]
        if passing_alone:
            self._run_whole_again_for(passing_alone)
        suspects = [case for case in suspects if case.id not in self._recovered]

        known = [formers[case.id] for case in suspects if case.id in formers]
        # A test that is unsteady now has shown less, so the old code has to show more.
        runs = _RERUNS_TO_BREAK * (1 if all(now[case.id] == "fails" for case in suspects) else 2)
        then = self.reruns.habits("old", base, known, runs)
        failing_alone = any(then[old.id] == "fails" for old in known)
        again = cases_of(self._suites.whole("old", base, again=True)) if failing_alone else {}
        for case in suspects:
            old = formers.get(case.id)
            if old is None:
                self._note(case.id, "flaky" if now[case.id] == "flaky" else "broken", case.message)
            elif then[old.id] == "flaky":
                self._note(case.id, "flaky", "It passes and fails on the old code too.")
            elif then[old.id] == "fails" and self._fails_alike(again.get(old.id), case):
                self._note(case.id, "already_failing", case.message)
            else:
                self._note(case.id, "broken", f"{_HOW_BROKEN[now[case.id]]}{case.message}")

    def _was_unloadable(self, case: Case) -> bool:
        error = load_error(self._before, case)
        return error is not None and error.id != COMMAND

    def _fails_alike(self, old: Case | None, new: Case) -> bool:
        """A test that passed in the working tree may fail in a copy only because it is a copy."""
        return (
            old is not None and has_failed(old) and (old.message == new.message or not self._suites.settings.in_place)
        )

    def _run_whole_again_for(self, cases: list[Case]) -> None:
        """Tell a test that another run disturbed from one that fails whenever it follows the other tests."""
        again = self._suites.whole("new", self._changes.tree, again=True)
        found = cases_of(again)
        for case in cases:
            if not has_failed(found.get(case.id)):
                self._recovered.append(case.id)
                self.new[case.id] = case.model_copy(update={"outcome": "passed"})
        self.new = again.cases | self.new

    def _find_lost_tests(self) -> None:
        present = {self._former_ids.get(name, name): case for name, case in self.new.items()}
        files = {case.file for case in self.new.values()}
        for old in self._before.cases.values():
            new = present.get(old.id)
            if old.outcome == "skipped":
                continue
            if new is None:
                loads_now = old.outcome == "error" and (old.file in files or not self._is_rewritten(old))
                if not loads_now and not load_error(self.after, old):
                    self._note(old.id, "changed", "It was removed, or is no longer run.")
            elif new.outcome == "skipped":
                self._note(new.id, "changed", "It is now skipped, or expected to fail.")
            elif self._is_hollow(new, self._changes.tree) and not self._is_hollow(old, self._changes.base):
                self._note(new.id, "changed", "It no longer uses the code.")

    def _is_hollow(self, case: Case, tree: str) -> bool:
        body = self._changes.body(case, tree)
        return body is not None and uses_no_name(body)

    def _run_old_tests_on_new_code(self) -> None:
        """Find the tests that pass only because they, or what they rest on, were changed."""
        changes = self._changes
        is_whole = changes.bears_on_all_old_tests or (bool(changes.tests) and not self._before.cases)
        pairs = [
            (old, new)
            for new in self.new.values()
            if has_passed(new) and new.id not in self.findings
            if (old := self.former(new)) and old.outcome != "skipped" and (is_whole or self._is_rewritten(old))
        ]
        if not pairs:
            return
        tree, olds = changes.old_tests_on_new_code, None if is_whole else [old for old, _ in pairs]
        run = self._before if tree == changes.base else self._suites.some("new", tree, olds, self.reruns.limit(olds))
        found = cases_of(run)
        failed = [(old, new) for old, new in pairs if has_failed(found.get(old.id))]
        # If a whole file no longer loads, the tests in it that were edited are the ones that changed.
        unrun = [(old, new) for old, new in pairs if old.id not in found and load_error(run, old)]
        failed += [(old, new) for old, new in unrun if self.is_new_or_edited(new)] or unrun
        if len(failed) > 1:
            failed = [(old, new) for old, new in failed if old.id != COMMAND]
        habits = self.reruns.habits("new", tree, [old for old, _ in failed], _RERUNS_TO_BREAK, hasty=True)
        for old, new in failed:
            if habits[old.id] == "fails":
                cause = found.get(old.id) or load_error(run, old) or old
                self._note(new.id, "changed", f"As it was, it fails on the new code.\n{cause.message}".strip())
            elif habits[old.id] == "flaky":
                self._note(new.id, "flaky", "As it was, it passes and fails on the new code.")

    def _run_new_tests_on_old_code(self) -> None:
        """Find the tests that pass now and fail without the change."""
        changes = self._changes
        passing = [case for case in self.new.values() if has_passed(case) and case.id not in self.findings]
        if self.after.cases:
            passing = [case for case in passing if case.id != COMMAND]
        is_whole = not self.after.cases or not changes.tests
        moved = [case for case in passing if is_whole or changes.is_in_changed_file(case, changes.tree)]
        tree = changes.new_tests_on_old_code
        causes = {case.id: self.former(case) or load_error(self._before, case) for case in passing}
        causes = {name: cause for name, cause in causes.items() if cause and (cause.id != COMMAND or name == COMMAND)}
        if tree == changes.tree:
            causes = {}
        elif moved and (changes.tests or changes.support):
            only = None if is_whole else moved
            run = self._suites.some("old", tree, only, self.reruns.limit(only))
            found = cases_of(run)
            for case in moved:
                causes[case.id] = found.get(case.id)
                if case.id not in found and (self.is_new_or_edited(case) or not has_passed(self.former(case))):
                    causes[case.id] = load_error(run, case)
                    if changes.is_in_new_source_file(case) and self.former(case) is None:
                        causes[case.id] = case.model_copy(update={"outcome": "error"})

        passing = [case for case in passing if not self._is_hollow(case, changes.tree)]
        hopeful = {case: cause for case, cause in causes.items() if cause and has_failed(cause)}
        candidates = [case for case in passing if case.id in hopeful]
        # A test that nobody touched is far more often flaky than mended.
        runs = _RERUNS_TO_CONFIRM if all(map(self.is_new_or_edited, candidates)) else _RERUNS_TO_BREAK
        then = self.reruns.habits("old", tree, candidates, runs, hasty=True)
        now = self.reruns.habits("new", changes.tree, [case for case in candidates if then[case.id] == "fails"], runs)
        for case in candidates:
            if now.get(case.id) == "passes":
                self._note(case.id, "proving", _how_it_fails(hopeful[case.id]))
            elif now.get(case.id) == "fails":
                self._note(case.id, "flaky", "It passes in the whole suite, and fails alone in a copy of the tree.")
            elif then[case.id] != "passes" or not self.is_new_or_edited(case):
                self._note(case.id, "flaky", "It passes and fails on the same code.")
        for case in self.new.values():
            if has_passed(case) and case.id not in self._recovered and self.is_new_or_edited(case):
                self._note(case.id, "pass_either_way")

    def _doubt_new_tests(self) -> None:
        for case in filter(self.is_new_or_edited, self.new.values()):
            if case.outcome == "skipped" and self.former(case) is None:
                self.doubts.append(f"{case.id} is skipped or expected to fail, so it shows nothing.")
            elif self._is_hollow(case, self._changes.tree):
                self.doubts.append(f"{case.id} uses none of the code, so it shows nothing.")
            elif self.findings.get(case.id, ("",))[0] == "flaky":
                self.doubts.append(f"{case.id} is flaky, so it shows nothing.")
        if not self.after.cases and not self.after.runners:
            return
        files = {case.file for case in self.new.values()}
        names = "\n".join(case.name for case in self.new.values() if self.is_new_or_edited(case) or not case.file)
        for file, added in self._changes.added_tests().items():
            if file not in files and not any(name in names for name in added):
                self.doubts.append(f"{file} has new tests that the test command does not run.")


_HOW_BROKEN = {
    "fails": "",
    "flaky": "It was steady, and now fails some of the time.\n",
    "passes": "It passes alone, and fails in the whole suite.\n",
}


def _name_mark(case: Case, _tree: str) -> object:
    return case.name.rpartition("::")[2]


def load_error(run: SuiteRun, case: Case) -> Case | None:
    """Return the failure that kept a test from running: that of its file, of its package, or of the whole command."""
    for error in run.cases.values():
        is_whole_file = error.outcome == "error" and error.name == error.id
        if is_whole_file and (error.file == case.file or case.id.startswith(f"{error.id}::")):
            return error
    command = cases_of(run).get(COMMAND)
    has_stopped = run.ended_early or run.exit_code is None or not run.cases
    return command if has_stopped and has_failed(command) else None


def _how_it_fails(cause: Case) -> str:
    if cause.message.startswith("It did not finish"):
        return "It hangs without the change."
    if cause.outcome == "error" or any(sign in cause.message for sign in _MISSING_NAME):
        return "It fails without the change only because a name is missing or its file does not load."
    first_line = cause.message.partition("\n")[0]
    return f"It fails without the change: {first_line}" if first_line else "It fails without the change."


_MISSING_NAME = (
    "ImportError",
    "ModuleNotFoundError",
    "NameError",
    "has no attribute",
    "unexpected keyword argument",
    "is not a function",
    "is not defined",
)
