"""What a cooldown knows about one run."""

import unicodedata
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field, model_validator

from kata.models.base import STAGES, Confidence, Count, Model, StageCategory, StageName, Timestamp, title_of
from kata.models.event import Bypass
from kata.models.run import CheckedCondition, Gap, Status

_SCORES = {"good": 1.0, "partial": 0.5, "poor": 0.0}


@lru_cache(maxsize=4096)
def gap_key(description: str) -> str:
    """Return the text without case, punctuation or spacing, so that two wordings of one gap compare equal."""
    folded = unicodedata.normalize("NFKC", description).casefold()
    return "".join(c for c in folded if not c.isspace() and unicodedata.category(c)[0] != "P") or folded


class GapCounts(Model):
    """How many gaps there are of each severity."""

    low: Count = 0
    medium: Count = 0
    high: Count = 0

    def __str__(self) -> str:
        return f"H:{self.high}/M:{self.medium}/L:{self.low}"


class StageDetail(Model):
    """One stage of a summarised run."""

    #: The stage's name.
    category: StageName
    #: Which of the four it is, or is like. None only for a stage of unknown kind.
    kind: StageCategory | None = None
    status: Status = "pending"
    selected_flavors: list[str] = []
    gaps: list[Gap] = []
    decision_count: Count = 0
    artifact_count: Count = 0
    has_synthesis: bool = False
    #: Decisions that only one of the stage's state and the decision log knows of.
    decision_mismatches: Count = 0
    #: From its start to its end, waits included. None unless both are known.
    seconds: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_its_own_kind(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("kind") is None and fields.get("category") in STAGES:
            return {**fields, "kind": fields["category"]}
        return fields


class StepTries(Model):
    """How one step went in a run. A try is a check of its exit gate, or an attempt that failed before one."""

    stage: StageName
    flavor: str
    #: The step's type.
    step: str
    #: Its place in the flavor, from 1.
    step_number: Count
    tries: Count
    #: When its first try ended, and whether that met every condition but approval.
    first_tried_at: Timestamp | None = None
    passed_first: bool | None = None
    #: The commands that failed at its first check and passed once the work was fixed, each with its check's name.
    failed_first: dict[str, str] = {}
    #: The commands that both failed and passed on one tree.
    flaky: list[str] = []
    #: How often it was sent back after a try, and how often a person rejected it.
    reworks: Count = 0
    rejections: Count = 0
    #: What reviews and people said when they sent the work back to it.
    findings: list[str] = []
    #: Whether it left other files than it found. None outside git.
    changed_files: bool | None = None
    #: None if no usage was recorded for it.
    tokens: int | None = None
    seconds: float | None = None


class DecisionBrief(Model):
    """Enough of a decision to cite it."""

    id: str
    decision_type: str
    selection: str
    confidence: Confidence

    def __str__(self) -> str:
        return f"{self.decision_type}: chose '{self.selection}' at {self.confidence:.0%} confidence"


class RatingTally(Model):
    """How many decisions of one type, stated with one confidence, turned out one way."""

    decision_type: str
    confidence: Confidence
    outcome: Literal["good", "partial", "poor"]
    count: Count = 1

    @property
    def score(self) -> float:
        """1 for good, 0.5 for partial, 0 for poor."""
        return _SCORES[self.outcome]


class Delivery(Model):
    """What became of a run's work once it was handed over, and what it took."""

    #: Whether it has reached its target, even if that has reverted it since.
    merged: bool = False
    #: Whether it will not be merged: its request was closed, its run failed or its bet was abandoned.
    given_up: bool = False
    #: What people did about it. A merged bet with none of these was merged as delivered.
    setbacks: list[Literal["rejected", "changes-requested", "edited", "reverted"]] = []
    #: When its first step began. A change to the method that came later had no part in it.
    began_at: Timestamp | None = None
    kata: str | None = None
    #: Who built it: the executor, and its model. None for work that was done by hand.
    worker: str | None = None
    model: str | None = None
    rounds: Count = 1
    #: The time and the spend of all its rounds. Each is None if it was not recorded.
    seconds: float | None = None
    tokens: int | None = None
    cost: float | None = None

    @property
    def is_settled(self) -> bool:
        """Whether its fate is known. Only such bets count in the share that was merged as delivered."""
        return self.merged or self.given_up

    @property
    def as_delivered(self) -> bool:
        """Whether it was merged with no rejection, requested change, person's commit or later revert."""
        return self.merged and not self.setbacks


class RunSummary(Model):
    """What a cooldown's analyzers know of one bet's run."""

    __keeps_null__ = ("avg_confidence",)

    bet_id: str
    run_id: str
    bet_description: str = ""
    #: The bet's title, if it has one. Show `bet_label`, which falls back on the description.
    bet_title: str | None = None
    status: str = "pending"
    started_at: Timestamp | None = None
    completed_at: Timestamp | None = None
    stages_completed: Count = 0
    stages_total: Count = 0
    gap_count: Count = 0
    gaps_by_severity: GapCounts = Field(default_factory=GapCounts)
    #: The open defects, which the counts of gaps leave out.
    defects: list[Gap] = []
    method_version: str | None = None
    #: Whether the run ended with other files than it began with. None until it completes, and outside git.
    changed_code: bool | None = None
    decision_count: Count = 0
    #: The mean confidence of its decisions, or None if it made none.
    avg_confidence: Confidence | None = None
    least_confident: list[DecisionBrief] = []
    #: A tally of each decision's newest rating. Those that are unrated or rated unknown are left out.
    ratings: list[RatingTally] = []
    rated_poor: list[DecisionBrief] = []
    artifact_paths: list[str] = []
    stage_details: list[StageDetail] = []
    #: Whether its events go back to its start. If not, `step_tries` lacks the earlier work.
    has_events: bool = False
    #: How each step that was tried went. Empty for a run that has no events.
    step_tries: list[StepTries] = []
    bypasses: list[Bypass] = []
    #: The verdicts that asked for a person's approval, such as that a test was changed: the newest of each type.
    flags: list[CheckedCondition] = []
    #: What its change is shown to do, such as `proven`. None if its test command was never judged in git.
    proof: str | None = None
    #: The ids of the tests that bear on that, under the keys of `kata check --json`, such as `flaky`.
    proof_tests: dict[str, list[str]] = {}
    #: What became of its work, or None if it has nothing to merge or was done in place.
    delivery: Delivery | None = None
    yolo_decision_count: Count = 0
    #: What each plugin's `kata_enrich_run_summary` returned, by the plugin's name.
    extras: dict[str, dict[str, Any]] = {}

    @property
    def bet_label(self) -> str:
        """The bet's title, or else its first line: all that a table or a proposal shows."""
        return title_of(self.bet_title or self.bet_description)

    @property
    def gaps(self) -> list[Gap]:
        """The gaps of all its stages, in stage order."""
        return [gap for stage in self.stage_details for gap in stage.gaps]
