"""The stored result of a cooldown."""

from typing import Any, Literal

from kata.models.base import Model, Text, Timestamp, title_of
from kata.models.cycle import BetOutcome, Budget
from kata.models.proposal import Proposal
from kata.models.run import Landing
from kata.models.summary import RunSummary
from kata.models.usage import BetBudget


class BetReport(Model):
    """One bet's row in a `CycleReport`."""

    bet_id: str
    description: str
    #: Show `label`, which falls back on the description.
    title: str | None = None
    appetite: float
    outcome: BetOutcome
    outcome_notes: str | None = None
    pipeline_count: int = 0
    #: It is set for a run that works on a branch of its own.
    landing: Landing | None = None

    @property
    def label(self) -> str:
        """Its title, or else its first line."""
        return title_of(self.title or self.description)

    @property
    def is_unlanded(self) -> bool:
        """Whether it is complete, but its work is not known to be in the target branch."""
        return self.outcome == "complete" and self.landing is not None and self.landing.state not in ("landed", "empty")


class CycleReport(Model):
    """What a cycle spent and how its bets ended, as of its cooldown."""

    cycle_id: str
    cycle_name: str | None = None
    budget: Budget
    tokens_used: int
    cost_used: float | None = None
    usage_recorded: bool
    utilization_percent: float
    alert_level: str | None = None
    bets: list[BetReport]
    per_bet: list[BetBudget] = []
    completion_rate: float
    summary: str


class SettledOutcome(Model):
    """How a cooldown says that a bet ended."""

    bet_id: str
    outcome: BetOutcome
    notes: str | None = None
    #: True when it was worked out from the run, false when someone stated it.
    derived: bool


class DamagedRun(Model):
    """A bet's run that the cooldown could not summarise, and why."""

    bet_id: str
    run_id: str
    problem: str


class Section(Model):
    """A titled table that a plugin adds to the cooldown."""

    title: Text
    summary: str = ""
    columns: list[str] = []
    rows: list[list[str | int | float | None]] = []
    #: The same findings for programs to read.
    data: dict[str, Any] = {}
    #: A verdict on the whole cycle, which a report shows before the other sections.
    headline: bool = False
    plugin: str = ""


class Explanation(Model):
    """What happened to one proposal between its analyzer and the final list."""

    id: str
    description: str
    source: str
    plugin: str
    fate: Literal["kept", "dropped", "merged"]
    history: list[str]


class Diagnostic(Model):
    """What went wrong in a plugin, and in which hook."""

    plugin: str
    hook: str | None = None
    message: str
    hint: str = ""

    def __str__(self) -> str:
        place = f" in {self.hook}" if self.hook else ""
        return f"Plugin '{self.plugin}'{place}: {self.message} {self.hint}".rstrip()


class Cooldown(Model):
    """The look back at a cycle: its report, its runs' summaries and the proposals for the next one."""

    report: CycleReport
    bet_outcomes: list[SettledOutcome] = []
    proposals: list[Proposal] = []
    learnings_captured: int = 0
    run_summaries: list[RunSummary] = []
    damaged_runs: list[DamagedRun] = []
    sections: list[Section] = []
    diagnostics: list[Diagnostic] = []
    generated_at: Timestamp
    #: Present when asked for, and never stored.
    explanations: list[Explanation] | None = None
