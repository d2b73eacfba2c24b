"""What goes into a call to a model, and what streams out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from kata_agent.provider.messages import AssistantMessage, Message, ToolCall, Usage

#: Anthropic's Messages, and OpenAI's Chat Completions and Responses.
Api = Literal["anthropic", "chat", "responses"]
Effort = Literal["none", "low", "medium", "high", "max"]


@dataclass(frozen=True)
class Prices:
    """For a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class Model:
    provider: str
    id: str
    #: Cautious, since a window that is guessed too large ends in an overflow.
    context_window: int = 32_768
    output_limit: int = 4096
    prices: Prices | None = None
    #: Vendors' quirks. None of them reaches the loop.
    prompt_caching: bool = True
    output_limit_key: Literal["max_tokens", "max_completion_tokens"] | None = None
    thinking_budget: int | None = None
    #: None means that of the built-in provider of this name: `anthropic`, or else `chat`.
    api: Api | None = None
    #: How hard to think. None leaves that to the vendor.
    effort: Effort | None = None

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str | None = field(default=None, repr=False)
    #: Seconds without a byte after which a stream counts as stalled.
    silence_limit: float = 300
    #: Laid over those that the API's own module gives. They may hold secrets.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: Laid over each request's body.
    extra_body: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ToolSchema:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    model: Model
    endpoint: Endpoint
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSchema] = ()


class Failure(Exception):
    """A call that gave no whole reply. This layer only labels it; the loop decides what to do."""

    def __init__(
        self,
        kind: Literal["rate-limit", "overloaded", "server", "network", "auth", "overflow", "other"],
        message: str,
        *,
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        #: What the failed call is known to have used.
        self.usage = usage

    @property
    def is_retryable(self) -> bool:
        return self.kind in ("rate-limit", "overloaded", "server", "network")


@dataclass(frozen=True)
class StreamEvent:
    kind: Literal[
        "start",
        "text-delta",
        "text-end",
        "thinking-delta",
        "thinking-end",
        "tool-call-start",
        "tool-call-delta",
        "tool-call-end",
        "usage",
        "done",
        "error",
    ]
    text: str = ""
    call: ToolCall | None = None
    usage: Usage | None = None
    message: AssistantMessage | None = None
    failure: Failure | None = None
