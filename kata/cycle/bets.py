"""The rules for a cycle's bets."""

from collections.abc import Sequence

from kata.errors import InvalidInput, KataError, unknown
from kata.lookup import find_bet
from kata.models.base import STAGES, StageName, now
from kata.models.config import not_a_stage
from kata.models.cycle import Cycle, KataChoice
from kata.store.state import Store
from kata.store.transaction import Transaction
from kata.workspace import Workspace


def choose_kata(store: Store, kata: str | None, stages: Sequence[str] | None) -> KataChoice | None:
    if kata is not None and stages is not None:
        raise InvalidInput("A bet takes a named kata or a list of stages, not both.", "Give --kata or --stages.")
    if kata is None and stages is None:
        return None
    if kata is not None:
        choice = KataChoice.build(type="named", pattern=kata)
    else:
        choice = KataChoice.build(type="ad-hoc", stages=list(stages or ()))
    stages_of(store, choice)
    return choice


def default_kata(workspace: Workspace) -> KataChoice:
    """The methodology's default kata, if the project still has it. Otherwise the usual four stages."""
    defaults = (one.default_kata for one in workspace.host.methodologies() if one.name == workspace.config.methodology)
    name = next(defaults, None)
    if name and workspace.store.definitions.kata(name):
        return KataChoice(type="named", pattern=name)
    return KataChoice(type="ad-hoc", stages=list(STAGES))


def stages_of(store: Store, choice: KataChoice) -> list[StageName]:
    if choice.type == "ad-hoc":
        stages = choice.stages or []
        for stage in stages:
            if stage not in STAGES and stage not in (known := store.definitions.stage_names()):
                raise InvalidInput(f"Invalid {not_a_stage('stages', stage, known)}.")
        if len(set(stages)) < len(stages):
            raise InvalidInput(f"The stages {choice} hold one stage twice.", "A run passes each stage once.")
        return stages
    if (kata := store.definitions.kata(choice.pattern or "")) is None:
        raise unknown("kata", choice.pattern or "", store.definitions.kata_names())
    return kata.stages


def bet_ids(cycle: Cycle, refs: Sequence[str]) -> list[str] | None:
    return list(dict.fromkeys(find_bet([cycle], ref)[1].id for ref in refs)) or None


def require_state(cycle: Cycle, action: str, *states: str) -> None:
    if cycle.state not in states:
        hint = "Plan the work in a new cycle: `kata cycle new`."
        if cycle.state == "active":
            hint = f"Add another bet with `kata cycle add-bet {cycle.id[:8]}`. `kata run fail` ends a bet's run."
        raise KataError(
            f"Cycle {cycle.label} is {cycle.state}, and only one that is {' or '.join(states)} can {action}.",
            hint,
            code="wrong-state",
        )


def save_cycle(store: Store, change: Transaction, cycle: Cycle, before: Cycle | None) -> Cycle:
    """Write a changed cycle. A change may not take appetites past the limit, or further past it."""
    if cycle == before:
        return cycle
    if cycle.free_appetite < min(0, before.free_appetite if before else 0):
        raise InvalidInput(
            f"Appetites and the cooldown reserve would come to {100 - cycle.free_appetite:g}%, over the limit of 100%.",
            f"{max(before.free_appetite, 0) if before else 0:g}% is free. Lower an appetite or the reserve.",
            code="over-appetite",
        )
    cycle = cycle.replace(updated_at=now()) if before else cycle
    change.write(store.cycle_file(cycle.id), cycle)
    return cycle
