"""Read and change one setting by its dotted name, such as `execution.attempts`."""

from collections.abc import Mapping
from typing import Any


def setting(settings: Mapping[str, Any], name: str) -> Any:
    """Return the value at a dotted name, or None."""
    outer, _, rest = name.partition(".")
    value = settings.get(outer)
    if not rest:
        return value
    return setting(value, rest) if isinstance(value, Mapping) else None


def with_setting(settings: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    """Return a copy with this value at a dotted name. None removes it, and any object that this leaves empty."""
    outer, _, rest = name.partition(".")
    if rest:
        inner = settings.get(outer)
        value = with_setting(inner if isinstance(inner, Mapping) else {}, rest, value) or None
    changed = {**settings, outer: value}
    if value is None:
        del changed[outer]
    return changed
