"""Summarise a run in one pass over its files, keeping the tallies that analyzers need."""

import heapq
from collections import Counter, defaultdict
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from kata import (
    Artifact,
    Bet,
    DecisionBrief,
    Event,
    Gap,
    GapCounts,
    GateChecked,
    RatingTally,
    RunFolder,
    RunSummary,
    StageDetail,
    StageState,
    exact_mean,
)
from kata_plugins.overview.api import proof_of
from kata_plugins.run_summary.api import decision_rows
from kata_plugins.run_summary.tries import step_tries

_CITED = 10
_LONGEST_GAP = 100_000
_confidence = attrgetter("confidence")


class _Decisions:
    """The counts and examples that are kept of a decision log, which may be too long to hold in memory."""

    def __init__(self, folder: RunFolder) -> None:
        outcomes = {key: found.outcome for key, found in folder.outcomes().items() if found.outcome != "unknown"}
        self.confidences = Counter[float]()
        self.ids: defaultdict[str, list[str]] = defaultdict(list)
        self.poor: list[DecisionBrief] = []
        ratings = Counter[tuple[str, float, str]]()
        lowest: list[Any] = []
        decisions = decision_rows(folder)
        # In batches, so that most of the counting is done by built-in functions.
        while batch := list(islice(decisions, 200)):
            confidences = list(map(_confidence, batch))
            self.confidences.update(confidences)
            if len(lowest) < _CITED or min(confidences) < _confidence(lowest[-1]):
                lowest = heapq.nsmallest(_CITED, lowest + batch, key=_confidence)
            for decision in batch:
                self.ids[decision.stage_category].append(decision.id)
            for decision in batch if outcomes else ():
                if outcome := outcomes.get(decision.id):
                    ratings[decision.decision_type, decision.confidence, outcome] += 1
                    if outcome == "poor" and len(self.poor) < _CITED:
                        self.poor.append(_brief(decision))
        self.least_confident = list(map(_brief, lowest))
        self.ratings = [
            RatingTally.build(decision_type=kind, confidence=confidence, outcome=outcome, count=count)
            for (kind, confidence, outcome), count in sorted(ratings.items())
        ]


def _brief(decision: Any) -> DecisionBrief:
    return DecisionBrief(**{name: getattr(decision, name) for name in DecisionBrief.model_fields})


def summarise(bet: Bet, run_dir: Path) -> RunSummary:
    folder = RunFolder(run_dir)
    run = folder.run()
    stages = [folder.stage(category) for category in run.stage_sequence]
    artifacts, bypasses, decisions = list(folder.artifacts()), list(folder.bypasses()), _Decisions(folder)
    severities = Counter(gap.severity for stage in stages for gap in _open_gaps(stage))
    events = list(folder.events())
    newest = {one.type: one for event in events if isinstance(event, GateChecked) for one in event.conditions}
    proof = proof_of(folder)
    return RunSummary(
        bet_id=bet.id,
        run_id=run.id,
        bet_description=bet.description,
        status=run.status,
        started_at=run.started_at,
        completed_at=run.completed_at,
        stages_completed=sum(stage.status == "completed" for stage in stages),
        stages_total=len(stages),
        gap_count=severities.total(),
        gaps_by_severity=GapCounts.model_validate(severities),
        defects=[gap for stage in stages for gap in _open_gaps(stage, "defect")],
        method_version=run.method_version,
        changed_code=_changed_code(events) if run.status == "completed" else None,
        decision_count=decisions.confidences.total(),
        avg_confidence=exact_mean(decisions.confidences),
        least_confident=decisions.least_confident,
        ratings=decisions.ratings,
        rated_poor=decisions.poor,
        artifact_paths=[artifact.file_path for artifact in artifacts],
        stage_details=[_stage_detail(folder, stage, decisions.ids[stage.category], artifacts) for stage in stages],
        has_events=any(event.type == "run-started" for event in events),
        step_tries=step_tries(folder, run, events, artifacts),
        flags=[verdict for verdict in newest.values() if verdict.approval],
        proof=proof.proof if proof else None,
        proof_tests=proof.tests if proof else {},
        bypasses=bypasses,
        yolo_decision_count=sum(bypass.kind == "yolo" for bypass in bypasses),
    )


def _stage_detail(folder: RunFolder, stage: StageState, logged: list[str], artifacts: list[Artifact]) -> StageDetail:
    """`logged` are the ids of the stage's decisions in the log."""
    started, completed = stage.started_at, stage.completed_at
    return StageDetail(
        category=stage.category,
        kind=stage.kind,
        status=stage.status,
        selected_flavors=stage.selected_flavors,
        gaps=_open_gaps(stage),
        decision_count=len(logged),
        decision_mismatches=0 if logged == stage.decisions else len(set(logged) ^ set(stage.decisions)),
        artifact_count=sum(artifact.stage_category == stage.category for artifact in artifacts),
        has_synthesis=folder.synthesis(stage.category) is not None,
        seconds=(completed - started).total_seconds() if started and completed else None,
    )


def _changed_code(events: list[Event]) -> bool | None:
    trees = [event.tree for event in events if event.type in ("run-placed", "run-completed") and event.tree]
    return trees[0] != trees[-1] if len(trees) > 1 else None


def _open_gaps(stage: StageState, kind: str = "method") -> list[Gap]:
    return [_in_brief(gap) for gap in stage.gaps if gap.resolved_at is None and gap.kind == kind]


def _in_brief(gap: Gap) -> Gap:
    """Cut a very long description, because a cooldown stores each gap several times."""
    return gap if len(gap.description) <= _LONGEST_GAP else gap.replace(description=gap.description[:_LONGEST_GAP])
