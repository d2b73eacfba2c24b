"""Turn an older run's gates and approvals into holds, each with its scope."""

from kata import Fold
from kata_plugins.migrate.files import FINISHED, Json, StoredRun

#: The gates that kata itself set on a stage or a project: by type, how their ids begin, and their scope.
_OWN_GATES = {
    "confidence-gate": ("confidence-", None),
    "question": ("question-", None),
    "rounds": ("rounds-", "work"),
    "state-edited": ("edited-", None),
    "method-edited": ("method-", "project"),
}


def holds_of(stored: StoredRun, replayed: Fold, events: list[Json], *, has_kept_gates: bool) -> dict[str, list[Json]]:
    """Take the gates out of the stages' states, and return them under the keys that a run's state has."""
    waiting, in_files = [], []
    for name, stage in stored.stages.items():
        gates = [stage.pop("pendingGate", None), *stage.pop("queuedGates", ())]
        waiting += [gate | {"stage": name} for gate in gates if gate]
        in_files += [gate | {"stage": name} for gate in stage.pop("approvedGates")]
    unlogged = _without(in_files, replayed.approvals)
    if has_kept_gates:
        unlogged = [gate for gate in unlogged if _is_credible(gate, stored, replayed, events)]
    approvals = unlogged + [_with_details(gate, in_files) for gate in replayed.approvals]
    waiting += _without(replayed.waiting, waiting + unlogged)
    earlier = stored.earlier_approvals()
    void = _without(earlier, approvals + replayed.void_approvals)
    holds = {
        "waiting": [gate for gate in waiting if gate["gateType"] != "gate-changed"],
        "rejected": replayed.rejected,
        "approvals": approvals,
        "voidApprovals": void + [_with_details(gate, earlier) for gate in replayed.void_approvals],
    }
    before_landing = _raised_after_the_end(events)
    holds = {key: [gate | {"scope": _scope(gate, before_landing)} for gate in gates] for key, gates in holds.items()}
    if stored.run["status"] == "completed" and not has_kept_gates:
        # The TypeScript kata could finish a run and leave a gate pending. The run stays completed.
        holds["waiting"] = [gate | {"scope": "landing"} for gate in holds["waiting"] if not _has_id_of_a_step(gate)]
    return holds


def _with_details(approval: Json, in_files: list[Json]) -> Json:
    """Add to an event's approval what only its copy in a state file has: the exact time, and unknown keys."""
    copies = [one for one in in_files if _id(one) == _id(approval) and one["approvedAt"] <= approval["approvedAt"]]
    copy = max(copies, key=lambda one: one["approvedAt"], default=approval)
    return copy | approval | {"approvedAt": copy["approvedAt"]}


def _is_credible(approval: Json, stored: StoredRun, replayed: Fold, events: list[Json]) -> bool:
    """Return whether an approval that has no event stands. A worker could have written it into the file."""
    if all(event.get("gate", {}).get("gateId") != approval["gateId"] for event in events):
        return all(event.get("type") != "run-started" for event in events)  # Then it is older than the events.
    # The TypeScript kata could answer a gate of 0.2.0's, which then went on and finished the stage.
    keys = ("stage", "gateId", "gateType", "requiredBy")
    is_unanswered = any(all(gate[key] == approval[key] for key in keys) for gate in replayed.waiting)
    has_gone_on = stored.stages[approval["stage"]]["status"] in FINISHED
    return is_unanswered and has_gone_on and approval["gateType"] != "landing"


def _raised_after_the_end(events: list[Json]) -> set[str]:
    """Return the ids of the gates that were raised on the completed run, where nobody could set one by hand."""
    ids, is_completed = set(), False
    for event in events:
        if event.get("type") in ("run-completed", "run-reworked"):
            is_completed = event["type"] == "run-completed"
        elif is_completed and event.get("type") == "gate-raised":
            ids.add(event["gate"]["gateId"])
    return ids


def _scope(gate: Json, before_landing: set[str]) -> str | None:
    """Return a gate's scope. `kata gate set` took any id and any type, but its gates were required by `stage`."""
    gate_id, gate_type, owner = gate["gateId"], gate["gateType"], gate["requiredBy"]
    if _has_id_of_a_step(gate):
        is_the_steps = gate_type == "human-approved" and gate_id.startswith(f"{gate['stage']}.{owner}.")
        return "work" if is_the_steps and owner != "stage" else "stage"
    if gate_type in _OWN_GATES and gate_id.startswith(_OWN_GATES[gate_type][0]):
        return _OWN_GATES[gate_type][1]
    if gate_type == "landing" and gate_id in before_landing:
        return "landing"
    # What is left was set by hand, or raised by a check of a flavor's work.
    return "stage" if owner == "stage" or gate_type == "human-approved" else "work"


def _has_id_of_a_step(gate: Json) -> bool:
    return bool(gate["gateId"].endswith((".entry", ".exit")))


def _id(gate: Json) -> tuple[str, str]:
    return gate["stage"], gate["gateId"]


def _without(gates: list[Json], others: list[Json]) -> list[Json]:
    ids = set(map(_id, others))
    return [gate for gate in gates if _id(gate) not in ids]
