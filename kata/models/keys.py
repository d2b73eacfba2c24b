"""Find the keys of a record that kata does not know, and refuse those that would weaken a gate."""

from collections.abc import Iterator

from pydantic import BaseModel

from kata.errors import nearest
from kata.models.parsing import Rejected


def unknown_keys(record: BaseModel) -> list[str]:
    """Return the keys that neither this kata nor the TypeScript one knows, unless they start with `$` or `x-`."""
    foreign = getattr(record, "__foreign_keys__", ())
    return [key for key in record.model_extra or () if key not in foreign and not key.startswith(("$", "x-"))]


def stray_keys(record: object) -> Iterator[str]:
    """Describe each key in a record that kata does not know, with the key it may be a typo for."""
    for where, holder, key in _strays(record):
        if guess := nearest(key, _fields(holder)):
            yield f"unknown key `{where}{key}`, did you mean `{guess}`?"
        elif "*" not in getattr(holder, "__foreign_keys__", ()):
            yield f"unknown key `{where}{key}`"


def check_keys(record: BaseModel, *, hand_written: bool) -> None:
    """Refuse, at any depth, a key given in two spellings, and a typo that would drop or weaken a gate."""
    for where, holder, key in _strays(record):
        fields = _fields(holder)
        for known, name in fields.items():
            alike = hand_written and name in holder.model_fields_set and _folded(key) == _folded(known)
            if alike or key == name:
                raise Rejected(f"the key `{where}{known}` is given in two spellings; remove `{key}`")
        if hand_written and (guess := nearest(key, fields)) in getattr(holder, "__guarded_keys__", ()):
            raise Rejected(
                f"unknown key `{where}{key}`, did you mean `{guess}`? Ignoring it could drop a gate; "
                f"if the key is your own, name it `x-{key}`"
            )


def _strays(value: object, where: str = "") -> Iterator[tuple[str, BaseModel, str]]:
    """Yield each unknown key at any depth, as the path to its record, that record and the key."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _strays(item, f"{where.rstrip('.')}[{index}].")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strays(item, f"{where}{key}.")
    elif isinstance(value, BaseModel):
        for key in unknown_keys(value):
            yield where, value, key
        for key, name in _fields(value).items():
            yield from _strays(getattr(value, name), f"{where}{key}.")


def _fields(record: BaseModel) -> dict[str, str]:
    return {field.alias or name: name for name, field in type(record).model_fields.items()}


def _folded(key: str) -> str:
    return "".join(filter(str.isalnum, key)).casefold()
