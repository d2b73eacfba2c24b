"""OpenAI's Chat Completions API, which llama.cpp, Ollama and vLLM also serve."""

import json
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import urlsplit

from kata_agent.provider import failures, quirks
from kata_agent.provider.calls import Model, Request, StreamEvent, ToolSchema
from kata_agent.provider.draft import Draft, Part
from kata_agent.provider.history import normalize_history
from kata_agent.provider.messages import Message, Text, Thinking, ToolCall, ToolResult, Usage, UserMessage

#: Servers have several words for a reply that ended well.
_FINISHED = ("stop", "tool_calls", "function_call", "end", "end_turn", "eos", "eos_token", "stop_sequence", "tool_use")
#: A reason may have a prefix, as in Gemini's `function_call_filter: MALFORMED_FUNCTION_CALL`.
_PASSING_FAULTS = ("insufficient_system_resource", "network_error", "malformed_function_call")
_REASONING_TEXTS = ("reasoning_content", "reasoning")
#: What Gemini accepts in place of the signature of a call that it did not make.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def root(base: str) -> str:
    return base.rstrip("/") + ("" if urlsplit(base).path.strip("/") else "/v1")


def url(base: str) -> str:
    return root(base) + "/chat/completions"


def headers(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(request: Request) -> dict[str, Any]:
    model = request.model
    host = urlsplit(request.endpoint.base_url).hostname or ""
    is_openrouter = model.provider == "openrouter" or host == "openrouter.ai"
    # OpenAI's reasoning models refuse the older key, and some other servers ignore the newer.
    is_vendor = host.endswith((".openai.com", ".openai.azure.com"))
    limit_key = model.output_limit_key or ("max_completion_tokens" if is_vendor else "max_tokens")
    system = [{"role": "system", "content": request.system}] if request.system.strip() else []
    sent: dict[str, Any] = {
        "model": model.id,
        limit_key: model.output_limit,
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [*system, *(_message(message, model) for message in normalize_history(request))],
    }
    if request.tools:
        sent["tools"] = [{"type": "function", "function": definition(tool)} for tool in request.tools]
    if effort := quirks.openai_effort(model):
        if is_openrouter:
            sent["reasoning"] = {"effort": effort}
        elif effort == "none" and quirks.needs_reasoning_back(model):
            sent["thinking"] = {"type": "disabled"}
        else:
            sent["reasoning_effort"] = effort
    if is_openrouter and model.id.startswith("anthropic/") and model.prompt_caching:
        _mark_for_caching(sent["messages"])
    return sent


def definition(tool: ToolSchema) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def _mark_for_caching(messages: list[dict[str, Any]]) -> None:
    """Only Claude must be asked to cache. The marks are at the start, and where this request and the last one end."""
    before_replies = [at - 1 for at, message in enumerate(messages) if message["role"] == "assistant"]
    for at in {0, *before_replies[-1:], len(messages) - 1}:
        text = messages[at]["content"]
        messages[at]["content"] = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]


def _message(message: Message, model: Model) -> dict[str, Any]:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.text}
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    text = "\n\n".join(block.text for block in message.content if isinstance(block, Text))
    sent: dict[str, Any] = {"role": "assistant", "content": text or None}
    for block in message.content:
        if "reasoning_details" in block.replay:
            sent["reasoning_details"] = block.replay["reasoning_details"]
        elif "field" in block.replay and isinstance(block, Thinking):
            sent[block.replay["field"]] = block.text
    if message.calls:
        sent["tool_calls"] = [_sent_call(call) for call in message.calls]
        if quirks.needs_reasoning_back(model) and not any(name in sent for name in _REASONING_TEXTS):
            sent["reasoning_content"] = ""
        if "gemini" in model.id.lower() and "reasoning_details" not in sent:
            sent["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
    return sent


def _sent_call(call: ToolCall) -> dict[str, Any]:
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    sent = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
    return sent | {name: value for name, value in call.replay.items() if name == "extra_content"}


def read(data: str, draft: Draft) -> Iterator[StreamEvent]:
    if data == "[DONE]":
        draft.is_closed = True
        return
    chunk = json.loads(data)
    if chunk.get("error") or chunk.get("object") == "error":
        raise failures.from_event(chunk)
    if usage := chunk.get("usage"):
        draft.counts = counts(usage, "prompt_tokens", "completion_tokens")
    for choice in chunk.get("choices") or []:
        delta = choice.get("delta") or {}
        yield from _reasoning(delta, draft)
        yield from _content("text", delta.get("content") or delta.get("refusal"), draft)
        for piece in delta.get("tool_calls") or []:
            yield from _call(piece, draft)
        reason = (choice.get("finish_reason") or "").lower()
        if reason in _FINISHED:
            draft.stop_reason = "finished"
        elif reason in ("length", "max_tokens", "model_length"):
            draft.stop_reason = "output-limit"
        elif reason:
            draft.fail(reason, is_passing=reason.endswith(_PASSING_FAULTS))


def _content(kind: Literal["text", "thinking"], content: Any, draft: Draft) -> Iterator[StreamEvent]:
    """Mistral gives a list of parts, and nests another in a part that is thinking."""
    if isinstance(content, list):
        for part in content:
            yield from _content("thinking", part.get("thinking"), draft)
            yield from _content(kind, part.get("text"), draft)
    elif content:
        if kind not in draft.parts:
            yield from draft.begin(kind, Part(kind))
        yield from draft.extend(kind, content)


def _reasoning(delta: dict[str, Any], draft: Draft) -> Iterator[StreamEvent]:
    """The text goes back in the field that it came in, unless there are details, which hold it too."""
    if field := next((name for name in _REASONING_TEXTS if delta.get(name)), None):
        yield from _content("thinking", delta[field], draft)
        draft.parts["thinking"].replay["field"] = field
    for detail in delta.get("reasoning_details") or []:
        if "thinking" not in draft.parts:
            yield from draft.begin("thinking", Part("thinking"))
        _add_detail(detail, draft.parts["thinking"].replay.setdefault("reasoning_details", []))


def _add_detail(piece: dict[str, Any], details: list[dict[str, Any]]) -> None:
    """OpenRouter streams a text or a summary in pieces, and a signature holds only for the whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    if field and all(piece.get(name) == last.get(name) for name in ("type", "index")):
        text = (last.get(field) or "") + (piece.get(field) or "")
        last |= {name: value for name, value in piece.items() if value} | {field: text}
    else:
        details.append(piece)


def _call(piece: dict[str, Any], draft: Draft) -> Iterator[StreamEvent]:
    function = piece.get("function") or {}
    index, given, name = piece.get("index"), piece.get("id") or "", function.get("name") or ""
    key = next((key for key in reversed(draft.parts) if isinstance(key, tuple) and key[0] == index), None)
    # Some servers give every call the same index, or none. A name with a new id then marks the next call.
    if key is None or (name and given and given != key[1] and draft.parts[key].name):
        key = (index, given)
        yield from draft.begin(key, Part("tool-call", id=given, name=name))
    draft.parts[key].name = draft.parts[key].name or name
    if extra := piece.get("extra_content"):
        draft.parts[key].replay["extra_content"] = extra
    arguments = function.get("arguments")
    yield from draft.extend(key, json.dumps(arguments) if isinstance(arguments, dict) else arguments)


def counts(usage: dict[str, Any], prompt: str, output: str) -> Usage:
    """From the keys `prompt` and `output`. The first includes the cached tokens."""
    details = usage.get(f"{prompt}_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    given, answered = usage.get(prompt) or 0, usage.get(output) or 0
    # Gemini counts its thinking only in the total.
    unlisted = max((usage.get("total_tokens") or 0) - given - answered, 0)
    return Usage(
        input=max(given - read - written, 0),
        output=answered + unlisted,
        cache_read=read,
        cache_write=written,
    )
