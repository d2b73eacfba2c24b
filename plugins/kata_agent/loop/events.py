"""Commands that go into the loop, and events that come out. No provider's event gets through."""

from collections.abc import Callable
from typing import Literal

from kata_agent.provider.messages import AssistantMessage, Record, ToolCall, ToolResult, Usage

EndReason = Literal["finished", "cancelled", "failed", "halted", "turn-limit", "output-limit"]


class Steer(Record):
    """Input for the model at the next gap between tool calls."""

    type: Literal["steer"] = "steer"
    text: str


class FollowUp(Record):
    """Input that waits until the loop would otherwise end."""

    type: Literal["follow-up"] = "follow-up"
    text: str


class Interrupt(Record):
    type: Literal["interrupt"] = "interrupt"


Command = Steer | FollowUp | Interrupt


class AgentStart(Record):
    type: Literal["agent-start"] = "agent-start"


class AgentEnd(Record):
    type: Literal["agent-end"] = "agent-end"
    ending: EndReason
    #: The model's final message.
    text: str = ""
    problem: str | None = None
    #: When a rate limit or an outage outlasted the retries: its kind, and any seconds that the server asked for.
    outage: str | None = None
    retry_after: float | None = None


class TurnStart(Record):
    type: Literal["turn-start"] = "turn-start"
    turn: int


class TurnEnd(Record):
    type: Literal["turn-end"] = "turn-end"
    turn: int


class MessageStart(Record):
    type: Literal["message-start"] = "message-start"


class MessageDelta(Record):
    type: Literal["message-delta"] = "message-delta"
    kind: Literal["text", "thinking"]
    text: str


class MessageEnd(Record):
    """With no message, the attempt failed, and its deltas are to be forgotten."""

    type: Literal["message-end"] = "message-end"
    message: AssistantMessage | None = None


class ToolStart(Record):
    type: Literal["tool-start"] = "tool-start"
    call: ToolCall


class ToolUpdate(Record):
    type: Literal["tool-update"] = "tool-update"
    call_id: str
    text: str


class ToolEnd(Record):
    type: Literal["tool-end"] = "tool-end"
    result: ToolResult


class Status(Record):
    type: Literal["status"] = "status"
    status: Literal["idle", "busy", "retrying"]
    detail: str | None = None


class Spent(Record):
    type: Literal["usage"] = "usage"
    usage: Usage


class Error(Record):
    type: Literal["error"] = "error"
    message: str
    fatal: bool


Event = (
    AgentStart
    | AgentEnd
    | TurnStart
    | TurnEnd
    | MessageStart
    | MessageDelta
    | MessageEnd
    | ToolStart
    | ToolUpdate
    | ToolEnd
    | Status
    | Spent
    | Error
)
Emit = Callable[[Event], None]
