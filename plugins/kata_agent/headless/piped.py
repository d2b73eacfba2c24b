"""Read what is piped in beside a prompt."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from select import select

_PATIENCE_SECONDS = 3


def read_if_any(note: Callable[[str], None]) -> bytes:
    """All of standard input, unless it stays silent: the program that started kata may hold it open for ever."""
    data = bytearray()
    with suppress(OSError):
        while select([sys.stdin], [], [], _PATIENCE_SECONDS)[0]:
            chunk = os.read(sys.stdin.fileno(), 65_536)
            if not chunk:
                return bytes(data)
            data += chunk
        if data:
            note("Waiting for standard input to end.")
            data += sys.stdin.buffer.read()
        else:
            note(
                f"warning: Standard input was silent for {_PATIENCE_SECONDS} s, so it is left out. "
                "To wait for it, add - after the prompt. To skip it, add </dev/null."
            )
    return bytes(data)
