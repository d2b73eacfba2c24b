"""`kata cycle import` with a plan, and with a pitch."""

import pytest

PLAN = """# Export orders
Use one query.

## In
- CSV
## Out
- PDF
## Acceptance
- [ ] A1: A file is written
## Bets
### B1: Write it
Add the function.
- Serves: A1
- Kata: bug-fix
- Files: shop/
- Check: touch checked
### [x] B2: Name it
- Serves: A1
- After: B1
- Files: shop/name.py
### B3: Link it
- Serves: A1
- Files: shop/name.py
"""
PITCH = "# Export\n\n## Problem\nNone.\n\n## Appetite\nA day.\n\n## Solution\nCSV.\n\n## Done when\n- [ ] It works\n"


@pytest.fixture
def load(kata):
    kata.json("cycle", "new", "--name", "first")
    return lambda text, *flags: kata("cycle", "import", "latest", kata.write("work.md", text), *flags)


def bets(kata):
    return kata.project().cycles.get("latest").bets


def test_a_plan_gives_its_bets_with_their_order_and_katas_but_no_commands(kata, load):
    assert "`Check` lines were left out" in load(PLAN, "--kata", "quick").err
    write, link = bets(kata)
    assert [(bet.label, str(bet.kata), bet.checks) for bet in (write, link)] == [
        ("Write it", "bug-fix", None),
        ("Link it", "quick", None),
    ]
    assert link.after == [write.id]
    assert all(text in write.body for text in ("Add the function.", "A file is written", "PDF", "Use one query."))
    assert "touch" not in write.body.replace("expected to touch", "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAN.replace("After: B1", "After: B9"), "Line 19: `After` names 'B9'"),
        (PLAN.replace("## Acceptance", ""), "no section `## Acceptance`"),
        (PLAN.replace("- Serves: A1", ""), "serves no acceptance line"),
        (PITCH, "kata plan --body-file"),
        ("**Problem**\n\nNone.\n\n**Appetite**\n\nA day.\n\n**Solution**\n\n- CSV", "kata plan --body-file"),
    ],
    ids=["prerequisite", "section", "serves", "pitch", "bold pitch"],
)
def test_a_faulty_plan_or_a_pitch_is_refused(kata, load, text, cause):
    assert cause in load(text).err
    assert not bets(kata)


@pytest.mark.parametrize(
    "text",
    [
        "## Bets\n- One\n- Two\n",
        "## Tasks\n- [ ] One\n  - Acceptance: It works\n- [ ] Two\n## Done when\nAll is well.\n",
        "## One\n### Problem\nA.\n### Appetite\nB.\n### Solution\nC.\n## Two\nD.\n",
    ],
)
def test_a_list_that_only_resembles_one_is_read_as_a_list(kata, load, text):
    load(text)
    assert [bet.label for bet in bets(kata)] == ["One", "Two"]
