"""The condition `acceptance`: compare a reviewer's answers with the results of the tests on the target."""

import math

from kata import Condition, ConditionContext, Project, Verdict, read_text, to_json
from kata_plugins.git.api import Git, target_ref
from kata_plugins.overview.api import LineProgress
from kata_plugins.plan.answers import Answer, read_answers
from kata_plugins.plan.goal import ACCEPTANCE, Goal, goal_of
from kata_plugins.plan.model import AcceptanceLine
from kata_plugins.plan.naming import cases_named, near_matches
from kata_plugins.proof.api import Prover, SuiteRun, all_runners, run_suite

_FORM = "Write one line for each, as in `- A1: tests/test_x.py::test_a, tests/test_x.py::test_b` or `- A2: none`."
_LONGEST_REMARK = 300
_FAULTS_SHOWN = 20


def check_acceptance(project: Project, condition: Condition, context: ConditionContext) -> Verdict:
    """Send back answers that are missing or name no real test. A line that is open does not fail the review."""
    goal, file = goal_of(project, context.run.id), context.artifact_file(ACCEPTANCE)
    if goal is None or goal.plan is None:
        return Verdict(status="unmet", detail="Only a goal with an approved plan has acceptance lines.")
    if file is None:
        return Verdict(status="unmet", detail=f"The artifact {ACCEPTANCE} is missing.")
    lines = goal.plan.acceptance
    answers = read_answers(read_text(file), lines)
    given = {key for key, answer in answers.items() if answer.tests or answer.lack is not None}
    faults = [f"{line.id} has no answer: {line.text}" for line in lines if line.id not in given]
    faults += [f"The plan has no line {key}." for key in sorted(given - {line.id for line in lines})]
    if faults:
        return _unmet(faults)
    suite = _Suite(goal, condition, context)
    run = suite.result() if any(answer.tests for answer in answers.values()) else None
    if run and run.exit_code and any(_judged(line, answers[line.id], run).state == "open" for line in lines):
        run = suite.result(again=True)  # One unlucky run must not cost a bet.
    if run and run.exit_code is None:
        return Verdict(status="unmet", detail=f"The tests did not finish within {condition.timeout:g} s.")
    if run and run.cases and (faults := _unknown_names(answers, run)):
        return _unmet(faults)
    found = [_judged(line, answers[line.id], run) for line in lines]
    detail = " ".join(f"{line.id} is {line.state}." for line in found)
    notice = None if all(line.state == "proved" for line in found) else detail
    return Verdict(status="met", detail=detail, notice=notice, facts={ACCEPTANCE: to_json(found)})


class _Suite:
    """The project's tests, on the branch that the goal has landed in, or in place if it was built there."""

    def __init__(self, goal: Goal, condition: Condition, context: ConditionContext) -> None:
        self._goal = goal
        self._context = context
        self._timeout = condition.timeout or math.inf

    def result(self, *, again: bool = False) -> SuiteRun | None:
        """Return the results, or None if there is no test command. Outside git, none is kept for another check."""
        project, context = self._goal.project, self._context
        command, runners = project.runs.plan(context.run.id).test_command, all_runners(project)
        if not command:
            return None
        folder, timeout, env, sandbox = context.work_dir, self._timeout, context.env, context.sandbox
        if Git(folder).tree_id() is None:
            return run_suite(command, folder, timeout=timeout, env=env, sandbox=sandbox, runners=runners)
        prover = Prover(folder, command, timeout=timeout, env=env, sandbox=sandbox, runners=runners, in_place=True)
        return prover.result(self._target() or prover.snapshot(), again=again)

    def _target(self) -> str | None:
        runs = self._goal.runs.values()
        landed = [run for run in runs if run.landed_in not in (None, "HEAD")]
        if not landed or any(run.work_dir == "." for run in runs):
            return None
        ref = target_ref(landed[-1], landed[-1].landed_in or "")
        return Git(self._context.work_dir).ask("rev-parse", "--verify", "--quiet", ref)


def _unknown_names(answers: dict[str, Answer], run: SuiteRun) -> list[str]:
    cases = run.cases.values()
    unknown = [(key, name) for key, answer in answers.items() for name in answer.tests if not cases_named(name, cases)]
    faults = []
    for key, name in unknown[:_FAULTS_SHOWN]:
        near = ", ".join(near_matches(name, cases))
        hint = f"Near matches: {near}" if near else f"The tests have names such as {next(iter(run.cases))}"
        faults.append(f"{key}: the test command ran no test '{name:.200}'. {hint}")
    return faults


def _judged(line: AcceptanceLine, answer: Answer, run: SuiteRun | None) -> LineProgress:
    found = LineProgress(id=line.id, text=line.text, state="open", tests=answer.tests)
    if answer.lack is not None:
        remark = f" The reviewer says: {answer.lack:.{_LONGEST_REMARK}}" if answer.lack else ""
        return found.replace(reason=f"No test proves it.{remark}")
    if run is None:
        return found.replace(state="unconfirmed", reason="The project has no test command, so nothing was run.")
    if not run.cases and run.exit_code:
        return found.replace(reason=f"The test command exits {run.exit_code}, and gives no result for single tests.")
    if not run.cases:
        reason = "The test command passes, but names no tests, so kata can't tell whether these exist."
        return found.replace(state="unconfirmed", reason=reason)
    for name in answer.tests:
        cases = cases_named(name, run.cases.values())
        if failed := [case for case in cases if case.outcome in ("failed", "error")]:
            return found.replace(reason=f"{failed[0].id} fails.")
        if all(case.outcome == "skipped" for case in cases):
            return found.replace(reason=f"{name} is skipped.")
    return found.replace(state="proved")


def _unmet(faults: list[str]) -> Verdict:
    return Verdict(status="unmet", detail="\n".join(["The answers have faults:", *faults[:_FAULTS_SHOWN], _FORM]))
