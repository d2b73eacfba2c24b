"""A plan reads the same however it is written, or is refused with the line and the cause."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from kata import InvalidInput
from kata_plugins.plan.model import AcceptanceLine, GoalPlan, PlannedBet
from kata_plugins.plan.reading import read_plan

GUIDE = (Path(__file__).parents[3] / "docs/planning.md").read_text()
EXAMPLE = re.search(r"```markdown\n(.*?)```", GUIDE, re.DOTALL)[1]
LINES = ["A 404 is shown for no customer", "`to_csv` gives 2 rows", "The page has a link"]
CODE = "Call it so:\n\n```python\n# In\n- Serves: A9\n```"
DIAMOND = GoalPlan(
    "Export orders",
    "- CSV",
    "- PDF",
    tuple(AcceptanceLine(f"A{number}", text) for number, text in enumerate(LINES, 1)),
    (
        PlannedBet("S3 client", "Add it.", ("A1",), "quick", files=("shop/__init__.py", "docs/**/*.md")),
        PlannedBet("Read, sort and write", CODE, ("A1", "A2"), "bug-fix", ("S3 client",), ("shop/{a,b}.py",)),
        PlannedBet("2FA for `export`", "Ask first.", ("A3",), None, ("S3 client",), checks=("make a_b && ls *",)),
        PlannedBet("Acceptance tests", "Join.", ("A1", "A2", "A3"), None, ("Read, sort and write", "2FA for `export`")),
    ),
)


def respell(plan, random):
    """Write a plan in a form that is chosen at random."""
    pick = random.choice
    case = pick([str, str.upper, str.lower])
    title, section, bet = pick(
        [
            ("# {}", "## {}", "### {}"),
            ("## {}", "### {}:", "#### {}"),
            ("# {}", "# {}", "## {} ##"),
            ("# {}", "## {}", "## {}"),
            ("{}\n===", "{}\n---", "**{}**"),
            ("**{}**", "**{}**", "**{}**"),
            ("# {}", "{}:", "### **{}**"),
            ("# {}", "## 1. {}", "- [ ] **{}**"),
            ("# {}", "## ✅ {}", "- {}"),
        ]
    )
    bet_label, bet_name = pick(
        [("B{}: ", "B{}"), ("Bet {}: ", "bet {}"), ("B{} — ", "b{}"), ("{}. ", "#{}"), ("", "{}")]
    )
    if bet == "- {}" and bet_label == "{}. ":
        bet = "{}"
    line_label, line_name = pick(
        [
            ("- A{}: ", "A{}"),
            ("{}. ", "{}"),
            ("1. ", "A{}"),
            ("* [x] **AC-{}** ", "AC-{}"),
            ("- ", "A{}"),
            ("A{}. ", "a{}"),
        ]
    )
    name_form = pick(["- {}:", "* **{}:**", "- **{}**:", "- `{}`:", "{}:", "**{}:**"])
    start = pick([1, 1, 11]) if bet_label else 1
    numbers = {part.title: number for number, part in enumerate(plan.bets, start)}

    def field(names, values, marks=("{}", "`{}`", "**{}**")):
        name, mark = name_form.format(case(pick(names))), pick(marks)
        if not values:
            return pick([[], [f"{name} {pick(['none', '-', 'N/A', 'None.', '—', '(none)', ''])}"]])
        values = [value if "`" in value else mark.format(value) for value in values]
        return pick([[f"{name} {pick([', ', '; ', ' and ']).join(values)}"], [name, *(f"  - {one}" for one in values)]])

    rows = [title.format(plan.title), "", pick(["", "<!-- Serves: A1\n\n## Bets\n-->"]), ""]
    rows += [section.format(case(pick(["In", "In scope"]))), plan.scope_in, ""]
    rows += [section.format(case(pick(["Out", "Out of scope", "Non-goals"]))), plan.scope_out, ""]
    rows += [section.format(case(pick(["Acceptance", "Acceptance criteria"]))), ""]
    rows += [line_label.format(number) + one.text for number, one in enumerate(plan.acceptance, 1)]
    rows += ["", section.format(case("Bets")), ""]
    for part in plan.bets:
        serves = [line_name.format(id[1:]) for id in part.serves]
        fields = [
            field(["Serves", "Acceptance"], pick([serves, ["-".join(serves[::2])]]) if len(serves) == 3 else serves),
            field(["Kata"], [case(part.kata)] if part.kata else []),
            field(["After", "Depends on"], [pick([bet_name.format(numbers[one]), one]) for one in part.after]),
            field(["Files", "Files touched"], part.files, ("{}", "`{}`", "`{}` (new)")),
            field(["Check", "Checks"], part.checks, ("{}", "`{}`")),
        ]
        random.shuffle(fields)
        blocks = [part.text, "\n".join(row for one in fields for row in one)]
        body = "\n\n".join(pick([blocks, blocks[::-1]])).split("\n")
        indent = "    " if bet[0] in "-{" else ""
        rows += [
            bet.format(bet_label.format(numbers[part.title]) + part.title),
            "",
            *(indent + row for row in body),
            "",
        ]
    text = "\n".join(rows)
    text = pick(
        ["{}", "Here it is:\n\n```markdown\n{}\n```\n\nThen:\n```sh\nls\n```", "~~~\n{}\n~~~", "````md\n{}"]
    ).format(text)
    return pick(["", "\ufeff"]) + text.replace("\n", pick(["\n", "\r\n"]))


def edited(old, new):
    assert old in EXAMPLE
    return EXAMPLE.replace(old, new)


def test_the_example_in_the_guide_is_read():
    plan = read_plan(EXAMPLE)
    assert (plan.title, plan.scope_out, plan.notes) == ("Export orders", "- Other formats", "")
    assert plan.acceptance[1] == AcceptanceLine("A2", "The account page has a link that downloads the file")
    text = "Serve the file at `/orders.csv`, and link to it."
    assert plan.bets[1] == PlannedBet(
        "Link to the file", text, ("A2",), None, ("Write the CSV",), ("shop/pages/",), ("make test-browser",)
    )


def test_every_spelling_of_a_plan_reads_the_same():
    for seed in range(300):
        text = respell(DIAMOND, Random(seed))
        assert read_plan(text) == DIAMOND, text


def test_a_damaged_plan_is_read_or_refused_with_lines():
    for seed in range(200):
        random = Random(seed)
        rows = respell(DIAMOND, random).split("\n")
        for _ in range(3):
            rows[random.randrange(len(rows))] = random.choice(rows)[: random.randrange(40)]
        try:
            plan = read_plan("\n".join(rows))
        except InvalidInput as error:
            assert all(re.match(r"Line \d+: ", row) for row in error.message.split("\n")[1:])
        else:
            assert {id for bet in plan.bets for id in bet.serves} == {one.id for one in plan.acceptance}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- Serves: A1\n- Kata: quick\n- After: none", "**Serves:** A1 | **Kata:** quick · **After:** none"),
        ("- Serves: A1", "- **Serves: A1**"),
        ("- After: B1", "- After: B1 (for `export_orders`)"),
        ("- After: B1", "- After: B1 — it has the function"),
        ("- After: B1", "- Waits for: B1: Write the CSV"),
        ("- After: B1", '- After: "write the csv".'),
        ("- After: B1", "- After: [B1](#b1-write-the-csv) <!-- , B7 -->"),
        ("- After: none", "- After: none (it can begin at once)"),
        ("- Files: shop/pages/", "\n#### Files\n\n- shop/pages/ — the link\n"),
        ("export.py, tests", "export.py (new),\n  tests"),
        ("export.py, tests", "export.py tests"),
        ("`make test-browser`", "\n  ```sh\n  make test-browser\n  ```"),
        ("`make test-browser`", "make test-browser <!-- ; rm x -->\n<!--\n- Check: rm y\n-->"),
        ("a link that downloads", "a link\n  that downloads"),
        ("### B2", "---\n\n#### B2"),
        ("## Bets\n", ""),
        ("- After: B1", "> After: B1"),
        ("- After: B1", "| After | B1 |"),
        ("### B2:", "### Bet 2"),
        ("### B2: Link to", "###\xa0B2:\xa0Link\xa0to"),
        ("Files: shop/pages/", "Files to modify:\n  - Create: shop/pages/"),
        ("shop/export.py,", "**shop/export.py:12-30**,"),
        ("## In\n", "## Scope\n\n### In\n"),
        ("# Export orders", "[//]: # (hidden)\n# Export orders"),
    ],
)
def test_these_forms_read_the_same(old, new):
    assert read_plan(edited(old, new)) == read_plan(EXAMPLE)


def test_other_prose_is_kept_as_notes():
    text = edited("## Bets\n", "## Design\nOne query.\n\n## Bets\n### Phase 1\n").replace("### B", "#### B")
    plan = read_plan(f"{text}\n## Risks\n- Dependencies: none are new\n")
    assert plan.notes == "## Design\nOne query.\n\n### Phase 1\n\n## Risks\n- Dependencies: none are new"
    assert replace(plan, notes="") == read_plan(EXAMPLE)


def test_a_bet_keeps_its_own_scope_and_acceptance_as_text():
    own = "\n\n#### Out of scope\n- Paging\n\n**Acceptance criteria:**\n- It is sorted"
    plan = read_plan(edited("to the shop.", f"to the shop.{own}"))
    assert (plan.bets[0].text, plan.scope_out) == (f"Add `export_orders` to the shop.{own}", "- Other formats")


def test_paths_keep_the_characters_that_markdown_gives_a_meaning():
    paths = ("__tests__/a.js", "**/docs/**", "[id]/page.tsx", "app/(shop)/a.ts", "src/[ab]", "Makefile", ".env")
    assert read_plan(edited("shop/pages/", ", ".join(paths))).bets[1].files == paths


def test_front_matter_and_chatter_are_not_the_title():
    assert read_plan(f"---\nstatus: draft\n---\n**Here it is**\n\n{EXAMPLE}").title == "Export orders"


def test_labels_are_followed_when_a_line_has_been_removed():
    plan = read_plan(EXAMPLE.replace("A2", "A7").replace("A1", "A2"))
    assert [bet.serves for bet in plan.bets] == [("A1",), ("A2",)]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("## Out\n", "", "Line 1: The plan has no section `## Out`"),
        ("# Export orders\n", "", "Line 1: The plan has no title"),
        (
            "After: none",
            "After: B2",
            "Line 15: These bets wait in a loop: 'Write the CSV' waits for 'Link to the file'",
        ),
        ("After: B1", "After: B2", "Line 23: These bets wait in a loop"),
        ("After: B1", "After: B1, B9", "Line 27: `After` names 'B9', which is not a bet"),
        ("After: B1", "After: A1", "Line 27: `After` names 'A1'"),
        ("After: B1", "After: B1 or B2", "Line 27: `After` names 'or B2'"),
        ("After: B1", "Needs: B1", "Line 27: This gives an order that kata would not keep"),
        ("After: B1", "Requires: Write the CSV", "Line 27: This gives an order"),
        ("make test-browser", "make \x1b[2K", "Line 29: It has the control character"),
        ("After: B1", "Blocks B1", "Line 27: This gives an order"),
        ("Kata: quick", "Kata:\n  - quick\n  - spike", "Line 15: 'Write the CSV' has more than one kata"),
        ("`make test-browser`", "make | Files: a.py", "Line 29: It is not clear where this check ends"),
        ("Other formats", "x\n" * 2_000, "Line 2001: The plan passes the limit of 2,000 lines"),
        ("- After: B1", "\n## Order\nB1 -> B2", "Line 29: This gives an order"),
        ("Serves: A2", "Serves: A2-A4", "Line 26: `Serves` names 'A2-A4', which is not an acceptance line"),
        ("Serves: A2", "Serves: none", "Line 23: 'Link to the file' serves no acceptance line"),
        ("Serves: A2", "Serves: A1", "Line 11: No bet serves 'The account page"),
        ("- A2:", "- A1:", "Line 11: The number 1 is used on line 10 too"),
        ("Link to the file", "write the  CSV", "Line 23: The bet on line 15 has the title"),
        ("Link to the file", "x" * 201, "Line 23: The title is longer than 200 characters"),
        ("B2: Link to the file", "~~B2: Link to the file~~", "Line 23: This bet's title is empty or struck out"),
        ("### B2: Link", "Link", "Line 26: 'Write the CSV' has `Serves` on line 18 already"),
        ("### B1: Write", "Write", "Line 18: This `Serves` is in no bet"),
        ("`make test-browser`", "make\ttest", "Line 29: A check is blank, or has a character that can't be shown"),
        ("`make test-browser`", "make\n  test", "Line 29: A check must be one line"),
        ("`make test-browser`", "run `make` twice", "Line 29: A check must be a command alone"),
        ("make test-browser", "x" * 501, "Line 29: A check is longer than 500 characters"),
        ("Other formats", "x" * 60_000, "Line 7: The plan passes the limit of 60,000 characters"),
        ("## Bets\n", "## Bets\n" + "### B3: More\n" * 51, "Line 64: A plan may have 50 bets at most"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_refused_with_its_line_and_cause(old, new, fault):
    with pytest.raises(InvalidInput, match=re.escape(fault)):
        read_plan(edited(old, new))


def test_all_faults_are_listed_at_the_lines_of_the_file():
    text = edited("Serves: A2", "Serves: A3").replace("## In", "<!--\nhidden\n-->\n## In")
    with pytest.raises(InvalidInput) as refusal:
        read_plan(f"Here it is.\n```\n{text}```")
    assert re.findall(r"Line (\d+)", refusal.value.message) == ["16", "31"]
