"""Read the approvals, rejections and answers to questions that a run has had."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from kata import Event, GateEvent, Model, Project
from kata_plugins.report.run.code import Code

QUESTION = "question"


class Answer(Model):
    """A yes or a no to a gate."""

    gate_id: str
    gate_type: str
    stage: str | None
    #: What was to be judged, or the question.
    asked: str | None
    answer: Literal["approved", "rejected"]
    actor: str
    #: Git's `user.name`.
    by: str | None
    note: str | None
    round: int
    at: datetime


class Approved(Answer):
    __keeps_null__ = ("tree", "code_changed_since")

    tree: str | None
    code_changed_since: bool | None
    #: The work was sent back afterwards, so this approval opens no gate any more.
    superseded: bool


def read_approvals(project: Project, run_id: str, code: Code) -> Iterator[Approved]:
    stages = project.runs.state(run_id).stages
    for given in sorted(project.gates.approved(run=run_id), key=lambda given: given.approved_at):
        standing = [(gate.gate_id, gate.approved_at) for gate in stages[given.stage].approved_gates]
        yield Approved(
            gate_id=given.gate_id,
            gate_type=given.gate_type,
            stage=given.stage,
            asked=given.reason,
            answer="approved",
            actor=given.approver,
            by=given.approved_by,
            note=given.note,
            round=given.round or 1,
            at=given.approved_at,
            tree=given.tree,
            code_changed_since=code.differs_from(given.tree),
            superseded=(given.gate_id, given.approved_at) not in standing,
        )


def read_rejections(events: Sequence[Event]) -> Iterator[Answer]:
    for event in events:
        if isinstance(event, GateEvent) and event.type == "gate-rejected":
            yield Answer(
                gate_id=event.gate.gate_id,
                gate_type=event.gate.gate_type,
                stage=event.stage,
                asked=event.gate.reason,
                answer="rejected",
                actor=event.actor,
                by=event.by,
                note=event.reason,
                round=event.round,
                at=event.at,
            )
