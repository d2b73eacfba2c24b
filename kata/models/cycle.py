"""A cycle, its budget and its bets."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from kata.errors import InvalidInput, KataError
from kata.models.base import Model, Percent, StageName, Text, Timestamp, title_of
from kata.models.sizes import capped

BetOutcome = Literal["pending", "complete", "partial", "abandoned"]


class Budget(Model):
    """What a cycle may spend. Each limit is optional."""

    token_budget: Annotated[int, Field(strict=True, gt=0), AfterValidator(capped)] | None = None
    cost_budget: Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False), AfterValidator(capped)] | None = None
    currency: str | None = None
    time_budget: str | None = None


class KataChoice(Model):
    """The stages that a bet goes through: a named kata, or a list of its own."""

    type: Literal["named", "ad-hoc"]
    pattern: Text | None = None
    stages: list[StageName] | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.pattern if self.type == "named" else self.stages):
            raise ValueError("a named kata needs a pattern, and an ad-hoc one at least one stage")
        return self

    def __str__(self) -> str:
        return self.pattern or ",".join(self.stages or ())


class ProposalRef(Model):
    """The proposal that a bet was made from."""

    id: str
    cycle_id: str
    source: str
    subject: str
    #: Its title without the words that proposals have put before it.
    topic: str | None = None
    #: Its rationale and evidence, for the worker to read.
    grounds: str | None = None
    #: The ids of the runs that it came from.
    runs: list[str] | None = None


class Bet(Model):
    """One piece of work in a cycle. Its `appetite` is its share of the budget, in percent."""

    id: Text
    description: Text
    #: Show `label`, which falls back on the description.
    title: Text | None = None
    #: More for the worker to read, such as an issue's text.
    body: Text | None = None
    #: Its own commands, which its build must pass too.
    checks: list[Text] | None = None
    appetite: Percent
    project_ref: str | None = None
    issue_refs: list[str] = []
    outcome: BetOutcome = "pending"
    outcome_notes: str | None = None
    #: What the last cooldown worked out from the run. While `outcome` equals it, a repeat may revise both.
    derived_outcome: BetOutcome | None = None
    kata: KataChoice | None = None
    #: The run that `cycle start` made. A bet without one has no summary in the cooldown.
    run_id: Text | None = None
    #: The bets of the same cycle that must be complete before its run begins.
    after: list[str] | None = None
    proposal: ProposalRef | None = None
    domain_tags: dict[str, Any] | None = None

    @property
    def label(self) -> str:
        """Its title, or else its first line: all that a table or a heading shows."""
        return title_of(self.title or self.description)

    @property
    def topic(self) -> str:
        """Its title, less what proposals have put before it, such as "Continue: "."""
        if self.proposal is None:
            return self.label
        return self.proposal.topic or self.label.split(": ", 1)[-1]

    @property
    def prompt(self) -> str:
        """The text that its worker gets: the title, the description, the body and the issues."""
        title = self.title if self.label != title_of(self.description) else None
        issues = f"Issues: {', '.join(self.issue_refs)}" if self.issue_refs else None
        return "\n\n".join(part for part in (title, self.description, self.body, issues) if part)


class Cycle(Model):
    """A period of work: bets that share a budget, ended by a cooldown."""

    id: Text
    name: Text | None = None
    budget: Budget = Field(default_factory=Budget)
    bets: list[Bet] = []
    pipeline_mappings: list[dict[str, object]] = []
    state: Literal["planning", "active", "cooldown", "complete"] = "planning"
    cooldown_reserve: Percent = 10
    #: True if `kata begin` made it because no cycle was active.
    opened_by_begin: bool | None = None
    created_at: Timestamp
    updated_at: Timestamp

    @property
    def label(self) -> str:
        """Its name, or else the first eight characters of its id."""
        return self.name or self.id[:8]

    @property
    def is_unplanned(self) -> bool:
        """Whether `kata begin` opened it, and nobody has given it a name or a budget since."""
        return bool(self.opened_by_begin) and not self.name and self.budget == Budget()

    @property
    def free_appetite(self) -> float:
        """The percentage that neither a bet nor the reserve has claimed."""
        return round(100 - self.cooldown_reserve - sum(bet.appetite for bet in self.bets), 9)

    def with_bet(self, bet: Bet) -> Self:
        """A copy in which `bet` takes the place of the bet with its id."""
        return self.replace(bets=[bet if old.id == bet.id else old for old in self.bets])

    def require_state(self, action: str, *states: str) -> None:
        """Raise a `KataError` unless it is in one of these states. `action` is what is refused: "take bets"."""
        if self.state in states:
            return
        hint = "Plan the work in a new cycle: `kata cycle new`."
        if self.state == "active":
            hint = f"Add another bet with `kata cycle add-bet {self.id[:8]}`. `kata run fail` ends a bet's run."
        message = f"Cycle {self.label} is {self.state}, and only one that is {' or '.join(states)} can {action}."
        raise KataError(message, hint, code="wrong-state")

    def check_order(self) -> None:
        """Raise `InvalidInput` for a prerequisite that is not in the cycle, and for bets that wait for each other."""
        from graphlib import CycleError, TopologicalSorter

        names = {bet.id: f"'{bet.label}'" for bet in self.bets}
        for bet in self.bets:
            if missing := [other for other in bet.after or () if other not in names]:
                raise InvalidInput(
                    f"The bet {names[bet.id]} waits for bet {missing[0]}, which the cycle would not have.",
                    f"Change that with `kata cycle update-bet {bet.id[:8]} --no-after`.",
                )
        try:
            TopologicalSorter({bet.id: bet.after or () for bet in self.bets}).prepare()
        except CycleError as loop:
            chain = " -> ".join(names[bet_id] for bet_id in loop.args[1])
            raise InvalidInput(f"These bets would wait in a loop: {chain}.") from None
