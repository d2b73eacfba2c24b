"""Both providers over real HTTP, and the scripted server against the vendors' own SDKs."""

import asyncio
import json
import subprocess
import sys
import urllib.error
import urllib.request
from dataclasses import replace
from itertools import pairwise

import pytest

from kata import InvalidInput, KataError
from kata_agent.provider.calls import Failure, Model, Prices, Request, ToolSchema
from kata_agent.provider.endpoints import endpoint_for, split_name
from kata_agent.provider.keys import redact, without_keys
from kata_agent.provider.messages import AssistantMessage, Text, Thinking, ToolCall, ToolResult, Usage, UserMessage
from kata_agent.provider.registry import Reply
from support.scripted import (
    ANTHROPIC_KEY,
    OPENAI_KEY,
    Raw,
    ScriptedServer,
    at_output_limit,
    calls,
    cut_off,
    http_error,
    overflow,
    say,
    stall,
)

READ = ToolSchema("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
HELLO = UserMessage(text="Hello")
SDK_HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def server(served):
    return served


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return request.param


def request_to(provider, messages=(HELLO,), tools=(READ,), model="one", silence=30, **fields):
    endpoint = endpoint_for(provider, silence_limit=silence)
    return Request(Model(provider, model, **fields), endpoint, "Be brief.", messages, tools)


def exchange(request):
    """The events, and the message or failure."""

    async def run():
        async with Reply(request) as reply:
            events = [event async for event in reply]
            try:
                return events, await reply.message()
            except Failure as failure:
                return events, failure

    return asyncio.run(run())


def ask(*args, **kwargs):
    return exchange(request_to(*args, **kwargs))[1]


def results_for(message):
    return [ToolResult(call_id=each.id, name=each.name, text="contents") for each in message.calls]


def stream(*events):
    return Raw(tuple(f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n".encode() for each in events))


def test_anthropics_sdk_parses_the_scripted_stream_and_errors(server):
    import anthropic

    server.script(calls(("read", {"path": "a"}), thinking="Hm.", text="Looking.", usage=(7, 3, 20, 4)), overflow())
    with anthropic.Anthropic(base_url=server.url, api_key=ANTHROPIC_KEY, max_retries=0) as client:
        with client.messages.stream(model="one", max_tokens=9, messages=SDK_HELLO) as events:
            message = events.get_final_message()
        with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
            client.messages.create(model="one", max_tokens=9, messages=SDK_HELLO, stream=True)
    thinking, text, use = anthropic.types.Message.model_validate(message.to_dict()).content
    assert (thinking.thinking, thinking.signature, text.text) == ("Hm.", "signed-by-one", "Looking.")
    assert (use.name, use.input, message.stop_reason) == ("read", {"path": "a"}, "tool_use")
    assert (message.usage.input_tokens, message.usage.output_tokens, message.usage.cache_read_input_tokens) == (
        7,
        3,
        20,
    )


def test_openais_sdk_parses_the_scripted_stream_and_errors(server):
    import openai

    server.script(calls(("read", {"path": "a"}), ("ls", {}), text="Looking.", usage=(7, 3, 20)), overflow())
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=OPENAI_KEY, max_retries=0) as client:
        options = {"include_usage": True}
        with client.chat.completions.stream(model="one", messages=SDK_HELLO, stream_options=options) as events:
            for event in events:
                if event.type == "chunk":
                    openai.types.chat.ChatCompletionChunk.model_validate(event.chunk.to_dict())
            completion = events.get_final_completion()
        with pytest.raises(openai.BadRequestError) as caught:
            client.chat.completions.create(model="one", messages=SDK_HELLO, stream=True)
    [choice] = completion.choices
    made = [(each.function.name, each.function.arguments) for each in choice.message.tool_calls]
    assert made == [("read", '{"path": "a"}'), ("ls", "{}")]
    assert (choice.message.content, choice.finish_reason) == ("Looking.", "tool_calls")
    assert (completion.usage.prompt_tokens, caught.value.code) == (27, "context_length_exceeded")


def test_the_scripted_server_refuses_unpaired_calls_and_an_empty_script(server, provider):
    asked = AssistantMessage(model="x/y", content=[ToolCall(id="a", name="read")])
    assert "run out" in str(ask(provider))
    server.script(say("Never sent."))
    for history in ([HELLO, asked, HELLO], [HELLO, *results_for(asked)]):
        assert "answered 400" in str(ask(provider, history))


def test_the_scripted_server_refuses_another_models_signature(server):
    server.script(say("Never sent."))
    thought = {"role": "assistant", "content": [{"type": "thinking", "thinking": "", "signature": "signed-by-one"}]}
    body = json.dumps({"model": "two", "messages": [*SDK_HELLO, thought, *SDK_HELLO]}).encode()
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{server.url}/v1/messages", body)
    with caught.value as response:
        assert (response.code, b"Invalid signature" in response.read()) == (400, True)


def test_a_reply_streams_as_the_same_events_from_either_vendor(server, provider):
    server.script(calls(("read", {"path": "é"}), thinking="Hm", text="a\u2028b"))
    events, message = exchange(request_to(provider))
    assert " ".join(event.kind for event in events) == (
        "start thinking-delta thinking-delta thinking-end text-delta text-delta text-end "
        "tool-call-start tool-call-delta tool-call-delta tool-call-end usage done"
    )
    assert (message.text, message.stop_reason, message.model) == ("a\u2028b", "tool-use", f"{provider}/one")
    assert [(each.name, each.arguments, each.problem) for each in message.calls] == [("read", {"path": "é"}, None)]


def test_each_vendor_gets_its_own_key_and_no_other(server):
    server.script(say("a"), say("b"))
    ask("anthropic"), ask("openai")
    assert [(each.get("x-api-key"), each.get("authorization")) for each in server.headers] == [
        (ANTHROPIC_KEY, None),
        (None, f"Bearer {OPENAI_KEY}"),
    ]


@pytest.mark.parametrize(
    ("prices", "cost"), [(Prices(2, 10, cache_read=0.5), 0.005), (Prices(2, 10), 0.011), (None, None)]
)
def test_cached_tokens_count_once_at_the_input_price_unless_they_have_their_own(server, provider, prices, cost):
    server.script(say("Hi", usage=(1000, 100, 4000)))
    assert ask(provider, prices=prices).usage == Usage(input=1000, output=100, cache_read=4000, cost=cost)


@pytest.mark.parametrize(("caching", "marks"), [(True, 4), (False, 0)])
def test_anthropic_is_asked_to_cache_within_its_limit_of_four_marks(server, caching, marks):
    server.script(say("Hi"))
    answer = AssistantMessage(model="x/y", content=[Text(text="Hi")])
    ask("anthropic", [HELLO, answer, HELLO, answer, HELLO], prompt_caching=caching)
    assert json.dumps(server.requests[0]).count("cache_control") == marks
    assert ("cache_control" in server.requests[0]["messages"][-1]["content"][-1]) == caching


def test_the_model_record_chooses_the_key_for_the_output_limit(server):
    server.script(say("a"), say("b"))
    ask("openai", output_limit=7), ask("openai", output_limit=7, output_limit_key="max_completion_tokens")
    assert [(each.get("max_tokens"), each.get("max_completion_tokens")) for each in server.requests] == [
        (7, None),
        (None, 7),
    ]


@pytest.mark.parametrize(("fault", "reason"), [(cut_off, "before it was complete"), (stall, "sent nothing")])
def test_a_stream_that_ends_early_or_stalls_is_retryable_and_gives_no_call(server, provider, fault, reason):
    server.script(fault(calls(("read", {"path": "whole"}), ("read", {"path": "half"}))))
    events, failure = exchange(request_to(provider, silence=0.5 if fault is stall else 30))
    assert (failure.kind, failure.is_retryable, events[-1].failure) == ("network", True, failure)
    assert reason in str(failure)
    assert [event for event in events if event.call or event.message] == []


def test_a_finish_reason_completes_a_reply_without_the_closing_event(server):
    server.script(stream({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}))
    assert ask("openai").text == "Hi"


def test_a_failed_call_reports_what_it_used(server):
    server.script(cut_off(say("Hello", usage=(1000, 5))))
    assert ask("anthropic", prices=Prices(1, 0)).usage == Usage(input=1000, output=1, cost=0.001)


def test_cancelling_hangs_up_on_the_server(server, provider):
    async def run():
        async def read():
            async with Reply(request_to(provider)) as reply:
                await reply.message()

        task = asyncio.create_task(read())
        assert await asyncio.to_thread(server.stalled.wait, 20)
        task.cancel()
        assert await asyncio.to_thread(server.hung_up.wait, 20)

    server.script(stall(say("Hello")))
    asyncio.run(run())


def test_only_the_call_cut_by_the_output_limit_has_a_problem(server, provider):
    server.script(at_output_limit(calls(("read", {"path": "a"}), ("read", ""))))
    message = ask(provider)
    assert (message.stop_reason, message.calls[0].problem) == ("output-limit", None)
    assert "output limit" in message.calls[1].problem


@pytest.mark.parametrize("arguments", ['{"path": "a', "[1]", '{"n": NaN}', '{"path": "\\ud800"}'])
def test_unreadable_arguments_are_a_problem_and_the_conversation_goes_on(server, provider, arguments):
    server.script(calls(("read", arguments)), say("Sorry."))
    message = ask(provider)
    assert (message.calls[0].arguments, "JSON" in message.calls[0].problem) == ({}, True)
    assert ask(provider, [HELLO, message, *results_for(message)]).text == "Sorry."


@pytest.mark.parametrize(
    ("reader", "model", "is_shown"), [("anthropic", "one", True), ("anthropic", "two", False), ("openai", "one", False)]
)
def test_thinking_goes_back_only_to_the_model_that_wrote_it(server, reader, model, is_shown):
    server.script(calls(("read", {}), thinking="A private thought."), say("Done."))
    message = ask("anthropic", thinking_budget=8000)
    assert server.requests[0]["max_tokens"] > server.requests[0]["thinking"]["budget_tokens"] == 8000
    assert ask(reader, [HELLO, message, *results_for(message)], model=model, thinking_budget=8000).text == "Done."
    assert ("A private thought." in json.dumps(server.requests[1])) == is_shown
    assert ("thinking" in server.requests[1]) == is_shown


def test_an_awkward_history_without_tools_is_made_acceptable(server, provider):
    odd = AssistantMessage(model="x/y", content=[Text(text=" "), ToolCall(id="functions.read:0" * 5, name="read")])
    thought = AssistantMessage(model=f"{provider}/one", content=[Thinking(text="Unsigned.")])
    said = AssistantMessage(model="x/y", content=[Text(text="First.")])
    history = [said, odd, *results_for(odd), odd, *results_for(odd), UserMessage(text=""), thought, HELLO]
    server.script(say("Fine."))
    assert ask(provider, history, tools=()).text == "Fine."
    roles = [message["role"] for message in server.requests[0]["messages"]]
    assert all(first != second for first, second in pairwise(roles))


def test_calls_that_share_an_index_or_lack_an_id_stay_apart(server):
    pieces = [{"index": 0, "id": name, "function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]
    pieces.append({"index": 1, "function": {"name": "c", "arguments": {"n": 1}}})
    server.script(stream({"choices": [{"delta": {"tool_calls": pieces}, "finish_reason": "stop"}]}, "[DONE]"))
    message = ask("openai")
    assert [(each.name, each.arguments) for each in message.calls] == [("a", {}), ("b", {}), ("c", {"n": 1})]
    assert (message.stop_reason, message.calls[2].id[:5]) == ("tool-use", "call_")


def test_events_survive_comments_crlf_and_a_split_at_every_byte(server):
    data = ': hi\r\n\r\ndata:{"choices":[{"delta":{"content":"é"},\r\ndata: "finish_reason":"stop"}]}\r\n\r\n'
    server.script(Raw(tuple(bytes([byte]) for byte in f"{data}data: [DONE]\r\n\r\n".encode())))
    assert ask("openai").text == "é"


@pytest.mark.parametrize(
    ("step", "kind", "wait"),
    [
        (http_error(429, retry_after=90), "rate-limit", 90),
        (http_error(529, retry_after="Wed, 21 Oct 2015 07:28:00 GMT"), "overloaded", 0),
        (http_error(503, retry_after="soon"), "server", None),
        (http_error(500, retry_after="inf"), "server", None),
        (http_error(409), "server", None),
        (http_error(429, message="Rate limit reached. Please try again in 1m1.5s."), "rate-limit", 61.5),
        (http_error(429, retry_after=2, message="Please retry in 30s."), "rate-limit", 2),
        (stream({"type": "error", "error": {"code": 429, "details": [{"retryDelay": "34s"}]}}), "rate-limit", 34),
        (http_error(429), "rate-limit", None),
        (http_error(401), "auth", None),
        (http_error(403), "auth", None),
        (http_error(404), "other", None),
        (overflow(), "overflow", None),
        (http_error(400, message="request (5 tokens) exceeds the available context size (4 tokens)"), "overflow", None),
        (http_error(500, message="Context size has been exceeded."), "overflow", None),
        (http_error(400, message="The prompt is longer than the maximum model length of 4096."), "overflow", None),
        (stream({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}), "overloaded", None),
        (stream("not JSON"), "other", None),
        (Raw((b"<html>",), "text/html"), "other", None),
    ],
)
def test_failures_are_labelled(server, provider, step, kind, wait):
    server.script(step)
    failure = ask(provider)
    assert (failure.kind, failure.retry_after) == (kind, wait)


def test_thinking_that_is_only_in_the_total_counts_as_output(server):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    server.script(
        stream({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}, "[DONE]")
    )
    assert ask("openai").usage == Usage(input=10, output=105)


@pytest.mark.parametrize("reason", ["MALFORMED_FUNCTION_CALL", "function_call_filter: MALFORMED_FUNCTION_CALL"])
def test_a_malformed_call_is_worth_retrying_and_its_tokens_count(server, reason):
    usage = {"prompt_tokens": 10, "total_tokens": 30}
    server.script(stream({"choices": [{"finish_reason": reason}]}, {"usage": usage}, "[DONE]"))
    failure = ask("openai")
    assert (failure.is_retryable, failure.usage.total) == (True, 30)


def test_a_server_that_has_stopped_is_a_network_failure(provider):
    with ScriptedServer() as server:
        endpoint = endpoint_for(provider, base_url=server.url)
    assert exchange(Request(Model(provider, "one"), endpoint, "", [HELLO]))[1].kind == "network"


def test_a_key_that_a_server_echoes_is_removed_from_the_failure(server, provider):
    server.script(http_error(401, message=f"Not {OPENAI_KEY} or given-by-the-caller."))
    request = request_to(provider)
    _, failure = exchange(replace(request, endpoint=replace(request.endpoint, key="given-by-the-caller")))
    assert str(failure) == "The model's server answered 401: Not [redacted] or [redacted]."


def test_keys_and_copies_of_them_leave_an_environment_but_placeholders_stay_in_text(monkeypatch):
    env = {"ANTHROPIC_API_KEY": ANTHROPIC_KEY, "OPENAI_API_KEY": "none", "COPY": ANTHROPIC_KEY, "COLOR": "none"}
    assert without_keys(env) == {"COLOR": "none"}
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    assert redact("none left") == "none left"


def test_a_name_splits_at_its_first_slash_and_needs_a_known_provider():
    assert split_name("openai/Qwen/Qwen3:8b") == ("openai", "Qwen/Qwen3:8b")
    for name in ("claude", "anthropic/", "other/model"):
        with pytest.raises(InvalidInput):
            split_name(name)


def test_only_the_vendors_own_address_needs_a_key(provider):
    with pytest.raises(KataError, match=f"{provider.upper()}_API_KEY is not set"):
        endpoint_for(provider)
    with pytest.raises(InvalidInput):
        endpoint_for(provider, base_url="localhost:8080")
    with ScriptedServer().script(say("Hi")) as server:
        request = Request(Model(provider, "one"), endpoint_for(provider, base_url=server.url), "", [HELLO])
        assert exchange(request)[1].text == "Hi"
    assert not {"x-api-key", "authorization"} & set(server.headers[0])


def test_plain_http_builds_no_tls_context(server, monkeypatch):
    monkeypatch.setattr("ssl.SSLContext.__new__", lambda *_: pytest.fail("A TLS context was built."))
    server.script(say("Hi"))
    assert ask("openai").text == "Hi"


def test_importing_the_providers_loads_no_http_client_or_sdk():
    code = "import sys, kata_agent.provider.registry; print({'httpx2', 'anthropic', 'openai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
