"""One drive with `--watch` follows pull requests on a real Gitea."""

import select
import socket
import socketserver
from contextlib import contextmanager, suppress
from threading import Thread

import pytest

from support.cli import git
from support.gitea import Repository, needs_gitea
from support.watching import watching

pytestmark = needs_gitea


@pytest.fixture
def hosted(kata, method, commit, monkeypatch):
    method({"type": "one"}, forge={"kind": "gitea", "pollSeconds": 0.2})
    commit()
    repository = Repository(kata.root)
    monkeypatch.setenv("GITEA_TOKEN", repository.server.tokens["bot"])
    return repository


class _Relay(socketserver.BaseRequestHandler):
    """Passes a connection on to Gitea, or drops it while the server `is_down`."""

    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.gitea_port)) as gitea:
            other = {self.request: gitea, gitea: self.request}
            while True:
                side = select.select(list(other), [], [])[0][0]
                data = side.recv(65536)
                if not data:
                    return
                if self.server.is_down:
                    self.server.dropped += 1
                    return
                other[side].sendall(data)


@contextmanager
def relay_to(port):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as relay:
        relay.daemon_threads, relay.gitea_port, relay.is_down, relay.dropped = True, port, False, 0
        Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


def watch_cycle(kata, desk, *options):
    return watching(kata, "cycle", "drive", "latest", "--exec", desk.command, "--pr", *options)


def events(kata, run):
    return [event.type for event in kata.project().runs.events(run)]


def test_one_drive_goes_through_a_question_a_review_and_the_merges_of_a_stack(kata, desk, hosted):
    kata.json("cycle", "new")
    kata.json("cycle", "add-bet", "latest", "Base", "--gyo", "build")
    kata.json("cycle", "add-bet", "latest", "Top", "--gyo", "build", "--after", "Base")
    base, top = [started["runId"] for started in kata.json("cycle", "start", "latest")["runs"]]
    desk.plan(base, {"kata": "ask {run} Which?"}, {"write": {"base.txt": "red\n"}}, {"write": {"base.txt": "blue\n"}})
    desk.plan(top, {"write": {"top.txt": "top\n"}})
    with watch_cycle(kata, desk) as watcher:
        watcher.says("--note ANSWER")
        [question] = kata.project().gates.pending(run=base)
        kata.json("approve", question.gate_id, "--run", base, "--note", "A colour")

        watcher.says("Top: completed.")
        lower, upper = hosted.requests()
        assert (lower["base"]["ref"], upper["base"]["ref"]) == ("main", lower["head"]["ref"])
        hosted.review(lower["number"], "REQUEST_CHANGES", "Not yet.", [("base.txt", 1, "Make it blue.")])
        watcher.until(lambda: hosted.comments(lower["number"], by="bot"))

        hosted.merge(lower["number"], delete_branch=False)
        watcher.until(lambda: hosted.request(upper["number"])["base"]["ref"] == "main")
        hosted.merge(upper["number"])
        assert watcher.exit_code() == 0, watcher.output
        assert watcher.output.count("--note ANSWER") == 1

    assert (len(desk.calls(base)), len(desk.calls(top))) == (3, 1)
    assert "Make it blue." in desk.calls(base)[2]["prompt"]
    assert (len(hosted.requests()), len(hosted.comments(lower["number"], by="bot"))) == (2, 1)
    assert [kata.project().runs.get(run).landed_in for run in (base, top)] == ["origin/main"] * 2
    assert [git(kata.root, "show", f"origin/main:{name}") for name in ("base.txt", "top.txt")] == ["blue", "top"]


def test_an_outage_is_said_once_and_a_closed_request_ends_the_drive(kata, desk, hosted):
    [run] = kata.start()
    desk.plan(run, {"write": {"code.txt": "x\n"}})
    with relay_to(hosted.server.port) as relay:
        git(kata.root, "remote", "set-url", "origin", f"http://127.0.0.1:{relay.server_address[1]}/{hosted.name}.git")
        with watch_cycle(kata, desk) as watcher:
            watcher.says("A bet: completed.")
            before = events(kata, run)
            relay.is_down = True
            watcher.until(lambda: relay.dropped >= 8)
            assert events(kata, run) == before
            relay.is_down = False
            hosted.close(hosted.requests()[0]["number"])
            assert watcher.exit_code() == 0, watcher.output
            assert watcher.output.count("Kata tries again") == 1
    assert events(kata, run)[len(before) :] == ["pull-closed", "drive-ended"]


def test_a_request_that_is_out_of_rounds_is_still_followed_in_silence(kata, desk, hosted):
    [run] = kata.start()
    desk.plan(run, {"write": {"code.txt": "x\n"}})
    with watch_cycle(kata, desk, "--rounds", 1) as watcher:
        watcher.says("A bet: completed.")
        number = hosted.requests()[0]["number"]
        hosted.review(number, "REQUEST_CHANGES", "Not yet.")
        watcher.says("kata approve rounds-1")
        before = events(kata, run)
        hosted.merge(number)
        assert watcher.exit_code() == 0, watcher.output
        assert watcher.output.count("A bet: waiting.") == 1, watcher.output
    assert events(kata, run)[len(before) :] == ["gate-withdrawn", "pull-merged", "run-landed", "drive-ended"]
    assert len(desk.calls(run)) == 1


@pytest.mark.parametrize("token", ["", "expired"])
def test_a_missing_or_refused_token_ends_the_drive(kata, desk, hosted, monkeypatch, token):
    [run] = kata.start()
    monkeypatch.setenv("GITEA_TOKEN", token)
    with watch_cycle(kata, desk) as watcher:
        assert watcher.exit_code() == 1
        assert "token" in watcher.output
    assert desk.calls(run) == []
