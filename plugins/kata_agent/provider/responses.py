"""OpenAI's Responses API. The server stores nothing, so each request carries the model's reasoning back, encrypted."""

import json
from collections.abc import Hashable, Iterator
from typing import Any

from kata_agent.provider import failures, openai, quirks
from kata_agent.provider.calls import Request, StreamEvent
from kata_agent.provider.draft import Draft, Part
from kata_agent.provider.history import normalize_history
from kata_agent.provider.messages import Block, Message, Text, Thinking, ToolCall, ToolResult, UserMessage

_LEAST_OUTPUT_LIMIT = 16
#: For each type of output item, the fields that go back as they came.
_REPLAYED = {
    "reasoning": ("id", "summary", "content", "encrypted_content"),
    "message": ("id", "phase"),
    "function_call": ("id",),
}
_DELTAS = (
    "response.output_text.delta",
    "response.refusal.delta",
    "response.reasoning_text.delta",
    "response.reasoning_summary_text.delta",
    "response.function_call_arguments.delta",
)

headers = openai.headers


def url(base: str) -> str:
    return openai.root(base) + "/responses"


def body(request: Request) -> dict[str, Any]:
    model = request.model
    sent: dict[str, Any] = {
        "model": model.id,
        "max_output_tokens": max(model.output_limit, _LEAST_OUTPUT_LIMIT),
        "stream": True,
        "store": False,
        "input": [item for message in normalize_history(request) for item in _items(message)],
    }
    if request.system.strip():
        sent["instructions"] = request.system
    if quirks.can_reason(model):
        sent["include"] = ["reasoning.encrypted_content"]
    if effort := quirks.openai_effort(model):
        sent["reasoning"] = {"effort": effort} if effort == "none" else {"effort": effort, "summary": "auto"}
    if request.tools:
        # A strict tool could have no optional argument.
        sent["tools"] = [{"type": "function", **openai.definition(tool), "strict": False} for tool in request.tools]
    return sent


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if isinstance(message, UserMessage):
        yield {"role": "user", "content": message.text}
    elif isinstance(message, ToolResult):
        yield {"type": "function_call_output", "call_id": message.call_id, "output": message.text}
    else:
        blocks = list(message.content)
        # Reasoning is refused unless what it led to follows.
        while isinstance(blocks[-1], Thinking):
            blocks.pop()
        yield from filter(None, map(_item, blocks))


def _item(block: Block) -> dict[str, Any] | None:
    if isinstance(block, Text):
        content = [{"type": "output_text", "text": block.text, "annotations": []}]
        item = {"type": "message", "role": "assistant", "status": "completed", "content": content}
        return item | _replayed("message", block.replay)
    if isinstance(block, ToolCall):
        arguments = json.dumps(block.arguments, ensure_ascii=False)
        call = {"type": "function_call", "call_id": block.id, "name": block.name, "arguments": arguments}
        return call | _replayed("function_call", block.replay)
    if block.replay.get("encrypted_content") or block.replay.get("content"):
        return {"type": "reasoning", "summary": []} | _replayed("reasoning", block.replay)
    return None


def _replayed(kind: str, item: dict[str, Any]) -> dict[str, Any]:
    return {name: item[name] for name in _REPLAYED[kind] if item.get(name) is not None}


def read(data: str, draft: Draft) -> Iterator[StreamEvent]:
    """Unknown kinds of event and item are passed over."""
    if data == "[DONE]":
        return
    event = json.loads(data)
    match event.get("type"):
        case "response.output_item.added" if event["item"]["type"] in _REPLAYED:
            yield from _begin(event["item"], draft)
        case kind if kind in _DELTAS:
            yield from draft.extend(_key(event.get("item_id"), draft), event["delta"])
        case "response.reasoning_summary_part.added" if event.get("summary_index"):
            yield from draft.extend(_key(event.get("item_id"), draft), "\n\n")
        case "response.output_item.done" if event["item"]["type"] in _REPLAYED:
            yield from _finish(event["item"], draft)
        case "response.completed" | "response.incomplete" | "response.failed":
            _close(event["response"], event["type"], draft)
        case kind if kind == "error" or event.get("error"):
            raise failures.from_event(event)
        case None if "message" in event:
            # llama.cpp sends the error without its wrapper.
            raise failures.from_event(event)


def _begin(item: dict[str, Any], draft: Draft) -> Iterator[StreamEvent]:
    if item["type"] == "function_call":
        part = Part("tool-call", id=item.get("call_id") or "", name=item["name"])
    else:
        part = Part("text" if item["type"] == "message" else "thinking")
    yield from draft.begin(item.get("id") or len(draft.parts), part)


def _key(name: str | None, draft: Draft) -> Hashable:
    """An event that names no known item belongs to the latest, as not every server keeps to one id."""
    return name if name in draft.parts else list(draft.parts)[-1]


def _finish(item: dict[str, Any], draft: Draft) -> Iterator[StreamEvent]:
    key = _key(item.get("id"), draft)
    if item["type"] == "function_call":
        key = next((known for known, part in draft.parts.items() if part.id == item.get("call_id")), key)
    part = draft.parts[key]
    part.replay = _replayed(item["type"], item)
    if not part.pieces:
        texts = [each.get("text") or each.get("refusal") or "" for each in item.get("content") or []]
        yield from draft.extend(key, item.get("arguments") or "".join(texts))
    yield from draft.end_prose()


def _close(response: dict[str, Any], kind: str, draft: Draft) -> None:
    draft.is_closed = True
    if usage := response.get("usage"):
        draft.counts = openai.counts(usage, "input_tokens", "output_tokens")
    # Azure gives the encrypted reasoning only here.
    for item in response.get("output") or []:
        if item.get("encrypted_content") and item.get("id") in draft.parts:
            replay = draft.parts[item["id"]].replay
            replay["encrypted_content"] = replay.get("encrypted_content") or item["encrypted_content"]
    reason = (response.get("incomplete_details") or {}).get("reason")
    if kind == "response.failed":
        raise failures.from_event(response.get("error") or {"message": ""})
    if reason == "max_output_tokens":
        draft.stop_reason = "output-limit"
    elif reason or kind == "response.incomplete":
        draft.fail(reason or "incomplete")
    else:
        draft.stop_reason = "finished"
