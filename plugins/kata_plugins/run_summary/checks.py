"""Find in a run's events which commands are flaky, and which the work broke."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kata import Event, GateChecked, Run, RunFolder
from kata_plugins.checks.api import why_no_real_failure
from kata_plugins.drive.api import checks_failing_before_work


@dataclass(frozen=True)
class _Result:
    command: str
    #: Its name in `project.checks`, or empty.
    name: str
    passed: bool


class Checks:
    """The results of every command that one run had to pass."""

    def __init__(self, folder: RunFolder, run: Run, events: list[Event]) -> None:
        seen: defaultdict[tuple[str, str], set[bool]] = defaultdict(set)
        self._ever_passed: set[str] = set()
        for event in events:
            for result in _results(event):
                if result.passed:
                    self._ever_passed.add(result.command)
                if event.tree:
                    seen[result.command, event.tree].add(result.passed)
        self._flaky = {key for key, results in seen.items() if len(results) == 2 and not _reads_state(key[0])}
        start = next((event.tree for event in events if event.type == "run-placed"), None)
        failing = {command for (command, tree), results in seen.items() if tree == start and False in results}
        # A bet's own check is meant to fail before the work.
        self._failing_before = failing | checks_failing_before_work(folder) | set(run.checks or ())

    def broken_by_the_work(self, check: GateChecked) -> dict[str, str]:
        """Map each command that failed here to its name, unless it is flaky, failed before or never passed."""
        fixable = self._ever_passed - self._failing_before - self.flaky(check)
        return {one.command: one.name for one in _results(check) if not one.passed and one.command in fixable}

    def flaky(self, check: GateChecked) -> set[str]:
        """Return the commands that failed here and also passed on the same tree."""
        failed = [one.command for one in _results(check) if not one.passed]
        return {command for command in failed if (command, check.tree) in self._flaky}


def _results(event: Event) -> Iterator[_Result]:
    """Yield the result of each command that had to pass and that ran to its end."""
    for condition in event.conditions if isinstance(event, GateChecked) else ():
        facts = condition.facts or {}
        command, code = facts.get("command"), facts.get("exitCode")
        if condition.type != "command-passes" or condition.advisory or not command or code is None:
            continue
        if code == 0 or not why_no_real_failure(command, code, facts.get("outputTail", "")):
            yield _Result(command, facts.get("check", ""), passed=condition.status == "met")


def _reads_state(command: str) -> bool:
    """Return whether a command reads `.kata/`. A tree id leaves that out, so two results on one tree may differ."""
    return ".kata" in command or "KATA_" in command
