"""Read the artifact in which a reviewer names the tests of each acceptance line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from kata_plugins.plan.model import AcceptanceLine

_MARKS = r"(?:[\s>#|*+•_`-]|\d+[.)]|\[[ xX]\])*"
_AFTER_LABEL = r"[-:.)|=>\u2013—→]+"
_LABEL = re.compile(rf"{_MARKS}\[?AC?[- ]?0*(\d{{1,6}})[*_`\]]*\s*(?:\([^)]*\))?[*_]*\s*(?:{_AFTER_LABEL}|$)(.*)", re.I)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(.*)|\s+(\S.*)")
_LEAD_IN = re.compile(r"^(?:[\s:|*.>\u2013—→-](?!/)|(?:tests?|(?:proved|proven|covered) by)\**:)*", re.I)
_NONE = re.compile(r"[`_(]*(?:none|n/a|no tests?|not (?:tested|covered|proved))[`_*)]*(?:$|[.,;:]?\s|\.$)", re.I)
#: A remark follows a dash, or stands in parentheses, outside backticks.
_REMARK = re.compile(r"(`[^`]*`)|\s[-\u2013—]+\s.*|\s\([^)]*\)")
_BETWEEN_NAMES = re.compile(r"(?:[,;|](?: and )?|<br ?/?>|\sand\s(?=\S+::))(?![^\[]*\])")


@dataclass
class Answer:
    """What the reviewer says of one acceptance line."""

    tests: list[str] = field(default_factory=list)
    #: If it says that no test proves the line: the words that follow, which may be empty.
    lack: str | None = None


def read_answers(text: str, lines: Sequence[AcceptanceLine]) -> dict[str, Answer]:
    """Return the answers by the id of their line. An answer follows its label, or is listed below it."""
    answers: dict[str, Answer] = {}
    wording, current = {line.id: line.text.rstrip(".") for line in lines}, None
    for row in text.splitlines():
        row = row.rstrip()
        label, item = _LABEL.match(row[:20_000]), _ITEM.match(row)
        if label:
            current, said = f"A{label[1]}", label[2]
        elif not row or row.lstrip().startswith(("```", "~~~")):
            continue
        elif current and item:
            said = item[1] or item[2]
        elif current and current not in answers and not row.startswith("#"):
            said = row
        else:
            current = None
            continue
        said = _LEAD_IN.sub("", said.replace(wording.get(current, ""), "", 1)).rstrip(" |")
        if said:
            _take(answers.setdefault(current, Answer()), said)
    return answers


def _take(answer: Answer, said: str) -> None:
    if none := _NONE.match(said):
        answer.lack = _LEAD_IN.sub("", said[none.end() :])
    elif answer.lack is not None:
        answer.lack = f"{answer.lack} {said}".strip()
    else:
        said = _REMARK.sub(lambda found: found[1] or "", said)
        names = re.findall(r"`([^`]+)`", said) or [one.strip(" *\"'").rstrip(".") for one in _BETWEEN_NAMES.split(said)]
        answer.tests += [name for name in names if name and name not in answer.tests]
