"""Show a proof to a person, in a terminal or as Markdown, and to a worker."""

import re
from textwrap import indent

from kata_plugins.proof.results import Proof
from kata_plugins.wording.api import first_few

_LISTED = 10
_EXPLAINED = 5


def proof_text(proof: Proof) -> str:
    """Return the proof and its tests, for a terminal."""
    lines = [f"{proof.proof}: {proof.summary}"]
    for title, names, is_explained in _sections(proof):
        lines += ["", f"{title}:", *_entries(proof, names, is_explained)]
    return "\n".join([*lines, *([""] if proof.notes else []), *first_few(proof.notes, _LISTED)])


def proof_markdown(proof: Proof) -> str:
    """Return the same for a CI summary. Names and messages are in code blocks, so that they stay text."""
    blocks = [f"### kata check: {proof.proof}", proof.summary]
    for title, names, is_explained in _sections(proof):
        blocks += [f"**{title}**", _fenced(_entries(proof, names, is_explained, margin=""))]
    if proof.notes:
        blocks += ["**Notes**", _fenced(first_few(proof.notes, _LISTED))]
    return "\n\n".join(blocks)


def worker_message(proof: Proof) -> str:
    """Return only what the author of the change has to act on: the broken or changed tests, and the notes."""
    entries = _entries(proof, proof.tests.broken or proof.tests.changed, is_explained=True)
    return "\n".join([proof.summary, *entries, *first_few(proof.notes, _LISTED)])


def _sections(proof: Proof) -> list[tuple[str, list[str], bool]]:
    """Return each title that has entries, with them and whether their details are shown."""
    tests = proof.tests
    sections = [
        ("Broken", tests.broken, True),
        ("Changed", tests.changed, True),
        ("Proving", tests.proving, True),
        ("Pass without the change too", tests.pass_either_way, False),
        ("Already failing", tests.already_failing, False),
        ("Flaky", tests.flaky, False),
        ("Hunks that no test notices", proof.unnoticed_hunks or [], False),
    ]
    return [section for section in sections if section[1]]


def _entries(proof: Proof, names: list[str], is_explained: bool, margin: str = "  ") -> list[str]:
    """Return a line for each test, and its message below it. A message that several tests share is shown once."""
    lines: list[str] = []
    shown: set[str] = set()
    for name in first_few(names, _LISTED):
        lines.append(f"{margin}{name:.300}")
        detail = proof.details.get(name)
        if is_explained and detail and detail not in shown and len(shown) < _EXPLAINED:
            shown.add(detail)
            lines.append(indent(detail, f"{margin}  "))
    return lines


def _fenced(lines: list[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
