"""Choose the flavors that a stage starts with, from those in the run's plan."""

from collections.abc import Sequence

from kata.contexts.selection import SelectionContext
from kata.errors import Blocked, InvalidInput, NotFound, unknown
from kata.host.results import bad_result
from kata.models.base import StageName
from kata.models.definitions import HUMAN_APPROVED, Flavor
from kata.models.frozen import frozen
from kata.models.plan import Plan
from kata.run.editor import edit_run
from kata.run.plan import SIDES, plan_of, replan, replan_hint, require_known_overrides, resolve_plan
from kata.run.state import RunState
from kata.workspace import Workspace


def select_flavors(workspace: Workspace, state: RunState, stage: StageName, named: Sequence[str]) -> list[Flavor]:
    """Return the `named` flavors, or else those that a plugin chooses. The run's kata may restrict either."""
    plan = plan_of(workspace, state)
    hint, available = plan.hints.get(stage), {one.name: one for one in plan.flavors if one.stage_category == stage}
    offered, default = frozen(list(available.values())), plan.default_flavors.get(stage)
    context = SelectionContext(
        run=frozen(state.run), stage=stage, available=offered, hint=frozen(hint), default=default
    )
    names: list[str] | None = [name.strip() for name in named]
    names = names or workspace.host.first("kata_select_flavors", _as_names, context=context)
    if not names:
        raise NotFound(f"No flavor was chosen for the {stage} stage.", "Name one with --flavor, or define one.")
    for name in names:
        if name not in available:
            error = unknown(f"{stage} flavor", name, available)
            raise NotFound(error.message, error.hint + replan_hint(workspace, state))
        if hint and hint.strategy == "restrict" and name not in hint.recommended:
            allowed = ", ".join(hint.recommended)
            raise InvalidInput(
                f"Kata {state.run.kata_pattern} does not allow flavor {name}.", f"Choose from: {allowed}."
            )
        require_known_overrides(available[name])
    chosen = [available[name] for name in dict.fromkeys(names)]
    is_planned = hint is not None and set(names) <= set(hint.recommended)
    is_persons_choice = bool(named) and not workspace.is_agent
    if not (is_planned or is_persons_choice or state.stages[stage].selected_flavors):
        _require_usual_approval(state, plan, available.get(default or ""), chosen)
    return chosen


def add_to_plan(workspace: Workspace, run_id: str, stage: StageName, names: Sequence[str]) -> None:
    """Add to a run's plan the flavors that a person names, if they were written after it was resolved."""
    plan = workspace.store.run(run_id).plan()
    if plan is None or all(plan.flavor(stage, name.strip()) for name in names):
        return
    with edit_run(workspace, run_id) as editor:
        plan, present = plan_of(workspace, editor), resolve_plan(workspace.store, workspace.config, editor.run)
        named = filter(None, (present.flavor(stage, name.strip()) for name in dict.fromkeys(names)))
        new = [flavor for flavor in named if not plan.flavor(stage, flavor.name)]
        if new:
            replan(workspace, editor, plan.replace(flavors=[*plan.flavors, *new], steps=present.steps | plan.steps))


def _require_usual_approval(state: RunState, plan: Plan, usual: Flavor | None, chosen: list[Flavor]) -> None:
    """Refuse a choice that would go round the approval in the stage's default flavor."""
    if usual and has_approval(plan, usual) and not any(has_approval(plan, flavor) for flavor in chosen):
        stage = usual.stage_category
        command = f"kata stage start {state.id} --stage {stage} --flavor {chosen[0].name}"
        raise Blocked(
            f"The {stage} stage was to take {usual.name}, which has an approval, and {chosen[0].name} has none.",
            f"Start it with {usual.name}, or ask a person to run `{command}`.",
            code="human-required",
            forHuman=[command],
        )


def has_approval(plan: Plan, flavor: Flavor) -> bool:
    """Return whether a step of the flavor needs a person's approval."""
    steps = [(flavor.stage_category, flavor.name, listed.step_name, listed.step_type) for listed in flavor.steps]
    conditions = [condition for step in steps for side in SIDES for condition in plan.conditions(*step, side)]
    return any(condition.type == HUMAN_APPROVED and not condition.advisory for condition in conditions)


def _as_names(result: object) -> list[str]:
    if not (isinstance(result, list | tuple) and result and all(isinstance(name, str) for name in result)):
        raise bad_result(result, "a list of flavor names, or None")
    return list(result)
