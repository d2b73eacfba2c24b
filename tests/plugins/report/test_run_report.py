import shutil

import pytest
from markdown_it import MarkdownIt
from release.stored import unpack

from support.cli import HUMAN, Kata, gate, git, passes

MARKUP = '"><img src=x.png><script>document.title="run"</script> a|b **c**'


@pytest.fixture
def repo(kata):
    kata.write("app.py", "one\n")
    kata.write("old.py", "old\n")
    git(kata.root, "init")
    git(kata.root, "config", "user.name", "Tester")
    git(kata.root, "add", ".")
    git(kata.root, "commit", "-m", "Begin")
    return kata


def define(kata, *conditions):
    kata.define("own", {"type": "work", "exitGate": gate(*conditions)})


def begin(kata, *conditions, bet="A bet"):
    define(kata, *conditions)
    [run] = kata.start(bet, budget=10_000)
    kata.json("stage", "start", run, "--flavor", "own")
    kata.json("artifact", "record", run, "--file", kata.write("../notes.md", "Done."))
    return run


def report(kata, run):
    return kata.json("run", "report", run)


def review(kata, run, text):
    kata.json("stage", "start", run)
    kata.json("artifact", "record", run, "--file", kata.write("../review-findings.md", text))
    return kata("--json", "step", "complete", run)


def build(kata, run):
    kata.write("NOTES.md", "A build that changes nothing is refused.\n")
    kata.json("artifact", "record", run, "--file", kata.write("../change-notes.md", "Done."))
    kata.json("step", "complete", run)
    kata.json("stage", "complete", run)


def test_a_run_that_has_not_begun_has_no_sections_and_says_that_nothing_was_bypassed(kata):
    [run] = kata.start("Search")
    text = kata("run", "report", run).out
    assert text.startswith("# Search\n\n**Not complete: it has not begun.**")
    assert [line for line in text.splitlines() if line.startswith("## ")] == []
    assert "Nothing was forced or skipped." in text


def test_the_first_line_of_a_bet_is_shown_once(kata):
    [run] = kata.start("Search\n\nBy name too.")
    text = kata("run", "report", run).out
    assert (text.count("Search"), text.count("By name too.")) == (1, 1)


def test_files_and_checks_are_compared_with_the_present_tree_and_nothing_is_written(repo):
    run = begin(repo, passes("exit 0"))
    repo.write("app.py", "two\n")
    repo.json("step", "complete", run)
    repo.write("new.py", "new\n")
    (repo.root / "old.py").unlink()
    repo.json("stage", "complete", run)
    before = repo.snapshot(), git(repo.root, "status", "--porcelain"), git(repo.root, "count-objects")
    facts = report(repo, run)
    assert (repo.snapshot(), git(repo.root, "status", "--porcelain"), git(repo.root, "count-objects")) == before
    changes = {file["path"]: file["change"] for file in facts["files"]}
    assert changes == {"app.py": "modified", "new.py": "added", "old.py": "deleted"}
    assert [(check.get("step"), check["isPresentTree"]) for check in facts["checks"]] == [("work", False), (None, True)]
    assert "**Complete.**" in facts["content"]
    assert "| exit 0 | last check | passed |" in facts["content"]
    assert facts["codeChangedSinceCompletion"] is False

    repo.write("app.py", "three\n")
    assert "The code has changed since the run completed." in report(repo, run)["content"]


def test_a_failed_last_check_leads_until_it_passes(repo):
    run = begin(repo, passes("test -f app.py"))
    repo.json("step", "complete", run)
    (repo.root / "app.py").unlink()
    repo.error("stage", "complete", run, code=3)
    assert "> Not passed (last check): test -f app.py" in report(repo, run)["content"]
    repo.write("app.py", "one\n")
    repo.json("stage", "complete", run)
    assert "Not passed" not in report(repo, run)["content"]


def test_named_and_advisory_checks_are_listed_one_by_one_without_git(kata):
    kata.project().configure({"project": {"checks": {"lint": "echo clean", "types": "seq 50; exit 1"}}})
    run = begin(kata, passes("{{checks}}"), passes("exit 2", advisory=True), passes("true", advisory=True))
    kata.error("step", "complete", run, code=3)
    facts = report(kata, run)
    assert [(check.get("name"), check["result"], check["advisory"]) for check in facts["checks"]] == [
        ("lint", "passed", False),
        ("types", "failed", False),
        (None, "failed", True),
        (None, "passed", True),
    ]
    assert facts["checks"][1]["output"].split() == [str(number) for number in range(31, 51)]
    assert "output" not in facts["checks"][0]
    assert (facts["totalFiles"], facts["tree"], facts["checks"][0]["isPresentTree"]) == (None, None, None)
    assert facts["content"].count("> Not passed") == 1
    assert "| exit 2 | work | failed (advisory) |" in facts["content"]


def test_rounds_say_why_work_came_back_and_an_old_verdict_does_not_stand(repo):
    [run] = repo.start(stages="build,review")
    repo.json("stage", "start", run)
    build(repo, run)
    assert review(repo, run, "Verdict: needs work").code == 3
    assert report(repo, run)["verdict"] == "needs work"
    repo.json("run", "rework", run, "--to", "build", "--reason", "Off by one")
    reopened = report(repo, run)
    assert (reopened["verdict"], reopened["checks"]) == (None, [])
    build(repo, run)
    assert review(repo, run, "Looks fine.").code == 3
    facts = report(repo, run)
    assert facts["verdict"] == "no verdict"
    assert "| 1 | The first try | needs work |\n| 2 | Back to build: Off by one | no verdict |" in facts["content"]


def test_what_waits_comes_first_and_each_answer_is_kept(repo):
    run = begin(repo, HUMAN)
    repo.write("new.py", "")
    question = repo.json("ask", run, "Which currency?")
    text = report(repo, run)["content"]
    assert "it waits for a person" in text
    assert text.index("A question: Which currency?") < text.index("## Files changed")
    repo.json("approve", question["gateId"], "--note", "Euros")
    [waiting] = repo.error("step", "complete", run, code=3)["gates"]
    repo.json("reject", waiting["gateId"], "--reason", "No test")
    repo.error("step", "complete", run, code=3)
    repo.json("approve", waiting["gateId"], "--note", "Read it all")
    text = report(repo, run)["content"]
    assert "| Which currency? | Tester | Euros | 1 | approved |" in text
    assert "| Complete the work | Tester | No test | 1 |" in text
    assert "| Complete the work | Tester | Read it all | 2 | unchanged |" in text

    repo.write("app.py", "two\n")
    facts = report(repo, run)
    assert [(given["codeChangedSince"], given["superseded"]) for given in facts["approvals"]] == [(True, False)]
    assert "> The code has changed since an approval was given." in facts["content"]
    repo.json("run", "rework", run, "--to", "build", "--reason", "Again")
    assert "this no longer counts" in report(repo, run)["content"]


def test_bypasses_are_counted_in_the_headline_and_a_changed_gate_shows_both_sides(kata):
    run = begin(kata, passes("exit 1"))
    define(kata, passes("exit 2"))
    kata.json("run", "replan", run)
    kata.json("step", "complete", run, "--force", "--reason", "Flaky")
    kata.json("stage", "complete", run)
    facts = report(kata, run)
    assert "**Complete, with 2 bypasses.**" in facts["content"]
    assert "failed, and was forced" in facts["content"]
    [row] = [line for line in facts["content"].splitlines() if line.startswith("| Check changed")]
    before, after = row.partition("Before:")[2].split("After:")
    assert "exit 1" in before
    assert "exit 2" in after


def test_long_lists_are_cut_and_keep_the_decision_that_was_rated_poor(repo):
    run = begin(repo)
    for number in range(101):
        repo.write(f"many/{number}.py", "")
    choice = ["--type", "library", "--reasoning", "Known", "--confidence", 0.9]
    decisions = [repo.json("decision", "record", run, *choice, "--selected", number) for number in range(21)]
    repo.json("decision", "update", run, decisions[-1]["id"], "--outcome", "poor")
    repo.json("gap", "record", run, "No load test", "--severity", "high")
    repo.json("usage", "record", run, "--input-tokens", 400, "--output-tokens", 100, "--cost", 0.25)
    facts = report(repo, run)
    assert (len(facts["files"]), len(facts["decisions"]), facts["decisions"][0]["outcome"]) == (100, 20, "poor")
    for words in ("The first 100 of 101.", "20 of 21", "| No load test | high |", "500 of 1,000 tokens (50%); 0.25"):
        assert words in facts["content"]


def test_files_come_from_the_runs_own_tree_and_from_its_branch_once_that_is_gone(repo, tmp_path):
    define(repo, passes("exit 0"))
    [run] = repo.start()
    git(repo.root, "worktree", "add", "-b", "side", tmp_path / "side")
    side = Kata(tmp_path / "side")
    side.json("stage", "start", run, "--flavor", "own")
    side.write("app.py", "two\n")
    side.json("step", "complete", run)
    repo.write("unrelated.py", "")
    assert report(repo, run)["files"] == [{"path": "app.py", "change": "modified"}]
    git(side.root, "commit", "-am", "Change")
    git(repo.root, "worktree", "remove", side.root)
    facts = report(repo, run)
    assert facts["files"] == [{"path": "app.py", "change": "modified"}]
    assert (facts["isTreeGone"], facts["checks"][0]["isPresentTree"]) == (True, None)
    git(repo.root, "branch", "-D", "side")
    assert report(repo, run)["totalFiles"] is None


def test_runs_stored_by_the_first_release_are_reported(bare):
    unpack("0.1.0", bare)
    before = bare.snapshot()
    reports = [report(bare, run["id"]) for run in bare.json("run", "list")]
    assert bare.snapshot() == before
    [search] = [facts for facts in reports if facts["betPrompt"] == "Search"]
    assert [bypass["kind"] for bypass in search["bypasses"]] == ["force", "flavor-skip", "stage-skip"]
    assert search["spend"]["tokens"] == 1500
    assert any(check["forced"] for check in search["checks"])

    [given] = bare.json("approve", "schema-review")
    assert "| a person |  | 1 | unknown |" in report(bare, given["runId"])["content"]


def marked_up_run(kata):
    kata.write("printed.txt", f"```\n{MARKUP}\n\x1b[31m# red {'long' * 30}")
    run = begin(kata, passes("cat printed.txt; exit 1"), bet=MARKUP)
    kata.error("step", "complete", run, code=3)
    kata.json("gap", "record", run, MARKUP, "--severity", "low")
    kata.json("ask", run, MARKUP)
    return run


def test_users_text_and_a_commands_output_stay_text_in_markdown(repo):
    text = report(repo, marked_up_run(repo))["content"]
    page = MarkdownIt().enable("table").render(text)
    assert page.count("&lt;img src=x.png&gt;") == 4
    for markup in ("<img", "<script", "<strong>c", "<h1>red", "\x1b"):
        assert markup not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH, so the page was not opened")
def test_in_a_browser_markup_is_text_and_the_page_fits_a_phone(repo):
    from playwright.sync_api import sync_playwright

    assert repo.json("run", "report", marked_up_run(repo), "-o", "run.html")["format"] == "html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.goto((repo.root / "run.html").as_uri())
        assert page.locator("h1").inner_text() == MARKUP
        assert MARKUP in page.locator("pre").inner_text()
        assert page.locator("script, img").count() == 0
        too_wide = "all => all.filter(one => one.scrollWidth > one.clientWidth).length"
        assert page.locator("html, .card").evaluate_all(too_wide) == 0
