"""Evaluate checks on a tree. A step's gates, the run's last check, `run verify` and a landing all come through here."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kata.host.results import record_of
from kata.models.base import now
from kata.models.definitions import HUMAN_APPROVED, Condition, Side, Step
from kata.models.frozen import frozen
from kata.models.plan import Plan
from kata.models.run import CheckedCondition, GateCheck, PendingGate, Recheck, Verdict
from kata.run.checkout import tree_id
from kata.run.plan import key_of, plan_of
from kata.run.state import RunState, StepRef
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.contexts.condition import ConditionContext

#: Stands in for the exit gate of a step that has no definition, so that a missing file is no way past a gate.
_STEP_DEFINED = "step-defined"


class Check(NamedTuple):
    """A condition, and the step that it is checked for."""

    condition: Condition
    ref: StepRef
    step: Step


def conditions_of(state: RunState, plan: Plan, ref: StepRef, side: Side) -> list[Condition]:
    """Return what one of a step's gates demands in this run."""
    conditions = plan.conditions(ref.stage, ref.flavor.name, ref.step.label, ref.step.type, side)
    # The bet's own checks end each flavor of a build. A run that builds nothing has them in its last stage.
    builds = [stage for stage in state.stages if state.kind(stage) == "build"] or state.run.stage_sequence[-1:]
    if side == "exit" and ref.stage in builds and ref.index == len(ref.flavor.steps) - 1:
        for command in state.run.checks or ():
            conditions.append(Condition(type="command-passes", command=command, description="The run's own check"))
    return sorted(conditions, key=lambda condition: bool(condition.advisory))


def checks_of(state: RunState, plan: Plan, ref: StepRef, side: Side) -> list[Check]:
    """Return the checks of one of a step's gates: every condition but a person's approval."""
    conditions = [one for one in conditions_of(state, plan, ref, side) if one.type != HUMAN_APPROVED]
    if side == "exit" and ref.step.type not in plan.steps:
        conditions = [Condition(type=_STEP_DEFINED)]
    return [Check(condition, ref, definition_of(plan, ref)) for condition in conditions]


def definition_of(plan: Plan, ref: StepRef) -> Step:
    """Return the step's definition, or an empty one if the plan has none."""
    return plan.steps.get(ref.step.type) or Step(type=ref.step.type)


def approval_of(state: RunState, plan: Plan, ref: StepRef, side: Side) -> PendingGate | None:
    """Return the hold that a person has to approve on one side of a step, if it has one."""
    asked = [one for one in conditions_of(state, plan, ref, side) if one.type == HUMAN_APPROVED and not one.advisory]
    if not asked:
        return None
    action = f"{'Start' if side == 'entry' else 'Complete'} {'the work' if state.is_one_step else ref.step.label}"
    if side == "exit" and (artifacts := definition_of(plan, ref).artifacts):
        action += f" after reading its {' and '.join(artifact.name for artifact in artifacts)}"
    why = "; ".join(condition.description for condition in asked if condition.description)
    reason = f"{action}: {why}" if why else action
    return PendingGate(
        gate_id=ref.approval_id(side),
        gate_type=HUMAN_APPROVED,
        required_by=ref.flavor.name,
        reason=reason,
        scope="work",
    )


def lacks_approval(state: RunState, plan: Plan, ref: StepRef, *sides: Side) -> bool:
    """Return whether the step needs a person's approval on one of these sides, and does not have it."""
    return any(approval_of(state, plan, ref, side) and not state.is_approved(ref.approval_id(side)) for side in sides)


def step_environment(state: RunState, stage: str, flavor: str, step: str) -> dict[str, str]:
    """Return the variables by which a process finds the step that it works for. `KATA_RUN` marks it as an agent."""
    run = {"KATA_DIR": str(state.store.path), "KATA_RUN": state.id, "KATA_BASE_COMMIT": state.run.base_commit or ""}
    return run | {"KATA_STAGE": stage, "KATA_FLAVOR": flavor, "KATA_STEP": step}


def evaluate(
    workspace: Workspace,
    state: RunState,
    checks: Sequence[Check],
    work_dir: Path,
    *,
    tree: str | None = None,
    dry: bool = False,
    again: bool = False,
    work_of: Check | None = None,
    env: Mapping[str, str] | None = None,
) -> GateCheck:
    """Have the plugins judge each check in `work_dir`, whose files have the id `tree`. Nothing is stored.

    With `dry`, a check that would take long or have a side effect answers `undetermined`. With `again`, the checks
    are those of finished steps, and each verdict names its step. If all pass and `work_of` is given, the plugins
    may add verdicts on that step's work as a whole.
    """
    from kata.contexts.condition import ConditionContext

    def context_of(check: Check, more_env: Mapping[str, str]) -> ConditionContext:
        ref = check.ref
        return ConditionContext(
            run=frozen(state.run),
            stage=ref.stage,
            flavor=ref.flavor.name,
            step=frozen(check.step),
            artifacts=frozen(state.folder.current_artifacts()),
            completed_steps=frozenset(done.step.type for done in state.completed_steps()),
            work_dir=work_dir,
            run_dir=state.folder.path,
            env=step_environment(state, ref.stage, ref.flavor.name, ref.step.type) | dict(more_env),
            again=again,
            sandbox=workspace.ask("kata_confine", object, run=state.folder, work_dir=work_dir, dry=dry),
        )

    verdicts = [_placed(_judge(workspace, check, context_of(check, env or {}), dry), check, again) for check in checks]
    if work_of and not any(verdict.is_failure for verdict in verdicts):
        valid, context = record_of(CheckedCondition), context_of(work_of, {})
        answers = workspace.host.call("kata_check_work", valid, on_failure=_failed, checks=verdicts, context=context)
        for _, verdict in answers:
            is_met = verdict.status == "met" or state.is_approved(verdict.approval)
            verdicts.append(_placed(verdict.replace(status="met") if is_met else verdict, work_of, again))
    passed = all(verdict.status == "met" or verdict.advisory for verdict in verdicts)
    return GateCheck.model_construct(passed=passed, checked_at=now(), tree=tree, conditions=verdicts)


def check_step(workspace: Workspace, state: RunState, ref: StepRef, side: Side, work_dir: Path) -> GateCheck:
    """Evaluate one of a step's gates."""
    plan = plan_of(workspace, state)
    checks = checks_of(state, plan, ref, side)
    work_of = Check(Condition(type="work"), ref, definition_of(plan, ref)) if side == "exit" else None
    tree = tree_id(workspace, work_dir) if work_of or any(check.condition.command for check in checks) else None
    return evaluate(workspace, state, checks, work_dir, tree=tree, work_of=work_of)


def recheck(
    workspace: Workspace,
    state: RunState,
    plan: Plan,
    sides: Sequence[Side],
    work_dir: Path,
    *,
    tree: str | None = None,
    settled: Collection[str | None] = (),
    with_work: bool = False,
    env: Mapping[str, str] | None = None,
) -> GateCheck:
    """Evaluate the checks of the completed steps again, apart from those with `"verify": false`.

    Each is first asked dry. One that has to be run is run once, unless its key is in `settled`. One that answers at
    once is reported only if it passed when its step did, and fails now.
    """
    due: dict[str, Check] = {}
    for ref in state.completed_steps():
        for side in sides:
            stored = ref.step.entry_check if side == "entry" else ref.step.exit_check
            earlier = stored.conditions if stored else []
            passed = {one.type for one in earlier} - {one.type for one in earlier if one.status != "met"}
            lasting = [one for one in checks_of(state, plan, ref, side) if one.condition.verify is not False]
            lasting = [check for check in lasting if not check.condition.advisory]
            answers = evaluate(workspace, state, lasting, work_dir, dry=True, again=True).conditions
            for check, answer in zip(lasting, answers, strict=True):
                must_run = answer.status == "undetermined" and answer.key not in settled
                if must_run or (answer.status == "unmet" and answer.type in passed):
                    due.setdefault(answer.key or "", check)
    checks = list(due.values())
    work_of = checks[-1] if checks and with_work else None
    return evaluate(workspace, state, checks, work_dir, tree=tree, again=True, work_of=work_of, env=env)


def timed(workspace: Workspace, condition: Condition) -> Condition:
    """Return the condition with the project's time limit, unless it has its own."""
    return condition.model_copy(update={"timeout": condition.timeout or workspace.config.gates.command_timeout})


def _judge(workspace: Workspace, check: Check, context: ConditionContext, dry: bool) -> CheckedCondition:
    condition = check.condition
    if condition.type == _STEP_DEFINED:
        verdict = Verdict(status="unmet", detail=f"Step {check.step.type} has no definition in the run's plan.")
    else:
        unknown = Verdict(status="unmet", detail=f"No active plugin checks conditions of type '{condition.type}'.")
        given = {"condition": timed(workspace, condition), "context": context, "dry": dry}
        verdict = workspace.host.first("kata_check_condition", _as_verdict, _not_judged, **given) or unknown
    about: dict[str, Any] = {
        "type": condition.type,
        "description": condition.description,
        "key": key_of(condition, check.step),
    }
    checked = CheckedCondition(**dict(verdict) | about, advisory=condition.advisory or None)
    if checked.advisory and checked.status != "met":
        checked = checked.replace(notice=f"Not met, though it does not block: {checked}", send_back=None)
    return checked


def _placed(verdict: CheckedCondition, check: Check, again: bool) -> CheckedCondition:
    place: dict[str, Any] = {"stage": check.ref.stage, "flavor": check.ref.flavor.name, "step": check.ref.step.type}
    return Recheck(**dict(verdict) | place) if again else verdict


def _as_verdict(result: object) -> Verdict:
    if isinstance(result, bool):
        return Verdict(status="met" if result else "unmet")
    if isinstance(result, str) and result in ("met", "unmet", "undetermined"):
        return Verdict.build(status=result)
    return record_of(Verdict)(result)


def _not_judged(problem: str) -> Verdict:
    return Verdict(status="unmet", detail=f"The check failed to run: {problem}")


def _failed(problem: str) -> CheckedCondition:
    return CheckedCondition(type="plugin", **dict(_not_judged(problem)))
