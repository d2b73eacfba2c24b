"""A stand-in for a forge, so that the demo needs no account: a bare git repository, with a JSON file beside it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kata import Comment, Issue, Job, NotFound, PullRequest
from kata_plugins.git.api import Git

#: Nothing is ever sent to this address. Git is told to use the bare repository in its place.
SITE = "http://localhost"
REPOSITORY = "demo/library"
_REVIEWER = ("-c", "user.name=reviewer", "-c", "user.email=reviewer@example.invalid")


class StandInForge:
    """Has the methods that kata asks of a forge, and those by which the demo plays its CI and its reviewer."""

    def __init__(self, folder: Path) -> None:
        self.git = Git(folder)
        self._file = folder / "requests.json"

    def default_branch(self) -> str:
        return "main"

    def can_write(self, user: str) -> bool:
        return True

    def issue(self, number: int) -> Issue:
        raise NotFound("The demo's forge has no issues.")

    def issue_comments(self, number: int) -> list[Comment]:
        return []

    def request(self, number: int) -> PullRequest:
        stored = self._read()[number - 1]
        known = {name: stored[name] for name in ("state", "body", "base", "merge_commit")}
        url, head = f"{SITE}/{REPOSITORY}/pulls/{number}", self.git.run("rev-parse", stored["branch"])
        return PullRequest(number=number, url=url, author="kata", head=head, **known)

    def find_request(self, branch: str) -> PullRequest | None:
        numbers = [number for number, stored in enumerate(self._read(), 1) if stored["branch"] == branch]
        return self.request(numbers[-1]) if numbers else None

    def open_request(self, *, branch: str, base: str, title: str, body: str) -> PullRequest:
        with self._editing() as requests:
            fresh: dict[str, Any] = {"state": "open", "merge_commit": None, "comments": [], "failures": {}}
            requests.append({"branch": branch, "base": base, "title": title, "body": body, **fresh})
        return self.request(len(requests))

    def update_request(self, number: int, *, base: str | None = None, body: str | None = None) -> None:
        with self._editing() as requests:
            requests[number - 1] |= {name: value for name, value in (("base", base), ("body", body)) if value}

    def comments(self, number: int) -> list[Comment]:
        url = self.request(number).url
        stored = self._read()[number - 1]["comments"]
        return [Comment(id=f"{number}-{index}", url=f"{url}#{index}", **one) for index, one in enumerate(stored, 1)]

    def add_comment(self, number: int, text: str, **fields: Any) -> None:
        with self._editing() as requests:
            requests[number - 1]["comments"].append({"author": "kata", "text": text, **fields})

    def jobs(self, commit: str) -> list[Job]:
        logs = [stored["failures"][commit] for stored in self._read() if commit in stored["failures"]]
        return [Job(name="lint", state="failed", summary=log) for log in logs]

    def log(self, job: Job) -> str:
        return ""

    def fail_lint(self, number: int, log: str) -> None:
        head = self.request(number).head
        with self._editing() as requests:
            requests[number - 1]["failures"][head] = log

    def merge(self, number: int) -> None:
        """Squash the request into `main`."""
        tree = self.git.trial_merge(self.request(number).head, "main").tree
        with self._editing() as requests:
            stored = requests[number - 1]
            commit = self.git.run(*_REVIEWER, "commit-tree", "--no-gpg-sign", "-p", "main", "-m", stored["title"], tree)
            self.git.run("update-ref", "refs/heads/main", commit)
            stored |= {"state": "merged", "merge_commit": commit}

    def _read(self) -> list[dict[str, Any]]:
        return list(json.loads(self._file.read_bytes())) if self._file.exists() else []

    @contextmanager
    def _editing(self) -> Iterator[list[dict[str, Any]]]:
        requests = self._read()
        yield requests
        self._file.write_text(json.dumps(requests), encoding="utf-8")
