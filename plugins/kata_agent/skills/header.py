"""Split a SKILL.md into its YAML header and its body."""

import json
import re
from typing import Any

from kata import DamagedFile

_FENCED = re.compile(r"\s*---[ \t]*\n(?P<header>.*?)^---[ \t]*$(?P<body>.*)", re.DOTALL | re.MULTILINE)
#: A top-level key and its value, with any indented lines that continue it.
_ENTRY = re.compile(r"^(?P<key>[\w-]+):[ \t]+(?P<value>\S.*(?:\n+[ \t]+\S.*)*)", re.MULTILINE)


def split_header(text: str) -> tuple[dict[str, Any], str]:
    found = _FENCED.match(text)
    if not found:
        raise DamagedFile("it does not start with a header between two `---` lines")
    # Padded so that YAML's line numbers are those of the file.
    source = "\n" * text.count("\n", 0, found.start("header")) + found["header"]
    # Text copied from a web page has no-break spaces, which YAML does not take for spaces.
    source = source.replace("\xa0", " ")
    header = _load(_ENTRY.sub(_quote_prose, source))
    if not isinstance(header, dict):
        raise DamagedFile("its header has no `key: value` lines")
    return header, found["body"].strip()


def _quote_prose(entry: re.Match[str]) -> str:
    """Authors write prose unquoted, where YAML would refuse a `: ` and drop all that follows a ` #`."""
    value = entry["value"]
    is_plain = value[0] not in "\"'|>[{#&"
    if is_plain and entry["key"] == "description":
        return _quoted(entry)
    try:
        _load(entry[0])
    except DamagedFile:
        # An unclosed quote may close on a later line; if it never does, it is worth a warning.
        if value[0] not in "\"'" or value.count(value[0]) > 1:
            return _quoted(entry)
    return entry[0]


def _quoted(entry: re.Match[str]) -> str:
    value = json.dumps(" ".join(entry["value"].split()), ensure_ascii=False)
    return f"{entry['key']}: {value}" + "\n" * entry[0].count("\n")


def _load(source: str) -> object:
    # Imported here because most sessions have no skill, and should not pay for it at start.
    import yaml

    try:
        # The base loader leaves every value as text, so a skill may be named `2048` or `no`.
        return yaml.load(source, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DamagedFile(f"its header is not valid YAML{where} ({error.problem})") from None
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise DamagedFile(f"its header is not valid YAML ({str(error).splitlines()[0]})") from None
