"""A person gets work merged in Chromium, and runs no command after `kata ui`."""

import psutil
import pytest
from playwright.sync_api import expect

from support.cli import git
from support.greeter import capped, greets, limit_the_length, make_greeter, name_worker


@pytest.fixture
def kata(bare, desk, request):
    if getattr(request, "param", "") == "empty":
        git(bare.root, "init", "-b", "main")
    else:
        make_greeter(bare, desk.command)
    return bare


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def start(page):
    page.get_by_label("What is to be done?").fill("Greet the user")
    press(page, "Start the task")
    expect(page.locator("#start .result")).to_contain_text("Started")
    expect(page.get_by_label("What is to be done?")).to_be_empty()


def listed_under(page, heading):
    return page.locator(f"h2:has-text('{heading}') + .card")


def merge(page, kata, word):
    press(page, "Merge into main")
    expect(listed_under(page, "Lately merged")).to_contain_text("Greet the user")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert git(kata.root, "show", "main:greet.py") == f'WORD = "{word}"'


def kill_the_driver(ui):
    [driver] = [one for one in psutil.Process(ui.pid).children() if "--watch" in one.cmdline()]
    driver.kill()


def prompts(kata, desk):
    [bet] = kata.project().cycles.get("latest").bets
    return [call["prompt"] for call in desk.calls(bet.run_id)]


@pytest.mark.parametrize("kata", ["empty"], indirect=True)
def test_an_empty_repository_gets_its_first_change(kata, page, desk):
    desk.plan("any", greets("Hello"))
    press(page, "Set up")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    name_worker(kata, desk.command)
    page.get_by_label("Worker").select_option("config")
    start(page)
    press(page, "Approve")
    merge(page, kata, "Hello")


def test_work_is_sent_back_with_a_comment_on_a_line(kata, page, desk):
    desk.plan("any", greets("Helo"), greets("Hello"))
    start(page)
    expect(listed_under(page, "Needs you")).to_contain_text("Proof: proven")
    page.get_by_role("link", name="See the change").click()
    page.locator(".diff .added", has_text='WORD = "Helo"').click()
    page.keyboard.type("It has two l's.")
    page.reload()
    expect(page.get_by_label("Comment on greet.py:1")).to_have_value("It has two l's.")
    press(page, "Send back with the comments")
    expect(page.locator("main .result")).to_contain_text("Sent back")
    expect(page.locator("main .result")).to_be_visible()
    expect(page.locator(".diff .added").first).to_have_text('+WORD = "Hello"')
    expect(page.locator(".comment")).to_have_count(0)
    assert all(part in prompts(kata, desk)[1] for part in ("greet.py:1", "It has two l's."))

    page.get_by_role("link", name="Inbox").click()
    expect(listed_under(page, "Needs you")).to_contain_text("It has two l's.")
    merge(page, kata, "Hello")


def test_an_answer_reaches_the_worker(kata, page, desk):
    desk.plan("any", {"kata": "ask {run} Formal?", "leave": {}}, greets("Hi"))
    start(page)
    expect(listed_under(page, "Needs you")).to_contain_text("Formal?")
    page.get_by_label("Your answer").fill("No, keep it casual.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    merge(page, kata, "Hi")
    assert "No, keep it casual." in prompts(kata, desk)[1]


def test_a_usage_cap_is_shown_and_the_work_goes_on_at_its_reset(kata, page, ui, desk):
    desk.plan("any", capped("2 hours"), capped("1 second"), greets("Hello"))
    start(page)
    expect(listed_under(page, "Waiting for something else")).to_contain_text("usage cap")
    kill_the_driver(ui)
    expect(listed_under(page, "Needs you")).to_contain_text("usage cap")
    press(page, "Resume")
    merge(page, kata, "Hello")
    assert len(prompts(kata, desk)) == 3


def test_a_run_whose_driver_was_killed_is_resumed(kata, page, ui, desk):
    desk.plan("any", {"hold": True}, greets("Hello"))
    with desk:
        start(page)
        expect(listed_under(page, "Working")).to_contain_text("A worker is on")
        desk.await_hold()
        kill_the_driver(ui)
        expect(listed_under(page, "Needs you")).to_contain_text("Its driver has stopped")
        expect(listed_under(page, "Working")).to_have_count(0)
        press(page, "Resume")
        merge(page, kata, "Hello")


def test_a_merge_that_fails_its_tests_goes_back_with_the_failure(kata, page, desk):
    desk.plan("any", greets("Good morning"), greets("Hello"))
    start(page)
    expect(listed_under(page, "Needs you")).to_contain_text("Proof: proven")
    limit_the_length(kata)
    press(page, "Merge into main")
    expect(page.locator(".failure")).to_contain_text("test_length")
    press(page, "Send back")
    expect(page.locator(".failure")).to_have_count(0)
    merge(page, kata, "Hello")
    assert "test_length" in prompts(kata, desk)[1]
