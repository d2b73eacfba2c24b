import json
import sys
from pathlib import Path

import pytest

from kata import KataWarning, grant_trust
from kata_agent.assembly.home import Home
from kata_agent.mcp_client.mcp_json import with_shared_servers
from support.scripted import call, say

pytestmark = pytest.mark.filterwarnings("error::kata.KataWarning")
SAMPLE = str(Path(__file__).parents[1] / "support/mcp_sample.py")
CODE = ("code", "-p", "Go", "--model", "openai/one", "--allow", "s_*")
GOOD = {"command": "serve"}


def load(folder, servers, configured=None, encoding="utf-8"):
    path = folder / ".mcp.json"
    text = servers if isinstance(servers, str) else json.dumps({"mcpServers": servers}, indent=2)
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    grant_trust(path, path.read_bytes())
    return with_shared_servers(configured or {}, path, {"WORD": "plum", "EMPTY": ""})


def test_servers_start_only_while_the_file_is_trusted_even_outside_a_project(bare, served, monkeypatch):
    monkeypatch.setenv("WORD", "plum")
    entry = {"command": sys.executable, "args": [SAMPLE, "stdio"], "env": {"mark": "${WORD}"}}
    bare.write(".mcp.json", {"mcpServers": {"s": entry}})
    served.script(say("No"), call("s_variable", name="mark"), say("Yes"), say("No"))
    assert ".mcp.json is not trusted. Ignored: s." in bare(*CODE).err
    assert bare.json("code", "--trust")["files"] == [str(bare.root / ".mcp.json")]
    assert bare(*CODE).err == ""
    assert served.requests[2]["messages"][-1]["content"] == "plum"
    bare.write(".mcp.json", {"mcpServers": {"s": entry | {"env": {}}}})
    assert "is not trusted" in bare(*CODE).err
    assert ["s_variable" in str(request["tools"]) for request in served.requests] == [False, True, True, False]
    assert not bare.dir.exists()


def test_neither_a_server_nor_a_command_gets_a_forges_token(bare, served, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "plum")
    bare.write(".mcp.json", {"mcpServers": {"s": {"command": sys.executable, "args": [SAMPLE, "stdio"]}}})
    bare.json("code", "--trust")
    served.script(call("s_variable", name="GH_TOKEN"), call("bash", command='echo "<$GH_TOKEN>"'), say("No"))
    bare(*CODE, "--allow", "bash")
    from_server, from_command = (request["messages"][-1]["content"] for request in served.requests[1:])
    assert "plum" not in from_server and "<>" in from_command


def test_trust_covers_both_files_and_needs_one(kata):
    assert ".mcp.json to trust" in kata("code", "--trust").err
    kata.write(".kata/agent.json", {})
    kata.write(".mcp.json", {"servers": {}})
    assert "has no `mcpServers`" in kata("code", "--trust").err
    kata.write(".mcp.json", {"mcpServers": {}})
    assert [Path(file).name for file in kata.json("code", "--trust")["files"]] == ["agent.json", ".mcp.json"]


def test_a_providers_key_is_never_filled_in(bare, served, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-made-up-key")
    bare.write(".mcp.json", {"mcpServers": {"s": {"command": "touch", "args": ["${OPENAI_API_KEY}"]}}})
    bare.json("code", "--trust")
    served.script(say("Done"))
    assert "OPENAI_API_KEY is not set, or holds a provider's key" in bare(*CODE).err


@pytest.mark.parametrize("place", ["project/.kata/worktrees/one", "state/kata/worktrees/one"])
def test_a_drivers_worktree_uses_the_projects_file(tmp_path, place):
    tree, project = tmp_path / place, tmp_path / "project"
    assert Home(tree, tree, project / ".kata", tmp_path).mcp_file == project / ".mcp.json"


def test_a_kata_folder_that_is_linked_elsewhere_leaves_the_file_in_the_project(tmp_path):
    project, elsewhere = tmp_path / "project", tmp_path / "store/.kata"
    elsewhere.mkdir(parents=True)
    project.mkdir()
    (project / ".kata").symlink_to(elsewhere)
    assert Home(project, project, elsewhere, tmp_path).mcp_file == project / ".mcp.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_entries_become_settings_with_their_variables_filled_in(tmp_path, encoding):
    servers = {
        "near": {"command": "${WORD}", "args": ["${WORD:-x}", "${UNSET:-a:b}", "${EMPTY:-c}", "${EMPTY}", "$WORD"]},
        "far": {"type": "sse", "url": "${UNSET:-http://localhost}/mcp", "headers": {"a": "Bearer ${WORD}"}},
        "off": {"command": "${UNSET}", "disabled": True},
    }
    found = load(tmp_path, servers, encoding=encoding)
    assert found["near"] == {"type": "local", "command": ["plum", "plum", "a:b", "c", "", "$WORD"], "environment": {}}
    assert found["far"] == {"type": "remote", "url": "http://localhost/mcp", "headers": {"a": "Bearer plum"}}
    assert found["off"]["enabled"] is False


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("serve", "must be an object"),
        ({}, "`command` must be text"),
        ({"command": "${UNSET}"}, "UNSET is not set"),
        ({"command": "${input:token}"}, "input:token is not set"),
        ({"type": "ws", "url": "ws://localhost"}, "`type` must be"),
        ({"url": "nowhere"}, "bad.url"),
    ],
)
def test_a_bad_entry_is_a_warning_and_stops_no_other(tmp_path, entry, cause):
    with pytest.warns(KataWarning, match=f"skipped the server bad.*{cause}"):
        assert list(load(tmp_path, {"bad": entry, "good": GOOD})) == ["good"]


def test_whatever_else_is_ignored_is_said(tmp_path):
    with pytest.warns(KataWarning, match="Cannot read .*mcp.json"):
        assert load(tmp_path, "{") == {}
    with pytest.warns(KataWarning, match="server s: ignored oauth"):
        assert list(load(tmp_path, {"s": GOOD | {"oauth": {}}})) == ["s"]
    with pytest.warns(KataWarning, match="agent.json has one of that name"):
        assert load(tmp_path, {"s": GOOD}, {"s": "mine"}) == {"s": "mine"}
