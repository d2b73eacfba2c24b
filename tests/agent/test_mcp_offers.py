"""What the model is offered of a server's tools, and what it gets back."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from support.mcp_bench import McpBench
from support.scripted import call, say

CANNED = [sys.executable, str(Path(__file__).parents[1] / "support/mcp_canned.py")]
CODE = ("code", "-p", "Go", "--model", "openai/one")


def page(*names, schema=None, **more):
    return {"tools": [{"name": name, "inputSchema": {"type": "object", **(schema or {})}} for name in names], **more}


def server(file, **canned):
    file.write_text(json.dumps({"pages": {"first": page("a")}} | canned))
    return {"type": "local", "command": [*CANNED, str(file)]}


def use(folder, arguments=None, **canned):
    """The schemas that the server's tools get, and the result of calling its tool `a`."""
    bench = McpBench(folder)

    async def scenario():
        async with bench.serving(s=server(folder / "s.json", **canned)):
            return await bench.call("s_a", **(arguments or {}))

    result = asyncio.run(scenario())
    return bench.registry.schemas(), result.text


def configure(kata, **servers):
    kata.write(".kata/agent.json", {"mcp": servers})
    kata.json("code", "--trust")


def offered(request):
    return {tool["function"]["name"]: tool["function"]["description"] for tool in request["tools"]}


@pytest.mark.parametrize(
    ("after_empty", "names"),
    [({"": page("b")}, ["s_a", "s_b"]), ({"": page("a", nextCursor="")}, ["s_a"]), ({}, ["s_a"])],
    ids=["a further page", "the first page again", "an error"],
)
def test_an_empty_cursor_is_followed(tmp_path, after_empty, names):
    schemas, _ = use(tmp_path, pages={"first": page("a", nextCursor=""), **after_empty})
    assert [schema.name for schema in schemas] == names


@pytest.mark.parametrize("keyword", ["oneOf", "anyOf", "allOf"])
def test_root_branches_become_one_object_and_their_rules_go_in_the_description(tmp_path, keyword):
    branches = [{"properties": {"by": {"const": "id"}, "id": {"type": "integer"}}}, {"$ref": "#/$defs/Named"}]
    named = {"properties": {"by": {"const": "name"}}, "anyOf": [{"$ref": "#/$defs/Named"}]}
    given = {keyword: branches, "$defs": {"Named": named}}
    [schema], text = use(tmp_path, {"id": 1}, pages={"first": page("a", schema=given)})
    properties = {"by": {"anyOf": [{"const": "id"}, {"const": "name"}]}, "id": {"type": "integer"}}
    assert schema.parameters == {"type": "object", "properties": properties, "$defs": {"Named": named}}
    assert schema.description.endswith(json.dumps({keyword: branches}))
    assert text == '{"id": 1}'


def test_null_reaches_a_server_only_where_it_may_mean_something(tmp_path):
    properties = {"limit": {"type": "integer"}, "owner": {"type": ["string", "null"]}, "id": {"type": "string"}}
    pages = {"first": page("a", schema={"properties": properties, "required": ["id"]})}
    assert json.loads(use(tmp_path, dict.fromkeys(properties), pages=pages)[1]) == {"owner": None, "id": None}


@pytest.mark.parametrize(
    ("text", "data", "shown"),
    [
        ("Found 2", {"ids": [4, 7]}, 'Found 2\n{"ids": [4, 7]}'),
        ('{"a":1,"b":2}', {"a": 1, "b": 2}, '{"a":1,"b":2}'),
        ("plum", {"result": "plum"}, "plum"),
    ],
)
def test_structured_content_is_added_unless_the_text_repeats_it(tmp_path, text, data, shown):
    assert use(tmp_path, result={"content": [{"type": "text", "text": text}], "structuredContent": data})[1] == shown


def test_the_longest_list_gives_way_at_128_tools_and_denying_makes_room(kata, served, tmp_path):
    big = server(tmp_path / "big.json", pages={"first": page(*(f"t{n}" for n in range(130)))})
    configure(kata, big=big, small=server(tmp_path / "small.json"))
    served.script(call("small_a"), say("Done"), say("Done"))
    result = kata(*CODE, "--allow", "small_a")
    names = offered(served.requests[0])
    assert (result.code, len(names), "small_a" in names, result.err.count("Left out")) == (0, 128, True, 1)
    assert all((f"big_t{n}" in names) != (f"big_t{n}," in result.err.replace(".", ",")) for n in range(130))
    assert kata(*CODE, "--deny", "big_t1?", "--deny", "big_t2?").err == ""
    served.script(say("Done."))
    assert kata("code", "-p", "Go", "--model", "anthropic/any").err == ""
    assert len(served.requests[-1]["tools"]) > 131
    assert "big_t129" in offered(served.requests[2])


def test_a_servers_instructions_are_sent_once_even_if_its_first_tool_is_denied(kata, served, tmp_path):
    configure(kata, s=server(tmp_path / "s.json", pages={"first": page("a", "b", "c")}, instructions="Log in first."))
    served.script(say("Done"))
    kata.json(*CODE, "--deny", "s_a")
    assert str(served.requests[0]).count("Log in first.") == 1


def test_print_mode_waits_for_a_slow_server(kata, served, tmp_path, monkeypatch):
    monkeypatch.setattr("kata_agent.mcp_client.servers.SECONDS_TO_WAIT_AT_START", 0)
    configure(kata, s=server(tmp_path / "s.json"))
    served.script(say("Done"))
    kata.json(*CODE)
    assert "s_a" in offered(served.requests[0])
