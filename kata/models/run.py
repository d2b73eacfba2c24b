"""The state of a run, its stages, their flavors and their steps."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from kata.models.base import Count, Model, Severity, StageCategory, StageName, Text, Timestamp, stable_id, title_of

G = TypeVar("G", bound="Gap")
Status = Literal["pending", "running", "completed", "failed", "skipped"]
FINISHED = ("completed", "skipped")
CONFIDENCE_GATE = "confidence-gate"
QUESTION_GATE = "question"
NAMED_TREE = "tree:"


class Run(Model):
    """One bet's way through its stages."""

    __keeps_null__ = ("current_stage",)

    id: Text
    cycle_id: Text
    bet_id: Text
    bet_prompt: str
    #: The bet's own commands, which join the exit gate of each build flavor's last step.
    checks: list[Text] | None = None
    kata_pattern: str | None = None
    stage_sequence: list[StageName]
    current_stage: StageName | None = None
    status: Literal["pending", "running", "completed", "failed"]
    started_at: Timestamp
    completed_at: Timestamp | None = None
    failure_reason: str | None = None
    #: From 1. It goes up each time that work is sent back.
    round: Count = 1
    #: The project's folder in the tree where the work is done: a path from the folder that holds `.kata/`, or
    #: `tree:` and the tree's name.
    work_dir: str | None = None
    #: In git: that tree's branch and commit when the run began there.
    branch: str | None = None
    base_commit: str | None = None
    #: The remote's branch that the work is for, such as `origin/main`. With none, it is for a local branch.
    target: str | None = None
    #: The branch that this round's work has landed in and, if kata made the merge, its commit.
    landed_in: str | None = None
    landed_commit: str | None = None
    #: The version of the method when the run began.
    method_version: str | None = None

    @property
    def title(self) -> str:
        """The bet's title, which is the first line of its prompt."""
        return title_of(self.bet_prompt)

    @property
    def is_over(self) -> bool:
        """Whether it has completed or failed."""
        return self.status in ("completed", "failed")


class Checkout(NamedTuple):
    """Where a run's work is done, as `kata_checkout` answers."""

    #: The project's folder in that tree.
    work_dir: Path
    branch: str | None = None
    #: The commit that the run's work starts from.
    base_commit: str | None = None
    #: A name that `kata_find_tree` knows the tree by. For a tree away from the project, it is stored, not the path.
    name: str | None = None


class Gap(Model):
    """Something that the method did not cover, or a defect that was found on the way."""

    description: Text
    severity: Severity
    #: A `defect` is a fault in the product, which a bet can fix. It is no gap in the method.
    kind: Literal["method", "defect"] = "method"
    id: str | None = None
    recorded_at: Timestamp | None = None
    #: When it stopped being a gap. One without this is open.
    resolved_at: Timestamp | None = None
    #: The ids of gaps that are the same problem in other words.
    same_as: list[str] | None = None


def gap_with_id(gap: G, run_id: str) -> G:
    """Return the gap with an id. If it was stored without one, that is made from its run and its description."""
    # A cooldown keeps only the start of a very long description.
    return gap if gap.id else gap.model_copy(update={"id": stable_id(run_id, gap.description[:10_000])})


class PendingGate(Model):
    """A hold: a run waits here until someone approves or rejects. Every way of waiting for a person is one."""

    gate_id: Text
    #: Its kind. Only a `confidence-gate` may be approved by an agent.
    gate_type: Text
    required_by: str
    #: What the approver is being asked to accept.
    reason: str | None = None
    #: What it is about, which decides what it blocks and how long it lasts. With none, it blocks until it is answered.
    #:
    #: - `work`: a check asks about the work. It is withdrawn if the work is sent back.
    #: - `landing`: the same, but it blocks only the landing.
    #: - `stage`: someone set it by hand. If it is rejected, it is raised again before its stage can end.
    #: - `project`: it waits even after its run has failed.
    scope: Literal["work", "landing", "stage", "project"] | None = None


class ApprovedGate(PendingGate):
    """A gate that no longer waits, with who let it through and when."""

    approved_at: Timestamp
    approver: Literal["human", "agent"]
    #: Git's `user.name` where it was approved.
    approved_by: str | None = None
    note: str | None = None
    #: In git, the id of the run's files at that moment.
    tree: str | None = None
    round: Count | None = None


class Verdict(Model):
    """Whether a condition holds. `undetermined` means that only a real check can tell."""

    status: Literal["met", "unmet", "undetermined"]
    detail: str = ""
    #: What the check saw, kept with the step: a command's exit code and output, for one.
    facts: dict[str, Any] | None = None
    #: What people should be told even though it does not block, such as that a check already failed.
    notice: str | None = None
    #: With `unmet`: trying this step again can't help, and an earlier stage must be reworked.
    send_back: bool | None = None
    #: From `kata_check_work`: the id of a gate that asks a person about `detail`. With `unmet` the run waits for
    #: that approval. With `met` it goes on, and can't land without it.
    approval: Text | None = None


class CheckedCondition(Verdict):
    """A verdict together with the condition that it is about."""

    type: str
    description: str | None = None
    #: True if the condition could not have blocked.
    advisory: bool | None = None
    #: A checksum of the condition, by which kata knows the same check when it comes to it again.
    key: str | None = None

    @property
    def is_failure(self) -> bool:
        """Whether the work failed this check. One that can't block, or that only waits for a person, is no failure."""
        waits_for_a_person = self.type == "human-approved" or self.approval is not None
        return self.status != "met" and not self.advisory and not waits_for_a_person

    @property
    def command(self) -> str | None:
        """The command that was run, if any."""
        return (self.facts or {}).get("command")

    @property
    def exit_code(self) -> int | None:
        """The command's exit code. None if there was no command, or it was killed at its time limit."""
        return (self.facts or {}).get("exitCode")

    @property
    def output(self) -> str:
        """The end of what the command printed."""
        return str((self.facts or {}).get("outputTail", ""))

    @property
    def report(self) -> str:
        """The verdict, and under it the `diff` in its facts, or else the end of what its command printed."""
        output = str((self.facts or {}).get("diff") or self.output)
        return "\n      ".join([str(self), *output.splitlines()])

    def __str__(self) -> str:
        if (self.command or self.type == "human-approved") and self.detail:
            return self.detail
        return f"{self.type}: {self.detail or self.description or self.status}"


class GateCheck(Model):
    """The result of evaluating checks on a tree."""

    passed: bool
    forced: bool | None = None
    checked_at: Timestamp
    #: In git, the id of the files that were checked.
    tree: str | None = None
    conditions: list[CheckedCondition] = []

    @property
    def failures(self) -> list[CheckedCondition]:
        """The conditions that the work did not meet, without those that can't block or only wait for a person."""
        return [condition for condition in self.conditions if condition.is_failure]


class Recheck(CheckedCondition):
    """The verdict of a check that was run again, and the step that it belongs to."""

    stage: StageName
    flavor: str
    step: str


class Verification(Model):
    """The checks that a run still passes."""

    run_id: str
    checks: list[Recheck]
    #: Where they ran.
    work_dir: str | None = None


class StageState(Model):
    """Where one stage of a run stands."""

    #: The stage's name.
    category: StageName
    #: Of a team's own stage: which of the four it is like.
    kind: StageCategory | None = None
    status: Status = "pending"
    selected_flavors: list[Text] = []
    execution_mode: Literal["parallel", "sequential"] | None = None
    gaps: list[Gap] = []
    synthesis_artifact: str | None = None
    decisions: list[str] = []
    pending_gate: PendingGate | None = None
    #: Gates that wait behind `pending_gate`.
    queued_gates: list[PendingGate] | None = None
    approved_gates: list[ApprovedGate] = []
    #: Of the stage that ends the run: the gate commands that ran again because the tree had changed.
    last_check: GateCheck | None = None
    started_at: Timestamp | None = None
    completed_at: Timestamp | None = None

    @property
    def has_begun(self) -> bool:
        """Whether it has been started or skipped."""
        return self.status != "pending" or bool(self.selected_flavors)

    @property
    def waiting_gates(self) -> list[PendingGate]:
        """The pending gate and those queued behind it."""
        return [*([self.pending_gate] if self.pending_gate else []), *(self.queued_gates or [])]

    @property
    def blocking_gates(self) -> list[PendingGate]:
        """The waiting gates that hold the stage: all but those that block only the landing."""
        return [gate for gate in self.waiting_gates if gate.scope != "landing"]


class StepState(Model):
    """How far one step has got, with the last check of each of its gates."""

    type: Text
    name: Text | None = None
    status: Status = "pending"
    artifacts: list[str] = []
    entry_check: GateCheck | None = None
    exit_check: GateCheck | None = None
    started_at: Timestamp | None = None
    completed_at: Timestamp | None = None

    @property
    def label(self) -> str:
        """Its name in the flavor, or else its type."""
        return self.name or self.type

    @property
    def has_entered(self) -> bool:
        """An entry gate is passed once: the work may well undo what it checked."""
        return self.entry_check is not None and self.entry_check.passed


class FlavorState(Model):
    """How far a run has got through the steps of one flavor."""

    __keeps_null__ = ("current_step",)

    name: Text
    stage_category: StageName
    status: Status = "pending"
    steps: list[StepState] = []
    current_step: int | None = None

    @property
    def open_step(self) -> int | None:
        """The index of the step to do now, or None when the flavor has nothing left."""
        if self.status == "skipped":
            return None
        return next((index for index, step in enumerate(self.steps) if step.status not in FINISHED), None)


LandingState = Literal["landed", "reverted", "unlanded", "conflict", "empty", "missing"]


class Landing(Model):
    """Whether the work on a run's branch has reached the target: where it landed, or else the checked-out branch."""

    branch: str
    #: `HEAD` if the main checkout is on no branch.
    target: str
    state: LandingState
    #: The branch's last commit, unless this clone lacks the branch.
    tip: str | None = None

    def __str__(self) -> str:
        words = {
            "landed": f"has landed in {self.target}",
            "reverted": f"landed in {self.target}, and was reverted",
            "unlanded": "has not landed",
            "conflict": f"has not landed, and conflicts with {self.target}",
            "empty": "has no committed change",
            "missing": "is gone, so whether it landed is unknown",
        }
        return f"Branch {self.branch} {words[self.state]}."
