"""`kata skill install --hooks` and `kata skill remove-hooks`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from kata_plugins.skill.programs import PROGRAMS

SETTINGS = ".claude/settings.json"
OWN = {"env": {"NAME": "Café"}, "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


def test_hooks_go_to_the_programs_in_use_and_can_be_repeated(kata):
    kata.json("skill", "install")
    assert "--for" in kata.error("skill", "install", "--hooks")["hint"]
    kata.write("GEMINI.md", "Ours\n")
    kata.write("opencode.json", {})
    assert "gemini: trust the folder" in kata("skill", "install", "--hooks").out
    assert [one.name for one in PROGRAMS if (kata.root / one.hook_file).exists()] == ["gemini", "opencode"]
    assert (kata.root / "GEMINI.md").read_text().startswith("Ours\n\n<!-- kata:begin -->")
    assert kata.json("skill", "install", "--hooks")["written"] == []


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_removal_deletes_a_file_that_held_only_the_hooks(kata, program):
    kata.json("skill", "install", "--hooks", "--for", program.name)
    assert kata.json("skill", "remove-hooks") == {"removed": [str(kata.root / program.hook_file)]}
    assert not (kata.root / program.hook_file).exists()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_users_settings_survive_with_their_layout(kata, encoding, newline):
    text = (json.dumps(OWN, indent="\t", ensure_ascii=False) + "\n").replace("\n", newline)
    path = kata.write(SETTINGS, text.encode(encoding))
    kata.json("skill", "install", "--hooks")
    commands = [group["hooks"][0]["command"] for group in kata.read(SETTINGS)["hooks"]["Stop"]]
    assert commands == ["say done", "kata-hook || exit 0"]
    kata.json("skill", "remove-hooks")
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (SETTINGS, "// Why\n{}"),
        (SETTINGS, '{"a": 1, "a": 2}'),
        (SETTINGS, "[]"),
        (SETTINGS, '{"hooks": {"Stop": "say done"}}'),
        (".pi/extensions/kata.ts", "// Ours"),
    ],
)
def test_a_file_that_cannot_be_merged_is_named_and_nothing_is_written(kata, name, text):
    path = kata.write(name, text)
    assert name in kata.error("skill", "install", "--hooks")["message"]
    assert path.read_text() == text
    assert not (kata.root / "AGENTS.md").exists()


@pytest.mark.parametrize(("own", "notices"), [("Ours\n", 1), ("@AGENTS.md\n", 0)])
def test_claude_md_gets_the_notice_unless_it_imports_it(kata, own, notices):
    path = kata.write("CLAUDE.md", own)
    kata.json("skill", "install")
    assert path.read_text().count("kata:begin") == notices
    assert not (kata.root / SETTINGS).exists()


@pytest.mark.parametrize("is_installed", [True, False])
def test_the_installed_command_answers_or_steps_aside(kata, is_installed):
    kata.json("skill", "install", "--hooks", "--for", "claude")
    command = kata.read(SETTINGS)["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "kata approve g1"}}
    env = {"PATH": str(Path(sys.executable).parent if is_installed else kata.root)}
    stdin = json.dumps(event).encode()
    done = subprocess.run(command, shell=True, input=stdin, cwd=kata.root, env=env, capture_output=True)
    assert (done.returncode, b'"deny"' in done.stdout) == (0, is_installed)
