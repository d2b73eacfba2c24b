"""The requests and replies that are the same in GitHub's REST API and in Gitea's."""

from collections.abc import Iterable
from typing import Any, Literal

from kata import NotFound
from kata_plugins.forge.base import Comment, Issue, Job, PullRequest
from kata_plugins.forge.connection import Connection

Json = dict[str, Any]

#: These are results of checks and of commit statuses. Any other, such as `cancelled`, leaves a job pending.
JOB_STATES: dict[str, Literal["passed", "failed"]] = {
    "success": "passed",
    "neutral": "passed",
    "skipped": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
}


class RestForge:
    """This has the methods of `Forge` that both kinds share. `repository` is `owner/name`."""

    #: The key under a pull request's `base` that has the branch's name.
    _BRANCH_KEY = "ref"

    def __init__(self, connection: Connection, repository: str) -> None:
        self._api = connection
        self._owner, _, self._name = repository.partition("/")
        self._repo = f"/repos/{repository}"

    def default_branch(self) -> str:
        return str(self._api.get(self._repo)["default_branch"])

    def issue(self, number: int) -> Issue:
        issue = self._api.get(f"{self._repo}/issues/{number}")
        if issue.get("pull_request") is not None:
            raise NotFound(f"#{number} is a pull request, not an issue.")
        # GitHub redirects to an issue that was transferred. Its new number would name another issue here.
        if issue["number"] != number:
            raise NotFound(f"Issue #{number} has moved to {issue['html_url']}.")
        text = {"title": issue["title"], "body": issue.get("body") or "", "author": author_of(issue)}
        return Issue(number=number, url=issue["html_url"], is_closed=issue["state"] == "closed", **text)

    def open_request(self, *, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return self._pull_request(self._api.send("POST", f"{self._repo}/pulls", fields))

    def update_request(self, number: int, *, base: str | None = None, body: str | None = None) -> None:
        fields = {name: value for name, value in (("base", base), ("body", body)) if value is not None}
        self._api.send("PATCH", f"{self._repo}/pulls/{number}", fields)

    def add_comment(self, number: int, text: str) -> None:
        self._api.send("POST", f"{self._repo}/issues/{number}/comments", {"body": text})

    def _pull_request(self, pull: Json) -> PullRequest:
        is_merged = pull["merged_at"] is not None
        return PullRequest(
            number=pull["number"],
            url=pull["html_url"],
            state="merged" if is_merged else pull["state"],
            author=author_of(pull),
            body=pull["body"] or "",
            base=pull["base"][self._BRANCH_KEY],
            head=pull["head"]["sha"],
            # Until the merge, this field may name a trial merge that is on no branch.
            merge_commit=pull["merge_commit_sha"] if is_merged else None,
        )


def author_of(item: Json) -> str:
    """Return who wrote an issue, a request or a comment. Both forges call a deleted account `ghost`."""
    return str(item["user"]["login"]) if item["user"] else "ghost"


def as_comment(kind: str, item: Json, **fields: Any) -> Comment:
    text = item.get("body") or ""
    return Comment(id=f"{kind}-{item['id']}", url=item["html_url"], author=author_of(item), text=text, **fields)


def worst_of_each_name(jobs: Iterable[Job]) -> list[Job]:
    """Return the jobs by name. Where several have one name, as for two events, the worst result stands for them."""
    best_first = sorted(jobs, key=lambda job: ("passed", "pending", "failed").index(job.state))
    return sorted({job.name: job for job in best_first}.values(), key=lambda job: job.name)
