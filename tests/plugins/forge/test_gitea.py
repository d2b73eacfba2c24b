"""Each method of the `Forge` for Gitea, against a real server and with the token of a plain collaborator."""

import functools

import httpx2
import pytest

from kata import KataError, NotFound
from kata_plugins.forge.connection import Connection
from kata_plugins.forge.gitea import Gitea
from support.fleet import wait_until
from support.gitea import PASSWORD, Repository, needs_gitea, server

pytestmark = needs_gitea
CODE = "one\ntwo\nthree\n"
WORKFLOW = """
name: CI
on: [push, pull_request]
jobs:
  lint: {runs-on: here, steps: [{run: make lint}]}
  test: {runs-on: here, steps: [{run: make test}]}
"""


@functools.cache
def token_of(user, *more_scopes):
    """Return a token that has only the scopes which the docs ask for."""
    return server().new_token(user, "write:repository", "write:issue", *more_scopes)


def forge_of(name, user="bot", *more_scopes):
    return Gitea(Connection(server().api_url, token_of(user, *more_scopes)), name)


@pytest.fixture
def repo():
    return Repository()


@pytest.fixture
def forge(repo):
    return forge_of(repo.name)


@pytest.fixture
def number(repo):
    """An open request from the branch `kata/work`."""
    repo.commit("kata/work", {"code.txt": CODE, "README.md": "New.\n"}, start="main", user="bot")
    return repo.open_request("kata/work")


def in_browser(repo, path, user="reviewer", /, **form):
    """Submit one of the repository's forms, for what the API can't do."""
    with httpx2.Client(trust_env=False, timeout=60) as browser:
        browser.post(f"{repo.server.url}/user/login", data={"user_name": user, "password": PASSWORD})
        browser.get(repo.web_url)
        reply = browser.post(repo.web_url + path, data={"_csrf": browser.cookies.get("_csrf", ""), **form})
        assert reply.status_code == 200, reply.text


def said(forge, number):
    return {comment.text: (comment.asks_for_changes, comment.is_resolved) for comment in forge.comments(number)}


ASKS, OPEN, RESOLVED = (True, False), (False, False), (False, True)


def test_the_default_branch_is_the_servers(repo, forge):
    repo.commit("trunk", {"a": "a"}, start="main")
    repo.api("owner", "PATCH", "", default_branch="trunk")
    assert forge.default_branch() == "trunk"


@pytest.mark.parametrize("asker", ["bot", "owner"])
def test_the_owner_and_collaborators_who_write_have_write_access(repo, asker):
    forge = forge_of(repo.name, asker)
    everyone = ["owner", "bot", "reviewer", "stranger", "Ghost", "no/such?user"]
    assert list(filter(forge.can_write, everyone)) == ["owner", "bot", "reviewer"]
    repo.api("owner", "PUT", "/collaborators/reviewer", permission="read")
    assert not forge.can_write("reviewer")


def test_in_an_organization_a_team_that_only_reads_has_no_write_access():
    api, organization = server().api, "company"
    api("owner", "POST", "/orgs", username=organization)
    api("owner", "POST", f"/orgs/{organization}/repos", name="code", private=True)

    def add_team(name, code, *members):
        units = {"repo.code": code, "repo.pulls": code, "repo.issues": "write", "repo.wiki": "read"}
        fields = {"name": name, "permission": "read", "units_map": units, "includes_all_repositories": True}
        team = api("owner", "POST", f"/orgs/{organization}/teams", **fields)
        for member in members:
            api("owner", "PUT", f"/teams/{team['id']}/members/{member}")

    def writers(asker):
        forge = forge_of(f"{organization}/code", asker, "read:organization", "read:user")
        return list(filter(forge.can_write, ["owner", "bot", "reviewer", "stranger"]))

    add_team("developers", "write", "bot", "reviewer")
    assert writers("bot") == ["owner", "bot", "reviewer"]
    add_team("support", "read", "stranger")
    assert writers("bot") == writers("owner") == ["owner", "bot", "reviewer"]


def test_an_issue_comes_with_all_its_comments(repo, forge):
    number = repo.open_issue("Crash on ünïcode", "It fails.\r\n\r\nAlways.")
    for count in range(55):
        repo.comment(number, f"Me too {count}", user="stranger")
    issue = forge.issue(number)
    assert (issue.title, issue.body, issue.author) == ("Crash on ünïcode", "It fails.\r\n\r\nAlways.", "reviewer")
    assert issue.url == f"{repo.web_url}/issues/{number}"
    comments = forge.issue_comments(number)
    assert [(c.author, c.text) for c in comments] == [("stranger", f"Me too {count}") for count in range(55)]


def test_a_request_is_no_issue_and_a_missing_number_is_not_found(forge, number):
    with pytest.raises(NotFound, match="is a pull request"):
        forge.issue(number)
    for read in (forge.issue, forge.request):
        with pytest.raises(NotFound):
            read(99)


def test_a_request_is_opened_once_and_changed(repo, forge):
    repo.commit("below", {"a": "a"}, start="main")
    tip = repo.commit("kata/top", {"b": "b"}, start="below")
    assert forge.find_request("kata/top") is None
    opened = forge.open_request(branch="kata/top", base="below", title="Add b", body="Why.")
    assert opened == forge.request(opened.number) == forge.find_request("kata/top")
    assert (opened.state, opened.author, opened.base, opened.head, opened.body) == ("open", "bot", "below", tip, "Why.")
    with pytest.raises(KataError, match="already exists"):
        forge.open_request(branch="kata/top", base="below", title="Add b", body="Why.")

    forge.update_request(opened.number, base="main")
    assert forge.request(opened.number) == opened.replace(base="main")
    forge.update_request(opened.number, body="Because.")
    assert forge.request(opened.number) == opened.replace(base="main", body="Because.")
    assert repo.request(opened.number)["title"] == "Add b"


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "rebase-merge", "fast-forward-only"])
def test_a_merged_request_is_found_after_its_branch_is_deleted(repo, forge, number, method):
    tip = repo.tip("kata/work")
    repo.merge(number, method)
    assert repo.tip("kata/work") is None
    merged = forge.find_request("kata/work")
    assert merged == forge.request(number)
    assert (merged.state, merged.head, merged.merge_commit) == ("merged", tip, repo.tip("main"))


def test_the_newest_request_of_a_branch_is_found_and_not_a_forks(repo, forge, number):
    repo.close(number)
    closed = forge.find_request("kata/work")
    assert (closed.number, closed.state, closed.merge_commit) == (number, "closed", None)
    second = repo.open_request("kata/work")
    repo.api("stranger", "POST", "/forks", name=repo.name.partition("/")[2])
    repo.open_request("stranger:kata/work", user="stranger")
    assert forge.find_request("kata/work").number == second


def test_old_requests_are_found_without_reading_the_whole_history(repo, forge, number, monkeypatch):
    monkeypatch.setattr("kata_plugins.forge.gitea._PAGE_SIZE", 1)
    for branch in ("stacked", "newer", "newest"):
        repo.commit(branch, {branch: "text"}, start="kata/work")
    stacked = repo.open_request("stacked", base="kata/work")
    repo.close(number)
    repo.close(repo.open_request("newer", base="kata/work"))
    repo.open_request("newest")
    assert forge.find_request("kata/work").number == number
    assert forge.find_request("stacked").number == stacked
    assert forge.find_request("newer") is None


def test_comments_reviews_and_comments_on_lines_come_together(repo, forge, number):
    forge.add_comment(number, "Ready.")
    repo.review(number, "REQUEST_CHANGES", "Not yet.", [("code.txt", 3, "Rename."), ("code.txt", 1, "Why?")])
    removed = [{"path": "README.md", "old_position": 1, "body": "Keep this."}]
    repo.api("stranger", "POST", f"/pulls/{number}/reviews", event="COMMENT", comments=removed)
    comments = forge.comments(number)
    assert comments[0].text == "Ready."
    assert {(c.author, c.text, c.path, c.line, c.asks_for_changes) for c in comments} == {
        ("bot", "Ready.", None, None, False),
        ("reviewer", "Not yet.", None, None, True),
        ("reviewer", "Rename.", "code.txt", 3, False),
        ("reviewer", "Why?", "code.txt", 1, False),
        ("stranger", "Keep this.", "README.md", 1, False),
    }
    assert len({c.id for c in comments}) == 5
    assert all(c.url.startswith(f"{repo.web_url}/pulls/{number}") for c in comments)


def test_a_review_that_is_not_submitted_is_left_out_even_for_an_administrator(repo, number):
    repo.api("bot", "POST", f"/pulls/{number}/requested_reviewers", reviewers=["owner"])
    repo.review(number, "PENDING", "A draft.", [("code.txt", 1, "Hm.")])
    assert forge_of(repo.name).comments(number) == forge_of(repo.name, "owner").comments(number) == []


def test_a_request_for_changes_stands_through_a_push_and_more_reviews_until_its_author_approves(repo, forge, number):
    repo.review(number, "REQUEST_CHANGES", "First.", [("code.txt", 2, "Here.")])
    repo.commit("kata/work", {"code.txt": "one\n2\nthree\n"}, user="bot")
    wait_until(lambda: repo.api("owner", "GET", f"/pulls/{number}/reviews")[0]["stale"])
    repo.review(number, "COMMENT", "Also.")
    repo.review(number, "REQUEST_CHANGES", "Second.")
    repo.review(number, "APPROVED", user="owner")
    assert said(forge, number) == {"First.": ASKS, "Here.": OPEN, "Also.": OPEN, "Second.": ASKS}
    repo.review(number, "APPROVED")
    assert said(forge, number) == {"First.": OPEN, "Here.": OPEN, "Also.": OPEN, "Second.": OPEN}


def test_a_dismissed_review_is_resolved_with_its_comments(repo, forge, number):
    review = repo.review(number, "REQUEST_CHANGES", "No.", [("code.txt", 2, "Here.")])
    repo.api("owner", "POST", f"/pulls/{number}/reviews/{review}/dismissals", message="Out of scope.")
    assert said(forge, number) == {"No.": RESOLVED, "Here.": RESOLVED}


def test_a_resolved_thread_is_resolved_with_its_replies(repo, forge, number):
    review = repo.review(number, "REQUEST_CHANGES", "Two.", [("code.txt", 1, "Settled."), ("code.txt", 2, "Open.")])
    place = {"origin": "timeline", "side": "proposed", "path": "code.txt", "line": 1}
    reply = {"content": "Agreed.", "reply": review, "single_review": "true"}
    in_browser(repo, f"/pulls/{number}/files/reviews/comments", "stranger", **place, **reply)
    first = next(c for c in forge.comments(number) if c.text == "Settled.").id.removeprefix("line-")
    in_browser(repo, "/issues/resolve_conversation", origin="timeline", action="Resolve", comment_id=first)
    assert said(forge, number) == {"Two.": ASKS, "Settled.": RESOLVED, "Agreed.": RESOLVED, "Open.": OPEN}
    assert [c.author for c in forge.comments(number) if c.text == "Agreed."] == ["stranger"]


def test_reviews_are_read_past_the_first_page(repo, forge, number):
    repo.review(number, "PENDING", "A draft, which is counted and not listed.", user="stranger")
    for count in range(52):
        repo.review(number, "COMMENT", f"Thought {count}")
    assert [comment.text for comment in forge.comments(number)] == [f"Thought {count}" for count in range(52)]


def test_each_check_has_its_newest_status_past_the_first_page(repo, forge):
    tip = repo.tip("main")
    assert forge.jobs(tip) == []
    for state in ("pending", "success", "failure", "error", "warning", "skipped"):
        repo.set_status(tip, state, f"It is {state}.", name=state, url="https://ci.example.invalid/1")
    for state in ["failure"] * 55 + ["success"]:
        repo.set_status(tip, state, name="retried")
    jobs = {job.name: job for job in forge.jobs(tip)}
    assert {name: job.state for name, job in jobs.items()} == {
        **dict.fromkeys(["success", "skipped", "retried"], "passed"),
        **dict.fromkeys(["failure", "error"], "failed"),
        **dict.fromkeys(["pending", "warning"], "pending"),
    }
    failed = jobs["failure"]
    assert (failed.summary, failed.url, forge.log(failed)) == ("It is failure.", "https://ci.example.invalid/1", "")


class Runner:
    """Takes the repository's Actions jobs as a runner does, and reports a result without running them."""

    def __init__(self, repo):
        self._server, self._login = repo.server, {}
        token = repo.api("owner", "POST", "/actions/runners/registration-token")["token"]
        runner = self._call("Register", name="runner", token=token, labels=["here"])["runner"]
        self._login = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def _call(self, method, **body):
        return self._server.send("POST", f"/api/actions/runner.v1.RunnerService/{method}", body, self._login)

    def finish_next(self, results):
        task = wait_until(lambda: self._call("FetchTask", tasksVersion=0).get("task"))
        name = task["context"]["job"]
        rows = [{"time": "2026-01-01T00:00:00Z", "content": f"The output of {name}."}]
        self._call("UpdateLog", taskId=task["id"], index=0, rows=rows, noMore=True)
        state = {"id": task["id"], "result": f"RESULT_{results[name]}", "stoppedAt": "2026-01-01T00:00:01Z"}
        self._call("UpdateTask", state=state)


def test_an_actions_job_has_one_name_for_all_events_and_a_log_for_the_owner(repo, forge):
    runner = Runner(repo)
    tip = repo.commit("work", {".gitea/workflows/ci.yml": WORKFLOW}, start="main")
    repo.open_request("work")
    for _ in range(4):
        runner.finish_next({"lint": "CANCELLED", "test": "FAILURE"})
    lint, test = forge.jobs(tip)
    assert [(job.name, job.state) for job in (lint, test)] == [("CI / lint", "pending"), ("CI / test", "failed")]
    assert test.url.startswith(f"{repo.web_url}/actions/runs/")
    assert "The output of test." in forge_of(repo.name, "owner").log(test)
    assert forge.log(test) == ""
