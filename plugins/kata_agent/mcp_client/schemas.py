"""Fit a server's input schema to what every provider accepts."""

from collections.abc import Iterator
from typing import Any

_COMBINATORS = ("allOf", "anyOf", "oneOf")
#: One of these at the root of one tool's schema makes a provider refuse the whole request.
_REFUSED_AT_ROOT = (*_COMBINATORS, "enum", "not", "$ref")


def split_schema(schema: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A plain object's schema with the properties of every branch, and the rules that it had to leave out."""
    left_out = {key: value for key, value in schema.items() if key in _REFUSED_AT_ROOT}
    plain = {key: value for key, value in schema.items() if key not in left_out}
    forms: dict[str, list[Any]] = {}
    for branch in _branches(schema, schema, set()):
        for name, form in branch["properties"].items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    merged = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in forms.items()}
    # Some providers refuse an object's schema that has no `properties`.
    return plain | {"type": "object", "properties": merged | (schema.get("properties") or {})}, left_out


def _branches(part: object, root: dict[str, Any], followed: set[str]) -> Iterator[dict[str, Any]]:
    if isinstance(part, list):
        for item in part:
            yield from _branches(item, root, followed)
    elif isinstance(part, dict):
        if isinstance(part.get("properties"), dict):
            yield part
        yield from _branches([part.get(key) for key in _COMBINATORS], root, followed)
        reference = part.get("$ref")
        if isinstance(reference, str) and reference not in followed:
            followed.add(reference)
            target: object = root
            for key in reference.split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            yield from _branches(target, root, followed)
