"""`kata cycle import`, with each built-in format."""

import pytest

from kata import InvalidInput, hookimpl
from kata_plugins.importers.api import import_bets

URL = "https://example.com/shop/app/issues"


@pytest.fixture
def load(kata):
    kata.json("cycle", "new", "--name", "first")

    def load(name, content, *flags):
        return kata.json("cycle", "import", "latest", kata.write(name, content), *flags)

    return load


def titles(result):
    return [bet["title"] for bet in result["added"]]


def reasons(result):
    return {item["title"]: item["reason"] for item in result["skipped"]}


def test_a_checklist_gives_bets_that_share_the_appetite_and_start(kata, load):
    kata.json("cycle", "add-bet", "latest", "Older", "--gyo", "build", "--appetite", 40)
    text = (
        "\ufeff- [ ] One\r\n  - [x] Part\r\n- [x] Two\r\n1. [ ] Three\r\n   wraps\r\n* [ ] Four\r\n```\n- [ ] No\n```"
    )
    result = load("todo.md", text)
    assert titles(result) == ["One", "Three wraps", "Four"]
    assert result["added"][0]["body"] == "- [x] Part"
    assert [bet["appetite"] for bet in result["added"]] == [8.33] * 3
    assert reasons(result) == {"Two": "closed"}
    assert [run["kataPattern"] for run in kata.json("cycle", "start", "latest")["runs"][1:]] == ["full-feature"] * 3


@pytest.mark.parametrize(
    ("text", "added", "skipped"),
    [
        ("# Plan\n## One\nWhy.\n- a detail\n### More\n## Two\n", ["One", "Two"], []),
        (
            "---\ntitle: x\n---\n# Plan\nAbout.\n## Bugs\n- One\n- ~~Two~~\n## Done\n- Old\n",
            ["One"],
            ["~~Two~~", "Old"],
        ),
        ("# Tasks: Shop\n- [ ] T001 [P] One\n## Notes\n- [P] is parallel\n- [ ] Valid?", ["T001 [P] One"], ["Valid?"]),
        ("## API\n- [ ] Test it\n## UI\n- [ ] Test it\n- [ ] test  it\n", ["Test it", "Test it"], ["test it"]),
        ("- [ ] One\n- [!] Two\n- [?] Three\n- [ ][P] Four\n- [x](link)", ["One", "Two", "Three", "[P] Four"], []),
        ("---\n\ndescription: x\n---\n# Tasks: Shop\n- [ ] T001 One\n- [ ] Valid?", ["T001 One"], ["Valid?"]),
        ("- [ ] One\n- [ ]\n  - [ ] Two\n", ["One", "Two"], []),
        ("# Plan\n## To do\n### One\nWhy.\n### Two\n## Done\n### Old\n## Next\n", ["One", "Two", "Next"], ["Old"]),
        (
            "- [ ] One\n## More\n    - [ ] Code\n\n<details>\n- [ ] Html\n\n[ ] Bare\n<!--\n- [ ] Hidden\n-->",
            ["One"],
            ["Code", "Html", "Bare"],
        ),
    ],
)
def test_each_shape_of_markdown_gives_its_bets(load, text, added, skipped):
    result = load("plan.md", text)
    assert (titles(result), list(reasons(result))) == (added, skipped)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("rows", "issue"),
    [
        ("Summary|Issue id|Issue key|Labels|Labels|Status|Description\nOne|7|S-1|a|b|New|@\nTwo|8||||Done", "S-1"),
        ("Export\n\nID|Title|Description|Status|Completed\nE-1|One|@|Todo|\n||||\nE-2|Two||Shipped|2025-01-02", "E-1"),
        (f"Title|Description|Issue ID|URL|State\nOne|@|1|{URL}/1|Open\nTwo||2|{URL}/2|Closed", f"{URL}/1"),
    ],
    ids=["jira", "linear", "gitlab"],
)  # fmt: skip
def test_a_trackers_export_is_read_with_any_delimiter(load, rows, issue, delimiter):
    result = load("export.csv", rows.replace("|", delimiter).replace("@", '"a, b;\n""c"""'))
    [bet] = result["added"]
    assert (bet["title"], bet["body"], bet["issueRefs"]) == ("One", 'a, b;\n"c"', [issue])
    assert reasons(result) == {"Two": "closed"}


def test_an_issue_gives_text_and_no_command(load):
    one = {"url": f"{URL}/1", "title": "One", "body": None, "checks": ["false"], "cls": 1}
    result = load("issues.json", [one, {"title": "Two", "state": "CLOSED"}])
    [bet] = result["added"]
    assert (bet["issueRefs"], bet.get("checks"), reasons(result)) == ([f"{URL}/1"], None, {"Two": "closed"})


def test_an_issue_is_known_in_any_cycle_until_its_bet_is_abandoned(kata, load):
    first = load("a.json", [{"title": "One", "url": f"{URL}/1"}, {"title": "Two", "number": 2}])
    path = f".kata/cycles/{first['cycleId']}.json"
    cycle = kata.read(path)
    cycle["bets"][1]["outcome"] = "abandoned"
    kata.write(path, cycle)
    kata.json("cycle", "new")
    elsewhere = {"title": "One", "url": "https://example.com/other/app/issues/1"}
    result = load("b.json", [{"title": "Renamed", "number": 1}, {"title": "Two", "number": 2}, elsewhere])
    assert (titles(result), reasons(result)) == (["Two", "One"], {"Renamed": "already in cycle first"})


def test_marking_a_heading_with_an_emoji_adds_no_bet_twice(load):
    load("a.md", "## Setup\n- [ ] One")
    assert reasons(load("a.md", "## \u2714\ufe0f Setup \u2705\n- [ ] One")) == {"One": "already in cycle first"}


def test_row_numbers_alone_do_not_make_two_items_the_same(load):
    load("a.csv", "ID,Title\n1,One")
    assert titles(load("b.csv", "ID,Title\n1,Other")) == ["Other"]


def test_a_dry_run_and_a_repeat_write_nothing(kata, load):
    before = kata.snapshot()
    assert titles(load("a.md", "- One", "--dry-run")) == ["One"]
    assert kata.snapshot() == before
    load("a.md", "- One")
    after = kata.snapshot()
    assert reasons(load("a.md", "- One")) == {"One": "already in cycle first"}
    assert kata.snapshot() == after


def test_a_full_active_cycle_gives_runs_with_no_share_and_says_so(kata, load):
    kata.json("cycle", "add-bet", "latest", "One", "--gyo", "build", "--appetite", 90)
    kata.json("cycle", "start", "latest")
    result = kata("--json", "cycle", "import", "latest", kata.write("b.md", "- Two"), "--kata", "bug-fix")
    [bet] = result.data["added"]
    assert (bet["appetite"], bet["kata"]["pattern"]) == (0, "bug-fix")
    assert "no appetite free" in result.err
    kata.json("stage", "start", bet["runId"])
    assert "Two" in kata.json("step", "next", bet["runId"])["prompt"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", 'Title,Body\nOne,x\nTwo,"open\nThree,y', "row 3: unexpected end"),
        ("a.csv", "Title,Body\nOne,x\n,y", "row 3 has no title"),
        ("a.csv", "Title,Status\nOne, two,Done", "row 2 has more cells"),
        ("a.csv", "Name\nOne", "no column named Title"),
        ("a.json", [{"title": "One"}, {"number": 2}], "entry 2"),
        ("a.json", {"title": "One"}, "not a list of issues"),
        ("a.json", [{"id": 1, "title": "One", "status": "done"}], "not of GitHub, beads or task-master"),
        ("a.json", [{"iid": 1, "title": "One", "state": "opened", "description": "x"}], "It has: iid, title"),
        ("a.json", {"tasks": [{"title": "One", "finished": True}]}, "not a list of issues"),
        ("a.json", {"v2": {"tasks": [{"id": 1, "testStrategy": ""}]}}, "tag v2: entry 1"),
        ("a.jsonl", '{"id": "a", "title": "One", "issue_type": "bug"}\n<<<<<<< HEAD\n', "line 2"),
        ("a.json", [{"id": "a", "title": "One", "issue_type": "bug", "dependency_count": 1}], "does not list them"),
        pytest.param("a.csv", "Title\n" + "x\n" * 100_000, "limit of 100,000", id="lines"),
        pytest.param("a.csv", "Title\n" + "x\n" * 2_001, "2,001 open items", id="items"),
        ("a.md", "Only prose.", "no checkboxes"),
        ("a.org", "* One", "No plugin knows"),
    ],
)
def test_a_bad_file_adds_nothing(kata, load, name, content, cause):
    before = kata.snapshot()
    assert cause in kata.error("cycle", "import", "latest", kata.write(name, content))["message"]
    assert kata.snapshot() == before


def test_a_plugins_format_cannot_give_a_command(kata, load):
    class Format:
        @hookimpl
        def kata_read_backlog(self):
            return [{"title": "One"}, {"title": "Two", "checks": ["false"]}]

    project = kata.project(ours=Format())
    with pytest.raises(InvalidInput, match="checks"):
        import_bets(project, "latest", kata.write("a.md", "- One"))
    assert project.cycles.get("latest").bets == []


def test_the_fence_around_a_pasted_table_is_no_bet(load):
    assert titles(load("a.csv", "```csv\nTitle,Status\nOne,Open\n```\n")) == ["One"]


def test_a_second_import_gets_appetite_too(load):
    assert [bet["appetite"] for bet in load("a.md", "- One\n- Two")["added"]] == [22.5, 22.5]
    assert [bet["appetite"] for bet in load("b.md", "- Three")["added"]] == [22.5]


def test_jiras_acceptance_criteria_are_kept_and_its_epics_are_no_bets(load):
    criteria = "Custom field (Acceptance Criteria)"
    rows = f"Summary,Issue Type,Description,{criteria},{criteria}\nShop,Epic,,,\nPay,Story,By card.,,A receipt is sent."
    result = load("jira.csv", rows)
    assert [bet["body"] for bet in result["added"]] == ["By card.\n\nAcceptance criteria:\nA receipt is sent."]
    assert reasons(result) == {"Shop": "only groups other work"}


def test_the_quote_that_guards_against_a_formula_is_removed(load):
    result = load("linear.csv", "Title,Description\n'--force fails,'- a\n'=x,\n'+1,\n'@me,\n'Tis odd,")
    assert titles(result) == ["--force fails", "=x", "+1", "@me", "'Tis odd"]
    assert result["added"][0]["body"] == "- a"


def test_a_spreadsheets_finished_rows_are_closed_and_an_unknown_status_is_named(kata, load):
    rows = ["Title,Status,Done,% Done,Notes", "A,Shipped", "B,Released", "C,,TRUE", "D,,\u2713"]
    rows += ["E,In Review,FALSE,50,Ask first.", "F,Parked"]
    result = kata("--json", "cycle", "import", "latest", kata.write("a.csv", "\n".join(rows)))
    assert reasons(result.data) == dict.fromkeys("ABCD", "closed")
    assert [(bet["title"], bet.get("body")) for bet in result.data["added"]] == [
        ("E", "Notes:\nAsk first."),
        ("F", None),
    ]
    assert "count as open: 'Parked' (1)." in result.err


@pytest.mark.parametrize("count", [30, 31])
def test_a_list_that_gh_may_have_cut_short_draws_a_warning(kata, load, count):
    issues = [{"number": number, "title": f"Issue {number}"} for number in range(1, count + 1)]
    result = kata("cycle", "import", "latest", kata.write("a.json", issues), "--dry-run")
    assert ("--limit" in result.err) == (count == 30)
