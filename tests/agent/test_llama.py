"""Each API against a real llama.cpp server. Opt in by setting KATA_TEST_LLAMA_URL to its address.

Start `llama-server` with `--jinja`, a chat template that has tools, and a context of at most 32,768 tokens.
"""

import asyncio
import os

import pytest

from kata_agent.provider.calls import Failure, Model, Request, ToolSchema
from kata_agent.provider.endpoints import endpoint_for
from kata_agent.provider.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from kata_agent.provider.registry import Reply

# Read at import, since every test starts with the KATA_ variables cleared.
URL = os.environ.get("KATA_TEST_LLAMA_URL")

pytestmark = [
    pytest.mark.skipif(not URL, reason="KATA_TEST_LLAMA_URL does not name a llama.cpp server"),
    pytest.mark.parametrize("api", ["anthropic", "chat", "responses"]),
]

WEATHER = ToolSchema(
    "weather",
    "Get the weather in a city.",
    {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)


def provider_of(api):
    return "anthropic" if api == "anthropic" else "openai"


def ask(api, messages, tools=()):
    provider = provider_of(api)

    async def run():
        model = Model(provider, "local", output_limit=48, api=api)
        async with Reply(Request(model, endpoint_for(provider, base_url=URL), "", messages, tools)) as reply:
            return [event async for event in reply], await reply.message()

    return asyncio.run(run())


def test_a_streamed_tool_call_completes_and_its_result_is_accepted(api):
    # A tiny model calls a tool only by imitation, and then not every time.
    history = []
    for city in ("Oslo", "Lima", "Cairo", "Tokyo"):
        shown = ToolCall(id=city, name="weather", arguments={"city": city})
        history += [
            UserMessage(text=f"Weather in {city}?"),
            AssistantMessage(model=f"{provider_of(api)}/local", content=[shown]),
            ToolResult(call_id=city, name="weather", text="Sunny"),
        ]
    history.append(UserMessage(text="Weather in Paris?"))
    for _ in range(8):
        events, message = ask(api, history, [WEATHER])
        if message.stop_reason == "tool-use":
            break

    assert message.stop_reason == "tool-use"
    made = message.calls[0]
    assert (made.name, made.problem, list(made.arguments)) == ("weather", None, ["city"])
    assert sum(event.kind == "tool-call-delta" for event in events) > 1
    assert message.usage.prompt > 100
    assert message.usage.output > 5

    results = [ToolResult(call_id=each.id, name=each.name, text="Rain") for each in message.calls]
    _, after = ask(api, [*history, message, *results], [WEATHER])
    assert after.usage.prompt > message.usage.prompt


def test_a_prompt_beyond_the_context_is_an_overflow(api):
    with pytest.raises(Failure) as caught:
        ask(api, [UserMessage(text="one two three four " * 10_000)])
    assert caught.value.kind == "overflow"
