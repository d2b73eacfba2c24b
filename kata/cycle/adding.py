"""Add bets to a cycle. In an active one, each bet that has a kata gets its run at once."""

from collections.abc import Sequence

from kata.cycle.bets import require_state, save_cycle
from kata.cycle.start import give_runs
from kata.errors import InvalidInput
from kata.models.base import new_id, title_of
from kata.models.cycle import Bet, Cycle
from kata.models.event import Event
from kata.store.transaction import Transaction
from kata.workspace import Workspace

_LONGEST_BODY = 200_000


def new_bet(
    description: str,
    *,
    title: str | None = None,
    body: str | None = None,
    issues: Sequence[str] = (),
    checks: Sequence[str] = (),
    **others: object,
) -> Bet:
    if not all(check.strip() for check in checks):
        raise InvalidInput("A check is empty.", "Give --check a command.")
    if "\0" in (body or ""):
        raise InvalidInput("The body is binary data, not text.", "Give --body-file a text file.")
    if len(body or "") > _LONGEST_BODY:
        raise InvalidInput(
            f"The body is longer than the limit of {_LONGEST_BODY:,} characters.",
            "Shorten it, or keep it in a file that the bet names.",
        )
    return Bet.build(
        id=new_id(),
        description=description,
        title=title_of(title or "") or title_of(description) or None,
        body=(body or "").strip() or None,
        issue_refs=list(dict.fromkeys(issue.strip() for issue in issues if issue.strip())),
        checks=list(dict.fromkeys(checks)) or None,
        **others,
    )


def add_bets(
    workspace: Workspace, change: Transaction, cycle: Cycle, bets: list[Bet], *, is_new: bool = False
) -> tuple[Cycle, list[Event]]:
    """The cycle as it is saved, and the events to announce once the change is stored."""
    require_state(cycle, "take bets", "planning", "active")
    ready = [bet for bet in bets if bet.kata and cycle.state == "active"]
    longer, events = give_runs(workspace, change, cycle.replace(bets=[*cycle.bets, *bets]), ready)
    return save_cycle(workspace.store, change, longer, None if is_new else cycle), events
