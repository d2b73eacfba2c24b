"""Decide which tests must still hold, and turn what they show into a verdict."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from kata import CheckedCondition, ConditionContext, Config, GateChecked, KataError, RunFolder
from kata_plugins.checks.api import SuiteFiles
from kata_plugins.git.api import Git
from kata_plugins.old_tests import OLD_TESTS
from kata_plugins.old_tests.comparison import Comparison, Finding
from kata_plugins.old_tests.scratch_copy import ScratchCopies
from kata_plugins.old_tests.snapshots import Snapshots

_FAILING_TESTS = "failing-tests"
_FILES_NAMED = 20
_DIFF_CHARACTERS = 8000
#: The gravest first.
_MEANINGS = {
    "failed-before": "The work changed tests that it had to satisfy: as they were, they still fail.",
    "passed-before": "Behaviour has changed: tests that passed before fail on the new code, and were changed.",
    "unknown": "Tests were changed, and kata can't run the old ones: even the new ones fail in a copy of the tree.",
}


class Guard:
    def __init__(self, context: ConditionContext, config: Config) -> None:
        self._context = context
        self._config = config
        self._folder = RunFolder(context.run_dir)
        self._events = list(self._folder.events())
        plan = self._folder.plan()
        self._gates = plan.gates if plan else config.gates
        self._test_command = plan.test_command if plan else config.project.test_command
        standing = [verdict for check in self._folder.checks() if check.passed for verdict in check.conditions]
        self._failing = [verdict.facts or {} for verdict in standing if verdict.type == _FAILING_TESTS]

    def verdicts(self, checks: list[CheckedCondition]) -> Iterator[CheckedCondition]:
        passed = _commands([check for check in checks if not check.advisory], "command-passes")
        commands, failing = list(filter(self._is_test_command, passed)), _commands(checks, "command-fails")
        if not (commands or failing):
            return
        try:
            snapshots = Snapshots(self._context.work_dir, self._context.run_dir)
        except KataError as error:
            if commands and any(event.type == "run-placed" and event.tree for event in self._events):
                detail = f"Git saw the run's files when it began, and no longer does. {error.message}"
                yield CheckedCondition(type=OLD_TESTS, status="unmet", detail=detail, approval="tests-unseen")
            elif commands:
                text = "Without git, kata can't check whether the tests were changed."
                yield CheckedCondition(type=OLD_TESTS, status="met", detail=text, notice=text)
            return
        try:
            present = snapshots.take()
            if failing:
                detail = "The failing tests are stored, to judge the code by."
                facts = {"tree": present, "commands": failing}
                yield CheckedCondition(type=_FAILING_TESTS, status="met", detail=detail, facts=facts)
            if commands and (verdict := self._judge(snapshots, present, commands)):
                yield verdict
        except KataError as error:
            detail = f"Kata can't check whether the tests were changed. {error.message}"
            yield self._flag(detail, "tests-unchecked", {"outcome": "unknown"})

    def _is_test_command(self, command: str) -> bool:
        """Another command, such as a linter or a deployment, is not run again."""
        failed = [command for facts in self._failing for command in facts["commands"]]
        own = self._context.run.checks or ()
        return any(known in command for known in [self._test_command, *failed, *own] if known)

    def _judge(self, snapshots: Snapshots, present: str, commands: list[str]) -> CheckedCondition | None:
        last_round, last = self._last_verdict()
        facts: dict[str, Any] = {"tree": present, "commands": commands}
        is_as_before = last and last_round == self._context.run.round and facts.items() <= (last.facts or {}).items()
        if last and last.approval and is_as_before:
            return self._flag(last.detail, last.approval, last.facts or {})

        findings = self._findings(snapshots, present, commands)
        if not findings:
            cleared = CheckedCondition(type=OLD_TESTS, status="met", detail="The old tests pass on the new code.")
            return cleared if last else None
        gravest = min(findings, key=lambda finding: list(_MEANINGS).index(finding.outcome))
        files = list(dict.fromkeys(change.path for finding in [gravest, *findings] for change in finding.changes))
        named = ", ".join(files[:_FILES_NAMED]) + (", and more" if len(files) > _FILES_NAMED else "")
        diff = snapshots.diff(gravest.earlier, present, [change.path for change in gravest.changes][:_FILES_NAMED])
        if len(diff) > _DIFF_CHARACTERS:
            diff = f"{diff[:_DIFF_CHARACTERS]}\n(It goes on: kata run diff {self._context.run.id[:8]})"
        facts |= {"outcome": gravest.outcome, "diff": diff, "outputTail": gravest.output}
        # An approval is of exactly these changes to the tests.
        identity = sha256(ascii([(finding.outcome, finding.changes) for finding in findings]).encode()).hexdigest()
        detail = f"{_MEANINGS[gravest.outcome]} The files: {named}.".encode(errors="replace").decode()
        return self._flag(detail, f"tests-{identity[:16]}", facts)

    def _findings(self, snapshots: Snapshots, present: str, commands: list[str]) -> list[Finding]:
        copies = ScratchCopies(snapshots, present, self._context, self._config.gates.command_timeout)
        start = self._merged_target() or snapshots.start(self._context.run)
        if start is None:
            raise KataError("The run has no base commit.")
        patterns, findings = SuiteFiles(self._gates.test_files, commands, snapshots.prefix), []
        # One by one, since a bet's own check is meant to fail before the work, and the suite may not.
        for command in commands:
            comparison = Comparison(snapshots, copies, patterns, command, present)
            findings += [comparison.since(facts["tree"], is_known_to_fail=True) for facts in self._failing]
            findings.append(comparison.since(start, is_known_to_fail=False))
        return [finding for finding in findings if finding]

    def _merged_target(self) -> str | None:
        """The commit of the main checkout that the run's branch has taken in. Its changes are not the run's."""
        main = self._context.run_dir.parents[2]
        if self._context.work_dir == main:
            return None
        git, base = Git(self._context.work_dir), self._context.run.base_commit
        target = Git(main).ask("rev-parse", "HEAD")
        shared = git.ask("merge-base", "HEAD", target) if target and base else None
        if shared is None or shared in (base, git.ask("rev-parse", "HEAD")):
            return None
        return None if git.succeeds("merge-base", "--is-ancestor", shared, base or "") else shared

    def _last_verdict(self) -> tuple[int, CheckedCondition | None]:
        """With its round."""
        for event in reversed(self._events):
            for verdict in event.conditions if isinstance(event, GateChecked) else ():
                if verdict.type == OLD_TESTS:
                    return event.round, verdict
        return 0, None

    def _flag(self, detail: str, approval: str, facts: dict[str, Any]) -> CheckedCondition:
        verdict = CheckedCondition(type=OLD_TESTS, status="unmet", detail=detail, approval=approval, facts=facts)
        if self._gates.on_test_change == "ask" or facts["outcome"] == "failed-before":
            return verdict
        return verdict.replace(status="met", notice=detail)


def _commands(checks: list[CheckedCondition], kind: str) -> list[str]:
    met = [(check.facts or {}).get("command") for check in checks if (check.type, check.status) == (kind, "met")]
    return list(dict.fromkeys(command for command in met if command))
