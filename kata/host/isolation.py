"""Run a plugin's code so that neither its failure nor its printing harms the command."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pydantic

from kata.errors import KataError
from kata.models.parsing import explain


class _Diversion:
    """Points `sys.stdout` at stderr for as long as any thread is inside a plugin."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._stdout: TextIO = sys.stdout
        self._replacements: list[TextIO] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._depth == 0:
                self._stdout, sys.stdout = sys.stdout, sys.stderr
            self._depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                if sys.stdout is not sys.stderr:
                    # A plugin's own wrapper around `sys.stdout.buffer` would close stderr when it was collected.
                    self._replacements.append(sys.stdout)
                sys.stdout = self._stdout


prints_to_stderr = _Diversion()


@contextmanager
def isolated(on_failure: Callable[[str, str], None], let_through: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Give `on_failure` a message and a hint for whatever the block raises, except Ctrl-C and `let_through`."""
    try:
        with prints_to_stderr:
            yield
    except BaseException as error:
        if isinstance(error, (KeyboardInterrupt, *let_through)):
            raise
        on_failure(*describe(error))


def describe(error: BaseException) -> tuple[str, str]:
    if isinstance(error, KataError):
        return error.message, error.hint
    from traceback import extract_tb

    # The author needs the innermost line that is neither kata's nor pydantic's.
    ours = (str(Path(__file__).parents[1]) + os.sep, str(Path(pydantic.__file__).parent) + os.sep, "<frozen")
    frames = extract_tb(error.__traceback__)
    frame = next((frame for frame in reversed(frames) if not frame.filename.startswith(ours)), frames[-1])
    place = f"{error.filename}:{error.lineno}" if isinstance(error, SyntaxError) else f"{frame.filename}:{frame.lineno}"
    if isinstance(error, SystemExit):
        what = f"it called sys.exit({error.code!r})"
    elif isinstance(error, pydantic.ValidationError):
        what = f"invalid {error.title}: {explain(error.errors())}"
    else:
        try:
            what = f"{type(error).__name__}: {error}"
        except Exception:  # The exception's own `__str__` is the plugin's code too.
            what = type(error).__name__
    return f"{what} (at {place}).", "Fix the plugin, or list it under `plugins.disabled`."
