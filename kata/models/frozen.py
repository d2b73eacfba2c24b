"""Lists and dicts that refuse change, so that one plugin cannot alter what the next one sees."""

from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel

T = TypeVar("T")
_PLAIN = {str, int, float, bool, type(None)}


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("what kata passes to a hook is read-only; make a copy, or use sorted() or .replace()")


class _List(list[Any]):
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _Dict(dict[Any, Any]):
    clear = pop = popitem = setdefault = update = __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def frozen(value: T) -> T:
    """Return an equal value in which no list or dict, at any depth, can be changed."""
    result: Any = value
    if type(value) is list:
        result = _List([item if type(item) is str else frozen(item) for item in result])
    elif type(value) is dict:
        result = _Dict((key, frozen(item)) for key, item in result.items())
    elif isinstance(value, BaseModel):
        fields = {**value.__dict__, **(value.model_extra or {})}
        # Most fields are plain, and asking whether a value is a model is slow.
        nested = {name: item for name, item in fields.items() if type(item) not in _PLAIN}
        inner = {name: frozen(item) for name, item in nested.items() if isinstance(item, list | dict | BaseModel)}
        result = value.model_copy(update=inner) if inner else value
    return result  # type: ignore[no-any-return]
