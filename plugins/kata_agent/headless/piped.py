"""Read what is piped in beside a prompt."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

_PATIENCE_SECONDS = 3


def read_if_any(note: Callable[[str], None]) -> bytes:
    """All of standard input, unless it stays silent: the program that started kata may hold it open for ever."""
    chunks: SimpleQueue[bytes] = SimpleQueue()

    def read() -> None:
        # A thread, since Windows can't select on a pipe. Unbuffered, since a held buffer would block Python's exit.
        with suppress(OSError):
            while chunk := os.read(sys.stdin.fileno(), 65_536):
                chunks.put(chunk)
        chunks.put(b"")

    Thread(target=read, daemon=True).start()
    data = bytearray()
    try:
        while chunk := chunks.get(timeout=_PATIENCE_SECONDS):
            data += chunk
    except Empty:
        if data:
            note("Waiting for standard input to end.")
            data += b"".join(iter(chunks.get, b""))
        else:
            note(
                f"warning: Standard input was silent for {_PATIENCE_SECONDS} s, so it is left out. "
                "To wait for it, add - after the prompt. To skip it, add </dev/null."
            )
    return bytes(data)
