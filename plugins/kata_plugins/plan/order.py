"""Work out which bets of a plan wait for which."""

import posixpath
import re
from fnmatch import fnmatchcase
from itertools import combinations, product

from kata_plugins.plan.model import GoalPlan, PlannedBet

_WILDCARD = re.compile(r"[*?]|\[.*\]|\{.*\}")


def prerequisites(plan: GoalPlan) -> dict[str, list[str]]:
    """Return the titles that each bet waits for, with the bets in an order in which they can be run.

    A bet waits for those that it names, and for earlier ones that expect to touch its files. A bet that it waits for
    through another is left out, so that a chain stays a chain.
    """
    bets = _in_running_order(plan)
    direct = {bet.title: set(bet.after) for bet in bets}
    for earlier, later in combinations(bets, 2):
        if any(may_overlap(one, other) for one, other in product(earlier.files, later.files)):
            direct[later.title].add(earlier.title)
    ancestors: dict[str, set[str]] = {}
    result: dict[str, list[str]] = {}
    for title, earlier_ones in direct.items():
        implied = {ancestor for other in earlier_ones for ancestor in ancestors[other]}
        ancestors[title] = earlier_ones | implied
        result[title] = [other for other in direct if other in earlier_ones - implied]
    return result


def _in_running_order(plan: GoalPlan) -> list[PlannedBet]:
    """Return the bets in the plan's order, except that each follows those that it names."""
    placed: dict[str, PlannedBet] = {}
    for _ in plan.bets:
        ready = next(bet for bet in plan.bets if bet.title not in placed and set(bet.after) <= set(placed))
        placed[ready.title] = ready
    return list(placed.values())


def may_overlap(one: str, other: str) -> bool:
    """Return whether two paths, folders or globs may have a file in common."""
    ours, theirs = _parts(one), _parts(other)
    for mine, yours in zip(ours, theirs, strict=False):
        if "**" in (mine, yours):
            # Any folders may follow, so only the names of files can tell the two apart.
            return not all("." in parts[-1] for parts in (ours, theirs)) or _may_match(ours[-1], theirs[-1])
        if not _may_match(mine, yours):
            return False
    return True


def _parts(path: str) -> list[str]:
    parts = [
        part for part in posixpath.normpath(path.casefold().replace("\\", "/")).split("/") if part not in ("", ".")
    ]
    # As in `.gitignore`, `*.py` stands for such files in any folder.
    return ["**", *parts] if len(parts) == 1 and "*" in parts[0] else parts


def _may_match(one: str, other: str) -> bool:
    """Return whether a name may fit both. Of two globs, only the fixed starts and ends are compared."""
    ours, theirs = _WILDCARD.split(one), _WILDCARD.split(other)
    if len(ours) == 1 or len(theirs) == 1:
        name, pattern = (one, other) if len(ours) == 1 else (other, one)
        return fnmatchcase(name, re.sub(r"\{.*\}", "*", pattern))
    starts_agree = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return starts_agree and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
