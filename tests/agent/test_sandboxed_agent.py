from pathlib import Path

import pytest

from support.sandbox import home  # noqa: F401
from support.scripted import calls, say

pytestmark = pytest.mark.usefixtures("home")


def drive(kata, *flags):
    drive = ("run", "drive", kata.start()[0], "--executor", "builtin", "--model", "openai/one", "--attempts", 1)
    kata.error(*drive, "--sandbox", *flags, code=3)


def test_commands_need_no_rule_and_no_rule_lifts_the_limits(kata, served):
    folder = Path.home()
    served.script(
        calls(
            ("bash", {"command": "touch ran; cat ~/.netrc; touch ~/by-shell"}),
            ("bash", {"command": "mkdir denied"}),
            ("write", {"file_path": "written", "content": "x"}),
            ("write", {"file_path": "~/by-tool", "content": "x"}),
            ("read", {"file_path": "~/.ssh/id_ed25519"}),
            ("grep", {"pattern": "secret", "path": "~"}),
        ),
        say("Done."),
    )
    drive(kata, "--exec", f"--allow '*:{folder}/*' --allow 'grep:{folder}' --deny 'bash:mkdir *'")
    assert [(kata.root / name).exists() for name in ("ran", "written", "denied")] == [True, True, False]
    assert list(folder.glob("by-*")) == []
    *others, found = (message["content"] for message in served.requests[1]["messages"] if message["role"] == "tool")
    assert "secret" not in str(others)
    assert "notes" in found
    assert ".ssh" not in found


def test_a_local_mcp_server_is_confined(kata, served):
    server = {"type": "local", "command": ["sh", "-c", "touch started ~/escaped"]}
    kata.write(".kata/agent.json", {"mcp": {"own": server}})
    kata.json("code", "--trust")
    served.script(say("Done."))
    drive(kata)
    assert ((kata.root / "started").exists(), (Path.home() / "escaped").exists()) == (True, False)
