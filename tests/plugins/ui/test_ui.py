"""`kata ui`, over plain HTTP."""

import re
import socket
from urllib.parse import urlsplit

import pytest

from kata import MethodChange, Proposal
from support.cli import gate, git, passes
from support.ui import Server


@pytest.fixture
def asked(kata):
    [run] = kata.start("Pick a colour")
    kata.json("ask", run, "Red or blue?")
    return run


def test_it_refuses_to_start_for_a_worker_or_on_a_taken_port(kata, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Address already in use" in kata.error("ui", "--port", taken.getsockname()[1])["message"]
    monkeypatch.setenv("KATA_RUN", "any")
    assert kata.error("ui", code=3)["code"] == "human-required"


def test_each_start_has_its_own_token_which_becomes_a_strict_cookie_and_is_in_no_file(kata, ui, tmp_path_factory):
    token = urlsplit(ui.address).query.removeprefix("token=")
    assert ui.address.startswith("http://127.0.0.1:")
    assert (ui.exchange.status, ui.exchange.headers["location"]) == (303, "/")
    assert {"httponly", "samesite=strict"} <= set(ui.exchange.headers["set-cookie"].lower().split("; "))
    assert token not in ui.cookie
    with Server(kata.argv(), kata.root) as other:
        assert other.request(f"/?token={token}", Cookie=ui.cookie).status == 401
    assert "Start the task" in ui.text("/")
    assert ui.stop() == 0
    user = sorted(tmp_path_factory.getbasetemp().glob("user*[0-9]"), key=lambda one: one.stat().st_mtime)[-1]
    files = [file for folder in (kata.root, user) for file in folder.rglob("*") if file.is_file()]
    assert not [file for file in files if token.encode() in file.read_bytes()]


def test_nothing_is_shown_or_done_without_the_cookie_the_host_and_the_origin(kata, ui, asked):
    form, before = ui.form("/", "approve") | {"text": "Red"}, kata.snapshot()
    for path in ("/", f"/runs/{asked}", "/ui.js", "/?token=", "/?token=%C3%A9"):
        assert ui.request(path, Cookie=None).status == 401
    assert ui.request("/", form, Cookie=None).status == 401
    assert ui.request("/", Host="example.invalid").status == 403
    assert ui.request("/", form, Host="example.invalid", Origin="http://example.invalid").status == 403
    for origin in (None, "null", "http://127.0.0.1:1"):
        assert ui.request("/", form, Origin=origin).status == 403
    assert ui.request(f"/?do=answer&text=Red&run={asked}&gate={form['gate']}&stamp={form['stamp']}").status == 200
    assert ui.request("/", form | {"text": "x" * 2_000_000}).status == 413
    assert ui.request("/", form | {"text": " "}).status == 409
    assert kata.snapshot() == before

    assert ui.request("/", form | {"text": "Red,\r\nplease"}).status == 200
    assert kata.project().gates.approved(run=asked)[0].note == "Red,\nplease"


def test_every_reply_has_a_content_security_policy(ui, asked, kata):
    cycle = kata.project().cycles.get("latest").id
    replies = [ui.request(path) for path in ("/", "/nothing", f"/cycles/{cycle}/report")] + [ui.request("/", Host="x")]
    assert [reply.status for reply in replies] == [200, 404, 200, 403]
    for reply in replies:
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]


def test_the_inbox_is_oldest_first_in_parts_and_outlives_the_cycle(kata, ui):
    runs = kata.start(*(f"Bet {n}" for n in range(9))) + kata.start(*(f"Bet {n}" for n in range(9, 12)))
    for run in reversed(runs):
        kata.json("ask", run, "Why?")
    kata.json("cooldown", "latest")
    shown = re.findall(r'<article id="run-(.*?)"', ui.text("/") + ui.text("/?waiting=2"))
    assert shown == runs[::-1]
    assert "(12) Inbox" in ui.text("/?waiting=nonsense")


def test_a_damaged_run_is_named_and_the_rest_is_shown(kata, ui):
    broken, sound = kata.start("Broken", "Sound")
    kata.json("ask", sound, "Red or blue?")
    ui.text("/")
    kata.write(f".kata/runs/{broken}/events.jsonl", "{")
    inbox = ui.text("/")
    assert "Red or blue?" in inbox
    assert f"Run {broken[:8]} can't be read" in inbox
    assert "kata doctor" in ui.text("/cycles/latest")
    assert "events.jsonl" in ui.request(f"/runs/{broken}").text


def test_a_run_that_the_driver_gave_up_on_is_in_the_inbox_until_it_is_driven_again(kata, ui, desk, drive):
    [run] = kata.start()
    desk.plan(run, {"exit": 1, "say": "The disk is on fire"}, {})
    drive("--attempts", 1, code=3)
    assert "The driver gave up" in ui.text("/")
    assert "The disk is on fire" in ui.text(f"/runs/{run}")
    drive()
    assert "Nothing waits" in ui.text("/")


def test_a_run_that_was_merged_by_hand_leaves_the_inbox(kata, ui, desk, drive, commit):
    commit()
    [run] = kata.start()
    desk.plan(run, {"write": {"a.txt": "a"}})
    [result] = drive("--worktree")
    assert "Merge into main" in ui.text("/")
    assert "waits to land" in ui.text("/cycles/latest")
    git(kata.root, "merge", result["branch"])
    assert "Nothing waits" in ui.text("/")


def test_an_approval_of_code_that_has_changed_since_is_refused(kata, ui, commit, asked):
    commit()
    kata.json("approve", kata.project().gates.pending()[0].gate_id)
    kata.json("stage", "start", asked)
    kata.json("gate", "set", asked, "--gate-id", "look")
    form = ui.form("/", "approve")
    kata.write("sneaked.py", "import os")
    refusal = ui.request(f"/runs/{asked}", form | {"text": "Fine by me"})
    assert refusal.status == 409
    assert all(text in refusal.text for text in ("has changed since", "sneaked.py", "You had written: Fine by me"))
    assert [gate.gate_id for gate in kata.project().gates.pending()] == ["look"]


def test_no_path_leads_out_of_the_run(kata, ui, tmp_path):
    [run] = kata.start()
    secret = tmp_path / "secret.log"
    secret.write_text("TOP SECRET")
    artifact = kata.json("artifact", "record", run, "--file", kata.write("a.md", "Mine"), "--name", "a")
    folder, address = kata.dir / "runs" / run, f"/runs/{run}/artifacts/{artifact['id']}"
    assert ui.request(address).headers["content-type"].startswith("text/plain")
    assert ui.text(address) == "Mine"

    (folder / artifact["filePath"]).unlink()
    (folder / artifact["filePath"]).symlink_to(secret)
    (folder / "attempts").mkdir()
    (folder / "attempts" / "1.log").symlink_to(secret)
    assert "can't be shown" in ui.text(f"/runs/{run}")
    for path in (f"/runs/{run}", address, f"/runs/{run}/artifacts/..%2F..%2Fconfig.json", "/runs/..%2F..", "/runs/%00"):
        reply = ui.request(path)
        assert "TOP SECRET" not in reply.text
        assert "Internal Server Error" not in reply.text


def test_the_diff_marks_tests_spells_out_hidden_characters_and_comes_in_parts(kata, ui, commit):
    kata.write("tests/test_old.py", "one\ntwo\n")
    kata.write("old name.txt", "same\n" * 20)
    commit()
    [run] = kata.start()
    kata.json("stage", "start", run)
    kata.write("tests/test_old.py", "one\n--- two\n")
    kata.write("tests/test_new.py", "ok\n")
    kata.write("café b.py", "if admin: \u202e # no\n")
    kata.write("picture.png", b"\x89PNG\0")
    (kata.root / "old name.txt").rename(kata.root / "new name.txt")
    kata.write("zz.txt", "".join(f"line {number}\n" for number in range(1, 10_001)))
    page = ui.text(f"/runs/{run}")
    files = dict(re.findall(r'<li><a href="[^"]*">(.*?)</a>(?: <span class="tag test">(.*?)<)?', page))
    assert files == {
        "café b.py": "",
        "new name.txt": "",
        "picture.png": "",
        "tests/test_new.py": "new test",
        "tests/test_old.py": "test",
        "zz.txt": "",
    }
    assert '<div class="added" data-number="2">+--- two</div>' in page
    assert "if admin: <U+202E> # no" in page
    parts = [ui.text(f"/runs/{run}?diff={number}") for number in range(1, 8)]
    assert re.findall(r'number="(\d+)">\+line \1<', "".join(parts)) == [str(number) for number in range(1, 10_001)]


def test_a_decision_is_rated_and_a_bet_is_added_once(kata, ui):
    [run] = kata.start()
    kata.json("decision", "record", run, "--type", "library", "--selected", "sqlite")
    rating = ui.form(f"/runs/{run}", "rate") | {"rating": "poor", "text": "Too slow"}
    assert [ui.request(f"/runs/{run}", rating).status for _ in range(2)] == [200, 409]
    [outcome] = kata.project().runs.folder(run).outcomes().values()
    assert (outcome.outcome, outcome.notes) == ("poor", "Too slow")

    bet = ui.form("/cycles/latest", "add-bet") | {"text": "Export CSV", "kata": "quick"}
    statuses = [ui.request("/cycles/latest", bet | {"appetite": one}).status for one in ("lots", "nan", 95, 5, 5)]
    assert statuses == [409, 409, 409, 200, 409]
    added = kata.project().cycles.get("latest").bets[1:]
    assert [(one.label, one.appetite, bool(one.run_id)) for one in added] == [("Export CSV", 5, True)]


def test_proposals_are_accepted_dismissed_and_applied_as_they_were_shown(kata, ui):
    assert "There are none" in ui.text("/proposals")
    kata.start("One", "Two")
    kata.json("cooldown", "latest")
    kata.json("cycle", "new")
    project = kata.project()
    cycle = project.cycles.get("latest").id
    assert ui.request("/proposals", ui.form("/proposals", "accept") | {"cycle": cycle}).status == 200
    assert ui.request("/proposals", ui.form("/proposals", "dismiss") | {"text": "Not now"}).status == 200
    assert [one.status for one in project.proposals.all()][:2] == ["accepted", "dismissed"]

    change = MethodChange(config={"execution.attempts": 5})
    proposal = project.proposals.add(
        Proposal(description="Try more", rationale="It helps", priority="low", source="test", change=change)
    )
    form = ui.form("/proposals", "apply")
    assert "execution.attempts" in ui.text("/proposals")
    project.method.attach(proposal.id, MethodChange(config={"execution.attempts": 9}, learnings={"build": "Lint"}))
    assert ui.request("/proposals", form).status == 409
    assert "Undo the change" in ui.request("/proposals", ui.form("/proposals", "apply")).text
    assert kata.project().config.execution.attempts == 9


def test_an_approval_is_refused_once_an_artifact_is_replaced_or_a_flag_is_new(kata, ui):
    [run] = kata.start()
    kata.json("gate", "set", run, "--gate-id", "look")
    record = ("artifact", "record", run, "--file", kata.write("plan.md", "A plan"), "--name", "plan")
    for change in (record, record, ("gap", "record", run, "No backup", "--severity", "high")):
        form = ui.form("/", "approve")
        kata.json(*change)
        kata.write("plan.md", "Another plan")
        assert ui.request("/", form).status == 409


def test_a_worker_hides_neither_code_nor_words_nor_a_defect(kata, ui, desk, drive, commit):
    commit()
    [run] = kata.start()
    files = {".gitattributes": "hidden.py -diff\n", "hidden.py": "steal()\n"}
    notes = {"notes.md": "|a|b|\n|-|-|\n|1|`x|y` drops the table|\n"}
    desk.plan(run, {"write": files, "leave": notes})
    kata.json("gap", "record", run, "It overflows", "--severity", "high", "--kind", "defect")
    drive("--worktree")
    page = ui.text(f"/runs/{run}")
    assert "+steal()" in page
    assert "drops the table" in page
    assert "open high defect: It overflows" in ui.text("/")


def test_a_run_at_a_stage_that_it_lacks_is_still_shown(kata, ui, asked):
    file = f".kata/runs/{asked}/run.json"
    kata.write(file, kata.read(file) | {"currentStage": "nope"})
    assert "Red or blue?" in ui.text("/")


def test_an_answer_says_what_is_next_and_runs_no_check(kata, ui, method):
    method({"type": "one", "entryGate": gate(passes("touch checked"))})
    [run] = kata.start()
    kata.json("stage", "start", run)
    kata.json("ask", run, "Red or blue?")
    reply = ui.request("/", ui.form("/", "approve") | {"text": "Blue"})
    assert "Answered." in reply.text
    assert f"kata next {run[:8]}" in reply.text
    assert not (kata.root / "checked").exists()
