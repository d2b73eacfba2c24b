"""Put a reply together from its pieces, for any vendor."""

import json
import uuid
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from kata_agent.provider.calls import Failure, Model, StreamEvent
from kata_agent.provider.messages import AssistantMessage, Block, StopReason, Text, Thinking, ToolCall, Usage


@dataclass
class Part:
    kind: Literal["text", "thinking", "tool-call"]
    pieces: list[str] = field(default_factory=list)
    id: str = ""
    name: str = ""
    signature: str = ""
    redacted: str | None = None
    replay: dict[str, Any] = field(default_factory=dict)


class Draft:
    def __init__(self, model: Model) -> None:
        self.model = model
        #: Under whatever key the vendor tells parts apart by, in order of arrival.
        self.parts: dict[Hashable, Part] = {}
        self.counts = Usage()
        self.stop_reason: StopReason | None = None
        #: Whether the stream's closing event has come.
        self.is_closed = False
        self._open: Part | None = None
        self._failure: Failure | None = None

    def fail(self, reason: str, *, is_passing: bool = False) -> None:
        """The failure waits for the end of the stream, where the usage is."""
        message = f"The model refused to answer, or its provider stopped the reply: {reason}"
        self._failure = Failure("server" if is_passing else "other", message)

    def begin(self, key: Hashable, part: Part) -> Iterator[StreamEvent]:
        yield from self.end_prose()
        if part.kind == "tool-call":
            if not part.id or any(other.id == part.id for other in self.parts.values()):
                part.id = f"call_{uuid.uuid4().hex[:24]}"
            yield StreamEvent("tool-call-start", text=part.name)
        self.parts[key] = part

    def extend(self, key: Hashable, text: str | None) -> Iterator[StreamEvent]:
        if not text:
            return
        part = self.parts[key]
        if not isinstance(text, str):
            raise TypeError("a delta is not text")
        part.pieces.append(text)
        if part.kind == "tool-call":
            yield StreamEvent("tool-call-delta", text=text)
            return
        if self._open is not part:
            yield from self.end_prose()
            self._open = part
        yield StreamEvent("text-delta" if part.kind == "text" else "thinking-delta", text=text)

    def end_prose(self) -> Iterator[StreamEvent]:
        if part := self._open:
            self._open = None
            yield StreamEvent("text-end" if part.kind == "text" else "thinking-end", text="".join(part.pieces))

    @property
    def usage(self) -> Usage:
        counts, prices = self.counts, self.model.prices
        if prices is None or not counts.total:
            return counts
        # A cached token with no price of its own costs as much as any other of the prompt.
        items = [
            (counts.input, prices.input),
            (counts.output, prices.output),
            (counts.cache_read, prices.input if prices.cache_read is None else prices.cache_read),
            (counts.cache_write, prices.input if prices.cache_write is None else prices.cache_write),
        ]
        cost = sum(tokens * price for tokens, price in items) / 1_000_000
        return counts.model_copy(update={"cost": round(cost, 9)})

    def message(self) -> AssistantMessage:
        """Calls exist only from here on, so a stream that fails gives none."""
        if self._failure:
            raise self._failure
        if self.stop_reason is None:
            raise Failure("network", "The model's reply ended before it was complete.")
        parts = list(self.parts.values())
        is_cut = self.stop_reason == "output-limit"
        content: list[Block] = []
        for part in parts:
            text = "".join(part.pieces)
            if part.kind == "tool-call":
                content.append(_call(part, text, is_cut=is_cut and part is parts[-1]))
            elif part.kind == "thinking":
                signature = part.signature or None
                content.append(Thinking(text=text, signature=signature, redacted=part.redacted, replay=part.replay))
            elif text:
                content.append(Text(text=text, replay=part.replay))
        # Servers disagree on the reason they give for a reply with calls, so the content decides.
        has_calls = any(isinstance(block, ToolCall) for block in content)
        reason: StopReason = "output-limit" if is_cut else "tool-use" if has_calls else "finished"
        return AssistantMessage(content=content, model=self.model.name, stop_reason=reason, usage=self.usage)


def _call(part: Part, text: str, *, is_cut: bool) -> ToolCall:
    if is_cut:
        problem = "The reply reached the output limit during this call. Send it again in smaller pieces."
    else:
        try:
            arguments = json.loads(text.strip() or "{}", parse_constant=_refuse)
            # Half of a surrogate pair is valid JSON, but can't be stored or sent back.
            json.dumps(arguments, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            problem = f"The arguments are not valid JSON: {error}."
        else:
            if isinstance(arguments, dict):
                return ToolCall(id=part.id, name=part.name, arguments=arguments, replay=part.replay)
            problem = "The arguments must be a JSON object."
    return ToolCall(id=part.id, name=part.name, problem=problem, replay=part.replay)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")
