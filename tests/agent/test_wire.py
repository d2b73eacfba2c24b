"""What today's models need on the wire, against a server that refuses what their vendors refuse."""

import asyncio
import json
from dataclasses import replace

import pytest

from kata_agent.provider.calls import Endpoint, Failure, Model, Request, ToolSchema
from kata_agent.provider.messages import ToolResult, Usage, UserMessage
from kata_agent.provider.registry import Reply
from kata_agent.sessions import journal
from kata_agent.sessions.entries import Compaction, Header
from kata_agent.sessions.session import Session
from support.scripted import OPENAI_KEY, Raw, at_output_limit, calls, cut_off, overflow, say

READ = ToolSchema("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
HELLO = UserMessage(text="Hello")
LOOK = calls(("read", {"path": "é"}), thinking="A private thought.", text="Looking.")

CLAUDE = Model("anthropic", "claude-opus-5-5", effort="high")
GPT = Model("openai", "gpt-6-sol", api="responses")
DEEPSEEK = Model("deepseek", "deepseek-v4-pro")
KIMI = Model("moonshot", "kimi-k3")
GEMINI = Model("google", "gemini-3-pro")
ROUTED = Model("openrouter", "anthropic/claude-opus-5.5")
MODELS = [CLAUDE, GPT, DEEPSEEK, KIMI, GEMINI, ROUTED]


def name_of(value):
    return getattr(value, "name", None)


@pytest.fixture
def ask(served):
    """Gives the message, or the failure."""

    async def run(request):
        async with Reply(request) as reply:
            try:
                return await reply.message()
            except Failure as failure:
                return failure

    def ask(model, messages=(HELLO,), system="Be brief.", tools=(READ,), endpoint=None):
        return asyncio.run(run(Request(model, endpoint or Endpoint(served.url), system, messages, tools)))

    return ask


@pytest.fixture
def session(tmp_path):
    journal.create(tmp_path / "one.jsonl", Header(cwd=str(tmp_path)))
    session = Session(tmp_path / "one.jsonl")
    session.append(HELLO)
    return session


@pytest.fixture
def take_turn(served, ask, session):
    """Asks with the history as it is read from the file, and stores the reply and its results."""

    def take_turn(model, step=LOOK, **changes):
        served.script(step)
        reply = ask(model, Session(session.path).context(), **changes)
        assert served.rejections == []
        entry_id = session.append(reply)
        for each in reply.calls:
            session.append(ToolResult(call_id=each.id, name=each.name, text="contents"))
        return entry_id

    return take_turn


def stream(*events):
    return Raw(tuple(f"data: {json.dumps(each)}\n\n".encode() for each in events))


def test_openais_sdk_parses_the_scripted_responses_stream(served):
    import openai
    from pydantic import TypeAdapter

    hello = [{"role": "user", "content": "Hello"}]
    strict = TypeAdapter(openai.types.responses.ResponseStreamEvent)
    served.script(LOOK, replace(LOOK, usage=(7, 3, 20)))
    with openai.OpenAI(base_url=f"{served.url}/v1", api_key=OPENAI_KEY, max_retries=0) as client:
        for event in client.responses.create(model="one", input=hello, stream=True):
            strict.validate_python(event.to_dict())
        with client.responses.stream(model="one", input=hello) as events:
            response = events.get_final_response()
    thought, _, made = response.output
    assert (thought.encrypted_content, response.output_text, made.name) == ("signed-by-one", "Looking.", "read")
    assert (json.loads(made.arguments), response.usage.input_tokens) == ({"path": "é"}, 27)


def test_a_model_that_refuses_tools_on_chat_completions_takes_them_on_responses(served, ask):
    served.script(replace(LOOK, usage=(7, 3, 20, 4)))
    assert "/v1/responses" in str(ask(replace(GPT, api="chat")))
    reply = ask(GPT)
    assert (reply.text, reply.calls[0].arguments, reply.stop_reason) == ("Looking.", {"path": "é"}, "tool-use")
    assert reply.usage == Usage(input=7, output=3, cache_read=20, cache_write=4)
    sent = served.requests[-1]
    assert (sent["store"], sent["instructions"], sent["tools"][0]["strict"]) == (False, "Be brief.", False)


def test_responses_gets_its_encrypted_reasoning_and_phase_back(served, take_turn):
    take_turn(GPT), take_turn(GPT)
    _, thought, said, made, result = served.requests[1]["input"]
    assert (thought["encrypted_content"], said["phase"]) == ("signed-by-gpt-6-sol", "commentary")
    assert (made["call_id"], result["output"]) == (result["call_id"], "contents")


def test_responses_reports_a_cut_reply_and_the_conversation_goes_on(served, session, take_turn):
    take_turn(GPT, at_output_limit(LOOK))
    reply = session.context()[1]
    assert (reply.stop_reason, "output limit" in reply.calls[0].problem) == ("output-limit", True)
    take_turn(GPT, at_output_limit(say("", thinking="Only a thought.")))
    take_turn(GPT)
    assert "Only a thought." not in json.dumps(served.requests[-1])


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (cut_off(LOOK), "network"),
        (overflow(), "overflow"),
        (stream({"type": "error", "code": "rate_limit_exceeded", "message": "Slow down"}), "rate-limit"),
        (stream({"type": "response.failed", "response": {"error": {"code": "server_error"}}}), "server"),
        (stream({"type": "response.incomplete", "response": {"incomplete_details": {"reason": "steered"}}}), "other"),
    ],
)
def test_a_failure_on_responses_is_labelled(served, ask, step, kind):
    served.script(step)
    assert ask(GPT).kind == kind


def test_reasoning_that_is_encrypted_only_in_the_last_event_is_kept(served, ask):
    item = {"type": "reasoning", "id": "rs_1", "summary": []}
    events = [{"type": f"response.output_item.{stage}", "item": item} for stage in ("added", "done")]
    last = {"type": "response.completed", "response": {"output": [item | {"encrypted_content": "late"}]}}
    served.script(stream(*events, last))
    assert ask(GPT).content[0].replay["encrypted_content"] == "late"


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_a_model_gets_its_own_thinking_back_from_the_file(served, take_turn, model):
    for _ in range(3):
        take_turn(model)
    assert json.dumps(served.requests[-1]).count("A private thought.") == 2


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_a_model_gets_nothing_of_another_models_thinking(served, take_turn, model):
    for other in MODELS:
        if other != model:
            take_turn(other)
    take_turn(model)
    sent = json.dumps(served.requests[-1])
    assert (sent.count("Looking."), "private" in sent, "signed-by" in sent) == (5, False, False)


def test_call_ids_and_their_signatures_go_back_unchanged(served, take_turn):
    take_turn(KIMI), take_turn(KIMI)
    asked, result = served.requests[-1]["messages"][-2:]
    assert asked["tool_calls"][0]["id"] == result["tool_call_id"] == "functions.read:0"
    take_turn(GEMINI), take_turn(GEMINI)
    [made] = served.requests[-1]["messages"][-2]["tool_calls"]
    assert made["extra_content"] == {"google": {"thought_signature": "signed-by-gemini-3-pro"}}


@pytest.mark.parametrize("model", [CLAUDE, ROUTED], ids=name_of)
@pytest.mark.parametrize("change", ["system", "tools", "compaction"])
def test_stale_thinking_is_dropped_and_later_thinking_is_kept(served, session, take_turn, model, change):
    take_turn(model)
    kept = take_turn(model)
    changes = {"system": {"system": "It is tomorrow."}, "tools": {"tools": (READ, replace(READ, name="late"))}}
    if change == "compaction":
        session.add(Compaction(summary="We looked.", first_kept_id=kept, tokens_before=100))
    take_turn(model, replace(LOOK, thinking="A later thought."), **changes.get(change, {}))
    take_turn(model, **changes.get(change, {}))
    sent = json.dumps(served.requests[-1])
    assert ("A private thought." in sent, "A later thought." in sent) == (False, True)


def test_the_scripted_server_refuses_a_stale_signature(served, ask, take_turn, session):
    take_turn(CLAUDE)
    changed = Endpoint(served.url, extra_body={"system": "It is tomorrow."})
    assert "Invalid signature" in str(ask(CLAUDE, session.context(), endpoint=changed))


@pytest.mark.parametrize(
    ("model", "key", "lost"),
    [(DEEPSEEK, "messages", "reasoning_content"), (GEMINI, "messages", "extra_content"), (GPT, "input", "encrypted")],
    ids=name_of,
)
def test_the_scripted_server_refuses_missing_reasoning(served, ask, take_turn, model, key, lost):
    take_turn(model), take_turn(model)
    damaged = json.loads(json.dumps(served.requests[-1][key]).replace(lost, "other"))
    served.script(say("Never sent."))
    assert "answered 400" in str(ask(model, endpoint=Endpoint(served.url, extra_body={key: damaged})))


@pytest.mark.parametrize(
    ("model", "tools", "reason"),
    [
        (CLAUDE, [{"name": "a", "input_schema": {"type": "object", "anyOf": []}}], "anyOf"),
        (KIMI, [{"function": {"name": f"t{n}", "parameters": READ.parameters}} for n in range(129)], "128"),
    ],
)
def test_the_scripted_server_refuses_a_bad_schema_and_too_many_tools(served, ask, model, tools, reason):
    assert reason in str(ask(model, endpoint=Endpoint(served.url, extra_body={"tools": tools})))


def test_a_session_of_the_first_release_goes_on_without_its_unverifiable_thinking(served, session, take_turn):
    thought = {"type": "thinking", "text": "Old.", "signature": "signed-long-ago", "redacted": None}
    content = [thought, {"type": "text", "text": "Hi."}]
    message = {"role": "assistant", "content": content, "model": CLAUDE.name, "stopReason": "finished"}
    with session.path.open("a") as file:
        print(json.dumps({"id": "a1", "parentId": session.leaf, "type": "message", "message": message}), file=file)
    Session(session.path).append(HELLO)
    take_turn(CLAUDE)
    assert served.requests[0]["messages"][1]["content"] == [{"type": "text", "text": "Hi."}]


@pytest.mark.parametrize(
    ("name", "effort", "budget", "thinking", "level"),
    [
        ("claude-opus-5-5", None, None, None, None),
        ("claude-opus-5-5", "max", None, "adaptive", "max"),
        ("claude-opus-5-5", "none", None, "adaptive", "low"),
        ("claude-opus-4-7", "none", 8000, "disabled", None),
        ("claude-opus-4-7", None, 8000, "adaptive", "medium"),
        ("claude-sonnet-4-6", "high", None, "adaptive", "high"),
        ("claude-sonnet-4-6", None, 8000, "enabled", 8000),
        ("claude-sonnet-4-20250514", "low", None, "enabled", 2048),
        ("claude-3-7-sonnet-latest", "medium", None, "enabled", 8192),
        ("claude-haiku-4-5", None, 500, "enabled", 1024),
    ],
)
def test_claude_is_asked_to_think_in_the_way_that_it_takes(served, ask, name, effort, budget, thinking, level):
    served.script(say("Hi"))
    assert ask(Model("anthropic", name, effort=effort, thinking_budget=budget)).text == "Hi"
    asked, config = served.requests[0].get("thinking", {}), served.requests[0].get("output_config", {})
    assert (asked.get("type"), asked.get("budget_tokens") or config.get("effort")) == (thinking, level)


@pytest.mark.parametrize(
    ("model", "effort", "expected"),
    [
        (GPT, None, {}),
        (GPT, "max", {"reasoning": {"effort": "max", "summary": "auto"}}),
        (GPT, "none", {"reasoning": {"effort": "none"}}),
        (replace(GPT, id="gpt-6-astra"), "none", {"reasoning": {"effort": "low", "summary": "auto"}}),
        (replace(GPT, id="gpt-5.4"), "max", {"reasoning": {"effort": "xhigh", "summary": "auto"}}),
        (replace(GPT, id="gpt-4.1"), "high", {}),
        (GEMINI, "max", {"reasoning_effort": "high"}),
        (DEEPSEEK, "max", {"reasoning_effort": "max"}),
        (DEEPSEEK, "none", {"thinking": {"type": "disabled"}}),
        (ROUTED, "medium", {"reasoning": {"effort": "medium"}}),
    ],
    ids=name_of,
)
def test_an_effort_becomes_the_nearest_level_that_the_model_has(served, ask, model, effort, expected):
    served.script(say("Hi"))
    ask(replace(model, effort=effort))
    sent = served.requests[0]
    assert {key: sent[key] for key in ("reasoning", "reasoning_effort", "thinking") if key in sent} == expected


@pytest.mark.parametrize(
    ("model", "marked"), [(ROUTED, [0, 1, 3]), (replace(ROUTED, prompt_caching=False), []), (KIMI, [])], ids=name_of
)
def test_only_claude_through_openrouter_gets_cache_marks_on_chat_completions(served, take_turn, model, marked):
    take_turn(model), take_turn(model)
    messages = served.requests[1]["messages"]
    assert [at for at, message in enumerate(messages) if "cache_control" in json.dumps(message)] == marked


@pytest.mark.parametrize(
    ("model", "path"), [(CLAUDE, "messages"), (KIMI, "chat/completions"), (GPT, "responses")], ids=name_of
)
def test_an_endpoints_query_headers_and_extra_body_reach_the_server(served, ask, model, path):
    served.script(say("Hi"))
    headers = {"Authorization": "Custom", "api-key": "azure"}
    endpoint = Endpoint(f"{served.url}/v1/?api-version=1", "key", headers=headers, extra_body={"top_p": 0.5})
    assert ask(model, endpoint=endpoint).text == "Hi"
    assert (served.paths, served.requests[0]["top_p"]) == ([f"/v1/{path}?api-version=1"], 0.5)
    assert (served.headers[0]["authorization"], served.headers[0]["api-key"]) == ("Custom", "azure")


def test_a_list_in_a_deltas_content_gives_thinking_and_text(served, ask):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Hi"}]
    served.script(stream({"choices": [{"delta": {"content": parts}, "finish_reason": "stop"}]}))
    assert [(block.type, block.text) for block in ask(KIMI).content] == [("thinking", "Hm."), ("text", "Hi")]


@pytest.mark.parametrize(("reason", "is_retryable"), [("insufficient_system_resource", True), ("novel", False)])
def test_an_unknown_finish_reason_is_a_failure_that_names_it(served, ask, reason, is_retryable):
    chunk = {"choices": [{"delta": {"content": "Ha"}, "finish_reason": reason}]}
    served.script(stream(chunk, {"usage": {"prompt_tokens": 9}}))
    failure = ask(DEEPSEEK)
    assert (reason in str(failure), failure.is_retryable, failure.usage.input) == (True, is_retryable, 9)


def test_a_refusal_says_why(served, ask):
    details = {"type": "refusal", "category": "cyber", "explanation": "Not this."}
    served.script(stream({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}}))
    assert str(ask(CLAUDE)).endswith("refusal: cyber: Not this.")


def test_the_agent_keeps_claudes_thinking_between_prompts_until_its_instructions_change(kata, served):
    served.script(calls(("ls", {"path": "."}), thinking="A private thought."), say("a"), say("b"), say("c"))
    kata.json("code", "-p", "Look", "--model", CLAUDE.name)
    kata.json("code", "-p", "Go on", "--continue")
    kata.write("AGENTS.md", "Answer in French.")
    assert kata.json("code", "-p", "Go on", "--continue")["text"] == "c"
    assert ["A private thought." in json.dumps(sent) for sent in served.requests] == [False, True, True, False]
