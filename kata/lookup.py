"""Find the run, cycle or bet that a person's shorthand stands for."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from kata.errors import DamagedFile, InvalidInput, NotFound, warn
from kata.store.notices import before_use
from kata.store.runs import RunFolder
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.models.cycle import Bet, Cycle


def by_prefix(kind: str, ref: str, ids: Iterable[str], listing: str) -> str:
    """Return the one id that is, or begins with, `ref`. `listing` is the command that shows the ids."""
    wanted = ref.strip().casefold()
    matches = [known for known in dict.fromkeys(ids) if wanted and known.casefold().startswith(wanted)]
    matches = [known for known in matches if known == ref.strip()] or matches
    if not matches:
        raise NotFound(f"No {kind} matches '{ref}'.", f"See `{listing}`.")
    if len(matches) > 1:
        raise ambiguous(kind, ref, matches)
    return matches[0]


def ambiguous(kind: str, ref: str, ids: list[str]) -> InvalidInput:
    return InvalidInput(
        f"'{ref}' matches {len(ids)} {kind}s.", f"Give one of: {', '.join(ids[:10])}.", code="ambiguous"
    )


def find_run(store: Store, ref: str) -> RunFolder:
    """Find a run by its id, the start of that, or `latest`, which is the newest run that is not a teammate's."""
    if ref.strip().casefold() == "latest":
        # A run that can't be read may be the latest, so here it is an error.
        folders = [store.run(run_id) for run_id in store.run_ids() if not store.is_teammates(run_id)]
        if not folders and store.run_ids():
            raise NotFound("Every run is a teammate's.", "Name one from `kata run list`.")
        if not folders:
            raise NotFound("There is no run yet.", "Start one with `kata begin TEXT`.")
        return max(folders, key=lambda folder: folder.run().started_at)
    folder = store.run(ref.strip())
    before_use(store.path, None if store.run_exists(folder.id) else folder.id)
    if store.run_exists(folder.id) and folder.id == folder.id.lower():
        return folder
    return store.run(by_prefix("run", ref, store.run_ids(), "kata run list"))


def runs_of(store: Store, run: str | None, cycle: str | None) -> list[RunFolder]:
    """Return the folder of one run, those of a cycle's runs, or, given neither, those of every run."""
    if run is not None:
        return [find_run(store, run)]
    ids = store.run_ids() if cycle is None else [bet.run_id for bet in find_cycle(store, cycle).bets if bet.run_id]
    return [store.run(run_id) for run_id in ids]


def all_cycles(store: Store) -> list["Cycle"]:
    """Return every cycle, oldest first. One that can't be read is a warning, so that it doesn't hide the others."""
    cycles = []
    for cycle_id in store.cycle_ids():
        try:
            cycles.append(store.cycle(cycle_id))
        except DamagedFile as error:
            warn(error.message)
    return sorted(cycles, key=lambda cycle: cycle.created_at)


def find_cycle(store: Store, ref: str, cycles: list["Cycle"] | None = None) -> "Cycle":
    """Find a cycle by id, `latest`, name or the start of an id, in that order. Give `cycles` if already read."""
    ref, ids = ref.strip(), store.cycle_ids()
    if ref in ids:
        return store.cycle(ref)
    if ref.casefold() == "latest":
        if not ids:
            raise NotFound("There is no cycle yet.", "Make one with `kata cycle new`.")
        # A cycle that can't be read may be the latest, so here it is an error.
        every = cycles if cycles and len(cycles) == len(ids) else map(store.cycle, ids)
        return max(every, key=lambda cycle: cycle.created_at)
    named = [cycle for cycle in cycles or all_cycles(store) if same_name(cycle.name or "", ref)]
    if len(named) > 1:
        raise ambiguous("cycle", ref, [cycle.id for cycle in named])
    return named[0] if named else store.cycle(by_prefix("cycle", ref, ids, "kata cycle list"))


def find_bet(cycles: Iterable["Cycle"], ref: str) -> tuple["Cycle", "Bet"]:
    """Find a bet by its whole description, else its title, else its id or the start of it."""
    bets = {bet.id: (cycle, bet) for cycle in cycles for bet in cycle.bets}
    described = [bet_id for bet_id, (_, bet) in bets.items() if same_name(bet.description, ref)]
    described = described or [bet_id for bet_id, (_, bet) in bets.items() if same_name(bet.label, ref)]
    if len(described) > 1:
        raise ambiguous("bet", ref, described)
    return bets[described[0] if described else by_prefix("bet", ref, bets, "kata cycle status")]


def same_name(one: str, other: str) -> bool:
    from unicodedata import normalize

    return bool(one) and normalize("NFC", one).casefold() == normalize("NFC", other.strip()).casefold()
