"""A conversation, in a form that belongs to no vendor."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

StopReason = Literal["finished", "tool-use", "output-limit", "error", "aborted"]


class Record(BaseModel):
    """Frozen, and camelCase as JSON."""

    model_config = ConfigDict(frozen=True, alias_generator=to_camel, validate_by_name=True, defer_build=True)


class Usage(Record):
    """The four counts don't overlap: `input` leaves out what was read from or written to the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    #: None when a price is not known, which is not the same as free.
    cost: float | None = None

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.prompt + self.output

    def __add__(self, other: "Usage") -> "Usage":
        costs = [part.cost for part in (self, other) if part.total]
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            cost=None if not costs or None in costs else round(sum(cost or 0 for cost in costs), 9),
        )


class Content(Record):
    #: The vendor's own fields, which go back unchanged to the model that wrote them, and to no other.
    replay: dict[str, Any] = {}


class Text(Content):
    type: Literal["text"] = "text"
    text: str


class Thinking(Content):
    """Only the model that wrote it may be shown it again."""

    type: Literal["thinking"] = "thinking"
    text: str = ""
    signature: str | None = None
    #: The vendor's opaque data, when it withheld the text.
    redacted: str | None = None


class ToolCall(Content):
    """A call that was received whole."""

    type: Literal["tool-call"] = "tool-call"
    id: str
    name: str
    arguments: dict[str, Any] = {}
    #: Why the arguments could not be read. Such a call is answered with this, and never run.
    problem: str | None = None


Block = Annotated[Text | Thinking | ToolCall, Field(discriminator="type")]


class UserMessage(Record):
    role: Literal["user"] = "user"
    text: str


class AssistantMessage(Record):
    role: Literal["assistant"] = "assistant"
    content: list[Block] = []
    #: As `provider/name`.
    model: str
    stop_reason: StopReason = "finished"
    usage: Usage = Field(default_factory=Usage)
    #: A digest of all that the model was shown, if its thinking is valid only after exactly that.
    prompt_digest: str | None = None

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.content if isinstance(block, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [block for block in self.content if isinstance(block, ToolCall)]


class ToolResult(Record):
    role: Literal["tool"] = "tool"
    call_id: str
    name: str
    text: str
    is_error: bool = False
    #: For the interface, never the model. `read` and `changed` hold the paths of files.
    metadata: dict[str, Any] = {}


Message = Annotated[UserMessage | AssistantMessage | ToolResult, Field(discriminator="role")]
