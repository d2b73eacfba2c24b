"""Resolve a run's plan from the method, and replace it when a person asks for that."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from kata.errors import InvalidInput, KataError, nearest
from kata.models.base import to_json
from kata.models.config import Config
from kata.models.definitions import Condition, Flavor, Side, Step
from kata.models.plan import Plan
from kata.models.run import Run
from kata.run.state import RunState
from kata.store.files import read_json
from kata.store.state import Store
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.run.editor import RunEditor

SIDES: tuple[Side, Side] = ("entry", "exit")
_LONGEST_DEMAND = 500


def plan_of(workspace: Workspace, state: RunState) -> Plan:
    """Return the run's plan or, before its first move, the plan that it would get now."""
    return state.folder.plan() or _present_plan(workspace, state)


def resolve_plan(store: Store, config: Config, run: Run, more_steps: tuple[str, ...] = ()) -> Plan:
    """Copy what the method now says of the run's stages. `more_steps` are types that no flavor need list."""
    files = store.definitions
    flavors = [flavor for stage in run.stage_sequence for flavor in files.flavors(stage)]
    types = dict.fromkeys([*(listed.step_type for flavor in flavors for listed in flavor.steps), *more_steps])
    steps = [step for step in map(files.step, types) if step]
    kata = files.kata(run.kata_pattern) if run.kata_pattern else None
    return Plan(
        flavors=flavors,
        steps={step.type: _with_schemas(store, step) for step in steps},
        default_flavors=config.flavors.default,
        hints=(kata.flavor_hints if kata else None) or {},
        test_command=config.project.test_command,
        checks=config.project.checks,
        gates=config.gates,
    )


def _present_plan(workspace: Workspace, state: RunState) -> Plan:
    selected = tuple(ref.step.type for ref in state.steps())
    return resolve_plan(workspace.store, workspace.config, state.run, selected)


def _with_schemas(store: Store, step: Step) -> Step:
    """Copy in each schema file that the step points at, so that editing the file changes nothing for the run."""
    fields = to_json(step)
    gates = [fields.get(key) or {} for key in ("entryGate", "exitGate")]
    holders = [*fields["artifacts"], *(condition for gate in gates for condition in gate.get("conditions", ()))]
    with_files = [holder for holder in holders if isinstance(holder.get("schema"), str)]
    for holder in with_files:
        with suppress(KataError):  # The check itself reports a file that can't be read.
            content = read_json(store.definitions.beside_steps(holder["schema"]))
            holder["schema"] = content if isinstance(content, dict) else {"allOf": [content]}
    return Step.model_validate(fields) if with_files else step


def require_known_overrides(flavor: Flavor) -> None:
    """Refuse an override that names no step, which would silently drop the approval that it was meant to add."""
    names = [listed.step_name for listed in flavor.steps]
    for key in flavor.overrides or ():
        if key not in names:
            guess = nearest(key, names)
            raise InvalidInput(
                f"Flavor {flavor.name} has `overrides` for '{key}', which is not one of its steps.",
                (f"Did you mean '{guess}'? " if guess else "")
                + "Correct its file. A run that has begun then needs `kata run replan`.",
            )


def replan(workspace: Workspace, editor: RunEditor, plan: Plan | None = None) -> None:
    """Give the run this plan, by default the present method's. Each demand that it drops is recorded as a bypass."""
    from kata.store.method import method_version

    old, new = editor.folder.plan(), plan or _present_plan(workspace, editor)
    if old:
        # A run can't finish a step whose definition was deleted, so it keeps its copy.
        kept = {ref.step.type: old.steps[ref.step.type] for ref in editor.steps() if ref.step.type in old.steps}
        new = new.model_copy(update={"steps": kept | new.steps})
        before, after = _demands(old, editor), _demands(new, editor)
        if lost := [demand for demand in before if demand not in after]:
            gained = [demand for demand in after if demand not in before]
            reason = f"The plan was replaced. It no longer has: {'; '.join(lost)}"[:10_000]
            stage = editor.stage(None).category
            editor.bypass(
                editor.permit(kind="gate-changed", stage_category=stage, reason=reason, before=lost, after=gained)
            )
    if to_json(new) != editor.fold.plan:
        editor.emit("run-planned", plan=new, methodVersion=method_version(workspace.store))


def replan_hint(workspace: Workspace, state: RunState) -> str:
    """Return a sentence that offers `run replan`, or nothing if the method still demands what the plan does."""
    with suppress(KataError):
        if _demands(plan_of(workspace, state), state) != _demands(_present_plan(workspace, state), state):
            command = f"kata run replan {state.id[:8]}"
            return f" The method has changed since this run began. A person can have the run follow it: {command}"
    return ""


def key_of(condition: Condition, step: Step | None) -> str:
    """Return a checksum of what a condition checks. Without a command, that may depend on the step's artifacts."""
    keys = {key: value for key, value in to_json(condition).items() if key not in ("description", "check", "timeout")}
    artifacts = to_json(step.artifacts) if step and not condition.command else None
    return f"{crc32(json.dumps([keys, artifacts], sort_keys=True).encode()):08x}"


def _demands(plan: Plan, state: RunState) -> list[str]:
    """Describe each thing in a plan that can stop the run: the conditions that block, and the bypasses it forbids."""
    steps = [(ref.stage, ref.flavor.name, ref.step.label, ref.step.type) for ref in state.steps()]
    for flavor in plan.flavors:
        if not state.stages[flavor.stage_category].has_begun:
            steps += [(flavor.stage_category, flavor.name, one.step_name, one.step_type) for one in flavor.steps]
    demands = [f"gates.{name}: false" for name, value in to_json(plan.gates).items() if value is False]
    for step in steps:
        conditions = [one for side in SIDES for one in plan.conditions(*step, side) if not one.advisory]
        demands += [
            f"{'/'.join(step[:3])}: {_described(condition, plan.steps.get(step[3]))}" for condition in conditions
        ]
    return demands


def _described(condition: Condition, step: Step | None) -> str:
    keys = {key: value for key, value in to_json(condition).items() if key not in ("description", "check")}
    subject = keys.pop("command", None) or keys.pop("artifactName", None)
    words = [keys.pop("type"), f"`{subject}`" if subject else "", json.dumps(keys, ensure_ascii=False) if keys else ""]
    text = " ".join(word for word in words if word)
    # The checksum tells apart two that begin alike, or that differ only in the schema of a declared artifact.
    is_whole = len(text) <= _LONGEST_DEMAND and not any(one.json_schema for one in (step.artifacts if step else ()))
    return text if is_whole else f"{text[:_LONGEST_DEMAND]} ({key_of(condition, step)})"
