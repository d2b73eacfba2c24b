"""Make a plan that holds a run to the gates that 0.2.0 kept for it, in its `gates-kept` events.

Those events have each step's blocking conditions under `stage/flavor/name`, and the settings. The plan is the present
method, with everything put back that it has lost since, unless a person approved that change.
"""

import json
from typing import NamedTuple
from zlib import crc32

from kata import Condition, Flavor, FlavorStep, Gate, Plan, Run, Side, Step, key_of, resolve_plan, to_json
from kata_plugins.migrate.files import Json, StoredRun

_SIDES: tuple[Side, Side] = ("entry", "exit")


class _KeptStep(NamedTuple):
    stage: str
    flavor: str
    name: str
    #: Its type in the run or the present flavor, or else the one that it was kept with.
    type: str
    #: What the event has: `type`, `entry`, `exit` and, if a condition uses them, `testCommand` and `checks`.
    fields: Json
    #: False if its flavor is yet to be selected, and no longer lists it.
    is_listed: bool
    #: Its place in its flavor, from 0.
    position: int = 0


def kept_plan(stored: StoredRun, events: list[Json], approvals: list[Json]) -> Plan:
    """Return the plan for a run that has these `gates-kept` events."""
    kept = {key: step for event in events for key, step in event.get("steps", {}).items()}
    settings = {key: value for event in events for key, value in event.get("settings", {}).items()}
    by_a_person = [one for one in approvals if one["approver"] == "human" and one["requiredBy"] != "stage"]
    approved = {gate_id for one in by_a_person for gate_id in (one["gateId"], *one.get("covers", ()))}
    plan = _present_plan(stored, tuple(step["type"] for step in kept.values()))
    steps = [step for key in kept if (step := _kept_step(stored, plan, kept, key))]
    held = [step for step in steps if _change_id(plan, step) not in approved]
    # Steps that disagree about the project's commands get their own as conditions, below.
    commands = [step.fields if step in held else to_json(plan) for step in steps if "testCommand" in step.fields]
    if len({fields.get("testCommand") for fields in commands}) == 1:
        plan = plan.model_copy(update={"test_command": commands[0].get("testCommand")})
    if commands and all(fields["checks"] == commands[0]["checks"] for fields in commands):
        plan = plan.model_copy(update={"checks": plan.checks | commands[0]["checks"]})
    for step in held:
        if step.fields["entry"] or step.fields["exit"]:
            plan = _with_lost_conditions(plan, step)
    # A flavor that was written after the run began could have no gates at all.
    known = {tuple(key.split("/")[:2]) for key in kept} | set(stored.flavors)
    gated = {step.stage for step in steps if step.fields["entry"] or step.fields["exit"]}
    flavors = [
        one for one in plan.flavors if one.stage_category not in gated or (one.stage_category, one.name) in known
    ]
    return _with_settings(plan.model_copy(update={"flavors": flavors}), settings, approved)


def add_verdict_keys(stored: StoredRun, plan: Plan | None) -> None:
    """Give stored verdicts their `key`, so that the run's last check leaves out a check that was forced."""
    steps = [(place, step) for place, flavor in stored.flavors.items() for step in flavor["steps"]]
    if not any((step.get("exitCheck") or {}).get("forced") for _, step in steps):
        return
    plan = plan or _present_plan(stored)
    of_bet = [Condition(type="command-passes", command=command) for command in stored.run.get("checks") or ()]
    for (stage, flavor), step in steps:
        conditions = plan.conditions(stage, flavor, step.get("name") or step["type"], step["type"], "exit") + of_bet
        for verdict in (step.get("exitCheck") or {}).get("conditions", ()):
            subject = (verdict["type"], verdict.get("facts", {}).get("command"))
            same = [one for one in conditions if (one.type, one.command) == subject]
            if same and (len(same) == 1 or same[0].command):
                verdict["key"] = key_of(same[0], plan.steps.get(step["type"]))


def _present_plan(stored: StoredRun, more_steps: tuple[str, ...] = ()) -> Plan:
    selected = tuple(step["type"] for flavor in stored.flavors.values() for step in flavor["steps"])
    return resolve_plan(stored.store, stored.store.config(), Run.model_validate(stored.run), selected + more_steps)


def _kept_step(stored: StoredRun, plan: Plan, kept: dict[str, Json], key: str) -> _KeptStep | None:
    """Return None for a step that the run will not take, since its stage has begun without it."""
    stage, flavor, name = key.split("/", 2)
    fields = kept[key]
    if stored.stages[stage]["selectedFlavors"]:
        selected = stored.flavors.get((stage, flavor), {}).get("steps", ())
        types = [step["type"] for step in selected if step.get("name") == name]
        return _KeptStep(stage, flavor, name, types[0], fields, True) if types else None
    definition = plan.flavor(stage, flavor)
    types = [one.step_type for one in (definition.steps if definition else ()) if one.step_name == name]
    position = [other for other in kept if other.startswith(f"{stage}/{flavor}/")].index(key)
    return _KeptStep(stage, flavor, name, types[0] if types else fields["type"], fields, bool(types), position)


def _with_settings(plan: Plan, settings: Json, approved: set[str]) -> Plan:
    gates = to_json(plan.gates)
    for name in ("allowForce", "allowSkip", "agentBypass"):
        if settings.get(name) is False and _gate_id(f"gates.{name}", ["false"], ["true"]) not in approved:
            gates[name] = False
    if settings.get("onTestChange") == "ask":
        gates["onTestChange"] = "ask"
    gates["testFiles"] = list(dict.fromkeys([*settings.get("testFiles", ()), *gates["testFiles"]]))
    defaults = plan.default_flavors | settings.get("defaultFlavors", {})
    return plan.model_copy(update={"gates": plan.gates.model_validate(gates), "default_flavors": defaults})


def _with_lost_conditions(plan: Plan, kept: _KeptStep) -> Plan:
    """Put back what the step has lost. An approval goes into its flavor, since other flavors may not have had it."""
    lost = {side: _compared(plan, kept, side)[0] for side in _SIDES}
    if kept.is_listed and not any(lost.values()):
        return plan
    listed = FlavorStep(step_name=kept.name, step_type=kept.type)
    flavor = plan.flavor(kept.stage, kept.flavor) or Flavor(
        name=kept.flavor,
        stage_category=kept.stage,
        steps=[listed],
        synthesis_artifact="synthesis",
        synthesis_required=False,
    )
    if not kept.is_listed and listed not in flavor.steps:
        steps = [*flavor.steps[: kept.position], listed, *flavor.steps[kept.position :]]
        flavor = flavor.model_copy(update={"steps": steps})
    step = plan.steps.get(kept.type) or Step(type=kept.type)
    for side, conditions in lost.items():
        if any(one.type == "human-approved" for one in conditions):
            override = plan.override(kept.stage, kept.flavor, kept.name)
            is_asked = side == "exit" or override.human_approval
            changed = override.model_copy(update={"human_approval": is_asked or None})
            flavor = flavor.model_copy(update={"overrides": (flavor.overrides or {}) | {kept.name: changed}})
        if added := [one for one in conditions if one.type != "human-approved" or side == "entry"]:
            gate = step.gate(side) or Gate(conditions=[])
            present = [one if gate.required else one.model_copy(update={"advisory": True}) for one in gate.conditions]
            step = step.model_copy(update={f"{side}_gate": Gate(conditions=present + added)})
    flavors = [one for one in plan.flavors if (one.stage_category, one.name) != (kept.stage, kept.flavor)]
    return plan.model_copy(update={"flavors": [*flavors, flavor], "steps": plan.steps | {kept.type: step}})


# The rest compares conditions and names a change exactly as 0.2.0 did, since an approval holds only that name.


def _compared(plan: Plan, kept: _KeptStep, side: Side) -> tuple[list[Condition], list[Condition]]:
    """Return the kept conditions that the plan lacks, and those that it has and were not kept."""
    step = Step.model_validate({"type": kept.type, f"{side}Gate": {"conditions": kept.fields[side]}})
    commands = {"test_command": kept.fields.get("testCommand"), "checks": kept.fields.get("checks", {})}
    before = plan.model_copy(update={"flavors": [], "steps": {kept.type: step}, **commands})
    old = {_identity(one): one for one in before.conditions(*kept[:4], side)}
    blocking = [one for one in plan.conditions(*kept[:4], side) if not one.advisory]
    new = {_identity(one): one for written in blocking for one in _with_schemas(written, plan.steps.get(kept.type))}
    implied = {_identity(one.model_copy(update={"not_blank": None})) for one in new.values()}
    return [old[key] for key in old if key not in {*new, *implied}], [new[key] for key in new if key not in old]


def _with_schemas(condition: Condition, step: Step | None) -> list[Condition]:
    """Return a `schema-valid` condition as it was kept: one for each artifact, with the schema or its checksum."""
    if condition.type != "schema-valid" or step is None:
        return [condition]
    declared = {one.name: one.json_schema for one in step.artifacts if one.json_schema is not None}
    conditions = []
    for name in [condition.artifact_name] if condition.artifact_name else declared:
        schema = declared.get(name) if condition.json_schema is None else condition.json_schema
        text = json.dumps(schema, sort_keys=True)
        if len(text) > 50_000:
            schema = {"not": {}, "$comment": f"Too large to keep; its checksum was {crc32(text.encode()):08x}"}
        conditions.append(condition.model_copy(update={"artifact_name": name, "json_schema": schema}))
    return conditions or [condition]


def _change_id(plan: Plan, kept: _KeptStep) -> str:
    """Return the id of the gate at which 0.2.0 asked about this step's change."""
    present = plan if kept.is_listed else plan.model_copy(update={"flavors": [], "steps": {}})
    sides = [_compared(present, kept, side) for side in _SIDES]
    before = [_described(one) for lost, _ in sides for one in lost]
    return _gate_id("/".join(kept[:3]), before, [_described(one) for _, added in sides for one in added])


def _gate_id(subject: str, before: list[str], after: list[str]) -> str:
    return f"change-{crc32(json.dumps([subject, before, after]).encode()):08x}"


def _checked_keys(condition: Condition) -> Json:
    return {key: value for key, value in to_json(condition).items() if key not in ("description", "check")}


def _identity(condition: Condition) -> str:
    return json.dumps(_checked_keys(condition), sort_keys=True)


def _described(condition: Condition) -> str:
    keys = _checked_keys(condition)
    subject = keys.pop("command", None) or keys.pop("artifactName", None)
    words = [keys.pop("type"), f"`{subject}`" if subject else "", json.dumps(keys, ensure_ascii=False) if keys else ""]
    text = " ".join(word for word in words if word)
    return text if len(text) <= 500 else f"{text[:500]}... ({crc32(text.encode()):08x})"
