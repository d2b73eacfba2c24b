"""Notifications, and the events of a drive that they are made from."""

import json
import os
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from kata import InvalidInput, mask_secrets
from kata_plugins.notify.addresses import read_addresses
from kata_plugins.sandbox.api import Sandbox
from support.cli import HUMAN, gate, git, passes

SECRET = "s3cret-path"


def address_of(port):
    return f"json://127.0.0.1:{port}/{SECRET}"


@pytest.fixture
def service():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.address = [], address_of(server.server_port)
        server.said = lambda: [message["message"].splitlines()[0] for message in server.received]
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def user_file():
    file = Path(os.environ["XDG_CONFIG_HOME"], "kata", "notify.txt")
    file.parent.mkdir(parents=True)
    return file


@pytest.fixture
def notified(kata, desk, method, service):
    """Drive the cycle in a process that has addresses."""

    def drive(addresses=service.address, options=()):
        env = os.environ | {"KATA_NOTIFY_URLS": addresses}
        worker = ("--exec", desk.command, "--attempts", 1)
        return kata.process("cycle", "drive", "latest", *worker, *options, env=env, timeout=100)

    return drive


def stops(kata, run):
    events = kata.project().runs.events(run)
    return [(event.type, event.reason) for event in events if event.type in ("run-blocked", "drive-ended")]


def test_a_drive_of_one_run_sends_one_message_and_a_repeat_none(kata, desk, notified, service):
    [run] = kata.start("Add search")
    assert [notified().code, notified().code] == [0, 0]
    [message] = service.received
    assert message["title"] == "project: Add search"
    assert message["message"] == f"Completed.\nRun: kata run report {run[:8]} (or kata ui)"
    assert stops(kata, run) == [("drive-ended", "1 completed")]
    assert desk.calls(run)[0]["env"]["KATA_NOTIFY_URLS"] == ""
    assert not any(SECRET.encode() in content for content in kata.snapshot().values())


def test_a_run_that_is_completed_on_a_branch_is_said_to_wait_to_land(kata, desk, notified, service, commit):
    commit()
    [run] = kata.start()
    desk.plan(run, {"write": {"search.py": "found"}}, {})
    assert notified(options=["--worktree"]).code == 0
    [message] = service.received
    assert message["message"].startswith("Completed, and waits to land.\n")
    assert f"kata land {run[:8]}" in message["message"]


def test_a_cycle_tells_of_each_run_and_then_its_tally(kata, desk, method, notified, service):
    method({"type": "one", "exitGate": gate(passes("test ! -f broken"))})
    first, second = kata.start("Good", "Bad")
    desk.plan(second, {"write": {"broken": ""}})
    assert notified().code == 3
    completed, blocked, ended = service.said()
    assert (completed, ended) == ("Completed.", "The drive ended: 1 completed, 1 blocked")
    assert blocked.startswith("Blocked. ") and "test ! -f broken" in blocked
    assert f"then kata run drive {second[:8]} " in service.received[1]["message"]
    assert [kind for kind, _ in stops(kata, first) + stops(kata, second)] == ["drive-ended", "run-blocked"]


def test_a_gate_that_waits_is_told_once(kata, method, notified, service):
    method({"type": "one", "exitGate": gate(HUMAN)})
    [run] = kata.start()
    assert notified().code == 3
    [said] = service.said()
    assert said.startswith("Waits for you. ")
    assert stops(kata, run) == [("drive-ended", "1 waiting")]


def test_the_driver_tells_of_a_workers_question(kata, desk, notified, service, user_file):
    user_file.write_text(service.address)
    [run] = kata.start()
    desk.plan(run, {"kata": "ask {run} Which?"})
    assert notified().code == 3
    [said] = service.said()
    assert said.startswith("Waits for you. ") and "Which?" in said


def test_an_agents_text_is_masked_defused_and_shortened(kata, service, user_file):
    [run] = kata.start()
    user_file.write_text(service.address)
    reason = f"@everyone <!here>\n[a](b) {service.address} ghp_{'a' * 36} {'long ' * 200}"
    assert kata.process("run", "fail", run, "--reason", reason).code == 0
    [said] = service.said()
    assert said.startswith("Failed. @\u200beveryone <\u200b!here> [a]\u200b(b) [redacted] [redacted] long")
    assert said.endswith("…") and len(said) < 320


def test_bad_refusing_and_hanging_addresses_only_warn(kata, notified, service):
    kata.start("One", "Two")
    with socket.socket() as refusing, socket.create_server(("127.0.0.1", 0)) as hanging:
        refusing.bind(("127.0.0.1", 0))
        dead = [f"{address_of(one.getsockname()[1])}?rto=600" for one in (refusing, hanging)]
        result = notified(" ".join([f"nonsense://{SECRET}", *dead, service.address]))
    assert result.code == 0
    assert service.said() == ["Completed.", "Completed.", "The drive ended: 2 completed"]
    assert result.err.count("warning: Apprise can't use address 1 in KATA_NOTIFY_URLS") == 1
    for number in (2, 3):
        assert f"warning: A notification to address {number} in KATA_NOTIFY_URLS was refused" in result.err
    assert SECRET not in result.out + result.err


@pytest.mark.parametrize("count", [0, 2])
def test_apprise_is_missed_only_if_there_are_addresses(kata, service, user_file, count):
    [run] = kata.start()
    user_file.write_text("\n".join(f"{service.address}{number}" for number in range(count)))
    code = "import sys; sys.modules['apprise'] = None; import kata.__main__"
    argv = [sys.executable, "-c", code, "run", "fail", run, "--reason", "No"]
    done = subprocess.run(argv, cwd=kata.root, capture_output=True, text=True, check=True)
    assert done.stderr.count("warning:") == done.stderr.count("kata-engine[notify]") == min(count, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_file_is_read_however_it_was_saved(user_file, monkeypatch, encoding):
    user_file.write_bytes("a://x/#room  # Café\r\n\r\n# b://old\r\nc://y?to=1,2, d://z,e://w\r\n".encode(encoding))
    assert list(read_addresses()) == ["a://x/#room", "c://y?to=1,2", "d://z", "e://w"]
    monkeypatch.setenv("KATA_NOTIFY_URLS", "")
    assert read_addresses() == {}


def test_addresses_are_masked_and_hidden_from_the_sandbox(user_file, tmp_path, monkeypatch):
    monkeypatch.setenv("KATA_NOTIFY_URLS", "one://first-secret,two://second-secret")
    assert mask_secrets("To two://second-secret now") == "To [redacted] now"
    assert Sandbox(tree=tmp_path).access(user_file) == "hide"


def test_no_other_event_can_be_stored_as_a_stop(kata):
    [run] = kata.start()
    with pytest.raises(InvalidInput):
        kata.project().runs.record_stop(run, "run-completed", reason="Done")


def test_a_project_of_the_fixtures_has_no_addresses(service, user_file, tmp_path):
    user_file.write_text(service.address)
    test = "def test(make_project): p = make_project('A'); p.runs.fail(p.runs.all()[0].id, reason='No')"
    (tmp_path / "test_it.py").write_text(test)
    subprocess.run([sys.executable, "-m", "pytest", "-p", "kata.testing"], cwd=tmp_path, check=True)
    assert service.received == []


def test_a_trials_replays_send_nothing(bare, service, user_file):
    git(bare.root, "init", "-b", "main")
    bare.write("run.sh", "for test in tests/*; do sh $test || exit 1; done")
    for number in range(4):
        bare.write(f"feature-{number}", "Here")
        bare.write(f"tests/test-{number}", f"test -e feature-{number}")
        git(bare.root, "add", "--all")
        git(bare.root, "commit", "-m", f"Add feature {number}")
    bare.json("init", "--test-command", "sh run.sh")
    bare.json("method", "mine")
    candidate = bare.write("../candidate/prompts/quick-change.md", "Think. {{betPrompt}}").parents[1]
    user_file.write_text(service.address)
    worker = f"touch {bare.root / 'replayed'}"
    result = bare.process("method", "trial", candidate, "--exec", worker, "--attempts", 1, "--no-sandbox")
    assert result.code == 0, result.err
    assert (bare.root / "replayed").exists()
    assert service.received == []
