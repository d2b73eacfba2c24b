"""Check a long log's lines in a third of the time that pydantic takes, by rules taken from the record's model.

It accepts only lines exactly as kata writes them. Whatever it refuses is left for the model to judge.
"""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from pydantic import AwareDatetime, BaseModel
from pydantic.fields import FieldInfo

_FREE_FORM_DEPTH = 4


@cache
def checker(model: type[BaseModel], stages: tuple[str, ...]) -> Callable[[Iterable[bytes]], list[Any] | None]:
    """Return a function that gives lines as structs, or None if it refuses one. The model may have no validators."""
    fields = [
        (name, Literal[stages] if name == "stage_category" else _type(field), _default(field))
        for name, field in model.model_fields.items()
    ]
    keys = {name: field.alias for name, field in model.model_fields.items() if field.alias}
    record = msgspec.defstruct(
        model.__name__, fields, rename=keys, kw_only=True, frozen=True, forbid_unknown_fields=True
    )
    decode = msgspec.json.Decoder(record).decode

    def check(lines: Iterable[bytes]) -> list[Any] | None:
        try:
            return list(map(decode, lines))
        except (msgspec.DecodeError, ValueError):
            return None

    return check


def _type(field: FieldInfo) -> Any:
    if field.annotation is AwareDatetime:
        return Annotated[datetime, msgspec.Meta(tz=True)]
    if field.annotation == dict[str, Any]:
        return _shallow_object(_FREE_FORM_DEPTH)
    bounds = {key: getattr(rule, key) for rule in field.metadata for key in ("ge", "le") if hasattr(rule, key)}
    return Annotated[field.annotation, msgspec.Meta(**bounds)] if bounds else field.annotation


def _shallow_object(depth: int) -> Any:
    """`Any` would let in more nesting than kata's limit."""
    value: Any = str | int | float | bool | None
    for _ in range(depth):
        value = str | int | float | bool | list[value] | dict[str, value] | None
    return dict[str, value]


def _default(field: FieldInfo) -> Any:
    return msgspec.NODEFAULT if field.is_required() else field.default
