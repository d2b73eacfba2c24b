"""What a run's report says, as `--json` gives it."""

from collections.abc import Sequence
from contextlib import suppress

from kata import (
    Bypass,
    Event,
    GateChecked,
    KataError,
    Landing,
    Model,
    Project,
    Run,
    RunReworked,
    WaitingGate,
    read_text,
)
from kata_plugins.gaps.api import PlacedGap
from kata_plugins.overview.api import RunProof, RunPull
from kata_plugins.report.run.answers import QUESTION, Answer, Approved, read_approvals, read_rejections
from kata_plugins.report.run.checks import Check, read_checks
from kata_plugins.report.run.code import Code, read_code

_MOST_FILES = 100
_MOST_DECISIONS = 20
_LONGEST_SUMMARY = 500
_CHANGES = {"A": "added", "D": "deleted"}
_WORST_FIRST = {"poor": 0, "partial": 1}


class ChangedFile(Model):
    path: str
    change: str


class Round(Model):
    round: int
    #: The stage or the step that the work came back to, and why. The first round has neither.
    back_to: str | None = None
    reason: str | None = None
    verdict: str | None = None


class RatedDecision(Model):
    __keeps_null__ = ("outcome",)

    id: str
    decision_type: str
    selection: str
    reasoning: str
    confidence: float
    outcome: str | None
    notes: str | None


class RunSpend(Model):
    """What the run's bet has spent, and its share of the cycle's budgets."""

    tokens: int
    token_budget: int | None
    cost: float | None
    cost_budget: float | None
    currency: str | None


class RunFacts(Model):
    """Everything in a run's report. A null means that the fact is unknown."""

    __keeps_null__ = ("tree", "code_changed_since_completion", "total_files", "verdict", "spend")

    run_id: str
    bet_prompt: str
    title: str
    issue_refs: list[str]
    #: The first line of the newest artifact named `summary`.
    summary: str | None
    status: str
    proof: RunProof | None
    failure_reason: str | None
    current_stage: str | None
    round: int
    branch: str | None
    base_commit: str | None
    landing: Landing | None
    pull_request: RunPull | None
    #: The id of the run's files as they now are.
    tree: str | None
    #: The run's folder no longer exists, so `files` come from its branch.
    is_tree_gone: bool
    code_changed_since_completion: bool | None
    waiting_for_human: list[WaitingGate]
    files: list[ChangedFile]
    total_files: int | None
    checks: list[Check]
    verdict: str | None
    rounds: list[Round]
    approvals: list[Approved]
    rejections: list[Answer]
    #: Those that have an answer. The others are in `waiting_for_human`.
    questions: list[Answer]
    bypasses: list[Bypass]
    notices: list[str]
    gaps: list[PlacedGap]
    decisions: list[RatedDecision]
    total_decisions: int
    spend: RunSpend | None


def gather_run(project: Project, ref: str) -> RunFacts:
    """Read a run's record. Nothing is written."""
    status = project.runs.status(ref)
    run = status.run
    events = list(project.runs.events(run.id))
    code = read_code(project, status)
    checks = read_checks(status, events, code)
    approvals, rejections = list(read_approvals(project, run.id, code)), list(read_rejections(events))
    answers = sorted([*approvals, *rejections], key=lambda answer: answer.at)
    bet = next((bet for bet in project.cycles.get(run.cycle_id).bets if bet.id == run.bet_id), None)
    changes = list((code.changes or {}).items())
    return RunFacts(
        run_id=run.id,
        bet_prompt=run.bet_prompt,
        title=run.title,
        issue_refs=bet.issue_refs if bet else [],
        summary=_summary_line(project, run),
        status=run.status,
        proof=status.proof,
        failure_reason=run.failure_reason,
        current_stage=run.current_stage,
        round=run.round,
        branch=run.branch,
        base_commit=run.base_commit,
        landing=status.landing,
        pull_request=status.pull_request,
        tree=code.tree,
        is_tree_gone=code.is_tree_gone,
        code_changed_since_completion=_changed_since_completion(run, events, code),
        waiting_for_human=project.gates.pending(run=run.id),
        files=[ChangedFile(path=path, change=_CHANGES.get(how, "modified")) for path, how in changes[:_MOST_FILES]],
        total_files=None if code.changes is None else len(changes),
        checks=checks,
        verdict=worst_verdict([check.verdict for check in checks]),
        rounds=_rounds(events),
        approvals=[answer for answer in approvals if answer.gate_type != QUESTION],
        rejections=[answer for answer in rejections if answer.gate_type != QUESTION],
        questions=[answer for answer in answers if answer.gate_type == QUESTION],
        bypasses=status.bypasses,
        notices=status.notices,
        gaps=[gap for gap in project.gaps.all(run=run.id) if gap.resolved_at is None],
        decisions=_decisions(project, run)[:_MOST_DECISIONS],
        total_decisions=status.total_decisions,
        spend=_spend(project, run),
    )


def _summary_line(project: Project, run: Run) -> str | None:
    folder = project.runs.folder(run.id)
    files = [folder.file(one.file_path) for one in folder.current_artifacts() if one.logical_name == "summary"]
    with suppress(KataError):  # A file that is gone, or is no text, has no line to show.
        if files and (lines := read_text(files[-1]).strip().splitlines()):
            return lines[0].lstrip("# ")[:_LONGEST_SUMMARY]
    return None


def _changed_since_completion(run: Run, events: Sequence[Event], code: Code) -> bool | None:
    trees = [event.tree for event in events if event.type == "run-completed"]
    return code.differs_from(trees[-1]) if trees and run.status == "completed" else None


def worst_verdict(verdicts: Sequence[object]) -> str | None:
    """Return the worst verdict, so that one review's "ready" does not hide another's "needs work"."""
    return next((verdict for verdict in ("needs work", "no verdict", "ready") if verdict in verdicts), None)


def _rounds(events: Sequence[Event]) -> list[Round]:
    rounds = [Round(round=1, verdict=_verdict_in(1, events))]
    for event in events:
        if isinstance(event, RunReworked):
            verdict = _verdict_in(event.round, events)
            rounds.append(Round(round=event.round, back_to=event.place, reason=event.reason, verdict=verdict))
    return rounds


def _verdict_in(round_number: int, events: Sequence[Event]) -> str | None:
    newest: dict[object, GateChecked] = {}
    for event in events:
        if isinstance(event, GateChecked) and event.round == round_number:
            newest[event.place, event.step_number, event.side] = event
    return worst_verdict([(one.facts or {}).get("verdict") for event in newest.values() for one in event.conditions])


def _decisions(project: Project, run: Run) -> list[RatedDecision]:
    """Those that turned out badly come first, then the least sure, so that a cut list keeps them."""
    folder = project.runs.folder(run.id)
    outcomes = folder.outcomes()
    rated = []
    for decision in folder.decisions():
        outcome = outcomes.get(decision.id)
        rated.append(
            RatedDecision(
                id=decision.id,
                decision_type=decision.decision_type,
                selection=decision.selection,
                reasoning=decision.reasoning,
                confidence=decision.confidence,
                outcome=outcome.outcome if outcome else None,
                notes=outcome.notes if outcome else None,
            )
        )
    return sorted(rated, key=lambda one: (_WORST_FIRST.get(one.outcome or "", len(_WORST_FIRST)), one.confidence))


def _spend(project: Project, run: Run) -> RunSpend | None:
    status = project.cycles.status(run.cycle_id).status
    for share in status.per_bet:
        if share.bet_id == run.bet_id and share.usage_recorded:
            return RunSpend(
                tokens=share.used,
                token_budget=share.allocated or None,
                cost=share.cost_used,
                cost_budget=share.cost_allocated,
                currency=status.budget.currency,
            )
    return None
