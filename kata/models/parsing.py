"""Turn loosely written values into records, and say plainly what is wrong when that fails."""

from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from kata.errors import nearest

M = TypeVar("M", bound=BaseModel)
_SHOWN = 5
_SCALARS = {"int_type": int, "float_type": float, "bool_parsing": bool}


class Rejected(ValueError):
    """The data does not fit the model. The text names each key and its fault."""


def parse(model: type[M], data: Any) -> M:
    """Validate `data`, forgiving a null for an unset key, a number in quotes, and the case or padding of a choice.

    Only the values that pydantic rejects are corrected, so well-formed data takes pydantic's fast path.
    """
    while True:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            problems = error.errors()
        mended = data
        for problem in problems:
            mended = _mend(mended, problem["loc"], problem)
        if mended is data:
            raise Rejected(explain(problems))
        data = mended


def _mend(data: Any, path: tuple[int | str, ...], problem: ErrorDetails) -> Any:
    """Return a copy of `data` with the problem at `path` corrected, or `data` itself if it can't be."""
    if not path:
        if problem["type"] == "literal_error" and isinstance(data, str) and data != data.strip().lower():
            return data.strip().lower()
        if (kind := _SCALARS.get(problem["type"])) and not isinstance(data, bool | kind):
            from pydantic import TypeAdapter

            with suppress(ValidationError):
                return TypeAdapter(kind).validate_python(data.strip() if isinstance(data, str) else data)
        return data
    key, rest = path[0], path[1:]
    if isinstance(data, dict) and key in data:
        if rest == ("[key]",):
            renamed = _mend(key, (), problem)
            return data if renamed in data else {renamed if k == key else k: v for k, v in data.items()}
        if not rest and data[key] is None:
            return {k: v for k, v in data.items() if k != key}
        inner = _mend(data[key], rest, problem)
        return data if inner is data[key] else {**data, key: inner}
    if isinstance(data, list | tuple) and isinstance(key, int):
        inner = _mend(data[key], rest, problem)
        return data if inner is data[key] else [*data[:key], inner, *data[key + 1 :]]
    return data


def explain(problems: list[ErrorDetails]) -> str:
    """Describe the `errors()` of a pydantic `ValidationError` in one line."""
    more = f"; and {len(problems) - _SHOWN} more" if len(problems) > _SHOWN else ""
    return "; ".join(map(_describe, problems[:_SHOWN])) + more


def _describe(problem: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    found = problem["input"]
    if problem["type"] == "missing":
        slip = nearest(str(problem["loc"][-1]), map(str, found)) if isinstance(found, dict) else None
        return f"`{key}`: this key is required" + (f" (is `{slip}` misspelt?)" if slip else "")
    if problem["type"] == "model_type":
        cause = "should be an object"
    else:
        cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["type"] != "value_error":
        cause += f", not {found!r:.60}"
    return f"`{key}`: {cause}" if key else f"value: {cause}"
