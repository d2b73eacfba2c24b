"""`verdict`: read `Verdict: ready` or `Verdict: needs work` near the top of a review's findings."""

import re
from collections.abc import Iterator
from pathlib import Path

from kata import Verdict
from kata_plugins.checks.artifact_text import read_head

_READY = "ready"
_NEEDS_WORK = "needs work"
_NO_VERDICT = "no verdict"

_HEAD_CHARACTERS = 16_000
_HEAD_LINES = 40

#: Struck-out text, an HTML tag, an emoji's short code, a ticked box, and a line whose box is not ticked.
_NOT_SAID = re.compile(r"~~.*?~~|</?(?:b|i|em|strong|code|p|br|h\d) ?/?>|:\w+_\w+:|:x:|:warning:|\[x\]|^\W{0,9}\[ \].*")
_LABEL = re.compile(r"\bverdict\b[\s*`]*(?P<aside>\([^)]*\))?")
_CLAUSE_END = re.compile(r"[.:;,|(\u2013\u2014]| - ")
#: The words that may come before "verdict". Any other makes it prose about a verdict.
_QUALIFIERS = re.compile(r"(?:(?:the|my|our|final|overall|code|review|reviewer|s|current|new|updated|round|\d) ?)*")
_EARLIER = re.compile(r"\b(?:previous(?:ly)?|prior|earlier|original|old|last (?:round|review|time))\b")

# These three are matched against an answer's words, without their punctuation.
_LEAD_IN = r"(?:(?:the|this|it|change|code|work|is|s|still|now) )*"
_SAYS_READY = re.compile(rf"{_LEAD_IN}ready\b")
_SAYS_NEEDS_WORK = re.compile(
    rf"{_LEAD_IN}(?:(?:not|isn t|almost|nearly) (?:yet |quite )?ready"
    r"|needs? (?:(?:a|bit|little|some|more|further|minor|major) )*(?:work|rework|changes?|fix(?:es)?|revisions?)"
    r"|changes (?:needed|required|requested)|request(?:ing)? changes|fail(?:s|ed)?|reject(?:ed)?|blocked|no go"
    r"|not (?:approved|acceptable)|(?:do not|don t) (?:ship|merge))\b"
)

_EITHER = r"(?:ready|needs\W+work)"
_TEMPLATE_ECHO = re.compile(rf"\W*{_EITHER}[^\w/|]*(?:or|[/|])\W*(?:verdict\W+)?{_EITHER}\b")
_TABLE_RULE = re.compile(r"[\s:-]*\|[\s|:-]*")


def check_verdict(name: str, file: Path | None) -> Verdict:
    if file is None:
        return Verdict(status="unmet", detail=f"The run has no artifact named '{name}'.", facts={"artifact": name})
    verdict = _read_verdict(read_head(file, _HEAD_CHARACTERS))
    facts = {"verdict": verdict, "artifact": name}
    if verdict == _NO_VERDICT:
        detail = f"The artifact '{name}' gives no verdict near its top."
        return Verdict(status="met", detail=detail, notice=detail, facts=facts)
    detail = f"The verdict in '{name}' is: {verdict}."
    if verdict == _NEEDS_WORK:
        return Verdict(status="unmet", detail=detail, send_back=True, facts=facts)
    return Verdict(status="met", detail=detail, facts=facts)


def _read_verdict(head: str) -> str:
    lines = [_NOT_SAID.sub(" ", line).replace("_", " ") for line in head.lower().splitlines()]
    top = [line for line in lines if line.strip()][:_HEAD_LINES]
    answers = [_words(answer) for answer in _answers(top) if not _TEMPLATE_ECHO.match(answer)]
    if any(_SAYS_NEEDS_WORK.match(answer) for answer in answers):
        return _NEEDS_WORK
    if any(_SAYS_READY.match(answer) for answer in answers):
        return _READY
    return _NO_VERDICT


def _answers(lines: list[str]) -> Iterator[str]:
    """What each "Verdict" label is followed by: on its line, in brackets or below it."""
    for index, line in enumerate(lines):
        below = lines[index + 1 :]
        for label in _LABEL.finditer(line):
            before, after = line[: label.start()], line[label.end() :]
            aside = label["aside"] or ""
            if not _is_this_reviews_label(before, aside):
                continue
            yield after if _words(after) else aside
            if len(below) > 1 and _TABLE_RULE.fullmatch(below[0]):
                yield _cell(below[1], column=before.count("|"))
            elif not _words(after):
                yield next((text for text in below if _words(text)), "")


def _is_this_reviews_label(before: str, aside: str) -> bool:
    if _EARLIER.search(aside) or _EARLIER.search(before.rpartition(". ")[2]):
        return False
    clause = _CLAUSE_END.split(before)[-1]
    return _QUALIFIERS.fullmatch(_words(clause)) is not None


def _cell(row: str, column: int) -> str:
    cells = row.split("|")
    return cells[column] if column < len(cells) else ""


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))
