"""Sort the lines of a plan into its title, its sections, its bets and its notes."""

import re
from dataclasses import dataclass, field

from kata_plugins.plan.fields import field_name
from kata_plugins.plan.labels import BET_WORDS, read_entry
from kata_plugins.plan.page import BOLD, PROSE, Line, fenced_pages, plain, read_page

SECTIONS = {
    "In": r"(?:scope )?in(?: scope)?|what(?: s| is) in(?: scope)?|included|includes|goals|scope",
    "Out": r"(?:scope )?out(?: of scope)?|what(?: s| is) out(?: of scope)?|not in scope|excluded|excludes|non goals|no gos",
    "Acceptance": r"(?:goal s )?acceptance(?: lines| criteria| tests)?|success criteria|done when|definition of done",
    "Bets": r"(?:the |planned |proposed )?bets|tasks|work items",
}


@dataclass
class Outline:
    title: Line | None = None
    #: The lines under each of the `SECTIONS` that the plan has, and the heading that they stand under.
    sections: dict[str, list[Line]] = field(default_factory=dict)
    headings: dict[str, Line] = field(default_factory=dict)
    #: The lines of each bet, of which the first has its title.
    bets: list[list[Line]] = field(default_factory=list)
    notes: list[Line] = field(default_factory=list)


def read_outline(text: str) -> Outline:
    """Return the outline of the text, or of what a fence in it holds if the plan is there."""
    outline = _outline(read_page(text))
    if "Acceptance" in outline.sections and outline.title:
        return outline
    fenced = (_outline(read_page(page)) for page in fenced_pages(text))
    return max([outline, *fenced], key=lambda one: len(one.sections))


def _outline(lines: list[Line]) -> Outline:
    outline = Outline()
    target, section, rank = outline.notes, "", PROSE
    for index, line in enumerate(lines):
        bet = outline.bets[-1][0] if outline.bets and target is outline.bets[-1] else None
        name, rest = _section_named(line)
        if name and (not bet or _ends_bet(line, bet, name in outline.sections)):
            section, rank = name, min(line.rank, BOLD)
            outline.headings.setdefault(name, line)
            target = outline.sections.setdefault(name, [])
            if rest:
                target.append(Line(line.number, rest, rest, line.number))
        elif _begins_bet(lines, index, outline, section == "Bets", rank):
            section, target = "Bets", [line]
            outline.sections.setdefault("Bets", [])
            outline.bets.append(target)
        elif line.is_heading and not outline.title and not outline.sections:
            outline.title = line
        else:
            if _ends_section(line, bet, rank):
                section, target = "", outline.notes
            target.append(line)
    outline.notes = sorted([*outline.notes, *outline.sections.get("Bets", [])], key=lambda line: line.number)
    return outline


def _section_named(line: Line) -> tuple[str, str]:
    """Return the section that a line begins, if it begins one, and any text that follows the name on that line."""
    if line.is_code or line.raw.startswith(("  ", "\t")) and not line.is_heading:
        return "", ""
    label, colon, rest = plain(line.text).partition(":")
    for name, pattern in SECTIONS.items():
        if line.is_heading and re.fullmatch(pattern, _words(label + " " + rest)):
            return name, ""
        may_have_text = name in ("In", "Out") and not line.is_heading
        if colon and (may_have_text or not rest) and re.fullmatch(pattern, _words(label)):
            return name, rest.strip()
    return "", ""


def _words(heading: str) -> str:
    """Return a heading's words, without numbers, punctuation, emoji and what is in brackets."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"\([^()]*\)|^[IVX]+\.", "", heading).casefold()))


def _ends_bet(line: Line, bet: Line, is_repeat: bool) -> bool:
    """Return whether a section's name that follows a bet begins that section. A bet may have its own `Out of scope`."""
    return line.is_heading and (line.rank < bet.rank or (line.rank == bet.rank and not is_repeat))


def _ends_section(line: Line, bet: Line | None, rank: int) -> bool:
    if bet and bet.is_item and line.number > bet.last and line.raw:
        return True
    if not line.is_heading or (bet and field_name(line)):
        return False
    return line.rank < bet.rank or line.rank == bet.rank <= rank if bet else line.rank <= rank


def _begins_bet(lines: list[Line], index: int, outline: Outline, is_in_bets: bool, rank: int) -> bool:
    line, first = lines[index], outline.bets[0][0] if outline.bets else None
    if line.is_code or not line.raw or field_name(line):
        return False
    entry = read_entry(line, BET_WORDS)
    if first and is_in_bets and line.rank == first.rank != PROSE:
        is_like_first = bool(entry.number) or not read_entry(first, BET_WORDS).number
        if (line.rank > rank and (line.rank != BOLD or is_like_first)) or (entry.number and line.is_heading):
            return True
    if not is_in_bets and not (line.is_heading and (entry.is_named or first)):
        return False
    if first and is_in_bets and line.rank > first.rank and not (entry.is_named and line.is_heading):
        return False
    return _has_fields(lines, index, entry.is_named) or (is_in_bets and entry.is_named and line.is_heading)


def _has_fields(lines: list[Line], index: int, is_named: bool) -> bool:
    """Return whether `Serves` stands under a line, and under no later line that is more likely a bet's title."""
    line = lines[index]
    if line.rank == PROSE and not is_named:
        return False
    for later in lines[index + 1 : line.last if line.is_item else None]:
        if field_name(later) == "Serves":
            return True
        if later.is_code or field_name(later) or not later.raw:
            continue
        if later.rank <= min(line.rank, BOLD) or (
            not is_named
            and read_entry(later, BET_WORDS).is_named
            and later.rank != PROSE
            and (later.is_heading or _has_fields(lines, later.number - 1, True))
        ):
            return False
    return False
