"""Summarise a large cycle's runs in forked processes, ahead of being asked for them."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kata import Bet, CooldownContext, RunFolder, RunSummary
from kata_plugins.run_summary.tallies import summarise

#: Below this much decision log, starting processes costs more than it saves.
WORTHWHILE_BYTES = 8_000_000
_MOST_PROCESSES = 8

#: A summary, and the warnings that reading it gave.
Read = tuple[RunSummary, list[str]]


class ReadAhead:
    """The summaries that other processes are working out. It has none if the cycle is too small to need them."""

    def __init__(self, context: CooldownContext) -> None:
        jobs = [(bet, context.kata_dir / "runs" / bet.run_id) for bet in context.cycle.bets if bet.run_id]
        self._results = _in_processes(jobs) if _is_worthwhile(jobs) else iter(())
        self._last_bet = jobs[-1][0].id if jobs else None

    def take(self, bet_id: str) -> Read | None:
        """Return a bet's summary, or None if the caller must read the run itself. Ask in the order of the bets."""
        found = next((read for done, read in self._results if done == bet_id), None)
        if bet_id == self._last_bet:
            self._results = iter(())  # Dropping the generator ends its processes.
        return found


def _is_worthwhile(jobs: list[tuple[Bet, Path]]) -> bool:
    # Forking is safe only on Linux and without threads, and any other start would import kata again.
    if sys.platform != "linux" or threading.active_count() > 1 or _processes(jobs) < 2:
        return False
    size = 0
    for _, run_dir in jobs:
        with suppress(OSError):
            size += RunFolder(run_dir).decision_log.stat().st_size
    return size >= WORTHWHILE_BYTES


def _processes(jobs: list[tuple[Bet, Path]]) -> int:
    return min(len(os.sched_getaffinity(0)), len(jobs), _MOST_PROCESSES)


def _in_processes(jobs: list[tuple[Bet, Path]]) -> Iterator[tuple[str, Read | None]]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    with suppress(BrokenExecutor, OSError):
        pool = ProcessPoolExecutor(_processes(jobs), get_context("fork"), _follow_parent, (os.getpid(),))
        try:
            yield from pool.map(_read, jobs)
        finally:
            pool.shutdown(cancel_futures=True)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if it is killed."""

    def check(*_: object) -> None:
        if os.getppid() != parent:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)


def _read(job: tuple[Bet, Path]) -> tuple[str, Read | None]:
    # A run that fails here is read again by the caller, who then meets the real error.
    with warnings.catch_warnings(record=True) as caught, suppress(Exception):
        warnings.simplefilter("always")
        return job[0].id, (summarise(*job), [str(warning.message) for warning in caught])
    return job[0].id, None
