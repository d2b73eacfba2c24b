"""The analyzer that finds where people edit or revert the runs' work."""

import pytest

from support.cli import git
from support.history import made
from support.landing import commit_file, tree

NAMES = ("late", "lost", "damage")
LINES = "".join(f"line {number}\n" for number in range(40))


def with_fees(text, *names):
    for name in names:
        text = text.replace(f"line {10 * NAMES.index(name) + 5}\n", f"{name} = 1.5\n")
    return text


@pytest.fixture
def runs(kata, built):
    """Three runs, each of which has written one line of the same file."""
    kata.write("café fees.py", LINES)
    return built(*({"café fees.py": with_fees(LINES, name)} for name in NAMES))


def edit(folder, old, new, author="Maya"):
    file = folder / "café fees.py"
    file.write_text(file.read_text().replace(old, new))
    git(folder, "commit", f"--author={author} <someone@example.com>", "-m", f"Write {new.strip()}", file.name)


def proposals(kata):
    return made(kata.project().cooldowns.run("latest", strict=True, dry_run=True), "edits")


def test_edits_on_a_branch_and_on_the_target_are_evidence_until_the_file_is_a_busy_one(kata, runs):
    edit(tree(kata, runs[0]), "late = 1.5", "late = cents(150)")
    for run, options in zip(runs, ([], ["--squash"], []), strict=True):
        kata.json("run", "land", run, *options)
    edit(kata.root, "lost = 1.5", "lost = cents(150)")
    assert proposals(kata) == []
    edit(kata.root, "damage = 1.5", "damage = cents(150)")
    [proposal] = proposals(kata)
    assert (proposal.needs_draft, proposal.subject, len(proposal.related_bet_ids)) == (True, "edited:café fees.py", 3)
    cited = "\n".join(one.text for one in proposal.evidence)
    assert all(f"-{name} = 1.5\n+{name} = cents(150)" in cited for name in NAMES)
    for number in (30, 31):
        edit(kata.root, f"line {number}\n", f"row {number}\n")
    assert proposals(kata) == []


def test_bots_other_lines_and_one_sweep_are_no_pattern_but_a_revert_is_proposed(kata, built):
    kata.write("café fees.py", LINES)
    *runs, last = built(*({"café fees.py": with_fees(LINES, name)} for name in NAMES), {"report.py": "total = 0\n"})
    for run in (*runs, last):
        kata.json("run", "land", run)
    merge, start = git(kata.root, "rev-parse", "HEAD"), (kata.root / "café fees.py").read_text()
    histories = [
        [(f"{name} = 1.5", f"{name} = 1.50", "formatter[bot]") for name in NAMES],
        [(f"line {number}\n", f"row {number}\n") for number in (30, 31, 32)],
    ]
    for history in histories:
        for change in history:
            edit(kata.root, *change)
        assert proposals(kata) == []
        git(kata.root, "reset", "--keep", merge)
    commit_file(kata.root, "café fees.py", start.replace(" = ", "="))
    assert proposals(kata) == []
    git(kata.root, "revert", "--no-edit", "-m", "1", merge)
    [proposal] = proposals(kata)
    assert (proposal.description, proposal.needs_draft) == ("Learn from the revert of: Bet 3", True)
    assert "-total = 0" in proposal.evidence[0].text
