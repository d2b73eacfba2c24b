"""Pick the files in which people change the runs' work more often than chance explains."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import comb

from kata_plugins.analyzers.edits.history import Edit

#: The chance that one cooldown picks any file, if people treat all files alike.
_CHANCE = 0.01


def often_edited(
    edits: list[Edit], writers: dict[str, set[str]], commits: Counter[str], fewest: int
) -> Iterator[tuple[str, list[Edit]]]:
    """Yield each such file with its edits. `writers` has each file's bets, and `commits` counts people's."""
    by_path = defaultdict(list)
    for edit in edits:
        by_path[edit.path].append(edit)
    edited = {path: {edit.bet_id for edit in own} for path, own in by_path.items()}
    bets = {path: len(writers.get(path, set()) | edited.get(path, set())) for path in {*writers, *edited}}
    candidates = sum(count >= fewest for count in bets.values())
    for path, own in by_path.items():
        correcting = len({edit.commit for edit in own})
        # One commit that changes the lines of three bets is one case.
        cases = min(correcting, len(edited[path]))
        is_busy = commits[path] - correcting >= correcting
        if cases >= fewest and not is_busy:
            # This is the share of bets whose work people changed in the other files, or a tenth if there are none.
            elsewhere = sum(map(len, edited.values())) - len(edited[path])
            usual = (elsewhere + 1) / (sum(bets.values()) - bets[path] + 10)
            if candidates * _at_least(cases, bets[path], usual) <= _CHANCE:
                yield path, own


def _at_least(hits: int, tries: int, chance: float) -> float:
    return sum(comb(tries, count) * chance**count * (1 - chance) ** (tries - count) for count in range(hits, tries + 1))
