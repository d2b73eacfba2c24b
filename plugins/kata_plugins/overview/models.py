"""Runs as `run list` and `run status` show them."""

from typing import Any

from kata import Bypass, Gap, Landing, Model, PendingGate, Run, StageName, Status, StepState, Timestamp
from kata_plugins.overview.proofs import RunProof
from kata_plugins.overview.pulls import RunPull


class RunRow(Model):
    """One run as `kata run list` shows it."""

    __keeps_null__ = ("current_stage", "completed_at", "duration_ms")

    id: str
    short_id: str
    cycle_id: str
    bet_id: str
    bet_prompt: str
    #: The bet's title.
    title: str = ""
    status: str
    proof: RunProof | None = None
    current_stage: StageName | None
    stage_sequence: list[StageName]
    stage_statuses: dict[StageName, Status]
    started_at: Timestamp
    completed_at: Timestamp | None
    duration_ms: int | None
    round: int = 1
    #: Where its work is done and its gates are checked, once it has begun.
    work_dir: str | None = None
    branch: str | None = None
    #: In `kata status` and the list of one cycle, for a run that works on a branch of its own.
    landing: Landing | None = None
    pull_request: RunPull | None = None
    bypasses: list[Bypass] = []
    #: What did not block but should be known.
    notices: list[str] = []


class FlavorView(Model):
    """One flavor's progress within a `StageView`."""

    __keeps_null__ = ("current_step",)

    name: str
    status: Status
    step_count: int
    completed_steps: int
    current_step: int | None
    artifact_count: int
    steps: list[StepState]


class StageView(Model):
    """One stage's progress within a `RunStatus`."""

    __keeps_null__ = ("avg_confidence",)

    category: StageName
    status: Status
    execution_mode: str | None
    selected_flavors: list[str]
    gaps: list[Gap]
    pending_gates: list[PendingGate]
    decision_count: int
    avg_confidence: float | None
    artifact_count: int
    flavors: list[FlavorView]
    has_synthesis: bool


class RunStatus(Model):
    """A run with its stages, decisions and bypasses, as `kata run status` shows it."""

    run: Run
    proof: RunProof | None = None
    stages: list[StageView]
    total_decisions: int
    total_artifacts: int
    #: Each decision's JSON, with its newest outcome when it has one.
    decisions: list[dict[str, Any]]
    bypasses: list[Bypass]
    for_human: list[str]
    #: As in `RunRow`.
    work_dir: str | None = None
    landing: Landing | None = None
    pull_request: RunPull | None = None
    notices: list[str] = []
