"""A repository on a Gitea or Forgejo server."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote, urljoin

from kata import KataError, NotFound
from kata_plugins.forge.base import Comment, Job, PullRequest
from kata_plugins.forge.rest import JOB_STATES, Json, RestForge, as_comment, author_of, worst_of_each_name

#: Gitea's largest page, unless the server is set otherwise.
_PAGE_SIZE = 50
_MAY_WRITE = ("write", "admin", "owner")
_VERDICTS = ("APPROVED", "REQUEST_CHANGES")
_ACTIONS_JOB_PAGE = re.compile(r"/actions/runs/\d+/jobs/\d+$")


class Gitea(RestForge):
    """The `Forge` for Gitea and Forgejo. `repository` is `owner/name`."""

    _BRANCH_KEY = "label"

    def can_write(self, user: str) -> bool:
        access = self._if_shown(f"{self._repo}/collaborators/{quote(user, safe='')}/permission")
        if access and access["permission"] in _MAY_WRITE:
            return True
        # Only an administrator is told the access of others, and it is `read` for a team that may write only some
        # parts, such as the code. But everyone with write access can be assigned an issue.
        if user not in (assignee["login"] for assignee in self._api.get(f"{self._repo}/assignees")):
            return False
        # So can the members of an organization's teams that only read. If there is one, the user must be seen to write.
        teams = self._teams()
        writing = [team for team in teams if _writes_code(team)]
        if writing == teams:
            return True
        in_organization = self._if_shown(f"/users/{user}/orgs/{self._owner}/permissions")
        if in_organization and in_organization["is_owner"]:
            return True
        return any(self._if_shown(f"/teams/{team['id']}/members/{user}") for team in writing)

    def issue_comments(self, number: int) -> list[Comment]:
        return [as_comment("comment", item) for item in self._conversation(number)]

    def request(self, number: int) -> PullRequest:
        return self._pull_request(self._api.get(f"{self._repo}/pulls/{number}"))

    def find_request(self, branch: str) -> PullRequest | None:
        # The list can't be filtered by branch, and the whole history is slow to read. This misses only a request
        # that is old, has ended, and was for another branch than the default one.
        pulls = self._api.get(f"{self._repo}/pulls", state="all", limit=_PAGE_SIZE)
        pulls += self._pages(f"{self._repo}/pulls", state="open")
        with suppress(NotFound):
            pulls.append(self._api.get(f"{self._repo}/pulls/{quote(self.default_branch(), safe='')}/{quote(branch)}"))
        own = [pull for pull in pulls if pull and _comes_from(pull, branch)]
        return self._pull_request(max(own, key=lambda pull: pull["number"])) if own else None

    def recent_requests(self, limit: int) -> list[PullRequest]:
        pulls = self._api.pages(f"{self._repo}/pulls", most=limit, state="all", limit=_PAGE_SIZE)
        return [self._pull_request(pull) for pull in pulls if pull]

    def comments(self, number: int) -> list[Comment]:
        reviews = self._pages(f"{self._repo}/pulls/{number}/reviews")
        reviews = sorted((r for r in reviews if r["state"] in (*_VERDICTS, "COMMENT")), key=lambda r: r["id"])
        dated = [(item["created_at"], as_comment("comment", item)) for item in self._conversation(number)]
        for review in reviews:
            # Gitea also marks a verdict as dismissed when its author gives another, so only the last mark counts.
            verdicts = [review, *_later_verdicts(review, reviews)]
            is_dismissed = review["dismissed"] and verdicts[-1]["dismissed"]
            asks = not is_dismissed and all(verdict["state"] == "REQUEST_CHANGES" for verdict in verdicts)
            if asks or review["body"]:
                comment = as_comment("review", review, asks_for_changes=asks, is_resolved=is_dismissed)
                dated.append((review["submitted_at"], comment))
            if review["comments_count"]:
                dated += self._line_comments(number, review["id"], is_dismissed=is_dismissed)
        return [comment for _, comment in sorted(dated, key=lambda pair: datetime.fromisoformat(pair[0]))]

    def jobs(self, commit: str) -> list[Job]:
        statuses = self._pages(f"{self._repo}/commits/{commit}/statuses", sort="leastindex")
        newest = {status["context"]: status for status in sorted(statuses, key=lambda status: status["id"])}
        return worst_of_each_name(_job(status, commit) for status in newest.values())

    def log(self, job: Job) -> str:
        if job.log_id is None:
            return ""
        # A status names only the job's web page, whose numbers are not the API's. Gitea 1.25 lists the runs only
        # for the repository's owners, and a server may lack these lists altogether.
        commit, page = job.log_id.split()
        runs = self._if_shown(f"{self._repo}/actions/runs", head_sha=commit, limit=_PAGE_SIZE) or {}
        for run in runs.get("workflow_runs") or []:
            if run["html_url"].endswith(page.partition("/jobs/")[0]):
                with suppress(NotFound):
                    for found in self._pages(f"{self._repo}/actions/runs/{run['id']}/jobs", "jobs"):
                        if found.get("html_url", "").endswith(page):
                            return self._api.text(f"{self._repo}/actions/jobs/{found['id']}/logs")
        return ""

    def _pages(self, path: str, key: str | None = None, **params: str) -> list[Any]:
        return self._api.pages(path, key, most=None, limit=_PAGE_SIZE, **params)

    def _if_shown(self, path: str, **params: str | int) -> Any:
        """Return the JSON at a path, or None if there is none or the token may not see it."""
        try:
            return self._api.get(path, **params)
        except KataError as error:
            if error.details.get("status") in (403, 404):
                return None
            raise

    def _teams(self) -> list[Json]:
        try:
            return list(self._api.get(f"{self._repo}/teams"))
        except KataError as error:
            if error.details.get("status") == 405:  # The repository is a person's.
                return []
            raise

    def _conversation(self, number: int) -> list[Json]:
        # This list has no pages.
        return list(self._api.get(f"{self._repo}/issues/{number}/comments"))

    def _line_comments(self, number: int, review: int, *, is_dismissed: bool) -> list[tuple[str, Comment]]:
        """Return a review's comments on lines and the replies to them, each with its time."""
        items = sorted(self._api.get(f"{self._repo}/pulls/{number}/reviews/{review}/comments"), key=lambda c: c["id"])
        # Only the first comment of a resolved thread is marked.
        resolved = {_place(item) for item in items if item["resolver"]}
        dated = []
        for item in items:
            # `position` is the line in the new file. A comment on a removed line has the line in the old file.
            line = item["position"] or item["original_position"] or None
            is_resolved = is_dismissed or _place(item) in resolved
            comment = as_comment("line", item, path=item["path"], line=line, is_resolved=is_resolved)
            dated.append((item["created_at"], comment))
        return dated


def _place(item: Json) -> tuple[str, int, int]:
    return item["path"], item["position"], item["original_position"]


def _later_verdicts(review: Json, reviews: list[Json]) -> list[Json]:
    """Return the approvals and requests for changes that a review's author gave after it."""
    later = [other for other in reviews if other["id"] > review["id"] and other["state"] in _VERDICTS]
    return [other for other in later if author_of(other) == author_of(review)]


def _writes_code(team: Json) -> bool:
    return team["permission"] in ("admin", "owner") or (team["units_map"] or {}).get("repo.code") in _MAY_WRITE


def _comes_from(pull: Json, branch: str) -> bool:
    # Once the branch is deleted, only `label` has its name.
    return bool(pull["head"]["label"] == branch and pull["head"]["repo_id"] == pull["base"]["repo_id"])


def _job(status: Json, commit: str) -> Job:
    url, summary = status["target_url"], status["description"]
    job = Job(
        name=status["context"], state=JOB_STATES.get(status["status"], "pending"), url=url or None, summary=summary
    )
    page = _ACTIONS_JOB_PAGE.search(url)
    if not page:
        return job
    return job.replace(
        # One job is `CI / test (pull_request)` on a request and `CI / test (push)` on its target.
        name=re.sub(r" \((push|pull_request\w*)\)$", "", job.name),
        # Actions reports a cancelled job as a failure.
        state="pending" if summary == "Has been cancelled" else job.state,
        # The address may be only a path on the server.
        url=urljoin(status["url"], url),
        log_id=f"{commit} {page[0]}",
    )
