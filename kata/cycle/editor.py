"""Change cycles under the project's lock, and give their bets runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from kata.cycle.bets import stages_of
from kata.errors import InvalidInput, KataError, warn
from kata.lookup import same_name
from kata.models.base import StageName, new_id, now, title_of
from kata.models.cycle import Bet, Budget, Cycle
from kata.models.event import Event
from kata.models.run import Run
from kata.run.editor import announce, create_run
from kata.store.masking import MASK
from kata.store.state import Store
from kata.store.transaction import Transaction
from kata.workspace import Workspace


class CycleEditor:
    """One change to cycles. `project.cycles.edit()` gives it, and nothing is written until that block ends."""

    def __init__(self, workspace: Workspace, transaction: Transaction) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._events: list[Event] = []
        #: Other files that are written through this are stored together with the cycles.
        self.transaction = transaction

    def save(self, cycle: Cycle) -> Cycle:
        """Write a new or changed cycle. A change may not take appetites past the limit, or further past it."""
        path = self._store.cycle_file(cycle.id)
        before = self._store.cycle(cycle.id) if self._store.files.exists(path) else None
        if cycle == before:
            return cycle
        was_free = before.free_appetite if before else 0
        if cycle.free_appetite < min(0, was_free):
            raise InvalidInput(
                f"Appetites and the cooldown reserve would come to {100 - cycle.free_appetite:g}%, "
                "over the limit of 100%.",
                f"{max(was_free, 0):g}% is free. Lower an appetite or the reserve.",
                code="over-appetite",
            )
        cycle = cycle.replace(updated_at=now()) if before else cycle
        cycle = cycle.replace(name=self._store.masked(cycle.name))  # Other records' names are never masked.
        self.transaction.write(path, cycle)
        return cycle

    def masked(self, bet: Bet) -> Bet:
        """Return a new bet as it would be stored. A check that holds a secret is refused, as it can't be masked."""
        if any(self._store.masked(check).count(MASK) > check.count(MASK) for check in bet.checks or ()):
            hint = "Put the secret in an environment variable, and name that in the check, as in '$API_TOKEN'."
            raise InvalidInput("A check holds a secret, and checks are stored and shared as they are written.", hint)
        stored = self._store.masked(bet)
        if stored.prompt.count(MASK) > bet.prompt.count(MASK):
            warn(f"The text holds a secret. It is stored, and given to the worker, with {MASK} in its place.")
        # A title that was cut from the text may end in the middle of a secret.
        return stored.replace(title=title_of(stored.description)) if bet.title == title_of(bet.description) else stored

    def add_bets(self, cycle: Cycle, bets: list[Bet]) -> Cycle:
        """Save the cycle with these bets added. In an active cycle, each of them that has a kata gets its run."""
        cycle.require_state("take bets", "planning", "active")
        bets = [self.masked(bet) for bet in bets]
        ready = [bet for bet in bets if bet.kata and cycle.state == "active"]
        return self.give_runs(cycle.replace(bets=[*cycle.bets, *bets]), ready)

    def give_runs(self, cycle: Cycle, bets: list[Bet]) -> Cycle:
        """Make a run for each of these bets of the cycle, and save the cycle."""
        started = {}
        for bet, stages in zip(bets, _checked_stages(self._store, bets), strict=True):
            run = _new_run(cycle, bet, stages)
            self._events.append(create_run(self._workspace, self.transaction, run))
            started[bet.id] = bet.replace(run_id=run.id)
        return self.save(cycle.replace(bets=[started.get(bet.id, bet) for bet in cycle.bets]))


@contextmanager
def edit_cycles(workspace: Workspace, request: object = None) -> Iterator[CycleEditor]:
    with workspace.store.change(request=request) as transaction:
        editor = CycleEditor(workspace, transaction)
        yield editor
    announce(workspace, editor._events)


def blank_cycle(existing: list[Cycle], name: str | None, budget: Budget, reserve: float | None) -> Cycle:
    """Make a cycle with no bets, newer than all of `existing`. It is not stored."""
    if name and any(same_name(other.name or "", name) for other in existing):
        warn(f"Another cycle is also named '{name}', so each must be referred to by its id.")
    # `latest` must mean this cycle even if the clock has not moved on, or another machine's ran ahead.
    moment = max([now(), *(other.created_at + timedelta(milliseconds=1) for other in existing)])
    return Cycle.build(
        id=new_id(), name=name, budget=budget, cooldown_reserve=reserve, created_at=moment, updated_at=moment
    )


def _checked_stages(store: Store, bets: list[Bet]) -> list[list[StageName]]:
    sequences, faults = [], []
    for bet in bets:
        try:
            if bet.kata is None:
                raise InvalidInput("It has no kata.", f"Run `kata cycle update-bet {bet.id[:8]} --kata NAME`.")
            sequences.append(stages_of(store, bet.kata))
        except KataError as error:
            faults.append(f"\n  - {bet.label}: {error}")
    if faults:
        raise InvalidInput("The cycle can't start:" + "".join(faults), "No run was made.")
    return sequences


def _new_run(cycle: Cycle, bet: Bet, stages: list[StageName]) -> Run:
    return Run(
        id=new_id(),
        cycle_id=cycle.id,
        bet_id=bet.id,
        bet_prompt=bet.prompt,
        checks=bet.checks,
        kata_pattern=bet.kata.pattern if bet.kata else None,
        stage_sequence=stages,
        status="pending",
        started_at=now(),
    )
