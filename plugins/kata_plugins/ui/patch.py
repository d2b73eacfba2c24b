"""Split a patch into files and numbered lines."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "added", "-": "removed", " ": "same"}
_LONGEST_LINE = 2000
#: These could make code look like other code, so they are spelt out.
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Line(NamedTuple):
    #: `added`, `removed`, `same`, `about` for what git says of the file, or `unnoticed` for a warning of kata's.
    kind: str
    #: In the new file; for a removed line, in the old.
    number: int | None
    text: str


@dataclass
class FileDiff:
    path: str
    #: The same, unless it was renamed. None for a new file.
    old_path: str | None
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


@lru_cache(maxsize=4)
def split_patch(patch: str) -> list[FileDiff]:
    """Return the files of a patch in git's format, each with its numbered lines."""
    return [_file(text) for text in re.split(r"^diff --git ", patch, flags=re.MULTILINE)[1:]]


def plain_lines(diff: str) -> list[Line]:
    """Return the lines of any unified diff, without line numbers."""
    return [Line(_KINDS.get(text[:1], "about"), None, _visible(text)) for text in diff.split("\n")]


def _file(text: str) -> FileDiff:
    names, *rest = text.removesuffix("\n").split("\n")
    path = _unquoted(names[: len(names) // 2]).removeprefix("a/")
    file = FileDiff(path, path)
    old = new = None
    for line in rest:
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            file.lines.append(Line("about", None, _visible(line)))
        elif old is None or new is None:
            _read_header(file, line)
        else:
            kind = _KINDS.get(line[:1] or " ", "about")
            file.lines.append(Line(kind, {"removed": old, "about": None}.get(kind, new), _visible(line)))
            old += kind in ("removed", "same")
            new += kind in ("added", "same")
    return file


def _read_header(file: FileDiff, line: str) -> None:
    if line.startswith(("rename to ", "copy to ")):
        file.path = _unquoted(line.split(" ", 2)[2])
    elif line.startswith("rename from "):
        file.old_path = _unquoted(line.split(" ", 2)[2])
    elif line.startswith(("new file", "copy from ")):
        file.old_path = None
    if not line.startswith(("index ", "--- ", "+++ ")):
        file.lines.append(Line("about", None, _visible(line)))


def _unquoted(name: str) -> str:
    """Return a file's name. Git quotes an unusual one as a C string."""
    if name.startswith('"'):
        unescaped = os.fsencode(name[1:-1]).decode("unicode_escape", "replace")
        name = os.fsdecode(unescaped.encode("latin-1", "replace"))
    return _visible(name)


def _visible(text: str) -> str:
    text = text.removesuffix("\r")
    if len(text) > _LONGEST_LINE:
        text = f"{text[:_LONGEST_LINE]} [and {len(text) - _LONGEST_LINE:,} more characters: see kata run diff]"
    return _INVISIBLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)
