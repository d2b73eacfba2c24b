"""A stand-in for GitHub on loopback, with one repository.

Each REST request and reply is checked against GitHub's OpenAPI description. That leaves out what GitHub documents for
all operations at once (304 and 401), and GraphQL. Git is served too, from a bare repository.
"""

import hashlib
import json
import os
import subprocess
import traceback
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from threading import Lock
from urllib.parse import unquote, urlencode

from support.cli import git
from support.loopback import Reply, serving
from support.openapi import description

REPOSITORY = "acme/shop"
TOKEN = "loopback-token-0123456789"
_REPO = {"id": 1, "full_name": REPOSITORY, "default_branch": "main"}
_ACTIONS = {"id": 15368, "slug": "github-actions"}
_NOT_FOUND = Reply({"message": "Not Found"}, 404)


@contextmanager
def loopback_github(folder, product="github.com"):
    """Yield a `Hub`. Leaving fails if any request or reply broke the description."""
    hub = Hub(folder, description(product))
    with serving(hub.answer) as hub.url, serving(hub.answer_for_logs) as hub.logs_url:
        yield hub
    assert hub.faults == []


class Hub:
    """The repository's state. The public methods are what people and CI do on GitHub."""

    def __init__(self, folder, described):
        self.bare = folder / f"{REPOSITORY}.git"
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "--bare", "--initial-branch=main")
        git(self.bare, "config", "http.receivepack", "true")
        self.permissions = {"kata": "write", "maria": "admin", "stranger": "read"}
        self.issues, self.pulls, self.logs = {}, {}, {}
        self.conversation, self.reviews, self.on_lines = defaultdict(list), defaultdict(list), defaultdict(list)
        self.checks, self.statuses, self.workflow_runs = defaultdict(list), defaultdict(dict), defaultdict(list)
        #: The first comment's id of each resolved thread.
        self.resolved = set()
        #: The method, the path and the reply's status of each request to the API.
        self.seen = []
        self.log_requests = []
        self.pushed_at = None
        self.faults = []
        self._folder, self._described = folder, described
        # GitHub's ids do not fit in 32 bits.
        self._ids, self._seconds, self._lock = count(2**32), count(1_700_000_000), Lock()

    @property
    def api_url(self):
        return f"{self.url}/api/v3"

    @property
    def git_url(self):
        return f"{self.url}/{REPOSITORY}.git"

    def open_issue(self, title, body, author="maria"):
        number = len(self.issues) + 1
        url = f"{self.url}/{REPOSITORY}/issues/{number}"
        self.issues[number] = {"number": number, "html_url": url, "title": title, "body": body, "user": _user(author)}
        return number

    def open_pull(self, head, base="main", title="A change", body=None, source=_REPO):
        number = self.open_issue(title, body, "kata")
        self.issues[number]["pull_request"] = {}
        self.pulls[number] = {
            "number": number,
            "html_url": f"{self.url}/{REPOSITORY}/pull/{number}",
            "state": "open",
            "title": title,
            "body": body,
            "user": _user("kata"),
            "head": {"ref": head, "repo": source},
            "base": {"ref": base, "repo": _REPO},
            "merge_commit_sha": "f" * 40,
        }
        return number

    def comment(self, number, author, text):
        self.conversation[number].append(self._written(author, text, "created_at"))
        self.edit(number)

    def edit(self, number, base=None, **fields):
        if pull := self.pulls.get(number):
            pull.update(fields, updated_at=self._now())
            pull["base"]["ref"] = base or pull["base"]["ref"]

    def review(self, number, author, state, text="", lines=()):
        """Add a review, with a line comment for each dict of fields in `lines`. Return it and those comments."""
        review = self._written(author, text, "submitted_at") | {"state": state}
        if state == "PENDING":
            del review["submitted_at"]
        comments = [
            self._written(author, "", "created_at") | {"pull_request_review_id": review["id"]} | fields
            for fields in lines
        ]
        self.reviews[number].append(review)
        self.on_lines[number] += comments
        self.edit(number)
        return review, *comments

    def check(self, commit, name, conclusion, *, log=None, workflow=1, **fields):
        """Add the result of an Actions job, in a run of its own. `conclusion` is None while it runs."""
        job, suite = next(self._ids), next(self._ids)
        self.workflow_runs[commit].append({"check_suite_id": suite, "workflow_id": workflow, "event": "pull_request"})
        self.checks[commit].append(
            {
                "id": job,
                "name": name,
                "status": "completed" if conclusion else "in_progress",
                "conclusion": conclusion,
                "html_url": f"{self.url}/{REPOSITORY}/runs/{job}",
                "app": _ACTIONS,
                "check_suite": {"id": suite},
                **fields,
            }
        )
        if log is not None:
            self.logs[str(job)] = log

    def set_status(self, commit, context, state, **fields):
        self.statuses[commit][context] = {"context": context, "state": state, **fields}

    def squash(self, number):
        """Merge a pull request as one commit, delete its branch, and return that commit."""
        pull = self.pulls[number] = self._shown(self.pulls[number])
        base, head = pull["base"]["ref"], pull["head"]["ref"]
        tree = git(self.bare, "merge-tree", "--write-tree", base, head)
        commit = git(self.bare, "commit-tree", tree, "-p", base, "-m", pull["title"])
        git(self.bare, "update-ref", f"refs/heads/{base}", commit)
        git(self.bare, "update-ref", "-d", f"refs/heads/{head}")
        pull.update(state="closed", merged_at=self._now(), merge_commit_sha=commit)
        return commit

    def answer(self, request):
        try:
            if request.path.startswith(f"/{REPOSITORY}.git/"):
                return self._git(request)
            with self._lock:
                reply = self._api(request)
                self.seen.append((request.method, request.path, reply.status))
                return reply
        except Exception as error:
            self.faults.append(traceback.format_exc())
            return Reply({"message": str(error)}, 400)

    def answer_for_logs(self, request):
        self.log_requests.append(request)
        return Reply(self.logs[request.path.strip("/")].encode(), headers={"content-type": "text/plain"})

    def _api(self, request):
        if request.headers["authorization"] != f"Bearer {TOKEN}":
            return Reply({"message": "Bad credentials"}, 401)
        body = json.loads(request.body) if request.body else None
        if (request.method, request.path) == ("POST", "/api/graphql"):
            return self._review_threads(**body["variables"])
        assert request.path.startswith("/api/v3/")
        path = request.path.removeprefix("/api/v3")
        operation, (owner, name, *values) = self._described.check_request(request.method, path, request.query, body)
        # The method for the operation `pulls/list-reviews` is `_pulls_list_reviews`.
        method = getattr(self, "_" + operation["operationId"].replace("/", "_").replace("-", "_"))
        reply = method(request, *map(unquote, values), **body or {}) if f"{owner}/{name}" == REPOSITORY else _NOT_FOUND
        if (request.method, reply.status) == ("GET", 200):
            reply.headers["etag"] = f'W/"{hashlib.sha256(json.dumps(reply.body).encode()).hexdigest()}"'
            if request.headers["if-none-match"] == reply.headers["etag"]:
                return Reply(status=304)
        return Reply(self._described.checked_reply(operation, reply.status, reply.body), reply.status, reply.headers)

    def _repos_get(self, request):
        return Reply(_REPO)

    def _repos_get_collaborator_permission_level(self, request, user):
        return Reply({"permission": self.permissions[user]}) if user in self.permissions else _NOT_FOUND

    def _issues_get(self, request, number):
        pull = self.pulls.get(int(number), {})
        shared = {key: pull[key] for key in ("state", "body", "updated_at") if key in pull}
        return Reply(self.issues[int(number)] | shared) if int(number) in self.issues else _NOT_FOUND

    def _issues_list_comments(self, request, number):
        return self._page(request, self.conversation[int(number)])

    def _issues_create_comment(self, request, number, body):
        self.comment(int(number), "kata", body)
        return Reply(self.conversation[int(number)][-1], 201)

    def _pulls_get(self, request, number):
        return Reply(self._shown(self.pulls[int(number)])) if int(number) in self.pulls else _NOT_FOUND

    def _pulls_list(self, request):
        state = request.query.get("state", "open")
        head = request.query.get("head")
        pulls = [pull for pull in self.pulls.values() if head in (None, f"acme:{pull['head']['ref']}")]
        pulls = [self._shown(pull) for pull in pulls if state in ("all", pull["state"])]
        return self._page(request, pulls if request.query.get("direction") == "asc" else pulls[::-1])

    def _pulls_create(self, request, head, base, title, body):
        if any((pull["head"]["ref"], pull["state"]) == (head, "open") for pull in self.pulls.values()):
            cause = {"code": "custom", "message": f"A pull request already exists for acme:{head}."}
            return Reply({"message": "Validation Failed", "errors": [cause]}, 422)
        return Reply(self._shown(self.pulls[self.open_pull(head, base, title, body)]), 201)

    def _pulls_update(self, request, number, **fields):
        self.edit(int(number), **fields)
        return self._pulls_get(request, number)

    def _pulls_list_commits(self, request, number):
        return self._page(request, [{"sha": self._shown(self.pulls[int(number)])["head"]["sha"]}])

    def _pulls_list_reviews(self, request, number):
        return self._page(request, self.reviews[int(number)])

    def _pulls_list_review_comments(self, request, number):
        return self._page(request, self.on_lines[int(number)])

    def _checks_list_for_ref(self, request, commit):
        return self._page(request, self.checks[commit][::-1], "check_runs")

    def _repos_get_combined_status_for_ref(self, request, commit):
        return self._page(request, list(self.statuses[commit].values()), "statuses")

    def _actions_list_workflow_runs_for_repo(self, request):
        return self._page(request, self.workflow_runs[request.query["head_sha"]], "workflow_runs")

    def _actions_download_job_logs_for_workflow_run(self, request, job):
        return Reply(status=302, headers={"location": f"{self.logs_url}/{job}?signature=1"})

    def _review_threads(self, owner, name, number, after):
        assert f"{owner}/{name}" == REPOSITORY
        firsts = [comment["id"] for comment in self.on_lines[number] if "in_reply_to_id" not in comment]
        start = int(after or 0)
        nodes = [
            {"isResolved": first in self.resolved, "comments": {"nodes": [{"fullDatabaseId": str(first)}]}}
            for first in firsts[start : start + 100]
        ]
        threads = {
            "nodes": nodes,
            "pageInfo": {"hasNextPage": start + 100 < len(firsts), "endCursor": str(start + 100)},
        }
        return Reply({"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}})

    def _page(self, request, items, key=None):
        size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        page = items[(number - 1) * size : number * size]
        reply = Reply({"total_count": len(items), key: page} if key else page)
        if number * size < len(items):
            query = urlencode(request.query | {"page": number + 1})
            reply.headers["link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
        return reply

    def _shown(self, pull):
        """Return a pull request with the commit that its branch has now, unless it is merged."""
        if "merged_at" in pull:
            return pull
        commit = git(self.bare, "for-each-ref", "--format=%(objectname)", f"refs/heads/{pull['head']['ref']}")
        repository = _REPO | {"pushed_at": self.pushed_at}
        return pull | {"head": pull["head"] | {"sha": commit}, "base": pull["base"] | {"repo": repository}}

    def _written(self, author, text, time_key):
        number = next(self._ids)
        return {
            "id": number,
            "html_url": f"{self.url}/c/{number}",
            "user": _user(author),
            "body": text,
            time_key: self._now(),
        }

    def _now(self):
        return datetime.fromtimestamp(next(self._seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def _git(self, request):
        if request.path.endswith("/git-receive-pack"):
            self.pushed_at = self._now()
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self._folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env=environment, capture_output=True, check=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        return Reply(content, headers=dict(line.lower().split(": ", 1) for line in head.decode().splitlines()))


def _user(login):
    """A deleted account, given as None, is null."""
    return login and {"login": login}
