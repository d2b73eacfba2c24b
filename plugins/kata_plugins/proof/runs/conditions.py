"""Answer `command-passes` and `command-fails` for the test command, test by test."""

import math
from collections.abc import Iterator
from typing import Any

from kata import Condition, ConditionContext, KataError, Project, RunFolder, Verdict, to_json
from kata_plugins.checks.api import NO_TESTS, tree_facts, why_no_real_failure
from kata_plugins.overview.api import RunProof
from kata_plugins.proof.prover import Prover
from kata_plugins.proof.rendering import worker_message
from kata_plugins.proof.results import Proof, ProofTests, SuiteRun
from kata_plugins.proof.runs.base import prover_for
from kata_plugins.proof.suites import COMMAND, has_failed
from kata_plugins.wording.api import name_few

#: A verdict is stored in the run's events, so it keeps only so many ids of each kind.
_IDS_KEPT = 100
_TESTS_NAMED = 5


def check_tests(project: Project, condition: Condition, context: ConditionContext) -> Verdict | None:
    """Return the verdict, or None outside git."""
    timeout = condition.timeout or math.inf
    found = prover_for(
        project, context.run, context.work_dir, timeout=timeout, env=context.env, sandbox=context.sandbox
    )
    if found is None:
        return None
    check = _TestCondition(*found, condition, context)
    return check.passes() if condition.type == "command-passes" else check.fails_first()


class _TestCondition:
    """Runs the suite on the present files once, and judges one condition by the result."""

    def __init__(self, prover: Prover, base: str, condition: Condition, context: ConditionContext) -> None:
        self._prover = prover
        self._base = base
        self._command = condition.command or ""
        self._timeout = condition.timeout
        self._context = context
        # These come before the suite runs, since it may leave files.
        self._facts = tree_facts(context.work_dir)
        # A landing runs the suite anew: the kept result may rest on ignored files that only the run's worktree has.
        self._tree, self._run = prover.present_result(again=context.run.is_over)

    def passes(self) -> Verdict:
        was_failing = self._fails_as_a_whole()
        if was_failing and not self._why_no_test_ran():
            self._run = self._prover.result(self._tree, again=True)
        if self._fails_as_a_whole():
            proof = RunProof(proof="broken", summary=self._ending(), tests={"broken": [COMMAND]})
            return self._verdict("unmet", self._ending(), proof=to_json(proof), outputTail=self._run.output)
        found = self._prove()
        tests = {kind: ids[:_IDS_KEPT] for kind, ids in to_json(found.tests).items()}
        if was_failing:
            tests["flaky"] = [COMMAND]
        has_tests = found.proof != "unproven" or self._prover.has_test_files()
        proof = RunProof(
            proof=found.proof, summary=found.summary, tests=tests, notes=found.notes[:_IDS_KEPT], has_tests=has_tests
        )
        if found.proof == "broken":
            return self._verdict("unmet", worker_message(found), proof=to_json(proof))
        detail = f"`{self._command}` has no test that the change breaks." if self._run.exit_code else self._ending()
        failing = [case for case in self._run.cases.values() if has_failed(case)][:_TESTS_NAMED]
        return self._verdict("met", detail, proof=to_json(proof), outputTail=self._run.output, failing=to_json(failing))

    def fails_first(self) -> Verdict:
        if self._run.exit_code is None or self._why_no_test_ran():
            return self._verdict(
                "unmet", f"{self._ending()} That does not count as failing.", outputTail=self._run.output
            )
        failing = [case.id for case in self._prover.newly_failing(self._base, self._tree)]
        if not failing:
            detail = "No test that was added or edited fails every time. Tests that were failing before don't count."
            return self._verdict("unmet", f"{self._ending()} {detail}")
        facts = {"snapshot": self._tree, "outputTail": self._run.output}
        return self._verdict("met", f"These fail before the change, as they should: {name_few(failing)}.", **facts)

    def _fails_as_a_whole(self) -> bool:
        """Return whether the command failed, and has to pass whatever it did before.

        With no result for single tests, an old failure could hide a new one. A bet's own check is meant to be mended.
        """
        run = self._run
        if run.exit_code == 0:
            return False
        if self._why_no_test_ran() == NO_TESTS and not self._prover.has_test_files():
            return False
        return run.exit_code is None or not run.cases or self._command in (self._context.run.checks or ())

    def _why_no_test_ran(self) -> str | None:
        run = self._run
        if run.exit_code is None:
            return "it was killed at its time limit"
        return (
            why_no_real_failure(self._command, run.exit_code, run.output) if run.exit_code and not run.cases else None
        )

    def _ending(self) -> str:
        if self._run.exit_code is None:
            return f"`{self._command}` was killed at its time limit of {self._timeout:g} s."
        cause = self._why_no_test_ran()
        return f"`{self._command}` exited {self._run.exit_code}{f': {cause}' if cause else ''}."

    def _prove(self) -> Proof:
        """Return the proof against the base, with any test that failed first and was changed since."""
        try:
            proof = self._prover.prove(self._base, self._tree)
        except KataError as error:
            if error.code not in ("tests-timed-out", "tests-not-run") or not _is_green(self._run):
                raise
            summary = "The tests pass, but gave no result on the old code to compare with."
            trees = {"command": self._command, "base_tree": self._base, "tree": self._tree}
            return Proof.build(proof="unproven", summary=summary, tests=ProofTests(), notes=[error.message], **trees)
        if proof.proof == "broken":
            return proof
        changed, notes = list(proof.tests.changed), list(proof.notes)
        for earlier in self._trees_that_failed_first():
            if earlier is None:
                notes.append("Kata no longer has the tests that failed first, so it can't say if they were changed.")
            else:
                changed += [name for name in self._prover.changed_tests(earlier, self._tree) if name not in changed]
        if changed == proof.tests.changed:
            return proof.replace(notes=notes)
        tests = proof.tests.replace(changed=changed, proving=[one for one in proof.tests.proving if one not in changed])
        summary = "A test was removed, skipped or made to expect something else after it was seen to fail."
        return proof.replace(proof="tests-changed", summary=summary, tests=tests, notes=notes)

    def _trees_that_failed_first(self) -> Iterator[str | None]:
        """Yield the files on which each `command-fails` step passed. Another machine has only their commit."""
        if self._context.run.is_over:
            return  # The tree may hold the target's changes by now. The run's own verdict has asked for any approval.
        for check in RunFolder(self._context.run_dir).checks():
            for verdict in check.conditions if check.passed else ():
                if (verdict.type, verdict.status, verdict.command) == ("command-fails", "met", self._command):
                    facts = verdict.facts or {}
                    trees = (facts.get("snapshot"), None if facts.get("dirty") else facts.get("commit"))
                    yield next((tree for tree in trees if tree and self._prover.knows(tree)), None)

    def _verdict(self, status: str, detail: str, **more: Any) -> Verdict:
        run = self._run
        facts: dict[str, Any] = {"command": self._command, "exitCode": run.exit_code, "timedOut": run.exit_code is None}
        facts |= {"durationMs": round(run.seconds * 1000), **self._facts, **more}
        return Verdict.model_validate({"status": status, "detail": detail, "facts": facts})


def _is_green(run: SuiteRun) -> bool:
    return run.exit_code == 0 and not run.ended_early and not any(map(has_failed, run.cases.values()))
