"""Find the commands that a page of the manual shows, and compare the output that it shows with what was printed."""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[3]
MANUAL = sorted(ROOT.glob("docs/*.md"))
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
_CALLS_KATA = re.compile(r"(^|[|&;] |^exec |^(\w+=\S* )+)kata( |$)")
_ID = r"\b[0-9a-f]{8}(?:[0-9a-f-]*[0-9a-f])?\b"
#: A page shows one example of each of these, which differ from run to run.
_VARYING = {"id": _ID, "path": r"/home/me/[\w./-]*\w", "time": r"\b\d\d:\d\d\b", "seconds": r"\b\d+(?:\.\d)? ?s\b"}
_PIECE = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _VARYING.items()) + "|.")


@dataclass
class Example:
    line: str
    #: The lines of output under it, in a `console` block.
    shown: list[str] = field(default_factory=list)


def blocks(page, *languages):
    return [body for language, body in BLOCK.findall(page.read_text(encoding="utf-8")) if language in languages]


def examples(page):
    """Return each line that calls kata in the page's `sh` and `console` blocks, in order."""
    found = []
    for language, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        for line in body.replace("\\\n", " ").splitlines():
            if language == "sh":
                found.append(Example(line.strip()))
            elif language == "console" and line.startswith("$ "):
                found.append(Example(line.removeprefix("$ ")))
            elif language == "console":
                found[-1].shown.append(line)
    return [example for example in found if _CALLS_KATA.search(example.line)]


def match_output(shown, printed):
    """Return the real id for each id that is shown, or None if something else was printed.

    A line `...` stands for any number of lines, and `...` at the end of a line for the rest of that line.
    """
    ids, pattern = [], ""
    for line in "\n".join(shown).strip("\n").split("\n"):
        if line.strip() == "...":
            pattern += r"(?:.*\n)*?"
            continue
        for piece in _PIECE.finditer(line.removesuffix("...")):
            if piece.lastgroup == "id":
                ids.append(piece[0])
                pattern += f"({_ID})"
            elif piece.lastgroup == "path":
                pattern += r"/\S+"
            else:
                pattern += _VARYING.get(piece.lastgroup) or re.escape(piece[0])
        pattern += r".*\n" if line.endswith("...") else r" *\n"
    match = re.fullmatch(pattern, printed.strip("\n") + "\n")
    return dict(zip(ids, match.groups(), strict=True)) if match else None
