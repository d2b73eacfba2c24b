"""Look over many runs without letting a damaged one hide the rest."""

from collections.abc import Iterable, Iterator

from kata.engine.lookup import find_run, runs_of
from kata.engine.run.state import RunState
from kata.errors import KataError, warn
from kata.store.runs import RunFolder
from kata.store.state import Store


def positions(store: Store, run: str | None, cycle: str | None) -> Iterator[RunState]:
    """One run, a cycle's runs or every run. Damage is an error only in a run that was asked for by name."""
    if run is not None:
        return iter([RunState(store, find_run(store, run))])
    return readable(store, runs_of(store, None, cycle))


def readable(store: Store, folders: Iterable[RunFolder]) -> Iterator[RunState]:
    for folder in folders:
        try:
            yield RunState(store, folder)
        except KataError as error:
            warn(error.message)
