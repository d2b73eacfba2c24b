"""Check what a plugin returns before anything relies on it."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from kata.errors import KataError
from kata.models.base import Model, to_json
from kata.models.keys import stray_keys
from kata.models.parsing import Rejected, parse
from kata.store.decoding import check_depth

M = TypeVar("M", bound=Model)
T = TypeVar("T")
_MOST_RESULTS = 10_000


class Answer(NamedTuple, Generic[T]):
    """One result of a hook, with the name of the plugin that gave it."""

    plugin: str
    value: T


def bad_result(value: object, expected: str) -> KataError:
    return KataError(f"it returned {value!r:.60}.", f"Return {expected}.")


def plain(value: object) -> Any:
    """The value as JSON that the store is sure to accept."""
    try:
        data = to_json(value)
        check_depth([[[[[data]]]]])  # It will be stored inside other records.
        json.dumps(data, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as cause:
        raise KataError(f"its result is not JSON: {cause}.", "Use strings, numbers, lists and dicts.") from None
    return data


def record_of(model: type[M]) -> Callable[[object], M]:
    """Return a check for `project.plugins.call` that accepts a `model` or a dict of its fields, and validates it."""

    def check(value: object) -> M:
        if not isinstance(value, model | dict):
            raise bad_result(value, f"a kata.{model.__name__}")
        fix = f"See the fields of kata.{model.__name__}."
        try:
            record = parse(model, plain(value))
        except Rejected as cause:
            raise KataError(f"invalid {model.__name__}: {cause}.", fix) from None
        if record.model_extra and (stray := next(stray_keys(record), None)):
            raise KataError(f"invalid {model.__name__}: {stray}", fix)
        return record

    return check


def instance_of(kind: type[T]) -> Callable[[object], T]:
    """Return a check for `project.plugins.call` that accepts only instances of `kind`."""

    def check(value: object) -> T:
        if not isinstance(value, kind):
            raise bad_result(value, f"a {kind.__name__}")
        return value

    return check


def each(result: object) -> Iterator[object]:
    """Yield the items of a collected result, which may also be a single item."""
    if isinstance(result, str | bytes | Mapping | BaseModel) or not isinstance(result, Iterable):
        result = [result]
    for count, item in enumerate(result):
        if count == _MOST_RESULTS:
            raise KataError(f"it gave more than {_MOST_RESULTS:,} results.", "Look for a loop that never ends.")
        yield item


def as_reason(result: object) -> str:
    """Return the reason that a plugin gave, or an empty text if it answered False."""
    if result is not False and not isinstance(result, str):
        raise bad_result(result, "a reason, or None")
    reason: str = plain(result or "")
    return reason.strip()
