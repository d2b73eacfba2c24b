"""Have a run keep its gates, and decide what becomes of a later change to them."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from kata.errors import Blocked, KataError
from kata.models.base import StageName, to_json
from kata.models.definitions import HUMAN_APPROVED, Condition, Flavor
from kata.models.run import CHANGE_GATE, FlavorState, PendingGate, StepState
from kata.run import actions
from kata.run.conditions import SIDES
from kata.run.editor import RunEditor, edit_run
from kata.run.gates import StepGates
from kata.run.kept import Change, Kept, conditions_of, described, step_key, to_keep
from kata.run.rules import stated_reason
from kata.run.state import RunState, StepRef, fresh_state, override_in, read_run
from kata.run.trees import settle_in
from kata.store.method import method_version
from kata.workspace import Workspace

_SETTINGS = ("allowForce", "allowSkip", "agentBypass", "onChange", "onTestChange", "testFiles")


def keep_run(workspace: Workspace, editor: RunEditor, tree: Path) -> None:
    """Before a run's first move, record its tree and the gates of every flavor that its stages could take."""
    settle_in(workspace, editor, tree)
    if editor.ledger.is_binding:
        return
    files = workspace.store.definitions
    steps: dict[str, Kept] = {}
    for path in files.paths(files.flavors_dir):
        with suppress(KataError):  # A broken one is reported, and kept, when it is used.
            flavor = files.read_flavor(path)
            if flavor.stage_category in editor.stages:
                steps |= _steps_to_keep(workspace, flavor)
    gates = to_json(workspace.config.gates)
    settings = {name: gates[name] for name in _SETTINGS} | {"defaultFlavors": workspace.config.flavors.default}
    editor.keep(steps=steps, settings=settings)
    editor.note_method(method_version(workspace.store))


def _steps_to_keep(workspace: Workspace, flavor: Flavor) -> dict[str, Kept]:
    steps = {}
    for listed in flavor.steps:
        if definition := workspace.store.definitions.step(listed.step_type):
            key = step_key(flavor.stage_category, flavor.name, listed.step_name)
            steps[key] = to_keep(
                workspace, flavor.name, listed.step_type, definition, override_in(flavor, listed.step_name)
            )
    return steps


def state_to_select(workspace: Workspace, editor: RunEditor, flavor: Flavor) -> FlavorState:
    """A flavor's first state. A gated step that it has lost since the run began is a change like any other."""
    state = with_kept_steps(editor, flavor)
    listed = {step.step_name for step in flavor.steps}
    for step in [step for step in state.steps if step.name not in listed]:
        change = _loss_of(editor, flavor, step)
        if change.applies(workspace, editor):
            record_change(editor, change, flavor.stage_category, flavor.name, step.type)
            state = state.replace(steps=[other for other in state.steps if other != step])
    with suppress(KataError):  # A broken step is reported when its turn comes.
        steps = _steps_to_keep(workspace, flavor)
        editor.keep(steps={key: step for key, step in steps.items() if key not in editor.ledger.kept_steps})
    return state


def may_drop_step(workspace: Workspace, state: RunState, ref: StepRef) -> bool:
    """Whether `state_to_select` would leave it out."""
    flavor = state.definition(ref.stage, ref.flavor.name)
    if flavor is None or state.stages[ref.stage].selected_flavors:
        return False
    is_listed = any(step.step_name == ref.step.name for step in flavor.steps)
    return not is_listed and _loss_of(state, flavor, ref.step).applies(workspace, state)


def _loss_of(state: RunState, flavor: Flavor, step: StepState) -> Change:
    key = step_key(flavor.stage_category, flavor.name, step.label)
    return Change(key, _all_described(state.ledger.kept_steps[key]), [])


def with_kept_steps(run: RunState, flavor: Flavor) -> FlavorState:
    """A flavor's first state, with the gated steps that it had when the run began and has lost since."""
    state, prefix = fresh_state(flavor), step_key(flavor.stage_category, flavor.name, "")
    kept = {key.removeprefix(prefix): step for key, step in run.ledger.kept_steps.items() if key.startswith(prefix)}
    steps = list(state.steps)
    for position, (name, step) in enumerate(kept.items()):
        if all(listed.name != name for listed in steps) and _all_described(step):
            steps.insert(position, StepState(type=step["type"], name=name))
    return state.replace(steps=steps)


def _all_described(step: Kept) -> list[str]:
    return [described(condition) for side in SIDES for condition in conditions_of(step, side)]


def settle_change(editor: RunEditor, gates: StepGates, *, is_held_back: bool) -> PendingGate | None:
    """After a step's gates were checked: take what has changed, or ask a person. Returns the gate that asks."""
    ref, change = gates.ref, gates.change
    asking = change.gate if change and gates.is_holding else None
    editor.withdraw(lambda gate: gate.gate_type == CHANGE_GATE and gate.required_by == gates.key and gate != asking)
    if asking:
        return _ask(editor, asking) if is_held_back else None
    if editor.ledger.kept_steps.get(gates.key) != gates.present:
        if change:
            record_change(editor, change, ref.stage, ref.flavor.name, ref.step.type)
        editor.keep(steps={gates.key: gates.present})
    return None


def _ask(editor: RunEditor, gate: PendingGate) -> PendingGate | None:
    """None if a person has already said no."""
    if gate.gate_id in editor.ledger.rejected_gates:
        return None
    editor.raise_once(gate)
    return gate


def record_change(
    editor: RunEditor, change: Change, stage: StageName, flavor: str | None = None, step: str | None = None
) -> None:
    place = {"stage_category": stage, "flavor": flavor, "step": step}
    editor.record_bypass(
        editor.new_bypass(kind="gate-changed", reason=f"{change}.", before=change.before, after=change.after, **place)
    )


def bypass_reason(workspace: Workspace, run: str, kind: Literal["force", "skip"], reason: str | None) -> str:
    """The reason for a force or a skip, if the config allows one and did so when the run began."""
    gates = workspace.config.gates
    action, setting = ("--force", "allowForce") if kind == "force" else ("skipping", "allowSkip")
    is_allowed = gates.allow_force if kind == "force" else gates.allow_skip
    if not is_allowed:
        raise KataError(f"This project does not allow {action}.", f"See `gates.{setting}`.", code=f"{kind}-disabled")
    if workspace.is_agent and not gates.agent_bypass:
        raise Blocked(
            f"This project allows {action} only by a person, and KATA_RUN is set.",
            f"Meet the gate, or say why you can't with `kata ask {run} TEXT`.",
            code="human-required",
        )
    reason = stated_reason(reason, action.capitalize())
    state = read_run(workspace.store, run)
    for name in (setting, "agentBypass") if workspace.is_agent else (setting,):
        if state.ledger.kept_settings.get(name) is False and not state.run.is_over:
            change = Change(f"gates.{name}", ["false"], ["true"])
            problem = f"When this run began, `gates.{name}` did not allow {action}."
            _take_or_refuse(workspace, state, change, problem, settings={name: True})
    return reason


def require_kept_flavor(workspace: Workspace, state: RunState, stage: StageName, chosen: list[Flavor]) -> None:
    """Choosing a flavor must not shed gates unnoticed: by one written since the run began, or one with no approval."""
    own: dict[str, list[Condition]] = {}
    for key, step in state.ledger.kept_steps.items():
        if key.startswith(f"{stage}/"):
            own.setdefault(key.split("/")[1], []).extend(one for side in SIDES for one in conditions_of(step, side))
    names = [flavor.name for flavor in chosen]
    approving = {name for name in own if any(condition.type == HUMAN_APPROVED for condition in own[name])}
    usual = state.ledger.kept_settings.get("defaultFlavors", {}).get(stage)
    if any(own.values()) and not own.keys() & names:
        before, problem = " or ".join(own), f"When this run began, there was no flavor {names[0]}."
    elif usual in approving and not approving & set(names):
        before, problem = usual, f"When this run began, its {stage} stage was to take {usual}, which has an approval."
    else:
        return
    change = Change(f"The {stage} stage", [f"flavor {before}"], [f"flavor {' and '.join(names)}"])
    _take_or_refuse(workspace, state, change, problem)


def _take_or_refuse(
    workspace: Workspace, state: RunState, change: Change, problem: str, settings: Kept | None = None
) -> None:
    with edit_run(workspace, state.id) as editor:
        if change.applies(workspace, editor):
            record_change(editor, change, editor.stage(None).category)
            editor.keep(settings=settings)
            return
        asking = _ask(editor, change.gate)
    raise Blocked(
        problem,
        actions.ask_a_human(state.id, asking) if asking else "A person has rejected that change, so do without it.",
        code="human-required",
        forHuman=[actions.approve(state.id, asking).command] if asking else [],
    )
