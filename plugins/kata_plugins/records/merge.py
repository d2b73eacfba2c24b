"""Merge two versions of a record without a conflict. Where nothing else decides, the `first` version wins."""

import heapq
import json
from contextlib import suppress
from typing import Any

from kata import Unreadable, decode_json

_ABSENT: Any = object()
#: Of two states that were set at once, the one that is further on stands. Any other state counts as final.
_EARLY_STATES = ("planning", "pending", "open", "active", "running", "cooldown")
_STATE_KEYS = ("state", "status", "outcome")
_TIME_KEYS = ("at", "recordedAt", "decidedAt", "updatedAt")


def merge_logs(base: bytes, first: bytes, second: bytes) -> bytes:
    """Return each line of either log once, but none that a side has removed since `base`.

    The lines are interleaved by their times, and each side's stay in their own order, whatever its clock said.
    """
    old, ours, theirs = (_lines_by_id(log) for log in (base, first, second))
    removed = old.keys() - (ours.keys() & theirs.keys())
    merged = {}
    for key, line in heapq.merge(ours.items(), theirs.items(), key=lambda item: _time_of(item[1])):
        is_corrected = key in theirs and ours.get(key) == old.get(key)
        merged[key] = theirs[key] if is_corrected else ours.get(key, line)
    return b"".join(line + b"\n" for key, line in merged.items() if key not in removed)


def whole_lines(log: bytes) -> bytes:
    """Return a log without the lines that are no JSON object, such as a torn one."""
    return b"".join(line + b"\n" for line in log.splitlines() if _fields(line))


def _lines_by_id(log: bytes) -> dict[object, bytes]:
    return {str(_fields(line).get("id") or line): line for line in log.splitlines() if line.strip()}


def _time_of(line: bytes) -> str:
    fields = _fields(line)
    return next((str(fields[key]) for key in _TIME_KEYS if key in fields), "")


def _fields(line: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        fields = json.loads(line)
        return fields if isinstance(fields, dict) else {}
    return {}


def parsed(content: bytes | None) -> dict[str, Any] | None:
    """Return the object in a JSON file, or None if it holds none."""
    with suppress(Unreadable, UnicodeError):
        value = decode_json((content or b"").decode("utf-8-sig"))
        return value if isinstance(value, dict) else None
    return None


def encoded(value: object) -> bytes:
    """Return a JSON file as kata writes it."""
    return (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace")


def updated_at(record: dict[str, Any]) -> str:
    return str(record.get("updatedAt", ""))


def merge_json(base: dict[str, Any] | None, first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Return a record with the changes of both sides. Where they differ, that of the later one stands."""
    if updated_at(second) > updated_at(first):
        first, second = second, first
    merged = _merge_objects(base or {}, first, second)
    bets = _by_id(merged.get("bets")) or {}
    cooled = [_by_id(side.get("bets")) or {} for side in (first, second) if side.get("state") == "complete"]
    if cooled and not any(bets.keys() <= seen.keys() for seen in cooled):
        merged["state"] = "active"  # The cycle has a bet that its cooldown did not see.
    return merged


def _merge_objects(base: dict[str, Any], first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    merged = {}
    for key in _in_order(first, second):
        value = _merge_values(key, base.get(key, _ABSENT), first.get(key, _ABSENT), second.get(key, _ABSENT))
        if value is not _ABSENT:
            merged[key] = value
    return merged


def _in_order(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    """Return the keys of both sides. Those of a side that has them all stay in its order."""
    return list(first if second.keys() <= first.keys() else dict.fromkeys([*second, *first]))


def _merge_values(key: str, base: Any, first: Any, second: Any) -> Any:
    if first == second:
        return first
    if isinstance(first, dict) and isinstance(second, dict):
        return _merge_objects(base if isinstance(base, dict) else {}, first, second)
    ours, theirs = _by_id(first), _by_id(second)
    if ours is not None and theirs is not None:
        return list(_merge_objects(_by_id(base) or {}, ours, theirs).values())
    if first is _ABSENT or second is _ABSENT:
        present = second if first is _ABSENT else first
        has_a_run = isinstance(present, dict) and "runId" in present  # Kata never removes a bet that has a run.
        return _ABSENT if present == base and not has_a_run else present
    if base in (first, second):
        return second if first == base else first
    return max(first, second, key=_progress) if key in _STATE_KEYS else first


def _by_id(value: Any) -> dict[str, Any] | None:
    """Return the items of a list by their ids, or None unless each has one of its own."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return None
    items = {item_id: item for item in value if isinstance(item_id := item.get("id", item.get("betId")), str)}
    return items if len(items) == len(value) else None


def _progress(state: object) -> int:
    return _EARLY_STATES.index(state) if state in _EARLY_STATES else len(_EARLY_STATES)
