"""Bets that must wait for other bets."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from kata.engine.lookup import find_bet
from kata.engine.run.state import RunState
from kata.errors import InvalidInput
from kata.models.cycle import Bet, Cycle
from kata.store.state import Store


def bet_ids(cycle: Cycle, refs: Sequence[str]) -> list[str] | None:
    return list(dict.fromkeys(find_bet([cycle], ref)[1].id for ref in refs)) or None


def check_order(cycle: Cycle) -> None:
    """Refuse a prerequisite that is not in the cycle, and bets that wait for each other."""
    names = {bet.id: f"'{bet.description}'" for bet in cycle.bets}
    for bet in cycle.bets:
        if missing := [other for other in bet.after or () if other not in names]:
            raise InvalidInput(
                f"The bet {names[bet.id]} waits for bet {missing[0]}, which the cycle would not have.",
                f"Change that with `kata cycle update-bet {bet.id[:8]} --no-after`.",
            )
    try:
        TopologicalSorter({bet.id: bet.after or () for bet in cycle.bets}).prepare()
    except CycleError as loop:
        raise InvalidInput(f"These bets would wait in a loop: {' -> '.join(names[i] for i in loop.args[1])}.") from None


def awaited(position: RunState) -> list[Bet]:
    """The prerequisites that keep a run from beginning."""
    run, store = position.run, position.store
    if position.has_begun or not store.files.exists(store.cycle_file(run.cycle_id)):
        return []
    bets = {bet.id: bet for bet in store.cycle(run.cycle_id).bets}
    after = bets[run.bet_id].after if run.bet_id in bets else None
    return [bets[other] for other in after or () if other in bets and not _is_complete(store, bets[other])]


def _is_complete(store: Store, bet: Bet) -> bool:
    if bet.outcome == "complete":
        return True
    return bet.run_id is not None and RunState(store, store.run(bet.run_id)).status == "completed"
