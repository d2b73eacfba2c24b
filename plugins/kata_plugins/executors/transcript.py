"""Read the JSON lines that an agent tool prints into an account of its attempt."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

Event = dict[str, Any]

_LONGEST_EVENT_BYTES = 32 * 1024 * 1024
#: No event truly reports more tokens or money, and the sum of many stays within what kata records.
_LARGEST_AMOUNT = 10**10


@dataclass
class Transcript:
    #: Only the tool's own closing event sets this, so that output in an unknown format never passes for success.
    is_finished: bool = False
    error: str | None = None
    has_unreadable_event: bool = False
    final_message: str = ""
    #: Without cache reads, which count the whole conversation again at every turn.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None

    def add_usage(self, inputs: Iterable[int], outputs: Iterable[int], cost: float | None = None) -> None:
        read, written = sum(map(_count, inputs)), sum(map(_count, outputs))
        self.input_tokens = (self.input_tokens or 0) + read
        self.output_tokens = (self.output_tokens or 0) + written
        if cost is not None:
            if not 0 <= cost <= _LARGEST_AMOUNT:
                raise ValueError(f"{cost} is not a cost")
            self.cost = (self.cost or 0.0) + cost


Reader = Callable[[Transcript, Event], None]


class EventStream:
    """Reads output piece by piece. It goes on past a bad event, since the tokens in the others were still spent."""

    def __init__(self, read: Reader) -> None:
        self._read = read
        self._transcript = Transcript()
        self._line = bytearray()

    def feed(self, data: bytes) -> None:
        for piece in data.splitlines(keepends=True):
            if len(self._line) <= _LONGEST_EVENT_BYTES:
                self._line += piece
            if piece.endswith(b"\n"):
                self._end_line()

    def finish(self) -> Transcript:
        self._end_line()
        return self._transcript

    def _end_line(self) -> None:
        line, self._line = self._line, bytearray()
        # Launchers and extensions print notices among the events.
        if not line.lstrip().startswith((b"{", b"[{")):
            return
        try:
            parsed = json.loads(line.decode(errors="replace"))
            # `claude --verbose` prints all of its events as one array.
            for event in parsed if isinstance(parsed, list) else [parsed]:
                self._read(self._transcript, event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self._transcript.has_unreadable_event = True


def _count(tokens: object) -> int:
    if type(tokens) is not int or not 0 <= tokens <= _LARGEST_AMOUNT:
        raise ValueError(f"{tokens!r} is not a count of tokens")
    return tokens
