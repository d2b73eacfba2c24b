"""Match each test of the new tree with its former self on the base, also where it was renamed or moved."""

import re

from kata_plugins.proof.changes import Changes, plain_name
from kata_plugins.proof.results import Case, SuiteRun
from kata_plugins.proof.sources import uses_no_name
from kata_plugins.proof.suites import COMMAND, cases_of

_NUMBERED = re.compile(r"\b([^\W\d]\w*?)\d+\b")


class Pairing:
    """The tests of two runs. One with a new id is paired with a lost one that has the same body, name or row."""

    def __init__(self, changes: Changes, before: SuiteRun, after: SuiteRun) -> None:
        self._changes = changes
        self.before = before
        self.after = after
        self.old = cases_of(before)
        self.new = cases_of(after)
        self._former_ids: dict[str, str] = {}
        gone = [case for case in before.cases.values() if case.id not in self.new]
        come = [case for case in after.cases.values() if case.id not in self.old]
        for key_of in (self._body_key, self._name_key, self._function_key, self._row_key):
            matched = set(self._former_ids.values())
            waiting: dict[object, list[str]] = {}
            for case in gone:
                if case.id not in matched:
                    waiting.setdefault(key_of(case, changes.base), []).append(case.id)
            for case in come:
                key = key_of(case, changes.tree)
                if key and waiting.get(key) and case.id not in self._former_ids:
                    self._former_ids[case.id] = waiting[key].pop(0)

    def _body_key(self, case: Case, tree: str) -> object:
        body = self._changes.body(case, tree)
        return body and (body, case.name.removeprefix(plain_name(case)))

    def _name_key(self, case: Case, _tree: str) -> object:
        return case.name.rpartition("::")[2].rpartition(" > ")[2]

    def _function_key(self, case: Case, tree: str) -> object:
        """In a file that did not change, the parameters in a test's id can still vary from run to run."""
        return not self._changes.is_in_changed_file(case, tree) and (case.file, plain_name(case))

    def _row_key(self, case: Case, tree: str) -> object:
        """Pytest names a list or an object by its argument and row, as in `items3`. A new row renumbers those below."""
        name, names = plain_name(case), re.findall(r"\w+", self._changes.body(case, tree) or "")
        row = _NUMBERED.sub(lambda word: word[1] if word[1] in names else word[0], case.name.removeprefix(name))
        return case.file, name, row

    def former(self, case: Case) -> Case | None:
        """Return how a test of the new tree did on the base, or None if it did not run there."""
        old = self.old.get(self._former_ids.get(case.id, case.id))
        return None if old is None or old.outcome == "skipped" else old

    def pairs(self) -> list[tuple[Case, Case | None]]:
        """Return each test that ran on the base, with what has become of it."""
        present = {self._former_ids.get(name, name): case for name, case in self.new.items()}
        return [(old, present.get(old.id)) for old in self.old.values() if old.outcome != "skipped"]

    def is_new_or_edited(self, case: Case) -> bool:
        old, changes = self.old.get(self._former_ids.get(case.id, case.id)), self._changes
        if old is None or (old.outcome == "skipped" and case.outcome != "skipped"):
            return case.id != COMMAND and (changes.is_in_changed_file(case, changes.tree) or bool(changes.support))
        return changes.body(case, changes.tree) != changes.body(old, changes.base)

    def uses_no_code(self, case: Case, tree: str) -> bool:
        """Return whether the test is in a changed file, and can't depend on the code."""
        body = self._changes.body(case, tree)
        return body is not None and uses_no_name(body)
