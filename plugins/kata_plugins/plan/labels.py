"""The labels of a plan's acceptance lines and bets, such as `A1` and `Bet 2`, and the lists that refer to them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kata_plugins.plan.model import title_key
from kata_plugins.plan.page import DASH, Line, plain

ACCEPTANCE_WORDS = "ac|a|criterion|c|fr|sc|r"
BET_WORDS = "bets|bet|b|task|t"

_NUMBER = r"0*(\d{1,4}(?:\.\d{1,3})*)"
_SEPARATOR = rf"(?:\s*[:.)\]]+(?:\s+{DASH})?(?:\s+|$)|\s*(?!-)(?:{DASH}|:)\s*|\s+--?\s+)"
_BETWEEN = re.compile(r"(?:[\s,;&+/.]|and\b|\((?![ab]c?-?\d)[^()]*\)|[()])*", re.IGNORECASE)
_REMARK = re.compile(rf"(?::|\s+{DASH})\s.*")


@dataclass(frozen=True)
class Entry:
    """The first line of an acceptance line or a bet."""

    line: int
    #: The number in its label, or else in its list. It is empty if there is none.
    number: str
    #: What follows the label.
    text: str
    #: Whether the label has a word or a letter, as `B1` has.
    is_named: bool


def read_entry(line: Line, words: str) -> Entry:
    """Split a line into its label and the rest. `words` are those that the label may begin with."""
    text = re.sub(r"^`([\w -]{1,12}\d)`", r"\1", plain(line.text))
    # An emoji or a bracket may come first.
    start = r"[^\w`~'\"]{0,4}"
    # `A 404 is shown` has no label, so a number that stands apart from its letter needs punctuation after it.
    joined = rf"(?:-?|(?<=bet) #?){_NUMBER}(?:{_SEPARATOR}|\s+|$)"
    named = rf"{start}(?:{words})(?:{joined}|\s#?{_NUMBER}(?:{_SEPARATOR}|$))"
    if found := re.match(named, text, re.IGNORECASE):
        return Entry(line.number, found[1] or found[2], text[found.end() :], is_named=True)
    if not line.ordinal and (found := re.match(rf"[#(]?{_NUMBER}(?:[.)]|:|\s{DASH})\s+", text)):
        return Entry(line.number, found[1], text[found.end() :], is_named=False)
    return Entry(line.number, line.ordinal.lstrip("0") or line.ordinal, text, is_named=False)


class Labels:
    """Finds the entries that a field such as `After: B1, B3-B5` means."""

    def __init__(self, words: str, entries: list[Entry]) -> None:
        self.words = words
        self.entries = entries
        self.titles = [_bare(entry.text).rstrip(".") for entry in entries]
        self.numbers = [entry.number for entry in self.entries]
        # Markdown counts for a writer who begins every item with `1.`
        if set(self.numbers) in ({""}, {"1"}) and not any(entry.is_named for entry in self.entries):
            self.numbers = [str(number) for number in range(1, len(self.entries) + 1)]

    def repeats(self) -> Iterator[tuple[Entry, Entry]]:
        """Yield each entry that has the number of an earlier one, with that one."""
        for entry, number in zip(self.entries, self.numbers, strict=True):
            first = self.entries[self.numbers.index(number)]
            if number and first is not entry:
                yield entry, first

    def find(self, value: str) -> tuple[list[int], str]:
        """Return the positions of the entries that a list names, and the first part of it that names none."""
        rest, positions = _bare(value), list[int]()
        if rest in ("all", "all of them") and self.words == ACCEPTANCE_WORDS:
            return list(range(len(self.entries))), ""
        while rest:
            found, length = self._by_title(rest) or self._by_number(rest) or ([], 0)
            if not found:
                unknown = re.split(r"[,;]", rest)[0].strip() or rest
                written = re.search(re.escape(unknown), value, re.IGNORECASE)
                return positions, written[0] if written else unknown
            positions += found
            rest = rest[length:]
            between = _BETWEEN.match(rest)
            rest = rest[between.end() if between else 0 :]
        return positions, ""

    def _by_title(self, text: str) -> tuple[list[int], int] | None:
        fitting = [one for one in self.titles if one and text.startswith(one) and not text[len(one) :][:1].isalnum()]
        longest = max(fitting, key=len, default="")
        return ([self.titles.index(longest)], len(longest)) if longest else None

    def _by_number(self, text: str) -> tuple[list[int], int] | None:
        label = rf"(?:(?:{self.words})[- ]?)?#?{_NUMBER}\b"
        found = re.match(rf"{label}(?:\s*(?:{DASH}|…|\.{{2,3}}|to|through)\s*{label})?", text)
        if not found or not {found[1], found[2] or found[1]} <= set(self.numbers):
            return None
        first = self.numbers.index(found[1])
        if found[2]:
            low, high = _order(found[1]), _order(found[2])
            return [at for at, one in enumerate(self.numbers) if one and low <= _order(one) <= high], found.end()
        # The entry's own title may follow its label, and so may a remark that names no other entry.
        rest = text[found.end() :]
        title = re.match(rf"(?:{_SEPARATOR}|\s+){re.escape(self.titles[first])}(?!\w)", rest)
        if title:
            return [first], found.end() + title.end()
        is_remark = _REMARK.fullmatch(rest) and not re.search(rf"\b(?:{self.words})[- ]?\d", rest)
        return [first], len(text) if is_remark else found.end()


def _order(number: str) -> list[int]:
    return [int(part) for part in number.split(".")]


def _bare(text: str) -> str:
    """Return a text without its letter case, emphasis, quotation marks and links' targets."""
    return title_key(re.sub(r"\]\(#[^()]*\)|[`*\"“”\[\]]", "", plain(text)))
