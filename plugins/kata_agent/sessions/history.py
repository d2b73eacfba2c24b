"""From the entries on one path of the tree to messages that a provider accepts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kata_agent.provider.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage
from kata_agent.sessions.entries import Compaction, Entry, MessageEntry

_INTERRUPTED = "The call was interrupted and left no result. It may have run in part: check before repeating it."
_MOST_FILES_SHOWN = 50


@dataclass(frozen=True)
class History:
    """The latest summary, and the messages that it does not stand for."""

    compaction: Compaction | None
    #: From before the compaction.
    kept: list[MessageEntry]
    since: list[MessageEntry]

    @classmethod
    def of(cls, branch: Sequence[Entry]) -> "History":
        for at, entry in reversed(list(enumerate(branch))):
            if isinstance(entry, Compaction):
                first = entry.first_kept_id
                # If the first kept line is damaged, its child still names it.
                starts = (i for i in range(at) if first in (branch[i].id, branch[i].parent_id))
                start = next(starts, 0) if first else at
                return cls(entry, shortened(_messages(branch[start:at]), entry.result_limit), _messages(branch[at:]))
        return cls(None, [], _messages(branch))

    @property
    def entries(self) -> list[MessageEntry]:
        return self.kept + self.since

    def context(self) -> list[Message]:
        opening = [UserMessage(text=_summary_text(self.compaction))] if self.compaction else []
        messages = _paired([*opening, *(entry.message for entry in self.entries)])
        if messages and not isinstance(messages[0], UserMessage):
            messages.insert(0, UserMessage(text="[The start of this conversation was lost.]"))
        return messages


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, from both ends, since output tends to open with what and close with how it went."""
    if len(text) <= limit:
        return text
    gap = "\n[... left out to save room ...]\n"
    half = (limit - len(gap)) // 2
    return text[:half] + gap + text[-half:] if half > 0 else text[: max(limit, 0)]


def shortened(entries: Iterable[MessageEntry], result_limit: int | None) -> list[MessageEntry]:
    def shorten(entry: MessageEntry) -> MessageEntry:
        if result_limit is None or not isinstance(entry.message, ToolResult):
            return entry
        result = entry.message.model_copy(update={"text": clip(entry.message.text, result_limit)})
        return entry.model_copy(update={"message": result})

    return [shorten(entry) for entry in entries]


def _messages(entries: Iterable[Entry]) -> list[MessageEntry]:
    return [entry for entry in entries if isinstance(entry, MessageEntry)]


def _summary_text(compaction: Compaction) -> str:
    parts = ["The conversation so far was replaced by this summary. Carry on from it.", compaction.summary]
    for title, paths in (("Files read", compaction.read), ("Files changed", compaction.changed)):
        if paths:
            hidden = len(paths) - _MOST_FILES_SHOWN
            more = [f"(and {hidden} earlier)"] if hidden > 0 else []
            parts.append("\n".join([f"{title}:", *paths[-_MOST_FILES_SHOWN:], *more]))
    return "\n\n".join(parts)


def _paired(messages: Iterable[Message]) -> list[Message]:
    """Every call is followed by exactly one result, and every result follows its call."""
    valid: list[Message] = []
    waiting: list[ToolCall] = []
    for message in messages:
        if isinstance(message, ToolResult):
            if call := next((call for call in waiting if call.id == message.call_id), None):
                waiting.remove(call)
                valid.append(message)
        elif isinstance(message, UserMessage) or message.content:
            valid += [*map(_interrupted, waiting), message]
            waiting = message.calls if isinstance(message, AssistantMessage) else []
    return [*valid, *map(_interrupted, waiting)]


def _interrupted(call: ToolCall) -> ToolResult:
    return ToolResult(call_id=call.id, name=call.name, text=_INTERRUPTED, is_error=True)
