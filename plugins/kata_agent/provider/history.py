"""Make a history acceptable to any vendor, whichever models wrote it."""

import re

from kata_agent.provider.calls import Request
from kata_agent.provider.messages import AssistantMessage, Block, Message, Text, Thinking, ToolResult, UserMessage


def normalize_history(request: Request) -> list[Message]:
    """It opens with the user, nothing in it is empty, and two messages of one speaker in a row are joined."""
    history: list[Message] = []
    ids = _Ids()
    for message in request.messages:
        last = history[-1] if history else None
        if isinstance(message, ToolResult):
            text = message.text if message.text.strip() else "(no output)"
            history.append(message.model_copy(update={"call_id": ids.of(message.call_id), "text": text}))
        elif isinstance(message, UserMessage):
            text = message.text if message.text.strip() else "(empty message)"
            if isinstance(last, UserMessage):
                history[-1] = UserMessage(text=f"{last.text}\n\n{text}")
            else:
                history.append(UserMessage(text=text))
        elif blocks := _blocks(message, request.model.name, ids):
            if isinstance(last, AssistantMessage):
                history[-1] = last.model_copy(update={"content": [*last.content, *blocks]})
            else:
                history.append(message.model_copy(update={"content": blocks}))
    if not history or isinstance(history[0], AssistantMessage):
        history.insert(0, UserMessage(text="(earlier messages are left out)"))
    return history


class _Ids:
    """Anthropic limits an id's characters and wants it unique. OpenAI limits its length to 40."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}
        self._taken: set[str] = set()

    def claim(self, original: str) -> str:
        chosen = stem = _plain(original, 40)
        number = len(self._taken)
        while chosen in self._taken:
            chosen = f"{stem[:32]}_{number}"
            number += 1
        self._taken.add(chosen)
        self._latest[original] = chosen
        return chosen

    def of(self, original: str) -> str:
        return self._latest.get(original, original)


def _blocks(message: AssistantMessage, reader: str, ids: _Ids) -> list[Block]:
    kept: list[Block] = []
    for block in message.content:
        if isinstance(block, Thinking):
            if message.model == reader:
                kept.append(block)
        elif isinstance(block, Text):
            if block.text.strip():
                kept.append(block)
        else:
            kept.append(block.model_copy(update={"id": ids.claim(block.id), "name": _plain(block.name, 64)}))
    return [] if all(isinstance(block, Thinking) for block in kept) else kept


def _plain(name: str, longest: int) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:longest] or "unnamed"
