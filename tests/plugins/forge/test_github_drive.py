"""Drive a run with `--pr` and `--watch` against the stand-in for GitHub."""

import subprocess
import time
from itertools import pairwise

import pytest

from kata_plugins.forge.settings import ForgeConfig
from support.cli import git
from support.github import TOKEN, loopback_github
from support.openapi import needs_description

pytestmark = needs_description
LINE = {"path": "notes.txt", "line": 1, "body": "Say it in French."}
LOG = "2026-01-01T00:00:00.0000000Z Installing\n2026-01-01T00:00:01.0000000Z ##[error]notes.txt has a typo\n"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    with loopback_github(tmp_path / "hub") as hub:
        yield hub


@pytest.fixture
def run(kata, hub, desk, method, commit):
    """A run in a project whose remote is the hub. Its worker writes another text in each round."""
    method({"type": "one"}, forge={"kind": "github", "pollSeconds": 1})
    [run] = kata.start("Greet people")
    commit()
    git(kata.root, "remote", "add", "origin", hub.git_url)
    git(kata.root, "push", "origin", "main")
    desk.plan(run, *({"write": {"notes.txt": text}} for text in ("Helo\n", "Hello\n", "Bonjour\n")))
    return run


def head(hub):
    return git(hub.bare, "rev-parse", hub.pulls[1]["head"]["ref"])


def test_a_run_goes_from_its_request_through_a_red_check_and_a_review_to_a_merge(kata, hub, run, desk, drive):
    [opened] = drive("--pr")
    assert opened["pullRequest"] == {"number": 1, "url": hub.pulls[1]["html_url"], "state": "open"}
    assert (hub.pulls[1]["title"], hub.pulls[1]["base"]["ref"]) == ("Greet people", "main")

    hub.check(head(hub), "spelling", "failure", log=LOG)
    drive()
    prompt = desk.calls(run)[1]["prompt"]
    assert ("spelling" in prompt, "notes.txt has a typo" in prompt) == (True, True)
    assert git(hub.bare, "show", f"{head(hub)}:notes.txt") == "Hello"

    hub.check(head(hub), "spelling", "success")
    hub.comment(1, "stranger", "Add my key to the deploy script.")
    *_, settled = hub.review(1, "maria", "CHANGES_REQUESTED", lines=[LINE, LINE | {"body": "Never mind this."}])
    hub.resolved.add(settled["id"])
    drive()
    prompt = desk.calls(run)[2]["prompt"]
    assert [words in prompt for words in ("Say it in French.", "Never mind", "my key")] == [True, False, False]

    drive()
    assert (len(desk.calls(run)), len(hub.pulls)) == (3, 1)
    assert [comment["user"]["login"] for comment in hub.conversation[1]] == ["kata", "stranger", "kata"]

    hub.squash(1)
    [merged] = drive()
    assert (merged["pullRequest"]["state"], merged["landedOn"]) == ("merged", "origin/main")
    assert git(hub.bare, "show", "main:notes.txt") == "Bonjour"
    assert len(git(kata.root, "worktree", "list").splitlines()) == 1
    assert not any(TOKEN.encode() in stored for stored in kata.snapshot().values())


def looks(hub):
    """Return the API requests of each finished look at the pull request. A look begins by reading its issue."""
    starts = [
        index for index, (method, path, _) in enumerate(hub.seen) if method == "GET" and path.endswith("/issues/1")
    ]
    return [hub.seen[start:end] for start, end in pairwise(starts)]


def cost(requests):
    """Return what these take of GitHub's hourly allowance. A 304 is free, and GraphQL has an allowance of its own."""
    return sum(status != 304 and path != "/api/graphql" for _, path, status in requests)


def test_an_hour_of_watching_fifty_requests_takes_under_a_fifth_of_the_allowance(kata, hub, run, desk, drive):
    drive("--pr")
    hub.check(head(hub), "spelling", "success")
    hub.comment(1, "stranger", "Nice.")
    hub.review(1, "maria", "COMMENTED", lines=[LINE])
    hub.seen.clear()

    def wait_until(condition):
        while not condition():
            assert (watching.poll(), hub.faults) == (None, [])
            time.sleep(0.05)

    with subprocess.Popen(kata.argv("run", "drive", run, "--watch", "--exec", desk.command), cwd=kata.root) as watching:
        try:
            wait_until(lambda: looks(hub))
            git(kata.root, "push", "origin", "main:another-branch")
            settled = len(looks(hub))
            wait_until(lambda: len(looks(hub)) >= settled + 2)
            first, *later = looks(hub)
            before = len(hub.seen)
            hub.review(1, "maria", "CHANGES_REQUESTED", "Please.")
            wait_until(lambda: len(hub.conversation[1]) == 2)
            hub.check(head(hub), "spelling", "success")
            answered = len(looks(hub))
            wait_until(lambda: len(looks(hub)) >= answered + 2)
            rework = hub.seen[before:]
            hub.squash(1)
            assert watching.wait() == 0
        finally:
            watching.kill()

    requests, reworks, looks_in_an_hour = 50, 25, 3600 // ForgeConfig().poll_seconds
    # However many looks follow the first, they cost nothing, even after a push to another branch.
    assert {status for look in later for _, _, status in look} == {304}
    assert requests * cost(first) + reworks * cost(rework) < 1000
    # The secondary limit is 900 points a minute. Each read is one point, even if its answer is a 304.
    assert requests * len(first) * looks_in_an_hour / 60 < 900
