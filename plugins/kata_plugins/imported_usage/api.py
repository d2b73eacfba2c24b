"""Read the usage entries in the TypeScript kata's `history/`."""

from collections.abc import Iterator

from kata import Cost, Model, OutsideSpend, Store, Tokens


class ForeignUsage(Model):
    """Token counts as the original kata writes them, in `history/` and in `run.json`."""

    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    total: Tokens = 0
    total_tokens: Tokens = 0
    cost_usd: Cost | None = None

    def as_spend(self, bet_id: str | None) -> OutsideSpend:
        """Return the tokens and the cost. A stated total wins over the sum of input and output."""
        tokens = self.total or self.total_tokens or self.input_tokens + self.output_tokens
        return OutsideSpend(bet_id=bet_id, tokens=tokens, cost=self.cost_usd)


class HistoryEntry(Model):
    """A file of the original kata's `history/`, read for the tokens that it puts down to a bet."""

    cycle_id: str | None = None
    bet_id: str | None = None
    token_usage: ForeignUsage | None = None


def history_entries(store: Store) -> Iterator[HistoryEntry]:
    """Read each usage entry. The files named `<stage>.<id>.json` in that folder hold something else."""
    folder = store.path / "history"
    names = [name for name in store.files.names(folder, ".json") if "." not in name]
    return store.files.readable_records(folder, HistoryEntry, names)
