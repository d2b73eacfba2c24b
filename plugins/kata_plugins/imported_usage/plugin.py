"""Report the usage in `history/`, or else in a run's `run.json`."""

from collections.abc import Iterator

from kata import Cycle, KataError, OutsideSpend, Rejected, Store, hookimpl, parse, warn
from kata_plugins.imported_usage.api import ForeignUsage, history_entries


@hookimpl
def kata_outside_usage(cycle: Cycle, store: Store) -> Iterator[OutsideSpend]:
    bet_ids = {bet.id for bet in cycle.bets}
    in_history = set()
    for entry in history_entries(store):
        if entry.token_usage and (entry.cycle_id == cycle.id or entry.bet_id in bet_ids):
            in_history.add(entry.bet_id)
            yield entry.token_usage.as_spend(entry.bet_id if entry.bet_id in bet_ids else None)
    # The TypeScript kata writes a run's tokens to both places, so they are taken from one only.
    for bet in cycle.bets:
        if bet.run_id and bet.id not in in_history:
            try:
                if stated := (store.run(bet.run_id).run().model_extra or {}).get("tokenUsage"):
                    yield parse(ForeignUsage, stated).as_spend(bet.id)
            except (KataError, Rejected) as error:
                warn(f"The usage of run {bet.run_id} may be incomplete. {error}")
