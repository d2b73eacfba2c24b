"""Keep a repository's snapshots, its suites' results, cargo's builds and large copies, outside the repository."""

import os
import shutil
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

from filelock import FileLock, ReadWriteLock, Timeout
from platformdirs import user_cache_path

from kata import replace_file
from kata_plugins.proof.results import SuiteRun

_DAY = 24 * 60 * 60
#: A result may depend on things that its key can't name, such as a service or the date.
_RESULT_SECONDS = _DAY
_UNUSED_SECONDS = 30 * _DAY
_RESULTS_KEPT = 100
_BUILD_BYTES = 5_000_000_000


class Store:
    """A folder in the user's cache, which a repository's worktrees share. It can be deleted between two checks."""

    def __init__(self, git_dir: Path) -> None:
        shared = user_cache_path("kata", appauthor=False) / "proof"
        self.folder = shared / sha256(os.fsencode(git_dir)).hexdigest()[:16]
        try:
            self._mark("used")
        except OSError:  # The cache is read-only in a sandbox. Nothing is then kept for the next check.
            self.folder = Path(mkdtemp(prefix="kata-proof-"))
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self.objects = self.folder / "objects"
        if _age(self.folder / "pruned") > _DAY:
            self._mark("pruned")
            self._prune(neighbours=list(shared.glob("*/used")))

    def result(self, key: str) -> SuiteRun | None:
        """Return the kept result, unless it has expired or is damaged."""
        file = self.folder / "results" / key
        with suppress(OSError, ValueError):
            if _age(file) < _RESULT_SECONDS:
                return SuiteRun.model_validate_json(file.read_bytes())
        return None

    def keep(self, key: str, run: SuiteRun) -> None:
        with suppress(OSError, ValueError):  # A result that is not kept only costs another run.
            replace_file(self.folder / "results" / key, run.model_dump_json().encode())
            for file in sorted((self.folder / "results").iterdir(), key=_age)[_RESULTS_KEPT:]:
                file.unlink()

    def forget_results(self) -> None:
        shutil.rmtree(self.folder / "results", ignore_errors=True)

    @contextmanager
    def turn(self, *, alone: bool) -> Iterator[None]:
        """Wait until tests may run. A run that is `alone` overlaps no other in this repository."""
        lock = ReadWriteLock(self.folder / "running.lock", is_singleton=False)
        with closing(lock), lock.write_lock() if alone else lock.read_lock():
            yield

    @contextmanager
    def lend(self, kind: Literal["builds", "copies", "confined-copies"]) -> Iterator[Path]:
        """Lend a folder that outlives a check. Two copies never hold the same one, so neither runs the other's code."""
        for number in count():
            folder = self.folder / kind / str(number)
            folder.mkdir(parents=True, exist_ok=True)
            with ExitStack() as held:
                try:
                    held.enter_context(FileLock(f"{folder}.lock", timeout=0))
                except Timeout:
                    continue
                yield folder
                return

    def _mark(self, name: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        (self.folder / name).touch()

    def _prune(self, neighbours: list[Path]) -> None:
        """Delete old snapshots, oversized builds and copies, and the stores of repositories that are not used."""
        with suppress(OSError):
            for file in self.objects.glob("??/*"):
                if _age(file) > _UNUSED_SECONDS:
                    file.unlink()
            builds = [*self.folder.glob("builds/*/"), *self.folder.glob("*copies/*/")]
            if sum(file.lstat().st_size for build in builds for file in build.rglob("*")) > _BUILD_BYTES:
                for build in builds:
                    with FileLock(f"{build}.lock", timeout=0):
                        shutil.rmtree(build)
        for mark in neighbours:
            if _age(mark) > _UNUSED_SECONDS:
                shutil.rmtree(mark.parent, ignore_errors=True)


def _age(file: Path) -> float:
    try:
        return time.time() - file.stat().st_mtime
    except OSError:
        return float("inf")
