"""How large a context is, and how large it may grow."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from kata_agent.provider.calls import Model
from kata_agent.provider.messages import AssistantMessage, Message, ToolCall
from kata_agent.sessions.history import History
from kata_agent.sessions.session import Session

CHARS_PER_TOKEN = 4


@dataclass(frozen=True)
class Limits:
    """In tokens."""

    window: int
    #: Left free for the reply.
    reserve: int
    #: How much of the recent conversation stays verbatim.
    keep: int

    @classmethod
    def for_model(cls, model: Model, reserve: int, keep: int) -> "Limits":
        window = model.context_window
        # An output limit near the whole window can't be set aside and still leave room for a prompt.
        reply = model.output_limit if model.output_limit <= window * 3 // 4 else window // 2
        reserve = max(min(reserve, window // 4), reply)
        return cls(window, reserve, min(keep, (window - reserve) // 3))

    @property
    def threshold(self) -> int:
        return self.window - self.reserve


def needs_compaction(session: Session, limits: Limits, overhead_chars: int) -> bool:
    """`overhead_chars` is the size of the system prompt and the tools' schemas."""
    return tokens_in(History.of(session.branch_entries()), overhead_chars) > limits.threshold


def tokens_in(history: History, overhead_chars: int = 0) -> int:
    # Usage from before a compaction measured a context that is gone.
    messages = [entry.message for entry in history.since]
    for at, message in reversed(list(enumerate(messages))):
        if isinstance(message, AssistantMessage) and message.usage.prompt:
            # What a provider reports already includes the overhead.
            return message.usage.total + chars_in(messages[at + 1 :]) // CHARS_PER_TOKEN
    return (overhead_chars + chars_in(history.context())) // CHARS_PER_TOKEN


def chars_in(messages: Iterable[Message]) -> int:
    return sum(map(_chars, messages))


def call_text(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def _chars(message: Message) -> int:
    if isinstance(message, AssistantMessage):
        return sum(len(call_text(block) if isinstance(block, ToolCall) else block.text) for block in message.content)
    return len(message.text)
