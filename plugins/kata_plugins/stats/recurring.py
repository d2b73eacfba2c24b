"""Find the findings that several runs share, though their files and line numbers differ."""

import re
from functools import lru_cache

#: Comparing is quadratic, so only the newest are compared.
_MOST_COMPARED = 500
_SHARED_WORDS = 0.6
_FILE = re.compile(r"\S+\.[a-z]{1,5}(?::\d+)*\b:?")
_FILLER = {"the", "and", "for", "that", "this", "with", "are", "was", "has", "have", "there", "when", "from", "its"}


def recurring(runs: list[tuple[str, list[str]]], fewest: int) -> list[str]:
    """A wording of each finding that `fewest` runs have, commonest first. `runs` has ids and findings, newest first."""
    found = [(run, finding) for run, findings in runs for finding in findings][:_MOST_COMPARED]
    counts = {finding: len({run for run, other in found if _are_alike(finding, other)}) for _, finding in found}
    chosen: list[str] = []
    for finding in sorted(counts, key=lambda one: (-counts[one], one)):
        if counts[finding] >= fewest and not is_said_in(finding, chosen):
            chosen.append(finding)
    return chosen


def is_said_in(finding: str, others: list[str]) -> bool:
    return any(_are_alike(finding, other) for other in others)


def _are_alike(one: str, other: str) -> bool:
    shared = _words(one) & _words(other)
    return len(shared) >= max(2, _SHARED_WORDS * len(_words(one) | _words(other)))


@lru_cache(maxsize=4096)
def _words(finding: str) -> frozenset[str]:
    words = set(re.findall(r"[^\W\d_]{3,}", _FILE.sub(" ", finding.casefold())))
    return frozenset(word.removesuffix("s") for word in words - _FILLER)
