"""Make a history acceptable to any vendor, whichever models wrote it."""

import hashlib
import json
import re

from kata_agent.provider import quirks
from kata_agent.provider.calls import Request
from kata_agent.provider.messages import (
    AssistantMessage,
    Block,
    Message,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    UserMessage,
)

_SHOWN = {"role", "text", "content", "call_id", "is_error"}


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
                history[-1] = last.model_copy(update={"content": [*last.content, *_without_thinking(blocks)]})
            else:
                history.append(message.model_copy(update={"content": blocks}))
    if not history or isinstance(history[0], AssistantMessage):
        history.insert(0, UserMessage(text="(earlier messages are left out)"))
    return _without_stale_thinking(history, request) if quirks.binds_thinking(request.model) else history


def prompt_digest(request: Request) -> str | None:
    """What a reply to this request stores, so that its thinking is known to be stale once the prompt has changed."""
    if not quirks.binds_thinking(request.model):
        return None
    digest = _Digest(request)
    for message in normalize_history(request):
        digest.add(message)
    return digest.value


class _Digest:
    def __init__(self, request: Request) -> None:
        tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
        self._hash = hashlib.sha256(json.dumps([request.system, tools]).encode())

    def add(self, message: Message) -> None:
        self._hash.update(json.dumps(message.model_dump(include=_SHOWN, exclude_defaults=True)).encode())

    @property
    def value(self) -> str:
        return self._hash.hexdigest()[:32]


def _without_stale_thinking(history: list[Message], request: Request) -> list[Message]:
    """A compaction, a new system prompt or a new tool makes all thinking before it stale."""
    digest = _Digest(request)
    kept: list[Message] = []
    for message in history:
        if isinstance(message, AssistantMessage) and message.prompt_digest != digest.value:
            message = message.model_copy(update={"content": _without_thinking(message.content)})
        digest.add(message)
        kept.append(message)
    return kept


def _without_thinking(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if not isinstance(block, Thinking)]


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

    def keep(self, original: str) -> None:
        """A model's own ids go back as they came, since some read meaning in them."""
        self._taken.add(original)
        self._latest[original] = original

    def of(self, original: str) -> str:
        return self._latest.get(original, original)


def _blocks(message: AssistantMessage, reader: str, ids: _Ids) -> list[Block]:
    is_own = message.model == reader
    kept: list[Block] = []
    for block in message.content if is_own else _without_thinking(message.content):
        if isinstance(block, Text) and not block.text.strip():
            continue
        changes: dict[str, object] = {} if is_own else {"replay": {}}
        if isinstance(block, ToolCall):
            changes["name"] = _plain(block.name, 64)
            if is_own:
                ids.keep(block.id)
            else:
                changes["id"] = ids.claim(block.id)
        kept.append(block.model_copy(update=changes))
    return kept if _without_thinking(kept) else []


def _plain(name: str, longest: int) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:longest] or "unnamed"
