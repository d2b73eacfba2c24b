"""Decide what follows for a run from the proof of work that broke no test: go on, go back, or ask a person."""

from textwrap import indent
from typing import Any

from kata import CheckedCondition, ConditionContext, Plan, Project, RunState, read_text, to_json
from kata_plugins.git.api import Git
from kata_plugins.overview.api import NO_TEST, PROOF, RunProof, proof_in
from kata_plugins.proof.results import Case

_LONGEST_REASON = 1000


def judge_work(project: Project, tests: CheckedCondition, context: ConditionContext) -> CheckedCondition:
    """Return the verdict on the whole change, given that of the test command."""
    state, plan, proof = project.runs.state(context.run.id), project.runs.plan(context.run.id), proof_in([tests])
    if proof is None:
        return _without_a_proof(state, context)
    # In a large repository the id is slow to take, and only a person's approval needs it.
    needs_tree = proof.proof == "empty" or proof.needs_a_person
    run, tree = state.id[:8], (needs_tree and Git(context.work_dir).tree_id()) or ""
    reason = _reason_for_no_test(context)
    proof = proof.replace(no_test=reason if proof.proof == "unproven" else None)
    is_due = _is_due(state, plan, context)

    def verdict(status: str, request: str = "", approval: str | None = None) -> CheckedCondition:
        facts: dict[str, Any] = {"proof": to_json(proof)}
        # A refusal is listed after its type, which says "proof" already.
        detail = f"{proof}\n{request}".removeprefix("" if approval or status == "met" else "Proof: ").strip()
        fields = {"status": status, "detail": detail, "approval": approval, "facts": facts}
        return CheckedCondition.build(type=PROOF, notice=str(proof), **fields)

    if proof.proof == "empty" and is_due and not _is_no_change_accepted(state, tree):
        if context.again:
            return verdict("unmet", "Approve it if there is nothing to change.", f"empty-{tree[:16]}")
        question = f"kata ask {run} 'Nothing to change: WHY'"
        request = f"Make the change. If none is needed, a person must accept that: {question}"
        failing = failure_list(failing_tests(tests))
        return verdict("unmet", f"{request}\nThese tests fail:\n{failing}" if failing else request)
    if proof.proof == "unproven" and proof.has_tests and is_due and not (context.again or reason):
        request = (
            "Add a test that fails without the change and passes with it. If no test can show it, say why: "
            f"`kata done {run} --no-test REASON`, or leave the reason in {NO_TEST}.md among the files to write."
        )
        return verdict("unmet", request)
    is_in_place = state.run.work_dir in (None, ".")
    approval = approval_for(state, proof, tree)
    if proof.proof == "tests-changed" and (is_in_place or plan.gates.on_test_change == "ask"):
        return verdict("unmet", approval=approval)
    return verdict("met", approval=None if is_in_place else approval)


def approval_for(state: RunState, proof: RunProof, tree: str) -> str | None:
    """Return the id of the hold at which a person accepts this proof of exactly these files, if it needs one."""
    if not proof.needs_a_person or (proof.proof == "unproven" and not proof.has_tests):
        return None
    # A stored run may have had the same files approved under another id.
    given = [gate for stage in state.stages.values() for gate in stage.approved_gates if gate.tree == tree]
    return next((gate.gate_id for gate in given if gate.gate_id.startswith("tests-")), f"proof-{tree[:16]}")


def failing_tests(verdict: CheckedCondition) -> list[Case]:
    """Return the first few tests that fail although the test command's condition is met."""
    return [Case.model_validate(case) for case in (verdict.facts or {}).get("failing", ())]


def failure_list(cases: list[Case]) -> str:
    return "\n".join(f"{case.id}\n{indent(case.message, '  ')}" for case in cases)


def _without_a_proof(state: RunState, context: ConditionContext) -> CheckedCondition:
    if any(event.type == "run-placed" and event.tree for event in state.folder.events()):
        detail = f"There is no proof: git tracked {context.work_dir} when the run began, and no longer does."
        return CheckedCondition(type=PROOF, status="unmet", detail=detail, approval="proof-unseen")
    text = "There is no proof without git: kata knows only the exit code of the test command."
    return CheckedCondition(type=PROOF, status="met", detail=text, notice=text)


def _is_due(state: RunState, plan: Plan, context: ConditionContext) -> bool:
    """Return whether the change must be whole by now: this is a build, and no other build step will test it."""
    builds = [ref for ref in state.steps() if state.kind(ref.stage) == "build" and ref.flavor.status != "skipped"]
    if context.again:
        return bool(builds)
    to_come = [
        (ref.stage, ref.flavor.name, ref.step.type)
        for ref in builds
        if ref.step.status not in ("completed", "skipped")
        and any(
            (one.type, one.command) == ("command-passes", plan.test_command) and not one.advisory
            for one in plan.conditions(ref.stage, ref.flavor.name, ref.step.label, ref.step.type, "exit")
        )
    ]
    this_step = (context.stage, context.flavor, context.step.type)
    return state.kind(context.stage) == "build" and to_come in ([], [this_step])


def _reason_for_no_test(context: ConditionContext) -> str | None:
    file = context.artifact_file(NO_TEST)
    return " ".join(read_text(file).split())[:_LONGEST_REASON] or None if file else None


def _is_no_change_accepted(state: RunState, tree: str) -> bool:
    """Return whether a person was asked, about these files, whether there is nothing to change, and approved."""
    given = [gate for stage in state.stages.values() for gate in stage.approved_gates if gate.tree == tree]
    questions = [gate for gate in given if gate.gate_type == "question" and gate.approver == "human"]
    return any("nothing to change" in (gate.reason or "").lower() for gate in questions)
