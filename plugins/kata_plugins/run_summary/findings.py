"""Read what a review or a person said of the work when it was sent back."""

import re
from collections.abc import Iterator

from kata import Artifact, Event, GateChecked, KataError, RunFolder, RunReworked
from kata_plugins.delivery.api import is_in_a_persons_words

_CHARACTERS_READ = 16_000
_MOST_FINDINGS = 10
_LONGEST_FINDING = 240
#: A blank line, a heading, or the start of a list's item.
_BREAK = re.compile(r"(?mi)^\s*$|^\s*#.*|^\W*verdict\b.*|^\s*(?:[-*+]|\d+[.)])\s")
_CODE_BLOCK = re.compile(r"(?s)```.*?```")


def findings(rework: RunReworked, before: list[Event], folder: RunFolder, artifacts: list[Artifact]) -> list[str]:
    """Return the items of a "needs work" review, or else a person's reason. `before` are the round's events."""
    verdicts = [one for event in before if isinstance(event, GateChecked) for one in event.conditions]
    names = {(one.facts or {}).get("artifact") for one in verdicts if one.send_back}
    reviews = [artifact for artifact in artifacts if artifact.logical_name in names]
    sent_back = [artifact for artifact in reviews if artifact.id in rework.superseded]
    if not sent_back:
        return [_in_brief(rework.reason)] if rework.reason and is_in_a_persons_words(rework, before) else []
    said = list(_items(folder, sent_back[-1]))
    # What the review still says once it is satisfied, such as that the tests pass, was no finding.
    harmless = set(_items(folder, reviews[-1]))
    return ([item for item in said if item not in harmless] or said)[:_MOST_FINDINGS]


def _items(folder: RunFolder, review: Artifact) -> Iterator[str]:
    try:
        with folder.file(review.file_path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_CHARACTERS_READ)
    except (OSError, KataError):
        return
    for item in _BREAK.split(_CODE_BLOCK.sub("", text)):
        if re.search(r"\w", item) and not item.rstrip("*_ \n").endswith(":"):
            yield _in_brief(item)


def _in_brief(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_FINDING]
