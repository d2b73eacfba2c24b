"""Read the JSON lines that an agent tool prints into an account of its attempt."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kata_plugins.executors.work import Resume, WorkReport
from kata_plugins.processes.api import mask_secrets

Event = dict[str, Any]
#: What reading JSON of an unknown shape can raise.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

_LONGEST_EVENT_BYTES = 32 * 1024 * 1024
#: No event truly reports more tokens or money, and the sum of many stays within what kata records.
_LARGEST_AMOUNT = 10**10
#: More than the tools that do give up allow themselves by default.
_MOST_FAILED_REQUESTS = 12
_MOST_REPEATED_CALLS = 30
_MOST_DENIALS = 10
_LONGEST_DENIAL = 200


class Spending(NamedTuple):
    inputs: int = 0
    outputs: int = 0
    cost: float | None = None

    @classmethod
    def of(cls, inputs: Iterable[int], outputs: Iterable[int], cost: float | None = None) -> "Spending":
        """Add up the amounts of an event. Raise `ValueError` for one that can't be true."""
        if cost is not None and not 0 <= cost <= _LARGEST_AMOUNT:
            raise ValueError(f"{cost} is not a cost")
        return cls(sum(map(_count, inputs)), sum(map(_count, outputs)), cost)


@dataclass
class Transcript:
    #: The id of the tool's conversation. It is known to hold the prompt only once the model has answered.
    conversation: str | None = None
    has_answered: bool = False
    #: What the conversation has spent in all its attempts, for a tool that reports that in place of this attempt's.
    running_total: Spending = field(default_factory=Spending)
    #: Only the tool's own closing event sets this, so that output in an unknown format never passes for success.
    is_finished: bool = False
    #: The failure that the tool has not recovered from, and its HTTP status.
    error: str | None = None
    status: int | None = None
    #: None while the tool runs, and if it was killed.
    exit_code: int | None = None
    good_exit_codes: tuple[int, ...] = (0,)
    has_events: bool = False
    has_unreadable_event: bool = False
    final_message: str = ""
    #: Without cache reads, which count the whole conversation again at every turn.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    denials: list[str] = field(default_factory=list)
    #: The ids of conversations whose spending the events leave out.
    uncounted: list[str] = field(default_factory=list)
    _failed_requests: int = 0
    _last_call: object = None
    _repeats: int = 0

    @property
    def is_repeating(self) -> bool:
        return self._repeats >= _MOST_REPEATED_CALLS

    @property
    def is_stuck(self) -> bool:
        return self.is_repeating or self._failed_requests >= _MOST_FAILED_REQUESTS

    def go_on_from(self, resume: Resume) -> str:
        """Take up what an earlier attempt's conversation had spent, and return that conversation's id."""
        conversation, *total = json.loads(resume.conversation)
        self.running_total = Spending(*total)
        return str(conversation)

    def is_lost(self, verdict: WorkReport) -> bool:
        """Return whether the tool could not find the conversation, or the model refused it, as when it is too long."""
        if verdict.problem is None or self.has_answered:
            return False
        return self.conversation is None or not (verdict.fatal or verdict.retry_after is not None)

    def report(self, verdict: WorkReport) -> WorkReport:
        """Return the verdict with what the tool said, was refused and spent."""
        can_go_on = self.conversation is not None and self.has_answered
        return WorkReport(
            conversation=json.dumps([self.conversation, *self.running_total]) if can_go_on else None,
            problem=verdict.problem,
            fatal=verdict.fatal,
            retry_after=verdict.retry_after,
            denials=self.denials or None,
            summary=self.final_message,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cost=self.cost,
        )

    def fail(self, message: object, status: object = None) -> None:
        self.error = str(message)
        self.status = status if isinstance(status, int) else None
        self._failed_requests += 1

    def recover(self) -> None:
        """Note that the model has answered, which cancels the failures before."""
        self.error, self.status, self._failed_requests = None, None, 0
        self.has_answered = True

    def add_call(self, call: object) -> None:
        """`call` holds a tool call and its result, without the ids and times that differ every time."""
        self._repeats = self._repeats + 1 if call == self._last_call else 1
        self._last_call = call

    def deny(self, what: str) -> None:
        line = " ".join(mask_secrets(what).split())[:_LONGEST_DENIAL]
        if line not in self.denials and len(self.denials) < _MOST_DENIALS:
            self.denials.append(line)

    def add_usage(self, inputs: Iterable[int], outputs: Iterable[int], cost: float | None = None) -> None:
        spent = Spending.of(inputs, outputs, cost)
        self.input_tokens = (self.input_tokens or 0) + spent.inputs
        self.output_tokens = (self.output_tokens or 0) + spent.outputs
        if cost is not None:
            self.cost = (self.cost or 0.0) + cost

    def add_running_total(self, total: Spending, least: Spending | None = None) -> None:
        """Count what the total has grown by. If that is less than `least`, the tool began again from zero."""
        earlier, least = self.running_total, least or Spending()
        grew_less = total.inputs - earlier.inputs < least.inputs or total.outputs - earlier.outputs < least.outputs
        if grew_less or (total.cost is not None and total.cost < (earlier.cost or 0.0)):
            earlier = Spending()
        cost = None if total.cost is None else total.cost - (earlier.cost or 0.0)
        self.add_usage([total.inputs - earlier.inputs], [total.outputs - earlier.outputs], cost)
        if any(total):  # A tool that crashes may report zeros.
            self.running_total = total


Reader = Callable[[Transcript, Event], None]


class EventStream:
    """Reads output piece by piece. It goes on past a bad event, since the tokens in the others were still spent."""

    def __init__(self, transcript: Transcript, read: Reader) -> None:
        self._read = read
        self._transcript = transcript
        self._line = bytearray()

    def feed(self, data: bytes) -> None:
        for piece in data.splitlines(keepends=True):
            if len(self._line) <= _LONGEST_EVENT_BYTES:
                self._line += piece
            if piece.endswith(b"\n"):
                self.end_line()

    def end_line(self) -> None:
        line, self._line = self._line, bytearray()
        # Launchers and extensions print notices among the events.
        if not line.lstrip().startswith((b"{", b"[{")):
            return
        try:
            parsed = json.loads(line.decode(errors="replace"))
            # `claude --verbose` prints all of its events as one array.
            for event in parsed if isinstance(parsed, list) else [parsed]:
                self._transcript.has_events = True
                self._read(self._transcript, event)
        except UNREADABLE:
            self._transcript.has_unreadable_event = True


def _count(tokens: object) -> int:
    if type(tokens) is not int or not 0 <= tokens <= _LARGEST_AMOUNT:
        raise ValueError(f"{tokens!r} is not a count of tokens")
    return tokens
