"""The gates that a run keeps from its start, and how the method has come to differ from them.

A step's kept gates are plain JSON, since they are stored in an event and mostly just compared.
"""

import json
from contextlib import suppress
from typing import Any, NamedTuple
from zlib import crc32

from kata.errors import KataError
from kata.models.base import to_json
from kata.models.definitions import Condition, Override, Side, Step
from kata.models.run import CHANGE_GATE, PendingGate
from kata.run.conditions import SIDES, filled_in, written_gates
from kata.run.state import RunState
from kata.store.files import read_json
from kata.workspace import Workspace

#: A step's `type`, the conditions that can block on each side, and the project's commands if they use any.
Kept = dict[str, Any]
#: A schema is copied into a line of the log. Of a larger one only a checksum is kept.
_LARGEST_SCHEMA = 50_000
_LONGEST_DESCRIPTION = 500


def step_key(stage: str, flavor: str, step_name: str) -> str:
    return f"{stage}/{flavor}/{step_name}"


def to_keep(workspace: Workspace, flavor: str, step_type: str, step: Step | None, override: Override) -> Kept:
    """What the method now demands of a step, in a form that depends on no other file."""
    kept: Kept = {"type": step_type}
    project = workspace.config.project
    for side in SIDES:
        required, _ = written_gates(step, override, flavor, side)
        conditions = [one for written in required.conditions for one in _with_schemas(workspace, step, written)]
        kept[side] = to_json(conditions)
        if any("{{" in (condition.command or "") for condition in conditions):
            kept |= {"testCommand": project.test_command, "checks": dict(project.checks)}
    return kept


def _with_schemas(workspace: Workspace, step: Step | None, condition: Condition) -> list[Condition]:
    """A `schema-valid` condition for each artifact that it covers, with the schema itself in it."""
    if condition.type != "schema-valid" or step is None:
        return [condition]
    declared = {one.name: one.json_schema for one in step.artifacts if one.json_schema is not None}
    whole = []
    for name in [condition.artifact_name] if condition.artifact_name else declared:
        schema = declared.get(name) if condition.json_schema is None else condition.json_schema
        whole.append(condition.model_copy(update={"artifact_name": name, "json_schema": _inlined(workspace, schema)}))
    return whole or [condition]


def _inlined(workspace: Workspace, schema: dict[str, Any] | str | None) -> dict[str, Any] | str | None:
    if isinstance(schema, str):
        with suppress(KataError):  # The check itself reports a file that can't be read.
            content = read_json(workspace.store.definitions.beside_steps(schema))
            schema = content if isinstance(content, dict) else {"allOf": [content]}
    text = json.dumps(schema, sort_keys=True)
    if len(text) > _LARGEST_SCHEMA:
        # Nothing fits this, so a change to it holds the run until a person approves.
        return {"not": {}, "$comment": f"Too large to keep; its checksum was {crc32(text.encode()):08x}"}
    return schema


def conditions_of(kept: Kept, side: Side) -> list[Condition]:
    conditions = [Condition.model_validate(condition) for condition in kept[side]]
    return filled_in(conditions, kept.get("testCommand"), kept.get("checks", {}))


class Change(NamedTuple):
    """Something that the run kept is gone from the method, or is not as it was."""

    #: A step's key, or the name of a setting.
    subject: str
    before: list[str]
    after: list[str]

    def __str__(self) -> str:
        before, after = "; ".join(self.before), "; ".join(self.after) or "nothing in its place"
        return f"{self.subject} had {before}, and now has {after}"

    @property
    def gate(self) -> PendingGate:
        """What asks a person whether the change may apply. Another change is another gate."""
        return PendingGate(
            gate_id=f"change-{crc32(json.dumps(self).encode()):08x}",
            gate_type=CHANGE_GATE,
            required_by=self.subject,
            reason=f"A gate was changed after the run began: {self}. The old one holds unless you approve",
        )

    def applies(self, workspace: Workspace, state: RunState) -> bool:
        """Whether the run takes the change: the project asks nobody, or a person has approved it."""
        if "ask" not in (state.ledger.kept_settings.get("onChange"), workspace.config.gates.on_change):
            return True
        return is_change_approved(state, self.gate.gate_id)


def is_change_approved(state: RunState, gate_id: str) -> bool:
    """By a person, and not as a gate that `gate set` gave the same id."""
    approvals = [gate for stage in state.stages.values() for gate in stage.approved_gates]
    real = [gate for gate in approvals if gate.approver == "human" and gate.required_by != "stage"]
    return any(gate_id in (gate.gate_id, *getattr(gate, "covers", ())) for gate in real)


def compare(key: str, kept: Kept, present: Kept) -> tuple[Change | None, dict[Side, list[Condition]]]:
    """How a step's gates have changed, and by side the kept conditions that are gone. An addition is no change."""
    removed: dict[Side, list[Condition]] = {}
    added: list[Condition] = []
    for side in SIDES if kept != present else ():
        old = {_identity(condition): condition for condition in conditions_of(kept, side)}
        new = {_identity(condition): condition for condition in conditions_of(present, side)}
        implied = {_identity(condition.model_copy(update={"not_blank": None})) for condition in new.values()}
        removed[side] = [old[identity] for identity in old if identity not in {*new, *implied}]
        added += [new[identity] for identity in new if identity not in old]
    before = [described(condition) for conditions in removed.values() for condition in conditions]
    change = Change(key, before, [described(condition) for condition in added]) if before else None
    return change, removed


def _checked_keys(condition: Condition) -> dict[str, Any]:
    return {key: value for key, value in to_json(condition).items() if key not in ("description", "check")}


def _identity(condition: Condition) -> str:
    return json.dumps(_checked_keys(condition), sort_keys=True)


def described(condition: Condition) -> str:
    keys = _checked_keys(condition)
    subject = keys.pop("command", None) or keys.pop("artifactName", None)
    words = [keys.pop("type"), f"`{subject}`" if subject else "", json.dumps(keys, ensure_ascii=False) if keys else ""]
    text = " ".join(word for word in words if word)
    if len(text) <= _LONGEST_DESCRIPTION:
        return text
    # Two long ones that begin alike must still be told apart.
    return f"{text[:_LONGEST_DESCRIPTION]}... ({crc32(text.encode()):08x})"
