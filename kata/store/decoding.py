"""Read text and JSON however an editor saved them, and refuse whatever is ambiguous."""

import json
import math
import re
from typing import Any

from kata.store import limits

_TOO_DEEP = f"it is nested more than {limits.NESTING_DEPTH} levels deep"


class Unreadable(ValueError):
    """A text could not be decoded. The message gives the cause, and the line where there is one."""


def decode_text(raw: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, and end every line in `\\n`."""
    encoding = json.detect_encoding(raw).removesuffix("-sig")
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} is not valid {encoding.upper()} text; save the file as UTF-8") from None
    text = text.lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_json(text: str, *, relaxed: bool = True) -> Any:
    """Parse JSON, or raise `Unreadable`. With `relaxed`, it may have comments and trailing commas."""
    if not text.strip():
        raise Unreadable("it is empty")
    refuse_too_many(text, "[{", limits.JSON_CONTAINERS, "lists and objects")
    try:
        try:
            data = json.loads(text, object_pairs_hook=_unique_keys, parse_constant=_finite, parse_float=_finite)
        except json.JSONDecodeError as error:
            data = _decode_relaxed(text, error, relaxed)
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except ValueError as error:
        raise Unreadable(str(error)) from None
    if text.count("{") + text.count("[") > limits.NESTING_DEPTH:
        check_depth(data)
    return data


def refuse_too_many(text: str, marks: str, most: int, what: str) -> None:
    """Count punctuation, which is quick and takes little memory, before the text is parsed."""
    if sum(map(text.count, marks)) <= most:
        return
    outside_strings = re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", text)
    if sum(map(outside_strings.count, marks)) > most:
        raise Unreadable(f"it has more than the limit of {most:,} {what}")


def check_depth(data: Any) -> None:
    level = [data]
    for _ in range(limits.NESTING_DEPTH + 1):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        if not containers:
            return
        level = [item for container in containers for item in container]
    raise Unreadable(_TOO_DEEP)


def _decode_relaxed(text: str, strict: json.JSONDecodeError, relaxed: bool) -> Any:
    if conflict := re.search(r"^<{7}(?: |$)", text, re.MULTILINE):
        line = text.count("\n", 0, conflict.start()) + 1
        raise Unreadable(f"merge conflict at line {line}")
    fault = f"line {strict.lineno}, column {strict.colno}: {strict.msg.lower()}"
    if not relaxed:
        raise Unreadable(f"it is not JSON ({fault})")
    if len(text) > limits.RELAXED_JSON_BYTES:
        raise Unreadable(f"{fault} (a file over {limits.size(limits.RELAXED_JSON_BYTES)} must be strict JSON)")
    _refuse_stray_backslash(text)
    import json5

    try:
        return json5.loads(text, object_pairs_hook=_unique_keys, parse_constant=_finite, parse_float=_finite)
    except Unreadable:
        raise
    except ValueError as error:
        raise Unreadable(re.sub(r"^<string>:(\d+) ", r"line \1: ", str(error))) from None


def _refuse_stray_backslash(text: str) -> None:
    """Refuse an unknown escape, since JSON5 would silently read `"..\\prompts"` as `..prompts`."""
    for token in re.finditer(r"""//.*|/\*[\s\S]*?\*/|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')""", text):
        for escape in re.findall(r"\\(.)", token.group(1) or ""):
            if escape not in "\"'\\/bfnrtu":
                line = text.count("\n", 0, token.start()) + 1
                raise Unreadable(f"line {line}: \\{escape} is not an escape; write a backslash as \\\\")


def _unique_keys(pairs: Any) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise Unreadable(f"the key `{key}` appears twice in one object")
            seen.add(key)
    return data


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise Unreadable(f"{text} is not a number that JSON can hold")
    return number
