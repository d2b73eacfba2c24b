"""A model server on loopback that follows a script, in Anthropic's API and in OpenAI's two.

It refuses what the vendors refuse. A model's name chooses its vendor's quirks: `claude-opus-5-5`, `gpt-6-sol`,
`deepseek-v4-pro`, `kimi-k3`, `gemini-3-pro`, or `anthropic/claude-opus-5-5` as OpenRouter serves it.
"""

import hashlib
import itertools
import json
import re
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANTHROPIC_KEY = "scripted-anthropic-key-0123456789"
OPENAI_KEY = "scripted-openai-key-0123456789"


@dataclass(frozen=True)
class Answer:
    text: str = ""
    thinking: str | None = None
    #: Names and arguments. Arguments given as a string are sent as they are.
    calls: tuple = ()
    #: Input and output tokens, then optionally those read from and written to the cache.
    usage: tuple = (10, 5)
    at_limit: bool = False
    fault: str | None = None


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str
    retry_after: object = None
    is_overflow: bool = False


@dataclass(frozen=True)
class Raw:
    """Bytes of a stream, each piece sent as a chunk of its own."""

    pieces: tuple
    content_type: str = "text/event-stream"


def say(text, usage=(10, 5), thinking=None):
    return Answer(text=text, usage=usage, thinking=thinking)


def call(tool_name, /, **arguments):
    return calls((tool_name, arguments))


def calls(*pairs, usage=(10, 5), thinking=None, text=""):
    return Answer(calls=pairs, usage=usage, thinking=thinking, text=text)


def http_error(status, retry_after=None, message="The script asks for this error."):
    return Refusal(status, message, retry_after)


def overflow():
    return Refusal(400, "", is_overflow=True)


def cut_off(step):
    """The response ends, cleanly as far as HTTP can tell, before the last piece of content."""
    return _changed(step, fault="cut")


def stall(step):
    """Silence from before the last piece of content, until the client hangs up."""
    return _changed(step, fault="stall")


def at_output_limit(step):
    return _changed(step, at_limit=True)


def _changed(step, **changes):
    return (lambda body: replace(step(body), **changes)) if callable(step) else replace(step, **changes)


class ScriptedServer:
    def __init__(self):
        self.requests = []
        self.headers = []
        #: With their queries.
        self.paths = []
        #: Why requests were answered with a 400 that the script did not ask for.
        self.rejections = []
        self.stalled = threading.Event()
        self.hung_up = threading.Event()
        self._steps = deque()
        self._ids = itertools.count(1)
        self._closing = threading.Event()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def env(self):
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": ANTHROPIC_KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": OPENAI_KEY,
        }

    def script(self, *steps):
        """Add steps, one for each request. A step may be a function of the request's body."""
        self._steps.extend(steps)
        return self

    def _step_for(self, body, faults):
        fault = next(faults(body), None)
        if fault or not self._steps:
            self.rejections.append(fault or "The script has run out.")
            return Refusal(400, self.rejections[-1])
        step = self._steps.popleft()
        return step(body) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server.owner
        self.close_connection = True
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.headers.append({name.lower(): value for name, value in self.headers.items()})
        server.requests.append(body)
        server.paths.append(self.path)
        path = self.path.partition("?")[0]
        is_anthropic = path == "/v1/messages"
        faults, stream = _APIS.get(path, (None, None))
        step = server._step_for(body, faults) if faults else Refusal(404, f"There is no {self.path}.")
        with suppress(ConnectionError):
            if isinstance(step, Refusal):
                self._refuse(step, is_anthropic)
            elif isinstance(step, Raw):
                self._stream(step.pieces, step.content_type)
            else:
                content, closing = stream(step, body, server._ids)
                self._stream(content[:-1] if step.fault else content + closing, stalls=step.fault == "stall")

    def _refuse(self, step, is_anthropic):
        if is_anthropic:
            kinds = {401: "authentication", 403: "permission", 429: "rate_limit", 529: "overloaded"}
            kind = kinds.get(step.status, "api" if step.status >= 500 else "invalid_request")
            message = "prompt is too long: 210000 tokens > 200000 maximum" if step.is_overflow else step.message
            answer = {"type": "error", "error": {"type": f"{kind}_error", "message": message}}
        else:
            kind = "server_error" if step.status >= 500 else "invalid_request_error"
            error = {"message": step.message, "type": kind, "param": None, "code": None}
            if step.is_overflow:
                error["message"] = "This model's maximum context length is 128000 tokens."
                error["code"] = "context_length_exceeded"
            answer = {"error": error}
        data = json.dumps(answer).encode()
        headers = {"content-type": "application/json", "content-length": len(data)}
        self._start(step.status, headers | ({} if step.retry_after is None else {"retry-after": step.retry_after}))
        self.wfile.write(data)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "connection": "close"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stream(self, pieces, content_type="text/event-stream", stalls=False):
        self._start(200, {"content-type": content_type, "transfer-encoding": "chunked"})
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        if not stalls:
            self.wfile.write(b"0\r\n\r\n")
            return
        server = self.server.owner
        server.stalled.set()
        self.connection.settimeout(0.05)
        while not server._closing.is_set():
            with suppress(TimeoutError):
                with suppress(ConnectionError):
                    self.connection.recv(1)
                server.hung_up.set()
                return


def _halves(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _signature(body, before=None):
    """From Claude 5.1 it holds only for the system prompt, the tools and the messages that came before it."""
    signature = f"signed-by-{body['model']}"
    if not re.search(r"claude-[a-z]+-(5[-.]\d\b|[6-9])", body["model"]):
        return signature
    prefix = _without_cache_marks([body.get("system"), body.get("tools"), body["messages"][:before]])
    return f"{signature}-{hashlib.sha256(json.dumps(prefix).encode()).hexdigest()[:12]}"


def _without_cache_marks(value):
    if isinstance(value, dict):
        return {name: _without_cache_marks(each) for name, each in value.items() if name != "cache_control"}
    if not isinstance(value, list):
        return value
    if len(value) == 1 and isinstance(value[0], dict) and value[0].get("type") == "text":
        return value[0]["text"]
    return [_without_cache_marks(each) for each in value]


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields}, ensure_ascii=False)}\n\n".encode()


def _anthropic_stream(step, body, ids):
    """The events up to the last piece of content, and those after it."""
    blocks = []
    if step.thinking is not None:
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(step.thinking)]
        deltas.append({"type": "signature_delta", "signature": _signature(body)})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if step.text:
        deltas = [{"type": "text_delta", "text": half} for half in _halves(step.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for name, arguments in step.calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in ("", *_halves(arguments))]
        blocks.append(({"type": "tool_use", "id": f"toolu_{next(ids)}", "name": name, "input": {}}, deltas))
    fresh, output, read, written = (*step.usage, 0, 0)[:4]
    usage = {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    message |= {"stop_reason": None, "stop_sequence": None, "usage": usage | {"output_tokens": min(output, 1)}}
    events = [_event("message_start", message=message), _event("ping")]
    for index, (block, deltas) in enumerate(blocks):
        events.append(_event("content_block_start", index=index, content_block=block))
        events.extend(_event("content_block_delta", index=index, delta=delta) for delta in deltas)
        events.append(_event("content_block_stop", index=index))
    reason = "max_tokens" if step.at_limit else "tool_use" if step.calls else "end_turn"
    delta = {"stop_reason": reason, "stop_sequence": None}
    events += [_event("message_delta", delta=delta, usage={"output_tokens": output}), _event("message_stop")]
    return events[:-3], events[-3:]


def _openai_stream(step, body, ids):
    """The chunks up to the last piece of content, and those after it."""

    def chunk(choices, **fields):
        data = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
        return f"data: {json.dumps({**data, 'choices': choices, **fields}, ensure_ascii=False)}\n\n".encode()

    def delta(reason=None, **fields):
        return chunk([{"index": 0, "delta": fields, "finish_reason": reason}])

    content = [delta(role="assistant", content="")]
    model = body["model"]
    if step.thinking and model.startswith("anthropic/"):
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        for half in _halves(step.thinking):
            content.append(delta(reasoning=half, reasoning_details=[detail | {"text": half}]))
        content.append(delta(reasoning_details=[detail | {"signature": _signature(body)}]))
    else:
        content += [delta(reasoning_content=half) for half in _halves(step.thinking or "")]
    content += [delta(content=half) for half in _halves(step.text)]
    for index, (name, arguments) in enumerate(step.calls):
        first = {"id": f"call_{next(ids)}", "type": "function", "function": {"name": name, "arguments": ""}}
        if model.startswith("kimi"):
            first["id"] = f"functions.{name}:{index}"
        if model.startswith("gemini-3") and index == 0:
            first["extra_content"] = {"google": {"thought_signature": _signature(body)}}
        pieces = [first, *({"function": {"arguments": half}} for half in _halves(arguments))]
        content += [delta(tool_calls=[{"index": index, **piece}]) for piece in pieces]
    closing = [delta("length" if step.at_limit else "tool_calls" if step.calls else "stop")]
    if body.get("stream_options", {}).get("include_usage"):
        fresh, output, read, written = (*step.usage, 0, 0)[:4]
        prompt = fresh + read + written
        usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
        closing.append(chunk([], usage=usage | {"prompt_tokens_details": {"cached_tokens": read}}))
    return content, [*closing, b"data: [DONE]\n\n"]


def _responses_stream(step, body, ids):
    """The events up to the last piece of content, and those after it."""
    events, output = [], []

    def add(kind, **fields):
        events.append(_event(f"response.{kind}", sequence_number=len(events), **fields))

    def begin(item):
        add("output_item.added", output_index=len(output), item=item)
        return {"item_id": item["id"], "output_index": len(output)}

    def finish(item):
        add("output_item.done", output_index=len(output), item=item)
        output.append(item)

    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"], "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "in_progress"}
    add("created", response=response)
    # An item's id names the reasoning that it must come back with.
    reasoning = ""
    if step.thinking is not None:
        reasoning = f"rs_{next(ids)}"
        item = {"type": "reasoning", "id": reasoning, "summary": []}
        place = begin(item | {"encrypted_content": "incomplete"})
        for half in _halves(step.thinking):
            add("reasoning_summary_text.delta", **place, summary_index=0, delta=half)
        summary = [{"type": "summary_text", "text": step.thinking}]
        finish(item | {"summary": summary, "encrypted_content": _signature(body)})
    if step.text:
        item = {"type": "message", "id": f"msg_{next(ids)}_{reasoning}", "role": "assistant", "content": []}
        item["phase"] = "commentary" if step.calls else "final_answer"
        place = begin(item | {"status": "in_progress"}) | {"content_index": 0}
        part = {"type": "output_text", "text": "", "annotations": []}
        add("content_part.added", **place, part=part)
        for half in _halves(step.text):
            add("output_text.delta", **place, delta=half, logprobs=[])
        finish(item | {"status": "completed", "content": [part | {"text": step.text}]})
    for name, arguments in step.calls:
        number = next(ids)
        item = {"type": "function_call", "id": f"fc_{number}_{reasoning}", "call_id": f"call_{number}", "name": name}
        place = begin(item | {"arguments": ""})
        for half in _halves(arguments):
            add("function_call_arguments.delta", **place, delta=half)
        finish(item | {"arguments": "".join(_halves(arguments))})
    fresh, produced, read, written = (*step.usage, 0, 0)[:4]
    prompt = fresh + read + written
    usage = {"input_tokens": prompt, "output_tokens": produced, "total_tokens": prompt + produced}
    usage["input_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    status = "incomplete" if step.at_limit else "completed"
    details = {"reason": "max_output_tokens"} if step.at_limit else None
    add(status, response=response | {"status": status, "output": output, "usage": usage, "incomplete_details": details})
    return events[:-2], events[-2:]


def _tool_faults(tools, schema_key, longest_name):
    names = [tool["name"] for tool in tools]
    for tool in tools:
        name, schema = tool["name"], tool[schema_key]
        if names.count(name) > 1 or len(name) > longest_name or not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            yield f"The tool name {name!r} is repeated or malformed."
        if schema.get("type") != "object" or {"oneOf", "anyOf", "allOf"} & set(schema):
            yield f"The schema of {name} must be an object, without oneOf, anyOf or allOf at the top level."


def _thinking_faults(body):
    model, thinking = body["model"], body.get("thinking", {})
    kind = thinking.get("type")
    if kind == "enabled" and re.match(r"claude-[a-z]+-(4-[78]|[5-9])", model):
        yield "thinking.type.enabled is not supported for this model. Use adaptive and output_config.effort."
    if kind == "enabled" and not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
        yield "budget_tokens must be at least 1024 and less than max_tokens."
    if kind == "adaptive" and re.match(r"claude-(3|[a-z]+-4(-[015]|-\d{8}|$))", model):
        yield "Adaptive thinking is not supported on this model."
    if kind == "disabled" and re.match(r"claude-(fable|(opus|sonnet)-5-[5-9])", model):
        yield "Thinking can't be disabled on this model."


def _anthropic_faults(body):
    yield from _tool_faults(body.get("tools", []), "input_schema", 128)
    yield from _thinking_faults(body)
    waiting, seen, opening = [], set(), None
    for at, message in enumerate(body["messages"]):
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield "A message or a text block is empty."
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if sorted(results) != sorted(waiting):
            yield f"The calls {waiting} are followed by results for {results}."
        if any(block["type"] != "tool_result" for block in blocks[: len(results)]):
            yield "Results must come first in their message."
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for call_id in waiting:
            if call_id in seen or not re.fullmatch(r"[A-Za-z0-9_-]+", call_id):
                yield f"The id {call_id!r} is repeated or malformed."
            seen.add(call_id)
        if any(block["type"] == "thinking" and block.get("signature") != _signature(body, at) for block in blocks):
            yield "Invalid signature in a thinking block."
        if message["role"] == "assistant":
            opening = opening or blocks[0]["type"]
        elif not results:
            opening = None
    if waiting:
        yield f"The calls {waiting} have no results."
    if seen and not body.get("tools"):
        yield "A history with calls needs tools."
    if body.get("thinking", {}).get("type") == "enabled" and opening not in (None, "thinking", "redacted_thinking"):
        yield "With thinking enabled, the last assistant turn must start with a thinking block."


def _replay_faults(body):
    model = body["model"]
    for at, message in enumerate(body["messages"]):
        details = message.get("reasoning_details", [])
        if any(detail.get("signature") != _signature(body, at) for detail in details):
            yield "Invalid signature in a thinking block."
        if model.startswith("gpt-") and {"reasoning_content", "reasoning", "reasoning_details"} & set(message):
            yield "A message has an unknown field."
        if not message.get("tool_calls"):
            continue
        if model.startswith(("deepseek", "kimi")) and "reasoning_content" not in message:
            yield "reasoning_content is missing from a message with calls."
        signature = message["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")
        if model.startswith("gemini-3") and signature not in (_signature(body), "skip_thought_signature_validator"):
            yield "Function call is missing a thought_signature."


def _openai_faults(body):
    tools = [tool["function"] for tool in body.get("tools", [])]
    yield from _tool_faults(tools, "parameters", 64)
    if len(tools) > 128:
        yield "Invalid 'tools': array too long. Expected an array with maximum length 128."
    if tools and re.match(r"gpt-(5\.6|6)", body["model"]) and body.get("reasoning_effort") != "none":
        yield "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
    yield from _replay_faults(body)
    waiting = []
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield f"The result for {message['tool_call_id']} follows no call."
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            break
        waiting = [each["id"] for each in message.get("tool_calls", [])]
        if any(len(call_id) > 40 for call_id in waiting):
            yield "An id is longer than 40 characters."
        if message.get("content") is None and not waiting:
            yield "A message has neither content nor calls."
    if waiting:
        yield f"The calls {waiting} have no results."
    if body.get("tools") == []:
        yield "The list of tools is empty."


def _responses_faults(body):
    yield from _tool_faults(body.get("tools", []), "parameters", 64)
    if body.get("max_output_tokens", 16) < 16:
        yield "max_output_tokens must be at least 16."
    items = body["input"]
    reasonings = [item["id"] for item in items if item.get("type") == "reasoning"]
    for item, following in itertools.pairwise([*items, {}]):
        if item.get("type") == "reasoning":
            if item.get("encrypted_content") != _signature(body):
                yield f"The encrypted content of {item['id']} could not be verified."
            if not following.get("id", "").endswith(item["id"]):
                yield f"The reasoning {item['id']} was provided without its required following item."
        elif (needed := re.search(r"rs_\d+", item.get("id", ""))) and needed[0] not in reasonings:
            yield f"The item {item['id']} was provided without its required reasoning item."
    asked = [item["call_id"] for item in items if item.get("type") == "function_call"]
    answered = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    if sorted(asked) != sorted(answered):
        yield f"The calls {asked} have results for {answered}."


_APIS = {
    "/v1/messages": (_anthropic_faults, _anthropic_stream),
    "/v1/chat/completions": (_openai_faults, _openai_stream),
    "/v1/responses": (_responses_faults, _responses_stream),
}
