"""Revert each changed hunk of the code in turn, and find those that no test notices."""

import time
from collections.abc import Iterator
from io import StringIO

from unidiff.patch import PatchSet

from kata_plugins.proof.changes import Changes
from kata_plugins.proof.comparison import Comparison
from kata_plugins.proof.results import Case
from kata_plugins.proof.snapshots import Change, Snapshots, Version
from kata_plugins.proof.sources import runs_the_same, split_rust
from kata_plugins.proof.suites import Suites, cases_of, has_passed


def unnoticed_hunks(
    snapshots: Snapshots, suites: Suites, changes: Changes, comparison: Comparison, seconds: float
) -> list[str]:
    """Return each as `path:line` or `path:first-last` in the new file, or as a path if the whole file came or went."""
    groups = {name: group for name, (group, _) in comparison.findings.items()}
    steady = [case for case in comparison.pairing.new.values() if has_passed(case) and groups.get(case.id) != "flaky"]
    likely = [case for case in steady if case.file and groups.get(case.id) in ("proving", "changed")]

    def notices(tree: str, only: list[Case] | None) -> bool:
        found = cases_of(suites.some("new", tree, only, comparison.reruns.limit(only)))
        failed = [case for case in only or steady if not has_passed(found.get(case.id))]
        tests = [case for case in failed if case.file] or failed
        return "fails" in comparison.reruns.repeat("new", tree, tests, 1, cut_short=True).values()

    unnoticed: list[str] = []
    deadline = time.monotonic() + seconds
    for change in changes.code:
        for place, reverted in _reverts(snapshots, change):
            if time.monotonic() >= deadline:
                return unnoticed
            tree = snapshots.with_files(changes.tree, [reverted])
            # Only the whole suite can show that no test notices.
            if not (likely and notices(tree, likely)) and not notices(tree, None):
                unnoticed.append(place)
    return unnoticed


def _reverts(snapshots: Snapshots, change: Change) -> Iterator[tuple[str, Version]]:
    """Yield the place of each hunk that is more than a comment, a docstring or a type hint, and the file without it."""
    is_edit = change.old.is_regular and change.new.is_regular
    patch = PatchSet(StringIO(snapshots.patch(change) + "\n", newline="\n")) if is_edit else []
    hunks = [hunk for file in patch for hunk in file]
    if not hunks:
        yield change.path, change.old
    old, new = snapshots.text(change.old).split("\n"), snapshots.text(change.new).split("\n")
    for hunk in hunks:
        # A hunk that adds no lines is numbered by the line before it.
        start = hunk.target_start - bool(hunk.target_length)
        removed = old[hunk.source_start - 1 :][: hunk.source_length]
        text = "\n".join([*new[:start], *removed, *new[start + hunk.target_length :]])
        versions = [split_rust(one)[0] if change.path.endswith(".rs") else one for one in (text, "\n".join(new))]
        if not runs_the_same(change.path, *versions):
            last = f"-{start + hunk.target_length}" if hunk.target_length > 1 else ""
            yield f"{change.path}:{start + 1}{last}", snapshots.rewritten(change.new, text)
