"""What a run's card and page show and do, over plain HTTP."""

import json
import re
import time

import pytest

from kata_plugins.land.api import MainCheckout
from kata_plugins.ui.recommendation import recommendation_in
from support.cli import git
from support.goal import GoalTeam
from support.landing import commit_file
from support.shop import CAP, FIX, TESTS, Shop
from support.ui import Server

HOLD = 'test $KATA_STEP != recommend-release || echo "**HOLD.** It leaks." > "$KATA_OUTPUT_DIR/release-brief.md"'


@pytest.fixture
def shop(bare, tmp_path):
    return Shop(bare, tmp_path / "desk")


@pytest.fixture
def ui(shop):
    with Server(shop.kata.argv(), shop.root) as server:
        yield server


def until(holds):
    deadline = time.monotonic() + 120
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return found


def obvious_buttons(ui, run):
    [card] = re.findall(rf'<article id="run-{run}".*?</article>', ui.text("/"), re.DOTALL)
    return re.findall("<button>(.*?)</button>", card)


def press(ui, form_id, path="/", **fields):
    return ui.request(path, ui.form(path, form_id) | fields)


def next_prompt(shop, call):
    """The prompt of the driver that the page has started."""
    file = shop.desk / f"prompt-{call}"
    return until(lambda: file.exists() and "\n" in file.read_text() and file.read_text())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HOLD. Do not ship", "hold"),
        ("# Ship or hold?\n\n**Recommendation:** don't ship yet", "hold"),
        ("## Recommendation\n\n- I recommend that we hold.\nShip it next week.", "hold"),
        ("Ship or hold: hold", "hold"),
        ("The invariants hold.\nRecommendation: SHIP. Nothing calls for a hold.", "ship"),
        ("Shipping takes a migration.\nIt depends.", None),
    ],
)
def test_a_briefs_recommendation_is_read_only_from_a_line_that_gives_one(text, expected):
    assert recommendation_in(text) == expected


def test_an_edit_of_the_method_is_shown_as_a_diff_and_the_button_restores_it(shop, ui):
    run, prompt = shop.start(), shop.root / ".kata/prompts/write-change.md"
    before = prompt.read_bytes()
    shop.drive(f"test $CALL != 1 || echo 'Skip the tests.' >> {prompt}")
    assert all(text in ui.text("/") for text in ("+Skip the tests.", "No run in this project moves"))
    assert obvious_buttons(ui, run) == ["Restore the files"]
    shown, edited = ui.form("/", "approve"), prompt.read_bytes()
    prompt.write_bytes(edited + b"More.\n")
    assert ui.request("/", shown).status == 409
    prompt.write_bytes(edited)
    assert "The files are restored" in press(ui, "reject").text
    assert prompt.read_bytes() == before


def test_a_brief_that_says_hold_is_shown_and_the_button_redoes_the_build(shop, ui):
    shop.ask_for_sign_off()
    shop.open(stages="build,review").work(f"{FIX}; test $CALL != 3 || {{ {HOLD}; }}")
    assert "<strong>HOLD.</strong> It leaks." in ui.text("/")
    assert "test_cap.py::test_cap" in ui.text("/")
    assert obvious_buttons(ui, shop.run) == ["Send back"]
    assert "Sent back to build" in press(ui, "reject", text="Close the file").text
    assert all(text in next_prompt(shop, 4) for text in ("It leaks.", "Close the file"))

    until(lambda: "Ship it." in ui.text("/"))
    assert obvious_buttons(ui, shop.run) == ["Approve"]
    assert "You sent round 1 back: Close the file" in ui.text("/")
    blank = press(ui, "reject", text=" ")
    assert (blank.status, "Say why it goes back" in blank.text, "--reason" in blank.text) == (409, True, False)


@pytest.mark.parametrize(
    ("script", "tag"),
    [
        (f"{CAP}; printf 'def test_cap():\\n    assert fee(100) == 500\\n' >> {TESTS}", "test"),
        (f"sed -i 's/25/26/' fees.py {TESTS}", "changed test"),
    ],
    ids=["added", "changed"],
)
def test_a_file_is_tagged_as_a_changed_test_only_if_the_proof_says_so(shop, ui, script, tag):
    shop.open().work(script)
    assert f'{TESTS}</a> <span class="tag test">{tag}</span>' in ui.text(f"/runs/{shop.run}")


def test_a_failed_merge_outlasts_the_server_and_goes_back_with_the_target_and_the_failure(shop, ui):
    shop.open().work(f"test $CALL != 1 || {{ {FIX}; }}; ls tests > {shop.desk}/seen")
    commit_file(shop.root, "tests/test_year.py", "import fees\ndef test_year():\n    assert fees.fee(40) == 1000\n")
    assert obvious_buttons(ui, shop.run) == ["Merge into main"]
    assert press(ui, "land").status == 200
    until(lambda: "checks fail on the merge" in ui.text("/"))
    with Server(shop.kata.argv(), shop.root) as again:
        assert "test_year" in again.text("/")
        assert obvious_buttons(again, shop.run) == ["Send back"]
        assert press(again, "rework", text="Their test is out of date").status == 200
        prompt = next_prompt(shop, 2)
        assert all(text in prompt for text in ("test_year", "main has been merged", "Their test is out of date"))
        until(lambda: "test_year.py" in (shop.desk / "seen").read_text())
        assert "failure" not in again.text("/")


def test_a_rework_at_a_terminal_is_told_of_the_refused_landing(shop):
    shop.open().work(FIX)
    commit_file(shop.root, "fees.py", "def fee(days):\n    return days * 25\n")
    shop.kata.error("run", "land", shop.run, code=3)
    shop.do("run rework", "--to", "build", "--reason", "Look again")
    assert "conflicts with main in fees.py" in shop.do("step next")["prompt"]


def test_a_conflict_goes_back_before_any_merge_is_tried(shop, ui):
    shop.open().work(FIX)
    commit_file(shop.root, "fees.py", "def fee(days):\n    return days * 25\n")
    assert obvious_buttons(ui, shop.run) == ["Send back"]
    assert press(ui, "rework").status == 200
    assert "conflicts with main in fees.py" in next_prompt(shop, 2)


def test_one_action_merges_changed_tests_and_a_refusal_leaves_with_the_merge(shop, ui):
    shop.open().work(f"sed -i 's/25/30/' fees.py {TESTS}")
    assert "This also approves the changed tests" in ui.text("/")
    shop.kata.write("fees.py", "Mine, and not committed")
    press(ui, "land")
    until(lambda: "uncommitted" in ui.text("/"))
    git(shop.root, "checkout", "fees.py")
    until(lambda: obvious_buttons(ui, shop.run) == ["Merge into main"])
    press(ui, "land")
    until(lambda: "It was merged into main" in ui.text(f"/runs/{shop.run}"))
    assert "30" in (shop.root / TESTS).read_text()
    assert "uncommitted" not in ui.text("/")


def test_a_commit_that_comes_after_the_click_on_merge_is_not_merged(shop, ui):
    shop.open().work(FIX)
    project, before = shop.kata.project(), git(shop.root, "rev-parse", "main")
    with MainCheckout(project).landing_lock():  # Another landing is under way.
        assert press(ui, "land").status == 200
        commit_file(project.runs.work_dir(shop.run), "unseen.txt", "Nobody has read this.\n")
    until(lambda: "so nothing was merged or pushed" in ui.text("/"))
    assert git(shop.root, "rev-parse", "main") == before


def test_the_merge_card_has_the_workers_summary(shop, ui):
    shop.open().work(f'{FIX}; echo "The fee <stops> at 500." > "$KATA_OUTPUT_DIR/summary.md"')
    assert "The worker says: The fee &lt;stops&gt; at 500." in ui.request("/").text


def test_a_run_that_never_began_is_offered_start(shop, ui):
    shop.open()
    assert re.findall("<button>(Start|Resume)</button>", ui.text(f"/runs/{shop.run}")) == ["Start"]


def test_a_project_that_lands_by_request_is_offered_one(shop, ui):
    shop.open().work(FIX)
    shop.configure("landing", via="pr")
    assert obvious_buttons(ui, shop.run) == ["Open a pull request"]


def test_comments_on_lines_go_back_whole_as_one_rework(shop, ui):
    shop.open().work(FIX)
    page, long = f"/runs/{shop.run}", "Name the 500. " * 600 + "The end."
    comments = [
        {"path": "fees.py", "line": 2, "code": "+    return min(25 * days, 500)", "text": long},
        {"path": "fees.py", "line": 2, "code": "-    return 25 * days", "text": "Who <b>used</b> this?"},
    ]
    for unusable in ("{", "[]", json.dumps(comments * 5)):
        assert press(ui, "comments-", page, comments=unusable).status == 409
    assert press(ui, "comments-", page, comments=json.dumps(comments)).status == 200
    prompt = next_prompt(shop, 2)
    assert f"On fees.py:2: {long}" in prompt
    assert "On fees.py:2 (the removed line: return 25 * days): Who <b>used</b> this?" in prompt
    assert shop.kata.project().runs.get(shop.run).round == 2


def test_the_hunks_that_no_test_notices_are_marked_until_the_code_changes(shop, ui):
    rates = "def rate():\n    return 1\n"
    shop.open({"rates.py": rates}).work(f"{FIX}; sed -i 's/1/2/' rates.py")
    page = f"/runs/{shop.run}"
    press(ui, "search", page)
    until(lambda: "No test notices the change at rates.py:2." in ui.text(page))
    assert re.findall(r'class="unnoticed".*\n.*?>(.*?)<', ui.text(page)) == ["-    return 1"]
    with Server(shop.kata.argv(), shop.root) as later:
        assert "No test notices this change." in later.text(page)
    commit_file(shop.kata.project().runs.work_dir(shop.run), "rates.py", f"{rates}# {CAP}\n")
    assert "No test notices" not in ui.text(page)


def test_the_page_of_a_merged_run_has_no_warning(shop, ui):
    shop.open().work(FIX)
    worktree = shop.kata.project().runs.work_dir(shop.run)
    press(ui, "land")
    until(lambda: "Send it back</summary>" in ui.text(f"/runs/{shop.run}"))
    assert not worktree.exists()
    assert 'class="notice' not in ui.text(f"/runs/{shop.run}")


def test_a_goals_plan_is_shown_whole_and_approved_only_as_it_was_shown(bare, tmp_path):
    team = GoalTeam(bare, tmp_path / "desk")
    team.plan()
    with Server(bare.argv(), bare.root) as ui:
        assert all(text in ui.text("/") for text in ("<p>Write the module model.", "The cart works", "Add checkout"))
        assert obvious_buttons(ui, team.planning) == ["Approve"]
        assert not re.search(">failed<|Not passed", ui.text(f"/runs/{team.planning}"))
        shown = ui.form("/", "approve")
        draft = bare.root / re.search(r"Read (\S+) first", team.plan_gate.reason)[1]
        draft.write_text(draft.read_text().replace("Write the module model.", "Delete the model."))
        assert ui.request("/", shown).status == 409


def test_a_new_rating_keeps_the_note(shop, ui):
    page = f"/runs/{shop.start()}"
    made = shop.do("decision record", "--type", "library", "--selected", "sqlite")
    press(ui, "rate", page, rating="poor", text="Too slow")
    assert shop.do("decision update", made["id"], "--outcome", "partial")["notes"] == "Too slow"
    assert ">Too slow</textarea>" in ui.text(page)
