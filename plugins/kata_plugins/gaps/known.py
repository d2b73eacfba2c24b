"""Read every gap of the project quickly, and work out which of them are one problem."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import ConfigDict, ValidationError

from kata import DamagedFile, Gap, GapIndex, Model, gap_key, gap_with_id, until_changed

_MOST_SIMILAR = 3
_QUICK_BYTES = 1024 * 1024


class _StageGaps(Model):
    model_config = ConfigDict(extra="ignore")

    gaps: list[Gap] = []


class KnownGaps(GapIndex):
    """The gaps, with their links. Nothing else of a run is read or checked, which keeps a long history quick."""

    @cached_property
    def by_run(self) -> dict[str, list[Gap]]:
        return {run.name: self._gaps_of_run(run) for run in _folders(self.store.files.safe(self.store.runs_dir))}

    def key(self, description: str) -> str:
        """Return what all the wordings of one problem share: the `gap_key` of the oldest."""
        own = gap_key(description)
        return self._oldest_wording.get(own, own)

    def similar(self, gaps: Sequence[Gap], shared_words: int = 1) -> Iterator[list[Gap]]:
        """For each gap, give a few others that are worded like it, best first and one for each problem."""
        from kata_plugins.gaps.search import matches  # It imports sqlite3, which most callers never need.

        # Of many gaps with one wording, the oldest stands for all.
        wordings = {gap.description: gap for gap in reversed(self.by_id.values())}
        others = list(wordings.values())
        found = matches([gap.description for gap in gaps], list(wordings), shared_words)
        for gap, indexes in zip(gaps, found, strict=True):
            best: dict[str, Gap] = {}
            for other in (others[index] for index in indexes):
                if other.id != gap.id:
                    best.setdefault(self.key(other.description), other)
            yield list(best.values())[:_MOST_SIMILAR]

    @cached_property
    def _oldest_wording(self) -> dict[str, str]:
        neighbours = defaultdict[str, set[str]](set)
        for gap in self.by_id.values():
            for other in filter(None, map(self.by_id.get, gap.same_as or ())):
                neighbours[gap_key(gap.description)].add(gap_key(other.description))
                neighbours[gap_key(other.description)].add(gap_key(gap.description))
        oldest: dict[str, str] = {}
        for gap in self.by_id.values() if neighbours else ():
            first = gap_key(gap.description)
            reached = [first]
            while reached:
                key = reached.pop()
                if key not in oldest:
                    oldest[key] = first
                    reached.extend(neighbours[key])
        return oldest

    def _gaps_of_run(self, run_folder: os.DirEntry[str]) -> list[Gap]:
        """A run's gaps change only by its events."""
        return until_changed(f"{run_folder.path}/events.jsonl", "gaps", lambda: list(self._read(run_folder)))

    def _read(self, run_folder: os.DirEntry[str]) -> Iterator[Gap]:
        stages = f"{run_folder.path}/stages"
        for stage in () if os.path.islink(stages) else _folders(stages):
            # Damage is reported by whatever reads the run itself.
            with suppress(DamagedFile, OSError):
                yield from [gap_with_id(gap, run_folder.name) for gap in self._gaps_in(f"{stage.path}/state.json")]

    def _gaps_in(self, path: str) -> list[Gap]:
        """There may be thousands of these files, so one that is as kata wrote it is spared the careful reading."""
        facts = os.lstat(path)
        if stat.S_ISREG(facts.st_mode) and facts.st_size <= _QUICK_BYTES:
            with open(path, "rb", buffering=0) as file, suppress(ValidationError):
                content = file.read(facts.st_size)
                # Most stages have none, and this is how kata writes that.
                return [] if b'\n  "gaps": [],' in content else _StageGaps.model_validate_json(content).gaps
        return self.store.files.record(Path(path), _StageGaps).gaps


def _folders(path: str | Path) -> list[os.DirEntry[str]]:
    """List a folder's folders by name. Links are left out, as they could lead out of the project."""
    with suppress(OSError), os.scandir(path) as entries:
        return sorted((one for one in entries if one.is_dir(follow_symlinks=False)), key=lambda one: one.name)
    return []
