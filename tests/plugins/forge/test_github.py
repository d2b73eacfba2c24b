import time

import httpx2
import pytest

from kata import KataError, NotFound
from kata_plugins.forge.api import Connection, Job
from kata_plugins.forge.github import GitHub
from support.cli import git
from support.github import REPOSITORY, TOKEN, loopback_github
from support.loopback import Reply, serving
from support.openapi import Violation, description, needs_description

pytestmark = needs_description
COMMIT = "c" * 40
LINE = {"path": "cart.py", "line": 7, "body": "Round this."}


@pytest.fixture(params=["github.com", "enterprise"])
def hub(request, tmp_path):
    with loopback_github(tmp_path, request.param) as hub:
        yield hub


@pytest.fixture
def forge(hub):
    return GitHub(Connection(hub.api_url, TOKEN), REPOSITORY)


def add_branch(hub, name, *parents):
    tree = git(hub.bare, "hash-object", "-w", "-t", "tree", "/dev/null")
    commit = git(hub.bare, "commit-tree", tree, "-m", name, *(f"-p{parent}" for parent in parents))
    git(hub.bare, "branch", name, commit)
    return commit


def graphql_requests(hub):
    return sum(path == "/api/graphql" for _, path, _ in hub.seen)


@pytest.mark.parametrize(
    ("method", "path", "query", "body", "fault"),
    [
        ("GET", "/pull/1", {}, None, "is not described"),
        ("DELETE", "/pulls/1", {}, None, "is not described"),
        ("GET", "/pulls/one", {}, None, "not of type 'integer'"),
        ("GET", "/pulls", {"limit": "50"}, None, "no parameter limit"),
        ("GET", "/pulls", {"state": "merged"}, None, "not one of"),
        ("POST", "/pulls", {}, {"head": "a", "title": "A"}, "'base' is a required property"),
        ("PATCH", "/pulls/1", {}, {"body": None}, "not of type 'string'"),
        ("PATCH", "/pulls/1", {}, {"target": "main"}, "target.* is not described"),
    ],
)
def test_the_description_refuses_a_wrong_request(method, path, query, body, fault):
    with pytest.raises(Violation, match=fault):
        description("github.com").check_request(method, f"/repos/{REPOSITORY}{path}", query, body)


@pytest.mark.parametrize(
    ("status", "body", "fault"),
    [
        (200, {"state": "merged"}, "not one of"),
        (200, {"head": {"sha": None}}, r"head\.sha: None is not of type"),
        (200, {"merge_sha": "a"}, "merge_sha.* is not described"),
        (201, {}, "never answers 201"),
    ],
)
def test_the_description_refuses_a_wrong_reply(status, body, fault):
    operation, _ = description("github.com").check_request("GET", f"/repos/{REPOSITORY}/pulls/1", {}, None)
    with pytest.raises(Violation, match=fault):
        description("github.com").checked_reply(operation, status, body)


@pytest.mark.parametrize(("path", "fault"), [("issues/1?page=1", "no parameter page"), ("issues/1", "title: 5 is not")])
def test_a_violation_at_the_server_fails_the_test_even_if_the_client_ignores_it(tmp_path, path, fault):
    with pytest.raises(AssertionError), loopback_github(tmp_path) as hub:
        hub.open_issue(5, "")
        url = f"{hub.api_url}/repos/{REPOSITORY}/{path}"
        httpx2.get(url, headers={"authorization": f"Bearer {TOKEN}"}, trust_env=False)
    assert ("Violation" in hub.faults[0], fault in hub.faults[0]) == (True, True)


def test_it_reads_the_default_branch(forge):
    assert forge.default_branch() == "main"


def test_only_admins_and_writers_can_write(hub, forge):
    hub.permissions["helper[bot]"] = "none"
    users = ["maria", "kata", "stranger", "helper[bot]", "ghost"]
    assert [user for user in users if forge.can_write(user)] == ["maria", "kata"]


def test_it_reads_an_issue_and_its_comments_even_from_deleted_users(hub, forge):
    number = hub.open_issue("Totals are off", None, author=None)
    hub.comment(number, "maria", "By a cent.")
    hub.comment(number, None, "Same here.")
    issue = forge.issue(number)
    assert (issue.title, issue.body, issue.author) == ("Totals are off", "", "ghost")
    assert issue.url == f"{hub.url}/acme/shop/issues/1"
    assert [(c.author, c.text) for c in forge.issue_comments(number)] == [
        ("maria", "By a cent."),
        ("ghost", "Same here."),
    ]


def test_a_pull_request_a_missing_number_and_a_transferred_issue_are_not_issues(hub, forge):
    pull, moved = hub.open_pull("work"), hub.open_issue("Moved", "")
    hub.issues[moved]["html_url"] = f"{hub.url}/acme/other/issues/{moved + 5}"
    hub.issues[moved]["number"] += 5
    for number, message in ((pull, "is a pull request"), (99, "found nothing"), (moved, "has moved to .*/other/")):
        with pytest.raises(NotFound, match=message):
            forge.issue(number)


def test_a_request_is_opened_changed_and_seen_to_merge(hub, forge):
    root = add_branch(hub, "main")
    head = add_branch(hub, "kata/work", root)
    opened = forge.open_request(branch="kata/work", base="first", title="Round totals", body="Why")
    assert (opened.state, opened.author, opened.head, opened.merge_commit) == ("open", "kata", head, None)
    assert forge.request(opened.number) == opened
    forge.update_request(opened.number, base="main")
    assert forge.request(opened.number) == opened.replace(base="main")
    forge.update_request(opened.number, body="")
    commit = hub.squash(opened.number)
    merged = opened.replace(base="main", body="", state="merged", merge_commit=commit)
    assert forge.request(opened.number) == forge.find_request("kata/work") == merged


def test_what_others_do_to_a_request_is_seen_at_the_next_look(hub, forge):
    first = add_branch(hub, "work")
    number = hub.open_pull("work")
    assert forge.request(number).head == first
    pushed = add_branch(hub, "theirs", first)
    git(hub.bare, "branch", "--force", "work", pushed)
    assert forge.request(number).head == pushed
    hub.edit(number, base="release")
    assert forge.request(number).base == "release"
    hub.edit(number, state="closed")
    assert forge.request(number).state == "closed"


def test_a_second_request_from_a_branch_is_refused_with_githubs_reason(hub, forge):
    hub.open_pull("work")
    with pytest.raises(KataError, match="422: Validation Failed: A pull request already exists"):
        forge.open_request(branch="work", base="main", title="Again", body="")


def test_it_finds_the_newest_request_from_a_branch_and_none_from_a_fork(hub, forge):
    assert forge.find_request("a+b") is None
    older, newer = hub.open_pull("a+b"), hub.open_pull("a+b")
    hub.pulls[older]["state"] = hub.pulls[newer]["state"] = "closed"
    hub.open_pull("a+b", source={"id": 2})
    found = forge.find_request("a+b")
    assert (found.number, found.state, found.merge_commit) == (newer, "closed", None)


def test_comments_of_all_kinds_come_oldest_first_without_pending_reviews(hub, forge):
    outdated = {"path": "tax.py", "original_line": 3, "body": "And this."}
    hub.review(1, "maria", "COMMENTED", lines=[LINE, outdated])
    forge.add_comment(1, "Done ✓")
    hub.review(1, "kata", "PENDING", "A draft", lines=[LINE])
    hub.review(1, None, "CHANGES_REQUESTED", "No.")
    comments = forge.comments(1)
    assert [(c.author, c.text, c.path, c.line, c.asks_for_changes) for c in comments] == [
        ("maria", "Round this.", "cart.py", 7, False),
        ("maria", "And this.", "tax.py", 3, False),
        ("kata", "Done ✓", None, None, False),
        ("ghost", "No.", None, None, True),
    ]


def test_comments_of_different_kinds_never_share_an_id(hub, forge):
    review, on_line = hub.review(1, "maria", "COMMENTED", "Hm.", lines=[LINE])
    hub.comment(1, "maria", "Hm.")
    on_line["id"] = hub.conversation[1][0]["id"] = review["id"]
    assert len({comment.id for comment in forge.comments(1)}) == 3


@pytest.mark.parametrize(
    ("author", "state", "stands"),
    [
        ("maria", "APPROVED", False),
        ("maria", "DISMISSED", False),
        ("maria", "COMMENTED", True),
        ("li", "APPROVED", True),
    ],
)
def test_a_request_for_changes_stands_until_its_author_approves(hub, forge, author, state, stands):
    hub.review(1, "maria", "CHANGES_REQUESTED", "No.")
    hub.review(1, author, state)
    assert [comment.asks_for_changes for comment in forge.comments(1)] == [stands]


def test_a_dismissed_review_and_its_line_comments_are_resolved(hub, forge):
    review, _ = hub.review(1, "maria", "CHANGES_REQUESTED", "No.", lines=[LINE])
    assert [c.is_resolved for c in forge.comments(1)] == [False, False]
    review["state"] = "DISMISSED"
    assert [(c.is_resolved, c.asks_for_changes) for c in forge.comments(1)] == [(True, False), (True, False)]


def test_a_resolved_thread_includes_its_replies_on_any_page(hub, forge):
    *_, last = hub.review(1, "maria", "COMMENTED", lines=[LINE] * 101)
    hub.review(1, "kata", "COMMENTED", lines=[LINE | {"in_reply_to_id": last["id"]}])
    hub.resolved.add(last["id"])
    assert [comment.is_resolved for comment in forge.comments(1)] == [False] * 100 + [True, True]


def test_threads_are_read_again_only_after_a_new_word_or_a_long_while(hub, forge, monkeypatch):
    hub.comment(1, "maria", "Looking.")
    forge.comments(1)
    assert graphql_requests(hub) == 0
    _, first = hub.review(1, "maria", "COMMENTED", lines=[LINE])
    assert (forge.comments(1) == forge.comments(1), graphql_requests(hub)) == (True, 1)
    hub.resolved.add(first["id"])
    hub.review(1, "maria", "CHANGES_REQUESTED")
    assert [comment.is_resolved for comment in forge.comments(1)] == [False, True, False]
    hub.resolved.clear()
    monotonic = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 900)
    assert [comment.is_resolved for comment in forge.comments(1)] == [False, False, False]


@pytest.mark.parametrize(("kind", "code"), [("RATE_LIMITED", "forge-unreachable"), ("FORBIDDEN", "forge-refused")])
def test_an_error_from_graphql_is_not_taken_for_open_threads(hub, kind, code):
    hub.review(1, "maria", "COMMENTED", lines=[LINE])
    refusal = Reply({"errors": [{"type": kind, "message": "Not now."}]})
    with serving(lambda request: refusal if request.method == "POST" else hub.answer(request)) as url:
        forge = GitHub(Connection(f"{url}/api/v3", TOKEN), REPOSITORY)
        with pytest.raises(KataError, match="Not now") as raised:
            forge.comments(1)
    assert raised.value.code == code


def test_a_comment_after_a_full_page_is_seen(hub, forge):
    for number in range(100):
        hub.comment(1, "maria", str(number))
    assert len(forge.comments(1)) == 100
    hub.comment(1, "maria", "One more.")
    assert forge.comments(1)[100].text == "One more."


def test_jobs_are_check_runs_and_statuses(hub, forge):
    for conclusion in ("success", "skipped", "neutral", "failure", "timed_out", "cancelled", "action_required", None):
        hub.check(COMMIT, conclusion or "running", conclusion)
    for state in ("success", "pending", "failure", "error"):
        hub.set_status(COMMIT, f"ci/{state}", state)
    states = {job.name: job.state for job in forge.jobs(COMMIT)}
    assert {name for name in states if states[name] == "failed"} == {"failure", "timed_out", "ci/failure", "ci/error"}
    assert {name for name in states if states[name] == "passed"} == {"success", "skipped", "neutral", "ci/success"}
    assert len(states) == 12


@pytest.mark.parametrize(("workflow", "state"), [(1, "passed"), (2, "failed")])
def test_a_later_pass_replaces_a_failure_of_the_same_workflow_only(hub, forge, workflow, state):
    hub.check(COMMIT, "test", "failure", workflow=1)
    hub.check(COMMIT, "test", "success", workflow=workflow)
    assert [(job.name, job.state) for job in forge.jobs(COMMIT)] == [("test", state)]


def test_an_actions_log_is_fetched_from_another_host_without_the_token(hub, forge):
    hub.check(COMMIT, "test", "failure", log="\ufeffFAILED test_total\n")
    [job] = forge.jobs(COMMIT)
    assert forge.log(job) == "FAILED test_total\n"
    assert [request.headers["authorization"] for request in hub.log_requests] == [None]


def test_other_ci_gives_a_summary_and_no_log(hub, forge):
    output = {"title": "2 problems", "summary": "Unused import."}
    hub.check(COMMIT, "lint", "failure", app={"id": 7, "slug": "linter"}, output=output)
    hub.set_status(COMMIT, "build", "error", description="Out of disk.", target_url="https://ci.example.invalid/1")
    build, lint = forge.jobs(COMMIT)
    assert (build.summary, build.url, forge.log(build)) == ("Out of disk.", "https://ci.example.invalid/1", "")
    assert (lint.summary, forge.log(lint), hub.log_requests) == ("2 problems\nUnused import.", "", [])


@pytest.mark.parametrize("status", [403, 404, 410])
def test_a_log_that_is_forbidden_missing_or_expired_is_empty(status):
    with serving(lambda _: Reply({"message": "No."}, status)) as url:
        assert GitHub(Connection(url, TOKEN), REPOSITORY).log(Job(name="test", state="failed", log_id="1")) == ""
