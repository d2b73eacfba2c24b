"""Work that a cooldown suggests for the next cycle."""

from enum import Enum
from typing import Any, Literal, Self

from kata.models.base import Count, Model, Percent, Severity, Text, title_of
from kata.models.cycle import KataChoice
from kata.models.run import Gap

#: A proposal keeps this many pieces of evidence; `evidence_total` says how many there were.
EVIDENCE_LIMIT = 10
#: Kata's to fill in, whatever a plugin put there.
STAMPED = ("id", "plugin", "subject", "status", "bet_id", "accepted_into", "dismissal_reason", "change_id")


class Drop(Enum):
    """The type of `DROP`."""

    DROP = "drop"


#: Return this from `kata_adjust_proposal` to remove a proposal.
DROP = Drop.DROP


class Evidence(Model):
    """One fact behind a proposal."""

    kind: Text
    text: Text
    #: Of a gap.
    severity: Severity | None = None
    id: str | None = None
    bet_id: str | None = None
    cycle_id: str | None = None

    @classmethod
    def of_gap(cls, gap: Gap, bet_id: str, cycle_id: str | None = None) -> Self:
        """Cite a gap. Finishing the proposal's bet, or applying its change, then resolves the gap."""
        return cls(kind="gap", text=gap.description, severity=gap.severity, id=gap.id, bet_id=bet_id, cycle_id=cycle_id)


class MethodChange(Model):
    """What a proposal would change. A person reads it with `proposal show`, and makes it with `proposal apply`."""

    #: Settings by their dotted names, such as `execution.attempts`. None removes one.
    config: dict[Text, Any] = {}
    #: The text of a new learning, by the step, flavor or stage whose prompts are to show it.
    learnings: dict[Text, Text] = {}
    #: The files that each new learning applies to.
    learning_files: list[Text] | None = None
    #: The ids of learnings to archive.
    archive: list[Text] = []
    #: The new text of prompts, steps, flavors and katas, by their paths in `.kata/`. None deletes one.
    files: dict[Text, str | None] = {}
    #: Kata fills this in: a digest of each file and setting as it was, so that a later edit is not overwritten.
    based_on: dict[str, str] = {}
    #: Whether the change was drafted later. A repeated cooldown keeps it, in place of an analyzer's own.
    attached: bool | None = None


class Proposal(Model):
    """An analyzer gives the fields down to `subject`; kata fills in the rest."""

    description: Text
    rationale: Text
    priority: Severity
    source: Text
    suggested_appetite: Percent = 10
    #: The kata for its bet, when that of the bet it came from would not do.
    suggested_kata: KataChoice | None = None
    #: The id of the unfinished bet that it takes up again. A drafted cycle keeps such bets' order.
    continues: str | None = None
    related_bet_ids: list[str] = []
    related_learning_ids: list[str] = []
    evidence: list[Evidence] = []
    #: A change to the method, which a person can apply in place of making a bet.
    change: MethodChange | None = None
    #: Whether it calls for a change to the method that is yet to be written. It then never becomes a bet.
    needs_draft: bool = False
    #: The kata on which a person should try its change, with `kata method trial`, before applying it.
    trial_kata: str | None = None
    #: What it is about. With `source`, this identifies it across cycles. By default: its description and bets.
    subject: str = ""

    id: str = ""
    plugin: str = ""
    evidence_total: Count = 0
    status: Literal["open", "accepted", "dismissed", "applied"] = "open"
    #: The bet that accepting it made, and that bet's cycle.
    bet_id: str | None = None
    accepted_into: str | None = None
    dismissal_reason: str | None = None
    #: The entry of the method's log that applying it made.
    change_id: str | None = None

    @property
    def label(self) -> str:
        """Its first line: all that a list or a heading shows."""
        return title_of(self.description)

    @property
    def is_about_method(self) -> bool:
        """Whether it is settled by changing the method, and not by a bet."""
        return self.change is not None or self.needs_draft


def with_identity_of(original: Proposal, changed: Proposal) -> Proposal:
    """Return `changed` with the original's id, subject and status, which no plugin may change."""
    return changed.replace(**{name: getattr(original, name) for name in STAMPED})
