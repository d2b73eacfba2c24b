"""Read a goal's plan from its Markdown, or say on which lines it has faults."""

import re
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from kata import InvalidInput, title_of
from kata_plugins.plan.fields import Field, commands_in, field_name, paths_in, says_serves, split_fields
from kata_plugins.plan.labels import ACCEPTANCE_WORDS, BET_WORDS, Entry, Labels, read_entry
from kata_plugins.plan.model import AcceptanceLine, GoalPlan, PlannedBet, title_key
from kata_plugins.plan.page import DASH, Line, markdown_of, plain
from kata_plugins.plan.sections import SECTIONS, Outline, read_outline

MOST_CHARACTERS = 60_000
_MOST_LINES = 2_000
_MOST_BETS = 50
_MOST_ACCEPTANCE_LINES = 100

#: An order that is written in another way than as `After`, such as `Needs: B1` or `B1 -> B2`.
_BET_LABEL = r"\b(?:b|bet )-?\d+\b"
_ORDER_WORD = r"(?:after|(?:depends|waits|builds|blocked) (?:on|for|by)|follows|needs|requires|prereqs?)"
_ORDER_IN_BET = re.compile(rf"(?i)(?:\w+ )?(?:{_ORDER_WORD}|(?P<blocks>blocks|unblocks|before)):? (?P<bets>.+)")
_ORDER_IN_NOTES = re.compile(rf"(?i){_BET_LABEL}:? ?(?:-+>|→|{_ORDER_WORD}) ?{_BET_LABEL}")
_ORDER_NOT_READ = "This gives an order that kata would not keep. Write `- After: B1` in the bet that waits."

#: The number of a line, and what is wrong with it.
_Faults = list[tuple[int, str]]


def read_plan(text: str) -> GoalPlan:
    """Return the plan, or raise one `InvalidInput` that lists every fault as `Line N: cause`."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\N{NO-BREAK SPACE}", " ")
    _check_text(text)
    outline = read_outline(text)
    faults = _missing_parts(outline)
    accepted, asides = _acceptance(outline.sections.get("Acceptance", []))
    if "Acceptance" in outline.sections and not accepted:
        faults.append(
            (outline.headings["Acceptance"].number, "There is no acceptance line. Write each as `- A1: TEXT`.")
        )
    heads = [_head(lines[0]) for lines in outline.bets]
    for entries, most, what in ((accepted, _MOST_ACCEPTANCE_LINES, "acceptance lines"), (heads, _MOST_BETS, "bets")):
        if len(entries) > most:
            raise _refusal([*faults, (entries[most].line, f"A plan may have {most} {what} at most. Split the goal.")])
    acceptance, titles = Labels(ACCEPTANCE_WORDS, accepted), Labels(BET_WORDS, heads)
    bets = [_bet(head, lines, acceptance, titles, faults) for head, lines in zip(heads, outline.bets, strict=True)]
    notes = sorted([*outline.notes, *asides, *outline.sections.get("Bets", [])], key=lambda line: line.number)
    plan = GoalPlan(
        title=plain(outline.title.text) if outline.title else "",
        scope_in=markdown_of(outline.sections.get("In", [])),
        scope_out=markdown_of(outline.sections.get("Out", [])),
        acceptance=tuple(AcceptanceLine(f"A{at}", one.text, one.line) for at, one in enumerate(accepted, 1)),
        bets=tuple(bets),
        notes=markdown_of(notes),
    )
    for entry, first in [*acceptance.repeats(), *titles.repeats()]:
        faults.append((entry.line, f"The number {entry.number} is used on line {first.line} too."))
    faults += [(line.number, _ORDER_NOT_READ) for line in _unread_orders(bets, outline, notes, titles)]
    faults += [*_entry_faults(plan), *_loop(plan)]
    if faults:
        raise _refusal(faults)
    return plan


def _check_text(text: str) -> None:
    """Refuse a text that is too long to be parsed quickly, or that a terminal would not show as it is."""
    if len(text) > MOST_CHARACTERS:
        line = text.count("\n", 0, MOST_CHARACTERS) + 1
        raise _refusal([(line, f"The plan passes the limit of {MOST_CHARACTERS:,} characters here. Shorten it.")])
    if text.count("\n") > _MOST_LINES:
        raise _refusal([(_MOST_LINES + 1, f"The plan passes the limit of {_MOST_LINES:,} lines here. Shorten it.")])
    if found := re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise _refusal([(line, f"It has the control character {found[0]!r}, as colour codes do. Remove them all.")])


def _refusal(faults: _Faults) -> InvalidInput:
    lines = (f"Line {line}: {cause}" for line, cause in sorted(dict.fromkeys(faults), key=lambda fault: fault[0]))
    return InvalidInput("\n".join(["The plan has faults:", *lines]))


def _missing_parts(outline: Outline) -> _Faults:
    start = outline.title.number if outline.title else 1
    faults = [(start, f"The plan has no section `## {name}`.") for name in SECTIONS if name not in outline.sections]
    if not outline.title:
        faults.append((start, "The plan has no title. Begin it with `# TITLE`."))
    if "Bets" in outline.sections and not outline.bets:
        cause = "There is no bet. Begin each with `### B1: TITLE`, and give it a line `- Serves: A1`."
        faults.append((outline.headings["Bets"].number, cause))
    strays = [*filter(field_name, outline.sections.get("Bets", [])), *filter(says_serves, outline.notes)]
    for line in strays if outline.bets else ():
        faults.append((line.number, f"This `{field_name(line)}` is in no bet. Put it under a bet's title."))
    return faults


def _acceptance(lines: list[Line]) -> tuple[list[Entry], list[Line]]:
    """Return the acceptance lines, each with all that is nested in it, and the section's other lines."""
    entries, asides = list[Entry](), list[Line]()
    named = [line.number for line in lines if not line.is_code and read_entry(line, ACCEPTANCE_WORDS).is_named]
    first, previous = None, None
    for line in lines:
        is_inside = first is not None and (
            line.number <= first.last
            or (first.is_heading and line.rank > first.rank)
            or (bool(previous and previous.raw) and not line.is_item and not line.is_heading)
        )
        is_group = any(line.number < number <= line.last for number in named)
        if line.number in named or (line.is_item and not is_inside and not is_group):
            entries.append(read_entry(line, ACCEPTANCE_WORDS))
            first = line
        elif is_inside:
            more = line.raw if line.is_item else line.text
            entries[-1] = replace(entries[-1], text=plain(f"{entries[-1].text} {more}"))
        else:
            asides.append(line)
            first = None
        previous = line
    return entries, asides


def _head(line: Line) -> Entry:
    """Return a bet's label and title. In a list, a title in bold may have the bet's text after it."""
    entry = read_entry(replace(line, text=_split_title(line)[0]), BET_WORDS)
    return replace(entry, text=entry.text.removesuffix(":"))


def _split_title(line: Line) -> tuple[str, str]:
    found = None if line.is_heading else re.fullmatch(rf"((?:\S+ )?\*\*.+?\*\*)(?:[\s:.]|{DASH})+(.+)", line.text)
    if found and read_entry(replace(line, text=found[1]), BET_WORDS).text:
        return found[1], found[2]
    return line.text, ""


def _bet(head: Entry, lines: list[Line], acceptance: Labels, titles: Labels, faults: _Faults) -> PlannedBet:
    """Return the bet that these lines describe, and add the faults of its fields to `faults`."""
    fields, prose = split_fields(lines[1:])
    found: dict[str, list[str]] = {"Serves": [], "Kata": [], "After": [], "Files": [], "Check": []}
    for field in fields:
        first = next(one for one in fields if one.name == field.name)
        if first is not field and field.name in ("Serves", "Kata"):
            cause = f"'{head.text}' has `{field.name}` on line {first.line} already. Does a bet lack its heading?"
            faults.append((field.line, cause))
        for value in field.values:
            try:
                found[field.name] += _read_value(field, value, acceptance, titles)
            except InvalidInput as error:
                faults.append((field.line, error.message))
    if not any(field.name == "Serves" and field.values for field in fields):
        faults.append((head.line, f"'{head.text}' serves no acceptance line. Add `- Serves: A1`, or remove the bet."))
    if len(set(found["Kata"])) > 1:
        faults.append((head.line, f"'{head.text}' has more than one kata."))
    order = [entry.text for entry in titles.entries]
    return PlannedBet(
        title=head.text,
        text=f"{_split_title(lines[0])[1]}\n{markdown_of(prose)}".strip(),
        serves=tuple(sorted(set(found["Serves"]), key=lambda id: int(id[1:]))),
        kata=next(iter(found["Kata"]), None),
        after=tuple(sorted(set(found["After"]), key=order.index)),
        files=tuple(dict.fromkeys(found["Files"])),
        checks=tuple(dict.fromkeys(found["Check"])),
        line=head.line,
        is_ticked=lines[0].is_ticked,
    )


def _read_value(field: Field, value: str, acceptance: Labels, titles: Labels) -> list[str]:
    if field.name == "Check":
        return commands_in(value)
    if field.name == "Files":
        return paths_in(value)
    if field.name == "Kata":
        return [re.split(rf"\s(?:\(|{DASH})", plain(value))[0].strip("`'\". ").casefold().replace(" ", "-")]
    labels = acceptance if field.name == "Serves" else titles
    positions, unknown = labels.find(value)
    if unknown and labels.entries:
        what = "an acceptance line" if field.name == "Serves" else "a bet"
        raise InvalidInput(f"`{field.name}` names '{title_of(unknown)}', which is not {what} of this plan.")
    return [f"A{at + 1}" if field.name == "Serves" else titles.entries[at].text for at in positions]


def _unread_orders(bets: list[PlannedBet], outline: Outline, notes: list[Line], titles: Labels) -> Iterator[Line]:
    """Yield the lines of prose, such as `Needs B1` or `B1 -> B2`, by which a bet waits that has no `After`."""
    if not any(bet.after for bet in bets):
        yield from [line for line in notes if _ORDER_IN_NOTES.search(plain(line.text))][:1]
    for bet, lines in zip(bets, outline.bets, strict=True):
        for line in split_fields(lines[1:])[1]:
            found = None if line.is_code else _ORDER_IN_BET.fullmatch(plain(line.text))
            positions, unknown = titles.find(found["bets"]) if found else ([], "")
            # In `Needs 2 columns`, the number is no bet's.
            if found and positions and not (unknown and found["bets"][0].isdigit()):
                waiting = [bets[at] for at in positions] if found["blocks"] else [bet]
                if not all(one.after for one in waiting):
                    yield line


def _entry_faults(plan: GoalPlan) -> _Faults:
    faults = []
    served = {id for bet in plan.bets for id in bet.serves}
    for one in plan.acceptance:
        if not one.text or one.text.startswith("~~"):
            faults.append((one.line, "This acceptance line is empty or struck out. Write it, or remove it."))
        elif plan.bets and one.id not in served:
            faults.append((one.line, f"No bet serves '{title_of(one.text)}'. Name it in a `Serves`, or remove it."))
    for bet in plan.bets:
        first = next(other for other in plan.bets if title_key(other.title) == title_key(bet.title))
        if not bet.title or bet.title.startswith("~~"):
            faults.append((bet.line, "This bet's title is empty or struck out. Write it, or remove the bet."))
        elif title_of(bet.title) != bet.title:
            faults.append((bet.line, f"The title is longer than {len(title_of(bet.title))} characters. Shorten it."))
        elif first is not bet:
            faults.append((bet.line, f"The bet on line {first.line} has the title '{bet.title}' too."))
    return faults


def _loop(plan: GoalPlan) -> _Faults:
    try:
        TopologicalSorter({bet.title: bet.after for bet in plan.bets}).prepare()
    except CycleError as error:
        loop = error.args[1][::-1]
        line = next(bet.line for bet in plan.bets if bet.title == loop[0])
        return [(line, f"These bets wait in a loop: {' waits for '.join(repr(title) for title in loop)}.")]
    return []
