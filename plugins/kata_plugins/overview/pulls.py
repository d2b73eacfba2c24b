"""Read from a run's events what has become of its pull request."""

from dataclasses import dataclass, field
from typing import Literal

from kata import Model, Project, RunFolder


class Feedback(Model):
    """One thing on a pull request that the work has to answer."""

    #: Feedback with the same id is acted on once.
    id: str
    kind: Literal["comment", "check", "conflict"]
    #: A comment's author, a check's name, or the branch that the work conflicts with.
    source: str
    #: A comment's words, the part of a check's log that matters, or the files that conflict.
    text: str
    url: str | None = None
    path: str | None = None
    line: int | None = None
    #: Of a conflict: the commit to merge in, and one whose work that commit has without descending from it.
    commit: str | None = None
    squashed: str | None = None

    @property
    def place(self) -> str:
        """The file and the line that a comment is on, or an empty text."""
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""


class RunPull(Model):
    """A run's pull request, as kata last saw it."""

    number: int
    url: str
    state: Literal["open", "merged", "closed"] = "open"

    def __str__(self) -> str:
        return f"Pull request {self.url} is {self.state}."


@dataclass
class PullRecord:
    """What a run's `pull-*` events say."""

    request: RunPull | None = None
    #: The commit that kata last knew to be on the remote's branch.
    head: str | None = None
    #: The commit that the request's body is about.
    described: str | None = None
    #: What kata last found the request to need, until the work is sent back for it.
    needs: str = ""
    #: The feedback that the work was sent back for, and that kata has not answered on the request yet.
    unanswered: list[Feedback] = field(default_factory=list)
    #: The round in which the newest of that came.
    feedback_round: int = 0
    #: The commit that the oldest of it is about.
    feedback_commit: str | None = None
    #: The round in which the request was merged or closed.
    end_round: int = 0
    #: The ids of all feedback that was taken in.
    taken: set[str] = field(default_factory=set)


def request_of(folder: RunFolder) -> RunPull | None:
    """Return the run's pull request, if it has had one."""
    return pull_record(folder).request


def has_had_worker(folder: RunFolder) -> bool:
    """Return whether a worker has done any of the run. If none has, `kata run drive` may have no program to start."""
    return any(event.type == "attempt-ended" for event in folder.events())


def rework_command(project: Project, run_id: str) -> str:
    """Return the command that goes on with a run that was sent back, with its worker or by hand."""
    command = "run drive" if has_had_worker(project.runs.folder(run_id)) else "next"
    return f"kata {command} {run_id[:8]}"


def pull_record(folder: RunFolder) -> PullRecord:
    """Return what the run's `pull-*` events say. The log of a run that has none is not parsed again."""
    record = PullRecord()
    if not any(event["type"].startswith("pull-") for event in folder.fold().applied):
        return record
    for event in folder.events():
        fields = event.model_extra or {}
        match event.type:
            case "pull-opened":
                record.request = RunPull(number=fields["number"], url=fields["url"])
            case "pull-pushed":
                record.head = record.described = fields["commit"]
            case "pull-fetched":
                record.head = fields["commit"]
            case "pull-needs":
                record.needs = event.reason or ""
            case "pull-feedback":
                items = [Feedback.model_validate(item) for item in fields["feedback"]]
                record.feedback_commit = record.feedback_commit if record.unanswered else fields.get("commit")
                record.unanswered += items
                record.feedback_round, record.needs = event.round, ""
                record.taken |= {item.id for item in items}
            case "pull-answered":
                record.unanswered = []
            case "pull-merged" | "pull-closed" if record.request:
                record.request = record.request.replace(state=event.type.removeprefix("pull-"))
                record.unanswered, record.end_round = [], event.round
    return record
