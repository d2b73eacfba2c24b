"""Anthropic's Messages API."""

import json
from collections.abc import Iterator
from typing import Any

from kata_agent.provider import failures, quirks
from kata_agent.provider.calls import Effort, Model, Request, StreamEvent
from kata_agent.provider.draft import Draft, Part
from kata_agent.provider.history import normalize_history
from kata_agent.provider.messages import AssistantMessage, Message, StopReason, Text, ToolCall, ToolResult, UserMessage

_CACHED = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_STOP_REASONS: dict[str, StopReason] = {
    "end_turn": "finished",
    "stop_sequence": "finished",
    "tool_use": "tool-use",
    "max_tokens": "output-limit",
    "model_context_window_exceeded": "output-limit",
}
#: In tokens, for models that take a budget instead of an effort.
_BUDGETS: dict[Effort, int] = {"low": 2048, "medium": 8192, "high": 16_384, "max": 30_000}
_LEAST_BUDGET = 1024
_COUNTS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}


def url(base: str) -> str:
    return base.rstrip("/").removesuffix("/v1") + "/v1/messages"


def headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def body(request: Request) -> dict[str, Any]:
    model, history = request.model, normalize_history(request)
    sent: dict[str, Any] = {"model": model.id, "max_tokens": model.output_limit, "stream": True}
    messages = _messages(history)
    thinking = _thinking(model)
    budget = thinking.get("thinking", {}).get("budget_tokens", 0)
    if budget and not _may_think(messages):
        for message in messages:
            message["content"] = [block for block in message["content"] if block["type"] not in _THINKING]
    else:
        sent |= thinking
        # Thinking counts toward the limit, which must be the larger of the two.
        if model.output_limit <= budget:
            sent["max_tokens"] += budget
    sent["messages"] = messages
    if request.system.strip():
        sent["system"] = [{"type": "text", "text": request.system}]
    if request.tools:
        sent["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    elif called := {call.name for each in history if isinstance(each, AssistantMessage) for call in each.calls}:
        # A history with calls may be refused unless tools are declared.
        sent["tools"] = [{"name": name, "input_schema": {"type": "object"}} for name in sorted(called)]
        sent["tool_choice"] = {"type": "none"}
    if model.prompt_caching:
        # Four marks are allowed. The one before last finds the previous call's entry, however much came since.
        asked = [message["content"] for message in messages if message["role"] == "user"]
        for blocks in (sent.get("tools"), sent.get("system"), *asked[-2:]):
            if blocks:
                blocks[-1]["cache_control"] = _CACHED
    return sent


def _thinking(model: Model) -> dict[str, Any]:
    """Claude takes an effort from 4.6, and refuses a budget from 4.7. An effort wins over a budget."""
    effort, budget = model.effort, model.thinking_budget
    version = quirks.claude_version(model) or (0, 0)
    if effort == "none":
        if quirks.can_stop_thinking(model):
            return {"thinking": {"type": "disabled"}}
        effort = "low"
    if budget and not effort and version >= (4, 7):
        effort = next((level for level, tokens in _BUDGETS.items() if budget <= tokens), "max")
    if effort and version >= (4, 6):
        return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}}
    budget = _BUDGETS[effort] if effort else budget
    return {"thinking": {"type": "enabled", "budget_tokens": max(budget, _LEAST_BUDGET)}} if budget else {}


def _messages(history: list[Message]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for message in history:
        role = "assistant" if isinstance(message, AssistantMessage) else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"].extend(_blocks(message))
    return messages


def _blocks(message: Message) -> Iterator[dict[str, Any]]:
    if isinstance(message, UserMessage):
        yield {"type": "text", "text": message.text}
    elif isinstance(message, ToolResult):
        yield {
            "type": "tool_result",
            "tool_use_id": message.call_id,
            "content": message.text,
            "is_error": message.is_error,
        }
    else:
        for block in message.content:
            if isinstance(block, Text):
                yield {"type": "text", "text": block.text}
            elif isinstance(block, ToolCall):
                yield {"type": "tool_use", "id": block.id, "name": block.name, "input": block.arguments}
            elif block.redacted:
                yield {"type": "redacted_thinking", "data": block.redacted}
            elif block.signature:
                yield {"type": "thinking", "thinking": block.text, "signature": block.signature}


def _may_think(messages: list[dict[str, Any]]) -> bool:
    """A run of tool calls that began without thinking, as another model's does, must end without it."""
    opening = None
    for message in messages:
        first = message["content"][0]["type"]
        if message["role"] == "assistant":
            opening = opening or first
        elif first != "tool_result":
            opening = None
    return opening is None or opening in _THINKING


def read(data: str, draft: Draft) -> Iterator[StreamEvent]:
    """Unknown kinds of event and block are passed over, as the API's versioning policy asks."""
    event = json.loads(data)
    match event.get("type"):
        case "message_start":
            _count(event["message"].get("usage"), draft)
        case "content_block_start":
            yield from _begin(event["index"], event["content_block"], draft)
        case "content_block_delta" if event["index"] in draft.parts:
            delta = event["delta"]
            draft.parts[event["index"]].signature += delta.get("signature") or ""
            text = delta.get("text") or delta.get("thinking") or delta.get("partial_json")
            yield from draft.extend(event["index"], text)
        case "content_block_stop":
            yield from draft.end_prose()
        case "message_delta":
            _count(event.get("usage"), draft)
            reason = event["delta"].get("stop_reason")
            if reason in _STOP_REASONS:
                draft.stop_reason = _STOP_REASONS[reason]
            elif reason:
                details = event["delta"].get("stop_details") or {}
                draft.fail(": ".join(filter(None, [reason, details.get("category"), details.get("explanation")])))
        case "message_stop":
            draft.is_closed = True
        case kind if kind == "error" or event.get("error"):
            raise failures.from_event(event)
        case None if "message" in event:
            # llama.cpp sends the error without its wrapper.
            raise failures.from_event(event)


def _begin(index: int, block: dict[str, Any], draft: Draft) -> Iterator[StreamEvent]:
    match block["type"]:
        case "text":
            yield from draft.begin(index, Part("text"))
            yield from draft.extend(index, block.get("text"))
        case "thinking":
            yield from draft.begin(index, Part("thinking", signature=block.get("signature") or ""))
            yield from draft.extend(index, block.get("thinking"))
        case "redacted_thinking":
            yield from draft.begin(index, Part("thinking", redacted=block["data"]))
        case "tool_use":
            yield from draft.begin(index, Part("tool-call", id=block.get("id") or "", name=block["name"]))
            if block.get("input"):
                yield from draft.extend(index, json.dumps(block["input"]))


def _count(usage: dict[str, Any] | None, draft: Draft) -> None:
    """The counts are running totals, so a later one replaces an earlier."""
    given = {ours: int(usage[theirs]) for theirs, ours in _COUNTS.items() if usage and usage.get(theirs) is not None}
    draft.counts = draft.counts.model_copy(update=given)
