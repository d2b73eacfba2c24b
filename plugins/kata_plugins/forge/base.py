"""What kata asks of a forge, and what it gets back."""

from typing import Literal, Protocol

from kata import Model


class Issue(Model):
    """An issue of the repository."""

    number: int
    url: str
    title: str
    body: str
    author: str
    is_closed: bool = False


class PullRequest(Model):
    """A pull request of the repository."""

    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    author: str
    body: str
    #: The branch that it is to be merged into, and the newest commit of its own branch.
    base: str
    head: str
    #: Once it is merged, the commit that this made on `base`.
    merge_commit: str | None = None


class Comment(Model):
    """Something that was written on an issue or a pull request: a comment, a review, or a comment on a line."""

    #: It is unique within the repository, among all three kinds.
    id: str
    url: str
    author: str
    text: str
    path: str | None = None
    line: int | None = None
    #: True for a review that requests changes, unless it was dismissed or its author has approved since.
    asks_for_changes: bool = False
    #: True if its thread was resolved, or its review was dismissed.
    is_resolved: bool = False


class Job(Model):
    """The newest result of one of CI's checks on a commit."""

    name: str
    #: A job that was skipped or cancelled, or that waits for an approval, has not `failed`.
    state: Literal["pending", "passed", "failed"]
    url: str | None = None
    #: What the job says of its result, in short.
    summary: str = ""
    #: What `Forge.log` finds the job's log by, if the forge has it.
    log_id: str | None = None


class Forge(Protocol):
    """One repository on a forge. It has no way to merge or approve. Each method may raise a `KataError`."""

    def default_branch(self) -> str:
        """Return the name of the repository's default branch."""

    def can_write(self, user: str) -> bool:
        """Return whether this user has write access to the repository."""

    def issue(self, number: int) -> Issue:
        """Return an issue. Raise `NotFound` if there is none, or if the number is that of a pull request."""

    def issue_comments(self, number: int) -> list[Comment]:
        """Return the comments on an issue, oldest first."""

    def request(self, number: int) -> PullRequest:
        """Return a pull request."""

    def find_request(self, branch: str) -> PullRequest | None:
        """Return the newest pull request, in any state, from this branch of the repository itself."""

    def recent_requests(self, limit: int) -> list[PullRequest]:
        """Return the newest pull requests in any state, newest first. Only `kata method mine --reviews` needs it."""

    def open_request(self, *, branch: str, base: str, title: str, body: str) -> PullRequest:
        """Open a pull request."""

    def update_request(self, number: int, *, base: str | None = None, body: str | None = None) -> None:
        """Change a pull request's base or its body."""

    def comments(self, number: int) -> list[Comment]:
        """Return all that was written on a pull request, oldest first, without reviews that are not submitted."""

    def add_comment(self, number: int, text: str) -> None:
        """Add a comment to a pull request's conversation."""

    def jobs(self, commit: str) -> list[Job]:
        """Return CI's checks on a commit, each name once."""

    def log(self, job: Job) -> str:
        """Return the end of a job's log, or an empty text if the forge does not have it."""
