"""A model on loopback that makes the tool calls it is given, in the API that it is asked in, and then says "Done"."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

#: The tokens of every reply. The prompt includes the cached ones, and the output includes the thoughts.
PROMPT, CACHED, OUTPUT, THOUGHTS = 700, 200, 30, 10


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        #: Each is a tool's name and its arguments.
        self.calls = iter(())
        self.refuses_key = False
        #: Without requests that offer no tools, such as for a title.
        self.turns = 0
        #: The latest of those requests, as text.
        self.last_request = ""


class Request(BaseHTTPRequestHandler):
    def do_POST(self):
        model, call = self.server, None
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if asked.get("tools"):
            model.turns += 1
            model.last_request = json.dumps(asked)
            call = next(model.calls, None)
        if model.refuses_key:
            self.answer(401, "application/json", json.dumps({"error": {"code": 401, "message": "Who are you?"}}))
            return
        api = {"responses": responses_events, "completions": chat_events}.get(self.path.split("/")[-1], gemini_events)
        events = api(call, f"turn{model.turns}")
        self.answer(200, "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events))

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())


def responses_events(call, turn):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}
    if call:
        item = {"type": "function_call", "call_id": turn, "name": call[0], "arguments": json.dumps(call[1])}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": PROMPT, "output_tokens": OUTPUT, "total_tokens": PROMPT + OUTPUT}
    usage["input_tokens_details"] = {"cached_tokens": CACHED}
    usage["output_tokens_details"] = {"reasoning_tokens": THOUGHTS}
    yield {"type": "response.completed", "response": {"id": turn, "usage": usage}}


def chat_events(call, turn):
    choice = {"index": 0, "delta": {"content": "Done"}, "finish_reason": "stop"}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        choice["delta"] = {"tool_calls": [{"index": 0, "type": "function", "id": turn, "function": function}]}
        choice["finish_reason"] = "tool_calls"
    usage = {"prompt_tokens": PROMPT, "completion_tokens": OUTPUT}
    usage["prompt_tokens_details"] = {"cached_tokens": CACHED}
    usage["completion_tokens_details"] = {"reasoning_tokens": THOUGHTS}
    yield {"id": turn, "choices": [choice], "usage": usage}


def gemini_events(call, turn):
    part = {"functionCall": {"id": turn, "name": call[0], "args": call[1]}} if call else {"text": "Done"}
    usage = {"promptTokenCount": PROMPT, "cachedContentTokenCount": CACHED, "totalTokenCount": PROMPT + OUTPUT}
    usage |= {"candidatesTokenCount": OUTPUT - THOUGHTS, "thoughtsTokenCount": THOUGHTS}
    candidate = {"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}
    yield {"candidates": [candidate], "usageMetadata": usage}
