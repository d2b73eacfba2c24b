"""Show how far a long command has got, on stderr. A quick one shows nothing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kata import Invocation

QUIET_SECONDS = 1.0


@contextmanager
def progress(kata: Invocation, label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the number done and the total."""
    on_terminal = sys.stderr.isatty()
    due, drawn = time.monotonic() + QUIET_SECONDS, ""

    def show(done: int, total: int) -> None:
        nonlocal due, drawn
        if time.monotonic() < due:
            return
        due = time.monotonic() + (0.1 if on_terminal else 2 * QUIET_SECONDS)
        if on_terminal:
            drawn = f"{label}: {done} of {total}"
            print(drawn, end="\r", file=sys.stderr, flush=True)
        else:
            kata.note(f"{label}: {done} of {total}")

    try:
        yield show
    finally:
        if drawn:
            print(" " * len(drawn), end="\r", file=sys.stderr, flush=True)
