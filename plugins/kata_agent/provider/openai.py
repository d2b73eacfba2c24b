"""OpenAI's Chat Completions API, which llama.cpp, Ollama and vLLM also serve."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from kata_agent.provider import failures
from kata_agent.provider.calls import Request, StreamEvent
from kata_agent.provider.draft import Draft, Part
from kata_agent.provider.history import normalize_history
from kata_agent.provider.messages import Message, StopReason, Text, ToolResult, Usage, UserMessage

BASE_URL = "https://api.openai.com/v1"

_STOP_REASONS: dict[str, StopReason] = {
    "length": "output-limit",
    "content_filter": "error",
    "error": "error",
    "abort": "error",
}


def url(base: str) -> str:
    return base.rstrip("/") + ("" if urlsplit(base).path.strip("/") else "/v1") + "/chat/completions"


def headers(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(request: Request) -> dict[str, Any]:
    """Prompts are cached without being asked."""
    model = request.model
    # OpenAI's reasoning models refuse the older key, and some other servers ignore the newer.
    is_vendor = (urlsplit(request.endpoint.base_url).hostname or "").endswith((".openai.com", ".openai.azure.com"))
    limit_key = model.output_limit_key or ("max_completion_tokens" if is_vendor else "max_tokens")
    system = [{"role": "system", "content": request.system}] if request.system.strip() else []
    sent: dict[str, Any] = {
        "model": model.id,
        limit_key: model.output_limit,
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [*system, *map(_message, normalize_history(request))],
    }
    if request.tools:
        sent["tools"] = [
            {
                "type": "function",
                "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters},
            }
            for tool in request.tools
        ]
    return sent


def _message(message: Message) -> dict[str, Any]:
    """The API has no place for thinking."""
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.text}
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    text = "\n\n".join(block.text for block in message.content if isinstance(block, Text))
    sent: dict[str, Any] = {"role": "assistant", "content": text or None}
    if message.calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)},
            }
            for call in message.calls
        ]
    return sent


def read(data: str, draft: Draft) -> Iterator[StreamEvent]:
    if data == "[DONE]":
        draft.is_closed = True
        return
    chunk = json.loads(data)
    if chunk.get("error") or chunk.get("object") == "error":
        raise failures.from_event(chunk)
    if usage := chunk.get("usage"):
        draft.counts = _counts(usage)
    for choice in chunk.get("choices") or []:
        delta = choice.get("delta") or {}
        if thinking := delta.get("reasoning_content") or delta.get("reasoning"):
            if "thinking" not in draft.parts:
                yield from draft.begin("thinking", Part("thinking"))
            yield from draft.extend("thinking", thinking)
        if text := delta.get("content") or delta.get("refusal"):
            if "text" not in draft.parts:
                yield from draft.begin("text", Part("text"))
            yield from draft.extend("text", text)
        for piece in delta.get("tool_calls") or []:
            yield from _call(piece, draft)
        if reason := choice.get("finish_reason"):
            draft.stop_reason = _STOP_REASONS.get(reason, "finished")


def _call(piece: dict[str, Any], draft: Draft) -> Iterator[StreamEvent]:
    function = piece.get("function") or {}
    index, given, name = piece.get("index"), piece.get("id") or "", function.get("name") or ""
    key = next((key for key in reversed(draft.parts) if isinstance(key, tuple) and key[0] == index), None)
    # Some servers give every call the same index, or none. A name with a new id then marks the next call.
    if key is None or (name and given and given != key[1] and draft.parts[key].name):
        key = (index, given)
        yield from draft.begin(key, Part("tool-call", id=given, name=name))
    draft.parts[key].name = draft.parts[key].name or name
    arguments = function.get("arguments")
    yield from draft.extend(key, json.dumps(arguments) if isinstance(arguments, dict) else arguments)


def _counts(usage: dict[str, Any]) -> Usage:
    """`prompt_tokens` includes the cached ones."""
    details = usage.get("prompt_tokens_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Usage(
        input=max((usage.get("prompt_tokens") or 0) - read - written, 0),
        output=usage.get("completion_tokens") or 0,
        cache_read=read,
        cache_write=written,
    )
