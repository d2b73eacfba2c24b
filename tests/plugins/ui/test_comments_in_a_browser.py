"""Comments on lines of a diff, in Chromium."""

from playwright.sync_api import expect


def test_comments_are_kept_as_typed_until_they_go_back_as_one_rework(kata, ui, page, desk, drive, commit):
    commit()
    [run] = kata.start()
    desk.plan(run, {"write": {"a.txt": "".join(f"line {number}\n" for number in range(1, 2001))}})
    drive("--worktree")
    page.goto(f"{ui.origin}/runs/{run}")
    expect(page.locator(".diff textarea")).to_have_count(0)
    page.get_by_text("+line 3", exact=True).click()
    page.keyboard.type("Why <b>three</b>?")
    page.goto(f"{ui.origin}/runs/{run}?diff=2")
    expect(page.get_by_label("Comment on a.txt:3")).to_have_value("Why <b>three</b>?")
    page.get_by_text("+line 1999", exact=True).click()
    page.keyboard.type("One too ")
    (kata.project().runs.work_dir(run) / "b.txt").write_text("The page is replaced meanwhile.")
    expect(page.get_by_text("+The page is replaced")).to_be_visible()
    page.keyboard.type("many")
    page.get_by_role("button", name="Send back with the comments").click()
    expect(page.locator(".comment")).to_have_count(0)
    [rework] = [event for event in kata.project().runs.events(run) if event.type == "run-reworked"]
    assert "On a.txt:3: Why <b>three</b>?" in rework.reason
    assert "On a.txt:1999: One too many" in rework.reason
