"""Sort the lines of a plan into its title, its sections, its bets and its notes."""

import re
from dataclasses import dataclass, field

from kata_plugins.plan.fields import field_name
from kata_plugins.plan.labels import BET_WORDS, read_entry
from kata_plugins.plan.page import BOLD, PROSE, Line, fenced_pages, plain, read_page

SECTIONS = {
    "In": r"(?:scope |what s |what is )?in(?: scope)?|include[ds]|goals|scope",
    "Out": r"(?:scope |what s |what is )?out(?: of scope)?|not in scope|not included|exclude[ds]|non goals|no gos",
    "Acceptance": r"(?:goal s )?acceptance(?: lines| criteria| tests)?|success criteria|done when|definition of done",
    "Bets": r"(?:the |planned |proposed )?bets|tasks|work items",
}


@dataclass
class Outline:
    title: Line | None = None
    #: The lines under each of the `SECTIONS` that the plan has, and the heading that they stand under.
    #: Those of `Bets` are the ones that are in no bet.
    sections: dict[str, list[Line]] = field(default_factory=dict)
    headings: dict[str, Line] = field(default_factory=dict)
    #: The lines of each bet, of which the first has its title.
    bets: list[list[Line]] = field(default_factory=list)
    notes: list[Line] = field(default_factory=list)


def read_outline(text: str) -> Outline:
    """Return the outline of the text, or of what a fence in it holds if the plan is there."""
    outlines = [_outline(read_page(page)) for page in (text, *fenced_pages(text))]
    return max(outlines, key=lambda one: (len(one.sections), -one.title.number if one.title else -len(text)))


def _outline(lines: list[Line]) -> Outline:
    outline = Outline()
    target, section, rank = outline.notes, "", PROSE
    for line in lines:
        bet = outline.bets[-1][0] if outline.bets and target is outline.bets[-1] else None
        name, rest = _section_named(line)
        if name and _begins_section(line, bet, outline.sections.get(name, [])):
            section, rank = name, min(line.rank, BOLD)
            outline.headings.setdefault(name, line)
            target = outline.sections.setdefault(name, [])
            if rest:
                target.append(Line(line.number, rest, rest, line.number))
        elif line.is_heading and not outline.sections and line.rank < (outline.title.rank if outline.title else PROSE):
            outline.notes += [outline.title] if outline.title else []
            outline.title = line
        elif _begins_bet(line, lines, outline, rank if section == "Bets" else None):
            section, target = "Bets", [line]
            outline.sections.setdefault("Bets", [])
            outline.bets.append(target)
        else:
            if line.is_heading and line.rank <= rank and (not bet or _ends_bet(line, bet, rank)):
                section, target = "", outline.notes
            elif bet and _ends_bet(line, bet, rank):
                target = outline.sections["Bets"]
            target.append(line)
    return outline


def _section_named(line: Line) -> tuple[str, str]:
    """Return the section that a line begins, if it begins one, and any text that follows the name on that line."""
    if line.is_code or (line.raw.startswith(("  ", "\t")) and not line.is_heading):
        return "", ""
    label, colon, rest = plain(line.text).partition(":")
    for name, pattern in SECTIONS.items():
        if line.is_heading and re.fullmatch(pattern, words_of(label + " " + rest)):
            return name, ""
        may_have_text = name in ("In", "Out") and not line.is_heading
        if colon and (may_have_text or not rest) and re.fullmatch(pattern, words_of(label)):
            return name, rest.strip()
    return "", ""


def words_of(heading: str) -> str:
    """Return a heading's words, without numbers, punctuation, emoji and what is in brackets."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"\([^()]*\)|^[IVX]+\.", "", heading).casefold()))


def _begins_section(line: Line, bet: Line | None, so_far: list[Line]) -> bool:
    """Return whether a line with a section's name begins that section. A bet may have its own `Out of scope`."""
    is_new = not any(one.raw for one in so_far)
    if bet:
        return line.is_heading and (line.rank < bet.rank or (line.rank == bet.rank and is_new))
    return line.is_heading or is_new


def _ends_bet(line: Line, bet: Line, section_rank: int) -> bool:
    if bet.is_item:
        return bool(line.raw) and line.number > bet.last
    if not line.is_heading or (field_name(line) and line.rank >= bet.rank):
        return False
    return line.rank < bet.rank or line.rank == bet.rank <= min(section_rank, BOLD - 1)


def _begins_bet(line: Line, lines: list[Line], outline: Outline, section_rank: int | None) -> bool:
    """Return whether a line is a bet's title. `section_rank` is that of `Bets`, if the line is in that section."""
    if line.is_code or not line.raw or field_name(line):
        return False
    entry, first = read_entry(line, BET_WORDS), outline.bets[0][0] if outline.bets else None
    if section_rank is None:
        return line.is_heading and bool(entry.is_named or first) and _has_serves(line, lines)
    if entry.is_named and line.is_heading:
        return True
    if first and line.rank > first.rank:
        return False
    if first and line.rank == BOLD and not entry.number and read_entry(first, BET_WORDS).number:
        return False
    # A line in the form of the first bet's title is a bet even without fields, so that their lack is reported.
    if first and line.rank == first.rank != PROSE and (entry.number or section_rank < line.rank != BOLD):
        return True
    return (entry.is_named or line.rank != PROSE) and _has_serves(line, lines)


def _has_serves(line: Line, lines: list[Line]) -> bool:
    """Return whether `Serves` stands under a line, before any line that is more likely a bet's title."""
    is_named = read_entry(line, BET_WORDS).is_named
    for later in lines[line.number : line.last if line.is_item else None]:
        if field_name(later) == "Serves":
            return True
        if later.is_code or not later.raw or field_name(later):
            continue
        is_peer = later.rank <= line.rank
        if (is_peer and later.is_heading) or ((is_peer or not is_named) and read_entry(later, BET_WORDS).is_named):
            return False
    return False
