import shutil

import pytest

from kata import Section, hookimpl
from kata_plugins.report.escaping import markdown
from kata_plugins.report.findings import gather_cycle
from kata_plugins.report.render import render

MARKUP = '"><img src=x.png><script>document.title="run"</script> a|b **c**'


def decide(kata, run, confidence, outcome=None):
    choice = ["--type", "library", "--selected", "x", "--reasoning", "Known", "--confidence", confidence]
    decision = kata.json("decision", "record", run, *choice)
    if outcome:
        kata.json("decision", "update", run, decision["id"], "--outcome", outcome)


def busy_cycle(kata, bet="Search"):
    run, _ = kata.start(bet, "Export", name="Now", budget=10_000)
    kata.json("stage", "start", run)
    kata.json("gap", "record", run, "No load test", "--severity", "high")
    decide(kata, run, 0.9, "good")
    decide(kata, run, 1, "poor")
    decide(kata, run, 0.3)
    kata.json("usage", "record", run, "--input-tokens", 1400, "--output-tokens", 100)
    return run


def test_an_active_cycle_is_reported_as_provisional_and_nothing_is_stored(kata):
    run = busy_cycle(kata)
    before = kata.snapshot()
    text = kata("report", "Now").out
    story = [
        "## Nothing has been merged",
        "## Waiting for you: 1 task",
        "Still open besides: 1 task waiting for something else.",
        f"--run {run[:8]}`",
        "## What to do next",
        "These are provisional",
        "### 1. Continue: Search",
        "No load test",
        "| Search | 10% | partial | running |",
        "Another cycle is needed",
        "## Budget",
    ]
    assert sorted(story, key=text.index) == story
    page = kata("report", "Now", "--format", "html").out
    for bar in ("Search: 1,500 of 1,000 tokens (150%), over budget", "Export: unknown: no usage recorded"):
        assert bar in page
    assert kata.snapshot() == before


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_a_bare_report_on_work_that_nobody_planned_has_no_appetite_and_asks_for_no_cycle(kata, form):
    kata.json("begin", "Search")
    [run] = kata.json("run", "list")
    kata.json("gap", "record", run["id"], "No load test", "--severity", "high")
    kata.json("usage", "record", run["id"], "--input-tokens", 1400, "--output-tokens", 100)
    text = kata("report", "--format", form).out.lower()
    assert "address methodology gaps: search" in text
    assert "time in finished stages" in text
    assert "appetite" not in text
    assert "another cycle" not in text


def test_a_finished_cycle_is_reported_from_its_stored_cooldown_after_earlier_cycles(kata):
    kata.start(name="Before")
    kata.json("cooldown", "Before")
    busy_cycle(kata)
    first = kata.json("cooldown", "Now")["proposals"][0]
    kata.json("proposal", "dismiss", first["id"], "--reason", "Not wanted")
    reply = kata.json("report", "Now", "--format", "markdown")
    assert reply["provisional"] is False
    assert "provisional" not in reply["content"]
    assert "dismissed (Not wanted)" in reply["content"]
    page = kata("report", "Now", "--format", "html").out
    assert page.index("Before: no gaps") < page.index("Now: 1 high")


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_a_report_on_work_that_has_not_begun_says_so_and_has_no_empty_chart(kata, form):
    kata.start()
    text = kata("report", "latest", "--format", form).out
    for words in ("Nothing has been merged", "Merged as delivered: not known yet", "Nothing waits for you"):
        assert words in text
    assert "Confidence against outcome" not in text


def test_the_format_follows_the_name_of_the_file(kata):
    kata.start()
    reply = kata.json("report", "latest", "-o", "out/cycle.html")
    page = (kata.root / "out/cycle.html").resolve()
    assert (reply["format"], reply["file"]) == ("html", str(page))
    assert page.read_text().startswith("<!doctype html>")


def test_a_cycle_in_planning_and_a_file_among_the_records_are_refused(kata):
    kata.json("cycle", "new")
    before = kata.snapshot()
    assert "has not started" in kata.error("report", "latest")["message"]
    assert "overwrite a record" in kata.error("report", "latest", "-o", ".kata/config.json")["message"]
    assert kata.snapshot() == before


def test_a_damaged_run_is_named_and_the_rest_is_reported(kata):
    broken, _ = kata.start("Search", "Export")
    kata.write(f".kata/runs/{broken}/events.jsonl", "{")
    text = kata.json("report", "latest")["content"]
    assert "The run of 'Search' is damaged" in text
    assert "/project/.kata" not in text  # A report is shared, so it has no path of this machine.
    assert "| Export | 10% | pending | pending |" in text


def test_a_plugins_section_is_shown_even_when_its_rows_outgrow_its_columns(kata):
    class Coverage:
        @hookimpl
        def kata_report_sections(self):
            return [Section(title="Coverage", columns=["File"], rows=[["<a>.py", 0, None]])]

    kata.start()
    findings = gather_cycle(kata.project(coverage=Coverage()), "latest")
    assert "| File |  |  |\n|---|---|---|\n| &lt;a&gt;.py | 0 |  |" in render("cycle", "markdown", findings)
    assert '<td data-label="File">&lt;a&gt;.py</td><td data-label="">0</td>' in render("cycle", "html", findings)


def test_a_bets_text_cannot_break_a_markdown_table_or_steer_a_terminal(kata):
    kata.start("\x1b[31m<b>a|b</b> **c** [d](e)\nA second line")
    kata.json("report", "latest", "-o", "report.md")
    text = (kata.root / "report.md").read_text(encoding="utf-8")
    assert r"| &lt;b&gt;a\|b&lt;/b&gt; \*\*c\*\* \[d\](e) | 10% |" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("text", "escaped"),
    [("- a", r"\- a"), ("1. a", r"1\. a"), ("1.5 s", "1.5 s"), ("# `a`", r"\# \`a\`"), ("@all", "@\u2060all")],
)
def test_text_opens_no_markdown_block_and_mentions_nobody(text, escaped):
    assert markdown(text) == escaped


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH, so the page was not opened")
def test_in_a_browser_markup_is_text_evidence_opens_and_the_page_fits_a_phone_offline(kata):
    from playwright.sync_api import sync_playwright

    bet = f"{MARKUP} {'long' * 30}"
    busy_cycle(kata, bet)
    kata.json("report", "Now", "-o", "report.html")
    address = (kata.root / "report.html").as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 360, "height": 740})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.locator("#bets td").first.inner_text() == bet
        assert page.locator("script, img").count() == 0
        assert page.get_by_role("img", name="2 rated: stated 95%, turned out 50%").is_visible()

        proposal = page.locator("#proposals details", has_text="No load test").first
        evidence = proposal.locator("li", has_text="No load test")
        assert not evidence.is_visible()
        proposal.locator("summary").click()
        assert evidence.is_visible()

        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        too_wide = "all => all.filter(one => one.scrollWidth > one.clientWidth).length"
        assert page.locator("html, .card").evaluate_all(too_wide) == 0
        # A table that an agent wrote has no labels to stack its cells by, so its columns stay and it scrolls.
        cells = "".join(f"<td>column{number}</td>" for number in range(12))
        page.locator("main").evaluate("(main, html) => main.innerHTML = html", f"<table><tr>{cells}</tr></table>")
        boxes = [cell.bounding_box() for cell in page.locator("td").all()]
        assert len({box["y"] for box in boxes}) == 1
        assert all(box["width"] > box["height"] for box in boxes)
        assert page.locator("html").evaluate_all(too_wide) == 0
        background = "getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(background)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(background) != light
        assert requests == [address]
