"""Run tests again, alone, to tell a steady result from a lucky one.

A test that fails one time in two is misjudged only if it repeats its result in every run on both sides. The counts
below make that about one in 2,000 for `broken`, and one in 256 for `proving`, whose reruns every good change costs.
"""

from collections.abc import Iterable
from typing import Literal

from kata_plugins.proof.results import Case, SuiteRun
from kata_plugins.proof.suites import COMMAND, HUNG, Side, Suites, cases_of, has_passed

RERUNS_TO_BLAME = 5
RERUNS_TO_CONFIRM = 3
Steadiness = Literal["passes", "fails", "flaky"]
#: Only the whole suite can repeat the command's own exit code, so that is repeated less often.
_WHOLE_RERUNS = 2
_SPARE_SECONDS = 5
_SPARE_SECONDS_TO_COMPILE = 120
_SLOWDOWN = 3


class Reruns:
    """Repeats some tests on a tree, to see whether each always passes, always fails or is flaky."""

    def __init__(self, suites: Suites, usual: SuiteRun, *, by_name: bool = False) -> None:
        """`usual` is a whole run, from which the time limits are taken. `run_suite` describes `by_name`."""
        self._by_name = by_name
        self._suites = suites
        self._usual = usual

    def limit(self, cases: Iterable[Case] | None) -> float:
        """Return the seconds after which a run of these tests' files, or of all for None, counts as hanging."""
        files = None if cases is None else {case.file for case in cases}
        others = [case for case in self._usual.cases.values() if files and case.file not in files]
        seconds = max(self._usual.seconds - sum(case.seconds or 0 for case in others), 0)
        compiles = not {"cargo", "go"}.isdisjoint(self._usual.runners) or not self._usual.runners
        return _SLOWDOWN * seconds + (_SPARE_SECONDS_TO_COMPILE if compiles else _SPARE_SECONDS)

    def repeat(
        self, side: Side, tree: str, cases: Iterable[Case], runs: int, *, cut_short: bool = False
    ) -> dict[str, Steadiness]:
        """Return how each test does in so many runs. With `cut_short`, one that is far slower than usual fails."""
        wanted = {case.id: case for case in cases}
        seen: dict[str, set[bool]] = {name: set() for name in wanted}
        for number in range(runs):
            if number == _WHOLE_RERUNS:
                wanted.pop(COMMAND, None)
            if not wanted:
                break
            for name, passed in self._once(side, tree, list(wanted.values()), cut_short).items():
                seen[name].add(bool(passed))
                # Waiting for a test that hangs is too slow to repeat.
                if passed is None or len(seen[name]) > 1:
                    del wanted[name]
        return {name: _steadiness(results) for name, results in seen.items()}

    def _once(self, side: Side, tree: str, cases: list[Case], cut_short: bool) -> dict[str, bool | None]:
        """Return whether each test passed, or None if it hung."""
        only = None if any(case.id == COMMAND for case in cases) else cases
        run = self._suites.some(side, tree, only, self.limit(only) if cut_short else None, self._by_name)
        found = cases_of(run)
        results: dict[str, bool | None] = {}
        for case in cases:
            if case.id in found:
                results[case.id] = None if found[case.id].message == HUNG else has_passed(found[case.id])
            elif run.exit_code is not None:
                # A file is no longer a case once it loads, nor is the command once a test explains its exit code.
                has_loaded = case.outcome == "error" and bool(run.cases)
                results[case.id] = has_loaded or (case.id == COMMAND and has_passed(case))
        waiting = [case for case in cases if case.id not in results]
        if waiting and results:
            return results | self._once(side, tree, waiting, cut_short)
        # They were not reached. That is held against them only if it was their file that hung, and not another test.
        is_excused = cut_short and any(case.outcome == "failed" for case in run.cases.values())
        return results | {case.id: is_excused or None for case in waiting}


def _steadiness(results: set[bool]) -> Steadiness:
    if len(results) > 1:
        return "flaky"
    return "passes" if True in results else "fails"
