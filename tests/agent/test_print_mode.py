import json
import signal
import subprocess
import sys

import pytest

from kata_agent.config.files import user_folder
from support.scripted import call, calls, http_error, say

MODEL = ("--model", "anthropic/one")


@pytest.mark.parametrize("model", ["anthropic/one", "openai/one"])
def test_answer_goes_to_stdout_in_any_folder(bare, served, model):
    bare.write("notes.txt", "the secret word is plum")
    served.script(call("read", file_path="notes.txt"), say("Plum."))
    result = bare.process("code", "-p", "--model", model, input="What is the word?")
    assert (result.code, result.out, result.err) == (0, "Plum.\n", "")
    assert "the secret word is plum" in str(served.requests[1])
    assert not bare.dir.exists()


def test_json_reports_usage_and_an_unknown_price_as_null(kata, served):
    served.script(say("Hi", usage=(1000, 100)), say("Hi", usage=(1000, 100)))
    usage = kata.json("code", "-p", "Hello", *MODEL)["usage"]
    assert (usage["input"], usage["output"], usage["cost"]) == (1000, 100, None)
    kata.write(".kata/agent.json", {"models": {"anthropic/one": {"prices": {"input": 3, "output": 15}}}})
    kata.json("code", "--trust")
    assert kata.json("code", "-p", "Hello", *MODEL)["usage"]["cost"] == pytest.approx(0.0045)


def test_events_are_json_lines_that_end_in_the_result(kata, served):
    served.script(call("ls", path="."), say("Done"))
    events = [json.loads(line) for line in kata("code", "-p", "Look", "--events", *MODEL).out.splitlines()]
    assert [events[0]["type"], events[-1]["type"], events[-1]["text"]] == ["agent-start", "result", "Done"]
    assert next(event for event in events if event["type"] == "tool-end")["result"]["isError"] is False


def test_without_a_person_asking_means_no_and_the_loop_goes_on(kata, served, tmp_path):
    (tmp_path / "outside.txt").write_text("not yours")
    served.script(
        calls(
            ("write", {"file_path": "new.txt", "content": "x"}),
            ("bash", {"command": "touch ran.txt"}),
            ("read", {"file_path": "../outside.txt"}),
        ),
        say("I could not."),
    )
    result = kata("code", "-p", "Try", *MODEL)
    assert (result.code, result.out, result.err.count("was refused")) == (0, "I could not.\n", 3)
    assert not list(kata.root.glob("*.txt"))
    assert "not yours" not in str(served.requests)


def test_allow_and_deny_add_rules_but_never_open_the_state_folder(kata, served):
    before = (kata.dir / "stages").exists()
    writes = [("write", {"file_path": name, "content": "x"}) for name in ("a.txt", "b.txt", ".kata/stages/x.json")]
    served.script(calls(*writes), say("Done"))
    kata.json("code", "-p", "Write", *MODEL, "--allow", "write", "--deny", "write:b.*", "--deny", "bash")
    assert [path.name for path in kata.root.glob("*.txt")] == ["a.txt"]
    assert (before, (kata.dir / "stages/x.json").exists()) == (True, False)
    assert "bash" not in [tool["name"] for tool in served.requests[0]["tools"]]


def test_keys_reach_no_command_transcript_or_event(kata, served):
    key = served.env["ANTHROPIC_API_KEY"]
    kata.write("leak.txt", key)
    served.script(calls(("bash", {"command": "env > env.txt"}), ("read", {"file_path": "leak.txt"})), say("Done"))
    result = kata("code", "-p", f"My key is {key}", *MODEL, "--allow", "bash", "--events")
    [transcript] = kata.dir.glob("sessions/*.jsonl")
    environment = (kata.root / "env.txt").read_text()
    assert "PATH=" in environment
    assert key not in environment + transcript.read_text() + result.out + str(served.requests)


def test_sessions_resume_and_thinking_is_not_replayed_to_another_model(kata, served):
    served.script(say("First", thinking="Private musing"), say("Second"), say("Third"))
    session = kata.json("code", "-p", "One", *MODEL)["sessionId"]
    assert kata.json("code", "-p", "Two", "--continue")["sessionId"] == session
    assert kata.json("code", "-p", "Three", "--resume", session[:6], "--model", "anthropic/two")["text"] == "Third"
    assert ["Private musing" in str(sent) for sent in served.requests] == [False, True, False]
    assert "Second" in str(served.requests[2])


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_session_resumes_after_being_stopped_in_a_tool_call(kata, served, how, code):
    served.script(call("bash", command="echo running; sleep 600"), say("Back"))
    argv = kata.argv("code", "-p", "Wait", *MODEL, "--allow", "bash", "--events")
    with subprocess.Popen(argv, cwd=kata.root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as agent:
        next(line for line in agent.stdout if b"tool-update" in line)
        agent.send_signal(how)
        agent.communicate()
    assert agent.returncode == code
    assert kata.json("code", "-p", "Go on", "--continue")["text"] == "Back"


def test_failure_exits_non_zero_with_the_cause(kata, served):
    served.script(http_error(401))
    error = kata.error("code", "-p", "Hello", *MODEL)
    assert (error["code"], "401" in error["message"]) == ("agent-failed", True)
    assert "--model" in kata.error("code", "-p", "Hello")["hint"]


def test_without_the_extra_it_says_how_to_install_it(bare, monkeypatch):
    monkeypatch.setitem(sys.modules, "prompt_toolkit", None)
    assert "kata[agent]" in bare.error("code", "-p", "Hello")["hint"]


def test_other_commands_import_only_the_module_that_registers_it(kata):
    script = "import sys; from kata.cli.main import run; run(['plugins', 'list']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", script], cwd=kata.root, capture_output=True, text=True).stdout
    assert [name for name in out.split() if name.startswith(("kata_agent.", "httpx"))] == ["kata_agent.plugin"]


def test_effort_overrides_the_config_also_for_a_child_with_its_own_model(bare, served):
    bare.write(user_folder() / "agent.json", {"effort": "low", "agent": {"explore": {"model": "openai/two"}}})
    task = call("task", description="Look", prompt="Look", subagent_type="explore")
    served.script(task, say("Seen."), say("Done."), say("Hi"))
    bare.json("code", "-p", "Go", "--model", "openai/one", "--effort", "high")
    bare.json("code", "-p", "Go", "--model", "openai/one")
    efforts = [(body["model"], body["reasoning_effort"]) for body in served.requests]
    assert efforts == [("one", "high"), ("two", "high"), ("one", "high"), ("one", "low")]
