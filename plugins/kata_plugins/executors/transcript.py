"""Read the JSON lines that an agent tool prints into an account of its attempt."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import Any

Event = dict[str, Any]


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
            if not 0 <= cost < inf:
                raise ValueError(f"{cost} is not a cost")
            self.cost = (self.cost or 0.0) + cost


Reader = Callable[[Transcript, Event], None]


def read_transcript(lines: Iterable[bytes], read: Reader) -> Transcript:
    """Goes on past a bad event, since the tokens in the others were still spent."""
    transcript = Transcript()
    for line in lines:
        # Launchers and extensions print notices among the events.
        if not line.lstrip().startswith((b"{", b"[{")):
            continue
        try:
            parsed = json.loads(line.decode(errors="replace"))
            # `claude --verbose` prints all of its events as one array.
            for event in parsed if isinstance(parsed, list) else [parsed]:
                read(transcript, event)
        except (ValueError, LookupError, TypeError, AttributeError):
            transcript.has_unreadable_event = True
    return transcript


def _count(tokens: object) -> int:
    if type(tokens) is not int or tokens < 0:
        raise ValueError(f"{tokens!r} is not a count of tokens")
    return tokens
