"""Run tests again, alone, to tell a steady result from a lucky one."""

from collections.abc import Iterable
from typing import Literal

from kata_plugins.proof.results import Case, SuiteRun
from kata_plugins.proof.suites import COMMAND, Side, Suites, cases_of, has_failed, has_passed

Habit = Literal["passes", "fails", "flaky"]
#: Only the whole suite can repeat the command's own exit code, so that is repeated less often.
_WHOLE_RERUNS = 2
_SPARE_SECONDS = 5
_SPARE_SECONDS_TO_COMPILE = 120
_SLOWDOWN = 3


class Reruns:
    def __init__(self, suites: Suites, usual: SuiteRun) -> None:
        """`usual` is a whole run, from which the time limits are taken."""
        self._suites = suites
        self._usual = usual

    def limit(self, cases: Iterable[Case] | None) -> float:
        """Return the seconds after which a run of these tests' files, or of all for None, counts as hanging."""
        files = None if cases is None else {case.file for case in cases}
        others = [case for case in self._usual.cases.values() if files and case.file not in files]
        seconds = max(self._usual.seconds - sum(case.seconds or 0 for case in others), 0)
        compiles = not {"cargo", "go"}.isdisjoint(self._usual.runners) or not self._usual.runners
        return _SLOWDOWN * seconds + (_SPARE_SECONDS_TO_COMPILE if compiles else _SPARE_SECONDS)

    def habits(
        self, side: Side, tree: str, cases: Iterable[Case], runs: int, *, hasty: bool = False
    ) -> dict[str, Habit]:
        """Return how each test does in so many runs. If `hasty`, a test that takes far longer than usual fails."""
        wanted = {case.id: case for case in cases}
        seen: dict[str, set[bool]] = {name: set() for name in wanted}
        for number in range(runs):
            if number == _WHOLE_RERUNS:
                wanted.pop(COMMAND, None)
            if not wanted:
                break
            for name, passed in self._once(side, tree, list(wanted.values()), hasty).items():
                seen[name].add(bool(passed))
                # Waiting for a test that hangs is too slow to repeat.
                if passed is None or len(seen[name]) > 1:
                    del wanted[name]
        return {name: _habit(results) for name, results in seen.items()}

    def _once(self, side: Side, tree: str, cases: list[Case], hasty: bool) -> dict[str, bool | None]:
        """Return whether each test passed, or None if it hung."""
        only = None if any(case.id == COMMAND for case in cases) else cases
        run = self._suites.some(side, tree, only, self.limit(only) if hasty else None)
        found = cases_of(run)
        results: dict[str, bool | None] = {}
        for case in cases:
            if case.id in run.cases or run.exit_code is not None:
                # A file that could not be loaded is no longer a case once it can be.
                has_loaded = case.outcome == "error" and case.id not in found and bool(run.cases)
                # A failed test hides what the command's own exit code would have been.
                is_hidden = case.id == COMMAND and case.outcome == "passed" and not has_failed(found.get(COMMAND))
                results[case.id] = has_passed(found.get(case.id)) or has_loaded or is_hidden
            elif len({other.file for other in cases}) > 1 and only:
                # Another file's test may be the one that hung.
                if case.id not in results:
                    results |= self._once(side, tree, [other for other in cases if other.file == case.file], hasty)
            else:
                results[case.id] = None
        return results


def _habit(results: set[bool]) -> Habit:
    if len(results) > 1:
        return "flaky"
    return "passes" if True in results else "fails"
