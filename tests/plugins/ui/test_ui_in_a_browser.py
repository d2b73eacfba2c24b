import subprocess
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import expect

from support.cli import HUMAN, gate, passes

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>"><b id=pwned>'


def button(page, name):
    return page.get_by_role("button", name=name)


def test_the_log_is_followed_and_holds_still_while_it_is_scrolled_up(kata, page, ui, method, tmp_path):
    [run] = kata.start()
    page.goto(f"{ui.origin}/runs/{run}")
    more = tmp_path / "more"
    worker = f"sh -c 'seq 100; until [ -e {more} ]; do sleep 0.1; done; seq 101 200; sleep 200'"
    with subprocess.Popen(kata.argv("run", "drive", run, "--exec", worker), cwd=kata.root) as driver:
        try:
            log = page.locator(".log")
            expect(log).to_contain_text("100")
            log.evaluate("log => log.scrollTop = -500")
            view = "log => [log.scrollTop, log.scrollHeight]"
            before = log.evaluate(view)
            more.touch()
            while "199\n200" not in ui.text(f"/runs/{run}"):
                assert driver.poll() is None
            for _ in range(3):
                page.wait_for_event("requestfinished")
            assert log.evaluate(view) == before
            log.evaluate("log => log.scrollTop = 0")
            expect(log).to_contain_text("199 200")
        finally:
            driver.terminate()


def test_typed_text_stays_with_its_run_on_another_page_and_after_back(kata, page):
    first, second, third = kata.start("First", "Second", "Third")
    asked = [kata.json("ask", run, "Red or blue?")["gateId"] for run in (first, second, third)]
    answer = page.get_by_label("Your answer")
    page.locator(f"#run-{second}").get_by_label("Your answer").fill("Red")
    page.get_by_role("link", name="Second").click()
    expect(page.locator("h1")).to_have_text("Second")
    expect(answer).to_have_value("Red")
    kata.json("approve", asked[0], "--run", first, "--note", "Blue")
    page.go_back()
    expect(answer).to_have_count(2)
    assert [box.input_value() for box in answer.all()] == ["Red", ""]


def test_two_actions_at_once_each_show_their_result_where_they_were_made(kata, page):
    runs = kata.start(*"ABCDE")
    for run in runs:
        kata.json("ask", run, "Red or blue?")
    expect(page.get_by_label("Your answer")).to_have_count(5)
    held = []
    page.route("**/*", lambda route: held.append(route) if route.request.method == "POST" else route.continue_())
    for run, text in ((runs[4], " "), (runs[3], "Red")):
        page.locator(f"#run-{run}").get_by_label("Your answer").fill(text)
        button(page.locator(f"#run-{run}"), "Answer").click()
    while len(held) < 2:
        page.evaluate("0")
    for route in held:
        route.continue_()
    expect(page.locator(f"#run-{runs[4]} form .refusal")).to_be_visible()
    answered = page.locator(f".result:has(+ #run-{runs[4]})")
    expect(answered).to_contain_text("Answered")
    expect(answered).to_be_in_viewport()
    assert [gate.note for gate in kata.project().gates.approved(run=runs[3])] == ["Red"]


def test_typing_survives_other_writes_and_the_end_of_its_gate(kata, page):
    first, second = kata.start("First", "Second")
    asked = kata.json("ask", first, "Red or blue?")["gateId"]
    page.get_by_label("Your answer").click()
    page.keyboard.type("Red, ")
    kata.json("ask", second, "Big or small?")
    kata.json("gate", "set", first, "--gate-id", "look")
    expect(page.locator("article form[id^=approve]")).to_have_count(3)
    page.keyboard.type("I think")
    expect(page.get_by_label("Your answer").first).to_have_value("Red, I think")
    expect(page.locator("form.changed").first).to_be_visible()

    kata.json("approve", asked, "--note", "Blue")
    expect(page.locator(".unsent")).to_contain_text("Red, I think")


def test_an_action_on_a_stale_page_is_refused_with_the_new_state(kata, page):
    [run] = kata.start()
    kata.json("gate", "set", run, "--gate-id", "look", "--reason", "The old plan")
    page.get_by_label("Note (optional)").fill("Go ahead")
    page.route("**/*", lambda route: route.abort() if route.request.method == "GET" else route.continue_())
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    kata.json("reject", "look", "--reason", "No")
    kata.json("gate", "set", run, "--gate-id", "look", "--reason", "Another plan")
    button(page, "Approve").click()
    expect(page.locator("main .refusal")).to_contain_text("this has changed since the page showed it")
    expect(page.get_by_text("Another plan")).to_be_visible()
    expect(page.get_by_label("Note (optional)")).to_have_value("Go ahead")
    assert kata.project().gates.approved(run=run) == []


def test_what_an_agent_wrote_stays_text_and_every_page_fits_a_phone(kata, page, ui, desk, drive, method, commit):
    method({"type": "one", "exitGate": gate(passes("cat evil.html"), HUMAN)})
    commit()
    [run] = kata.start(f"{MARKUP} {'long' * 30}")
    notes = f"# Notes\n\n**Bold** {MARKUP}\n\n[go](javascript:alert(1)) ![x](http://127.0.0.1:1/x) <http://127.0.0.1:1>"
    desk.plan(
        run, {"write": {"evil.html": MARKUP, "<b id=pwned>": "x" * 500}, "leave": {"notes.md": notes}, "say": MARKUP}
    )
    drive("--worktree", code=3)
    kata.json("decision", "record", run, "--type", MARKUP, "--selected", MARKUP, "--reasoning", MARKUP)
    kata.json("gap", "record", run, MARKUP, "--severity", "high")
    kata.json("ask", run, MARKUP)
    kata.json("cooldown", "latest")
    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("/", "/cycles/latest", "/proposals", f"/runs/{run}"):
        page.goto(ui.origin + path)
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        assert MARKUP in page.locator("main").inner_text()
        assert page.locator("main :is(img, script:not([src]), #pwned, a:not([href^='/'], [href^='#']))").count() == 0
        assert page.locator("html, .card").evaluate_all("all => all.some(e => e.scrollWidth > e.clientWidth)") is False
    expect(page.locator(".markdown strong").first).to_have_text("Bold")
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def test_a_browser_without_the_token_and_a_page_of_another_origin_get_nothing(kata, page, ui, tmp_path):
    [run] = kata.start("A secret plan")
    kata.json("gate", "set", run, "--gate-id", "look")
    stranger = page.context.browser.new_page()
    assert stranger.goto(ui.origin).status == 401
    assert "secret plan" not in stranger.content()

    # Another port is the same site, so the browser does send the cookie.
    fields = "".join(f'<input name="{name}" value="{value}">' for name, value in ui.form("/", "approve").items())
    (tmp_path / "index.html").write_text(
        f'<form method="post" action="{ui.origin}/">{fields}<button>Win</button></form>'
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        tab = page.context.new_page()
        tab.goto(f"http://127.0.0.1:{other.server_port}/")
        button(tab, "Win").click()
        expect(tab.get_by_text("only from its own pages")).to_be_visible()
        other.shutdown()
    assert kata.project().gates.approved(run=run) == []


def test_a_button_that_has_just_moved_takes_no_click(kata, page):
    first, second = kata.start("First", "Second")
    for run in (first, second):
        kata.json("gate", "set", run, "--gate-id", "look")
    expect(button(page, "Approve")).to_have_count(2)
    expect(page.locator(".unsteady")).to_have_count(0)
    page.clock.install()
    page.clock.pause_at(time.time() + 3600)
    button(page, "Approve").first.click()
    expect(button(page, "Approve")).to_have_count(1)
    button(page, "Approve").click(force=True)
    page.clock.resume()
    expect(page.locator(".unsteady")).to_have_count(0)
    assert [gate.run_id for gate in kata.project().gates.pending()] == [second]
