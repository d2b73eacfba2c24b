import re
import shutil
import sys

import pytest

from kata import __version__
from kata_agent.config.files import user_folder
from support.scripted import call, calls, http_error, say

TESTS = f'"{sys.executable}" -B check.py'
DRIVE = ("--executor", "builtin", "--model", "openai/one")


@pytest.fixture
def run(bare):
    bare.write("fees.py", "def fee(days):\n    return 25 * days\n")
    bare.write("check.py", "from fees import fee\nassert fee(100) == 500, 'not capped'\n")
    bare.json("init", "--test-command", TESTS)
    return bare.start("Cap the fee", budget=10_000)[0]


def write_notes(request):
    path = re.search(r"/\S+?change-notes\.md", str(request["messages"]))[0]
    return call("write", file_path=path, content="Capped.")


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def test_agent_really_fixes_the_code_so_that_the_gate_passes(bare, served, run):
    decision = {"decision_type": "cap", "selection": "min", "confidence": 0.9, "reasoning": "Simple"}
    served.script(
        write_notes,
        say("All done, trust me."),
        calls(("bash", {"command": TESTS}), ("read", {"file_path": "fees.py"})),
        call("edit", file_path="fees.py", old_string="25 * days", new_string="min(25 * days, 500)"),
        calls(
            ("record_decision", decision),
            ("record_gap", {"description": "No test of zero days", "severity": "low"}),
            ("record_artifact", {"file_path": "fees.py", "name": "source"}),
        ),
        say("Fixed."),
    )
    assert bare.json("run", "drive", run, *DRIVE)["runs"][0]["status"] == "completed"
    assert "not capped" in str(served.requests[2]["messages"])
    assert "not capped" in results(served.requests[3])[-2]
    assert "min(25 * days, 500)" in (bare.root / "fees.py").read_text()
    cooldown = bare.json("cooldown", "latest")
    [summary] = cooldown["runSummaries"]
    assert (summary["avgConfidence"], summary["gapCount"], len(summary["artifactPaths"])) == (0.9, 1, 2)
    assert cooldown["report"]["tokensUsed"] == 6 * 15


def test_agent_cannot_edit_its_gates_or_run_other_commands(bare, served, run):
    (bare.root / "link").symlink_to(bare.dir)
    before = bare.read(".kata/config.json")
    served.script(
        call("read", file_path=".kata/config.json"),
        calls(
            ("write", {"file_path": ".kata/config.json", "content": "{}"}),
            ("write", {"file_path": "link/config.json", "content": "{}"}),
            ("bash", {"command": f"{TESTS}; touch ran"}),
            ("bash", {"command": "touch allowed"}),
        ),
        say("Stuck."),
    )
    bare.error("run", "drive", run, *DRIVE, "--attempts", 1, "--exec", "--allow 'bash:touch allowed'", code=3)
    assert bare.read(".kata/config.json") == before
    assert [(bare.root / name).exists() for name in ("ran", "allowed")] == [False, True]


def test_granted_commands_take_more_arguments_and_a_rule_can_still_deny_one(bare, served, run):
    commands = [
        f"{TESTS} --verbose",
        f"kata decision record {run} --type cap --selected min --confidence 0.9 --reasoning 'short; clear'",
        f"kata gap record {run} 'None' --severity low",
        f"{TESTS} > ran",
    ]
    served.script(calls(*(("bash", {"command": command}) for command in commands)), say("Stuck."))
    bare.error("run", "drive", run, *DRIVE, "--attempts", 1, "--exec", "--deny 'bash:kata gap *'", code=3)
    tested, decided, denied, redirected = results(served.requests[1])
    assert "not capped" in tested and "Recorded decision" in decided
    assert denied.startswith("Refused") and redirected.startswith("Refused")


def test_a_reviewer_writes_only_its_output_even_where_the_config_allows_edits(bare, served, run):
    def write_both(request):
        findings = re.search(r"/\S+?review-findings\.md", str(request["messages"]))[0]
        return calls(*(("write", {"file_path": path, "content": "Verdict: ready"}) for path in ("new.py", findings)))

    bare.write(user_folder() / "agent.json", {"permission": {"write": "allow"}})
    [review] = bare.start("Look it over", stages="review")
    served.script(write_both, say("Done."))
    bare("run", "drive", review, *DRIVE, "--attempts", 1)
    assert [text.startswith("Refused") for text in results(served.requests[1])] == [True, False]
    assert not (bare.root / "new.py").exists()


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_retry_continues_the_session_unless_it_is_lost(bare, served, run, is_lost):
    served.script(say("My first try."), say("My second try."))
    bare("run", "drive", run, *DRIVE, "--attempts", 1)
    if is_lost:
        shutil.rmtree(bare.dir / "sessions")
    bare("run", "drive", run, *DRIVE, "--attempts", 1)
    *earlier, newest = served.requests[1]["messages"]
    assert ("My first try." in str(earlier)) != is_lost
    assert ("Cap the fee" in newest["content"]) == is_lost


def test_a_conversation_that_the_model_refused_is_not_continued(bare, served, run):
    served.script(say("My first try."), call("ls"), http_error(400), say("My third try."))
    bare("run", "drive", run, *DRIVE, "--attempts", 3)
    assert ["My first try." in str(request) for request in served.requests] == [False, True, True, False]


def test_a_long_wait_is_left_to_the_driver(bare, served, run):
    served.script(http_error(429, message="Try again in 4 hours."))
    [ending] = bare.error("run", "drive", run, *DRIVE, "--max-wait", 0, "--timeout", 30, code=3)["runs"]
    assert (ending["status"], len(served.requests)) == ("waiting", 1)


def test_the_agents_shell_finds_kata_where_its_prompt_says(bare, served, run):
    served.script(call("bash", command='"$KATA_BIN" --version'), say("Stuck."))
    bare.error("run", "drive", run, *DRIVE, "--attempts", 1, "--exec", "--allow bash", code=3)
    assert __version__ in results(served.requests[1])[0]


def test_budget_stops_the_agent_between_turns(bare, served, run):
    served.script(*[call("ls", path="." + "/." * n) for n in range(9)])
    bare.json("usage", "record", run, "--input-tokens", 980, "--output-tokens", 0)
    [ending] = bare.error("run", "drive", run, *DRIVE, "--attempts", 1, code=3)["runs"]
    assert (ending["status"], len(served.requests), bare.json("gap", "list")) == ("over-budget", 2, [])


def test_time_limit_stops_the_agent_and_its_command(bare, served, run):
    served.script(call("bash", command="sleep 600"))
    error = bare.error("run", "drive", run, *DRIVE, "--attempts", 1, "--timeout", 1, "--exec", "--allow bash", code=3)
    assert "time limit is 1 s" in error["message"]


def test_refused_key_is_an_error_and_not_a_gap(bare, served, run):
    served.script(http_error(401))
    assert "401" in bare.error("run", "drive", run, *DRIVE)["message"]
    assert (len(served.requests), bare.json("gap", "list")) == (1, [])


def test_the_log_has_no_secret_that_the_agent_read(bare, served, run, monkeypatch):
    monkeypatch.setenv("DEPLOY_API_TOKEN", "tr0ub4dor-and-3")
    bare.write("settings.txt", "token tr0ub4dor-and-3\n")
    served.script(call("read", file_path="settings.txt"), say("Done."))
    bare("run", "drive", run, *DRIVE, "--attempts", 1)
    [log] = bare.dir.rglob("1.log")
    assert "token [redacted]" in log.read_text()
    assert "tr0ub4dor" not in log.read_text()


@pytest.mark.parametrize("status", [429, 503])
def test_a_limit_or_outage_that_outlasts_the_retries_is_waited_for(bare, served, run, status):
    bare.write(user_folder() / "agent.json", {"retry": {"count": 1, "firstWait": 0}})
    served.script(write_notes, http_error(status), http_error(status))
    [ending] = bare.error("run", "drive", run, *DRIVE, "--max-wait", 0, code=3)["runs"]
    assert (ending["status"], len(served.requests), bare.json("gap", "list")) == ("waiting", 3, [])


def test_an_unknown_effort_is_refused_with_the_choices(bare, served, run):
    error = bare.error("run", "drive", run, *DRIVE, "--exec", "--effort huge")
    assert "none|low|medium|high|max" in str(error)


def test_exec_sets_the_effort(bare, served, run):
    served.script(say("Done."))
    bare("run", "drive", run, *DRIVE, "--attempts", 1, "--exec", "--effort high")
    assert served.requests[0]["reasoning_effort"] == "high"


def test_a_session_that_the_model_refuses_at_once_starts_again_with_the_whole_prompt(bare, served, run):
    served.script(say("My first try."), http_error(400), say("My second try."))
    [ending] = bare("--json", "run", "drive", run, *DRIVE, "--attempts", 2).data["error"]["runs"]
    assert ["My first try." in str(request) for request in served.requests] == [False, True, False]
    assert (ending["status"], "Cap the fee" in str(served.requests[2])) == ("blocked", True)
