"""Check a run's finished work again: as the last check before it completes, and for `kata run verify`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kata.errors import Blocked
from kata.models.base import StageName
from kata.models.run import CheckedCondition, GateCheck, Verification
from kata.run.checkout import checkout_of
from kata.run.checks import recheck
from kata.run.editor import RunEditor
from kata.run.plan import SIDES, plan_of, replan_hint
from kata.run.results import store_result, unmet_in
from kata.run.rules import after_last_check, refusal
from kata.run.state import RunState
from kata.workspace import Workspace


def verify(workspace: Workspace, state: RunState, env: Mapping[str, str] | None) -> Verification:
    """Run the checks of every completed step, and raise `Blocked` if one fails. Nothing is stored."""
    work_dir, plan = checkout_of(workspace, state).work_dir, plan_of(workspace, state)
    if state.run.is_over:
        project = workspace.config.project
        # The project's commands may have changed since the run ended, and its plan is no longer replaced.
        plan = plan.model_copy(update={"test_command": project.test_command, "checks": project.checks})
    result = recheck(workspace, state, plan, SIDES, work_dir, env=env)
    if not result.passed:
        message = f"Run {state.id} no longer passes its checks, in {work_dir}:{_listing(result.failures)}"
        details = {"unmet": result.failures, "checks": result.conditions, "workDir": work_dir}
        raise Blocked(message, "Fix the code, then verify again.", code="verify-failed", **details)
    return Verification.model_construct(run_id=state.id, checks=result.conditions, work_dir=str(work_dir))


def last_check(workspace: Workspace, state: RunState, work_dir: Path, tree: str | None) -> GateCheck:
    """Run each exit check that has not been seen to pass on this tree. Call it with no lock held.

    Entry gates are left out, since the work may well undo what they checked.
    """
    settled = _forced(state) | _passed_on(state, tree, by_driver=workspace.actor == "driver")
    plan = plan_of(workspace, state)
    return recheck(workspace, state, plan, ["exit"], work_dir, tree=tree, settled=settled, with_work=True)


def store_last_check(
    workspace: Workspace,
    editor: RunEditor,
    stage: StageName,
    result: GateCheck,
    work_dir: Path,
    force_reason: str | None,
) -> Blocked | None:
    """Record the last check. If the run may not complete, return the error to raise once that is stored."""
    if not (result.conditions or editor.stages[stage].last_check):
        return None
    stored = store_result(editor, stage, "exit", result, force_reason)
    if stored.passed:
        return None
    unmet = unmet_in([stored], is_forcing=False)
    rework = after_last_check(editor, stage, stored.failures)
    message = (
        f"The run's last check {'fails' if stored.failures else 'needs a person'}, in {work_dir}:{_listing(unmet)}"
    )
    hint = (
        f"Fix the code and repeat the command, or send the work back: {rework.command}\n"
        'A person may --force it. A check that is meant to pass only for a while needs `"verify": false`.'
    )
    hint += replan_hint(workspace, editor)
    return refusal(editor, stage, message, hint, [rework], code="last-check-failed", unmet=unmet, workDir=work_dir)


def _forced(state: RunState) -> set[str | None]:
    """Return the keys of the checks that failed when a step last ran them. A bypass says why the run went on."""
    results = [ref.step.exit_check for ref in state.completed_steps() if ref.step.exit_check]
    is_forced: dict[str | None, bool] = {}
    for result in sorted(results, key=lambda result: result.checked_at):
        is_forced |= {one.key: one.is_failure for one in result.conditions if not one.advisory}
    return {key for key, value in is_forced.items() if value}


def _passed_on(state: RunState, tree: str | None, *, by_driver: bool) -> set[str | None]:
    """Return the keys of the checks whose newest result on this tree is a pass. The driver believes only its own."""
    is_met: dict[str | None, bool] = {}
    for event in state.fold.checked if tree else ():
        if event.get("tree") == tree and (event["actor"] == "driver" or not by_driver):
            is_met |= {one.get("key"): one["status"] == "met" for one in event["conditions"]}
    return {key for key, value in is_met.items() if value}


def _listing(failed: Sequence[CheckedCondition]) -> str:
    return "".join(f"\n  - {getattr(check, 'step', '')}: {check.report}" for check in failed)
