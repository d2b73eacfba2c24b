"""A repository on github.com or on GitHub Enterprise."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from kata import KataError, NotFound
from kata_plugins.forge.base import Comment, Job, PullRequest
from kata_plugins.forge.connection import Connection
from kata_plugins.forge.rest import JOB_STATES, Json, RestForge, as_comment, author_of, worst_of_each_name

_T = TypeVar("_T")

_THREADS_FRESH_SECONDS = 900
_THREADS_QUERY = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}
"""


@dataclass(frozen=True)
class _Cached(Generic[_T]):
    """This caches a costly answer, with the cheaper replies that change whenever the answer does."""

    fingerprint: object
    value: _T
    read_at: float = field(default_factory=time.monotonic)


class GitHub(RestForge):
    """The `Forge` for GitHub. `repository` is `owner/name`."""

    def __init__(self, connection: Connection, repository: str) -> None:
        super().__init__(connection, repository)
        self._requests: dict[int, _Cached[PullRequest]] = {}
        self._threads: dict[int, _Cached[set[int]]] = {}

    def can_write(self, user: str) -> bool:
        # A comment's `author_association` does not tell, since a member or a collaborator may have read access only.
        try:
            access = self._api.get(f"{self._repo}/collaborators/{quote(user, safe='')}/permission")
        except NotFound:
            return False
        return access["permission"] in ("admin", "write")

    def issue_comments(self, number: int) -> list[Comment]:
        return [as_comment("comment", item) for item in self._api.pages(f"{self._repo}/issues/{number}/comments")]

    def request(self, number: int) -> PullRequest:
        # A pull request's JSON includes the repository's, which changes with a push to any branch. Polling it would
        # seldom get a free 304, so it is read again only when its issue or its commits have changed.
        issue = self._api.get(f"{self._repo}/issues/{number}")
        fingerprint = issue, [commit["sha"] for commit in self._api.pages(f"{self._repo}/pulls/{number}/commits")]
        known = self._requests.get(number)
        if known is None or known.fingerprint != fingerprint or issue["state"] != "open":
            pull = self._api.get(f"{self._repo}/pulls/{number}")
            known = self._requests[number] = _Cached(fingerprint, self._pull_request(pull))
        return known.value

    def find_request(self, branch: str) -> PullRequest | None:
        head = f"{self._owner}:{branch}"
        for pull in self._api.pages(f"{self._repo}/pulls", head=head, state="all", sort="created", direction="desc"):
            # The filter also matches a fork that has the same owner. A deleted fork is null.
            source = pull["head"]["repo"] or {}
            if pull["head"]["ref"] == branch and source.get("id") == pull["base"]["repo"]["id"]:
                return self._pull_request(pull)
        return None

    def recent_requests(self, limit: int) -> list[PullRequest]:
        pulls = self._api.pages(f"{self._repo}/pulls", most=limit, state="all", sort="created", direction="desc")
        return [self._pull_request(pull) for pull in pulls]

    def update_request(self, number: int, *, base: str | None = None, body: str | None = None) -> None:
        super().update_request(number, base=base, body=body)
        self._requests.pop(number, None)

    def comments(self, number: int) -> list[Comment]:
        # Reviews are read first, so that one that is submitted meanwhile is never seen without its line comments.
        reviews = [r for r in self._api.pages(f"{self._repo}/pulls/{number}/reviews") if r["state"] != "PENDING"]
        states = {review["id"]: review["state"] for review in reviews}
        on_lines = self._api.pages(f"{self._repo}/pulls/{number}/comments")
        on_lines = [item for item in on_lines if item["pull_request_review_id"] in (None, *states)]
        conversation = self._api.pages(f"{self._repo}/issues/{number}/comments")
        resolved = self._resolved_threads(number, [*reviews, *on_lines, *conversation]) if on_lines else set()

        dated = [(item["created_at"], as_comment("comment", item)) for item in conversation]
        standing = _standing_requests(reviews)
        for review in reviews:
            asks = review["id"] in standing
            if asks or review["body"]:
                comment = as_comment(
                    "review", review, asks_for_changes=asks, is_resolved=review["state"] == "DISMISSED"
                )
                dated.append((review["submitted_at"], comment))
        for item in on_lines:
            thread = item.get("in_reply_to_id") or item["id"]
            is_resolved = thread in resolved or states.get(item["pull_request_review_id"]) == "DISMISSED"
            # A comment has only its original line once a push has changed that line.
            line = item.get("line") or item.get("original_line")
            dated.append(
                (item["created_at"], as_comment("line", item, path=item["path"], line=line, is_resolved=is_resolved))
            )
        return [comment for _, comment in sorted(dated, key=lambda pair: pair[0])]

    def jobs(self, commit: str) -> list[Job]:
        statuses = self._api.pages(f"{self._repo}/commits/{commit}/status", "statuses")
        return worst_of_each_name([*map(_check_job, self._newest_checks(commit)), *map(_status_job, statuses)])

    def log(self, job: Job) -> str:
        if job.log_id is None:
            return ""
        try:
            return self._api.text(f"{self._repo}/actions/jobs/{job.log_id}/logs")
        except KataError as error:
            # The token may not read logs, or this one is missing or has expired.
            if isinstance(error, NotFound) or (error.code == "forge-refused" and "status" in error.details):
                return ""
            raise

    def _newest_checks(self, commit: str) -> list[Json]:
        """Return a commit's check runs, without those that a later run of the same job has replaced."""
        checks = self._api.pages(f"{self._repo}/commits/{commit}/check-runs", "check_runs")
        states = defaultdict(set)
        for check in filter(_is_from_actions, checks):
            states[check["name"]].add(JOB_STATES.get(check["conclusion"]))
        # Two runs of one name may be one job that ran twice, or jobs of two workflows. It matters if they disagree.
        workflows = {}
        if any(len(found) > 1 for found in states.values()):
            runs = self._api.pages(f"{self._repo}/actions/runs", "workflow_runs", head_sha=commit)
            workflows = {run.get("check_suite_id"): (run["workflow_id"], run["event"]) for run in runs}
        newest = {}
        for check in sorted(checks, key=lambda check: check["id"]):
            app, suite = check["app"] or {}, check["check_suite"] or {}
            newest[check["name"], app.get("id"), workflows.get(suite.get("id"))] = check
        return list(newest.values())

    def _resolved_threads(self, number: int, written: list[Json]) -> set[int]:
        """Return the id of the first comment of each resolved thread.

        Only GraphQL tells this, and it has no conditional requests. So it is asked when something was written on the
        pull request, and otherwise seldom, to notice a thread that was reopened without a word.
        """
        known = self._threads.get(number)
        if known and known.fingerprint == written and time.monotonic() - known.read_at < _THREADS_FRESH_SECONDS:
            return known.value
        resolved: set[int] = set()
        variables = {"owner": self._owner, "name": self._name, "number": number, "after": None}
        while True:
            threads = self._graphql(_THREADS_QUERY, variables)["repository"]["pullRequest"]["reviewThreads"]
            for thread in threads["nodes"]:
                if thread["isResolved"]:
                    resolved.update(int(first["fullDatabaseId"]) for first in thread["comments"]["nodes"])
            if not threads["pageInfo"]["hasNextPage"]:
                break
            variables["after"] = threads["pageInfo"]["endCursor"]
        self._threads[number] = _Cached(written, resolved)
        return resolved

    def _graphql(self, query: str, variables: Json) -> Any:
        # Enterprise has REST at /api/v3 and GraphQL at /api/graphql. On github.com the `..` changes nothing.
        reply = self._api.send("POST", "../graphql", {"query": query, "variables": variables})
        for error in reply.get("errors") or []:
            code = "forge-unreachable" if error.get("type") == "RATE_LIMITED" else "forge-refused"
            raise KataError(f"GitHub did not say which review threads are resolved: {error['message']}", code=code)
        return reply["data"]


def _standing_requests(reviews: list[Json]) -> set[int]:
    """Return the ids of the reviews that request changes and still count. `reviews` is oldest first."""
    by_author = defaultdict(list)
    for review in reviews:
        if review["state"] == "CHANGES_REQUESTED":
            by_author[author_of(review)].append(review["id"])
        # A push may dismiss an approval, which does not bring back the requests that came before it.
        elif review["state"] in ("APPROVED", "DISMISSED"):
            by_author.pop(author_of(review), None)
    return {review for ids in by_author.values() for review in ids}


def _is_from_actions(check: Json) -> bool:
    return bool(check["app"]) and check["app"].get("slug") == "github-actions"


def _check_job(check: Json) -> Job:
    output = check["output"]
    return Job(
        name=check["name"],
        state=JOB_STATES.get(check["conclusion"], "pending"),
        url=check["html_url"],
        summary="\n".join(filter(None, [output["title"], output["summary"]])),
        # An Actions job has the id of its check run. GitHub has no log of another app's check.
        log_id=str(check["id"]) if _is_from_actions(check) else None,
    )


def _status_job(status: Json) -> Job:
    return Job(
        name=status["context"],
        state=JOB_STATES.get(status["state"], "pending"),
        url=status["target_url"],
        summary=status["description"] or "",
    )
