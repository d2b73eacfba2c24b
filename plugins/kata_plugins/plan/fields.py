"""The fields of a planned bet, such as `- Files: a.py, b.py`, and the forms that their values take."""

import re
from dataclasses import dataclass
from itertools import filterfalse

from kata import InvalidInput
from kata_plugins.plan.page import BOLD, DASH, Line

#: Under a bet this means `Serves`, unless the bet has that field too. Then it is the bet's own text.
_ACCEPTANCE = r"acceptance(?: lines?| criteri(?:a|on))?(?: served)?"
_NAMES = {
    "Serves": rf"serves|satisfies|covers|{_ACCEPTANCE}",
    "Kata": r"kata",
    "After": r"after|depends(?:[ _-](?:up)?on)?|dependenc(?:y|ies)|deps|prerequisites?|blocked[ _-]by|waits? for",
    "Files": r"(?:expected |affected )?(?:files?|paths)(?: to \w+| \w+ed)?|touches",
    "Check": r"checks?(?: commands?)?",
}
_MARK = r"[*_`]{0,3}"
_NAME = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _NAMES.items())
#: The colon may stand inside or outside the marks of bold type or code.
_AFTER_NAME = rf"(?P=mark)\s*(?:[:=\uff1a]|\s{DASH}\s|$)|\s*:(?P=mark)|:"
#: An emoji or the mark of a quotation may come first.
_FIELD = re.compile(rf"(?i)[^\w*`'\"]{{0,3}}(?P<mark>{_MARK})(?:{_NAME})(?: ?\([\w ]+\))?(?:{_AFTER_NAME})\s*")
_NEXT_FIELD = re.compile(rf"(?i)[|·•;,.\s]\s(?={_MARK}(?:{'|'.join(_NAMES.values())}){_MARK}:)")
_NONE = r"none|nothing|n/a|no dependencies"
_NOTHING = re.compile(rf"(?i)[*_`(]*(?:{_NONE})[*_`.)]*(?:\s+(?:\(|{DASH}).*)?|(?:{DASH}|[`\s])*|\[\]")
_CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_PATH = re.compile(r".*(?:\.\w|[/*\\]).*|[A-Z]\w+file")
#: A path in bold type, quotation marks or a link's brackets. `**/docs/**` and `[id]/a.ts` are paths as they stand.
_WRAPPED = re.compile(r"""^(?:\*\*(?!/)|["'\[])(.+?)(?:\*\*|["'\]])$""")
_LONGEST_CHECK = 500


@dataclass(frozen=True)
class Field:
    #: `Serves`, `Kata`, `After`, `Files` or `Check`, however it was written.
    name: str
    line: int
    #: What follows the name, and each item of a list under it. A word such as `none` is no value.
    values: list[str]


def field_name(line: Line) -> str | None:
    found = None if line.is_code else _FIELD.match(line.text)
    return _name_in(found) if found else None


def says_serves(line: Line) -> bool:
    """Return whether a line has the field `Serves`, by a name that can mean nothing else."""
    return field_name(line) == "Serves" and not re.match(rf"(?i){_MARK}{_ACCEPTANCE}", line.text)


def split_fields(lines: list[Line]) -> tuple[list[Field], list[Line]]:
    """Return the fields among a bet's lines, and the other lines."""
    fields, others, index = list[Field](), list[Line](), 0
    has_serves = any(map(says_serves, lines))
    while index < len(lines):
        line = lines[index]
        name = field_name(line)
        if name and (name != "Serves" or says_serves(line) == has_serves):
            below = _lines_of_value(line, lines[index + 1 :])
            fields += _fields_of(line, below)
            index += len(below)
        else:
            others.append(line)
        index += 1
    return fields, others


def paths_in(value: str) -> list[str]:
    """Return the paths in a value of `Files`, without remarks such as `(new)` and line numbers."""
    value = re.sub(r"(?<!\S)\([^()]*\)(?!/)|(?<=\])\([^()]*\)", "", value)
    value = re.sub(r"(?m)^[*_]*[A-Z][a-z]+[*_]*:[*_]*\s", "", value)  # Such as `Create: a.py`.
    paths: list[str] = []
    for part in re.findall(r"(?:`[^`]*`|\{[^{}]*\}|[^,;\n])+", re.sub(r"\s(?:and|&)\s", ",", value)):
        path = re.split(rf"(?::|\s#|\s{DASH})\s", part.strip())[0]
        quoted = [found[2].strip() for found in _CODE.finditer(path)]
        words = [_WRAPPED.sub(r"\1", word.removesuffix(".") or word).replace("\\_", "_") for word in path.split()]
        paths += quoted or (list(filter(_PATH.fullmatch, words)) if words[1:] else words) or [path]
    return [re.sub(r":[:\d].*", "", path) for path in paths if path]


def commands_in(value: str) -> list[str]:
    """Return the commands in a value of `Check`, or raise `InvalidInput` with the cause."""
    value = re.sub(r"^\*\*(.+)\*\*$", r"\1", value)
    commands = [found[2].strip() for found in _CODE.finditer(value)] or [value]
    if "\n" in value or value.endswith("\\"):
        raise InvalidInput("A check must be one line. Give each command a `Check` of its own.")
    if "`" in value and not re.fullmatch(r"(?:[\s,;.]|and)*", _CODE.sub("", value)):
        raise InvalidInput("A check must be a command alone, with no words outside its backticks.")
    if "`" not in value and _NEXT_FIELD.search(value):
        raise InvalidInput("It is not clear where this check ends. Put the command in backticks.")
    if not all(command and command.isprintable() for command in commands):
        raise InvalidInput("A check is blank, or has a character that can't be shown, such as a tab.")
    if max(map(len, commands)) > _LONGEST_CHECK:
        raise InvalidInput(f"A check is longer than {_LONGEST_CHECK} characters. Put it in a script.")
    return [command.removeprefix("$ ") for command in commands]


def _name_in(found: re.Match[str]) -> str:
    return next(name for name in _NAMES if found[name])


def _lines_of_value(first: Line, later: list[Line]) -> list[Line]:
    """Return the lines that go on with a field: the rest of its list item, or what stands under a name alone."""
    is_open = bool(_FIELD.fullmatch(first.text)) and not first.is_item
    taken: list[Line] = []
    last, previous = first.last, first
    for line in later:
        if field_name(line) or line.is_heading:
            break
        # After an empty field and a blank line, prose is the bet's text.
        may_be_value = bool(previous.raw) or first.rank < BOLD or line.text.startswith(("`", "~~~"))
        if is_open and line.raw and (line.is_item or (may_be_value and not any(one.raw for one in taken))):
            last = max(last, line.last)
        is_inside = line.number <= last and (is_open or line.raw.startswith((" ", "\t")))
        if not (previous.raw or is_open or line.is_item or line.is_code):
            is_inside = is_inside and bool(_FIELD.fullmatch(first.text))
        if line.raw and not is_inside and not previous.text.endswith((",", "\\")):
            break
        taken.append(line)
        previous = line
    while taken and not taken[-1].raw:
        taken.pop()
    return taken


def _fields_of(line: Line, below: list[Line]) -> list[Field]:
    """Return the field that begins on a line, and any that follow it on that line."""
    fields, rest = list[Field](), line.text
    while found := _FIELD.match(rest):
        name, rest = _name_in(found), rest[found.end() :]
        if found["mark"] and found[0].count(found["mark"]) == 1:  # The marks enclose the name and the value.
            rest = rest.replace(found["mark"], "", 1) if found["mark"] == "`" else rest.removesuffix(found["mark"])
        masked = _CODE.sub(lambda code: "x" * len(code[0]) if not _FIELD.match(code[0]) else code[0], rest)
        following = None if name == "Check" and "`" not in rest else _NEXT_FIELD.search(masked)
        value, rest = (rest[: following.start()], rest[following.end() :]) if following else (rest, "")
        fields.append(Field(name, line.number, [value.strip()]))
    values = fields[-1].values
    for one in below:
        if one.is_item:
            values.append(one.text)
        elif one.raw and not (one.is_code and one.text.startswith(("```", "~~~"))):
            values[-1] = f"{values[-1]}\n{one.raw.strip()}".strip()
    return [Field(one.name, one.line, list(filterfalse(_NOTHING.fullmatch, one.values))) for one in fields]
