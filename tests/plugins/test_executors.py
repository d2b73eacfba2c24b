"""The presets, driven through the command line against stand-ins that print each tool's format."""

import json
import sys
from pathlib import Path

import pytest

STAND_IN = """\
#!{python}
import json, os, sys, time
from pathlib import Path

if sys.argv[1:3] == ["debug", "config"]:
    sys.exit(print("{{}}"))
Path("call.json").write_text(json.dumps([sys.argv[1:], sys.stdin.read(), os.environ["KATA_OUTPUT_DIR"]]))
Path(os.environ["KATA_OUTPUT_DIR"], "notes.md").write_text("Notes")
print("A warning", file=sys.stderr, flush=True)
print({printed!r}, flush=True)
time.sleep({sleep})
sys.exit({code})
"""


def claude_result(**fields):
    usage = {"input_tokens": 100, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 900, "output_tokens": 8}
    return {"type": "result", "subtype": "success", "usage": usage, "total_cost_usd": 0.5, **fields}


def opencode_step(reason, **changed):
    tokens = {"input": 50, "output": 3, "reasoning": 1, "cache": {"read": 900, "write": 10}}
    return {"type": "step_finish", "part": {"reason": reason, "cost": 0.25, "tokens": tokens, **changed}}


def pi_reply(reason, event="message_end", **fields):
    usage = {"input": 50, "output": 4, "cacheRead": 900, "cacheWrite": 10, "cost": {"total": 0.25}}
    content = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Done"}]
    return {
        "type": event,
        "message": {"role": "assistant", "content": content, "usage": usage, "stopReason": reason, **fields},
    }


CODEX_TURN = {"type": "turn.completed", "usage": {"input_tokens": 1020, "cached_input_tokens": 900, "output_tokens": 8}}
GEMINI_STATS = {"input_tokens": 1020, "cached": 900, "output_tokens": 5, "total_tokens": 1028}
GOOD = {
    "claude": [claude_result(result="Done", is_error=False)],
    "codex": [{"type": "item.completed", "item": {"type": "agent_message", "text": "Done"}}, CODEX_TURN],
    "gemini": [
        {"type": "message", "role": "assistant", "content": "Done"},
        {"type": "result", "status": "success", "stats": GEMINI_STATS},
    ],
    "opencode": [opencode_step("tool-calls"), {"type": "text", "part": {"text": "Done"}}, opencode_step("stop")],
    "pi": [
        {"type": "message_end", "message": {"role": "user", "content": "Work"}},
        pi_reply("toolUse"),
        pi_reply("stop"),
        pi_reply("stop", event="turn_end"),
    ],
}
every_preset = pytest.mark.parametrize("name", GOOD)


class Bench:
    """A run of one step, and the only folder on PATH."""

    def __init__(self, kata, programs):
        kata.define("ours", {"type": "work", "artifacts": [{"name": "notes", "extension": ".md"}]})
        [self.run] = kata.start("Add search")
        kata.json("stage", "start", self.run, "--flavor", "ours")
        self.kata, self.programs, self.folder = kata, programs, kata.dir / "runs" / self.run

    def drive(self, name, events, *flags, code=0, sleep=0):
        printed = "\n".join(event if isinstance(event, str) else json.dumps(event) for event in events)
        program = self.programs / name
        program.write_text(STAND_IN.format(python=sys.executable, printed=printed, code=code, sleep=sleep))
        program.chmod(0o755)
        return self.kata("run", "drive", self.run, "--executor", name, "--attempts", 1, *flags)

    def spent(self):
        log = self.folder / "usage.jsonl"
        records = map(json.loads, log.read_text().splitlines()) if log.exists() else []
        return [(record["inputTokens"], record["outputTokens"], record.get("cost")) for record in records]


@pytest.fixture
def bench(kata, tmp_path, monkeypatch):
    programs = tmp_path / "programs"
    programs.mkdir()
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    return Bench(kata, programs)


@every_preset
def test_a_tool_gets_the_prompt_on_stdin_and_the_users_flags_last(bench, name):
    assert bench.drive(name, GOOD[name], "--model", "m", "--exec", "--x 'a b'").code == 0
    arguments, prompt, output = bench.kata.read("call.json")
    assert arguments[-4:] == ["--model", "m", "--x", "a b"]
    assert "Add search" in prompt
    assert Path(output).is_absolute()


@every_preset
def test_usage_is_counted_once_and_without_cache_reads(bench, name):
    assert bench.drive(name, ["[notice] An update is available", *GOOD[name]]).code == 0
    assert bench.spent() == [(120, 8, None if name in ("codex", "gemini") else 0.5)]


def test_claudes_subagents_count_and_its_verbose_array_is_read(bench):
    used = {"inputTokens": 100, "cacheCreationInputTokens": 20, "cacheReadInputTokens": 900, "outputTokens": 8}
    events = [{"type": "system"}, claude_result(modelUsage={"large": used, "small": used})]
    assert bench.drive("claude", [events]).code == 0
    assert bench.spent() == [(240, 16, 0.5)]


def test_the_log_holds_both_of_the_tools_streams(bench):
    bench.drive("codex", [CODEX_TURN])
    [log] = (bench.folder / "attempts").rglob("1.*")
    assert (log.name, log.read_text()) == ("1.log", f"A warning\n{json.dumps(CODEX_TURN)}\n")


@pytest.mark.parametrize(
    ("name", "events", "said", "spent"),
    [
        ("claude", [claude_result(is_error=True, result="Confused")], "Confused", [(120, 8, 0.5)]),
        ("claude", [claude_result(subtype="error_max_turns")], "error_max_turns", [(120, 8, 0.5)]),
        ("claude", [claude_result(is_error=True, errors=["One", "Two"])], "One; Two", [(120, 8, 0.5)]),
        ("codex", [{"type": "turn.failed", "error": {"message": "Confused"}}], "Confused", []),
        ("codex", [CODEX_TURN, {"type": "error", "message": "Lost"}], "Lost", [(120, 8, None)]),
        (
            "opencode",
            [opencode_step("stop"), {"type": "error", "error": {"name": "APIError", "data": {"message": "Busy"}}}],
            "Busy",
            [(60, 4, 0.25)],
        ),
        ("pi", [pi_reply("toolUse"), pi_reply("error", errorMessage="Confused")], "Confused", [(120, 8, 0.5)]),
        ("pi", [pi_reply("aborted")], "aborted", [(60, 4, 0.25)]),
    ],
)
def test_a_reported_failure_fails_the_attempt_despite_exit_0_and_its_usage_counts(bench, name, events, said, spent):
    result = bench.drive(name, events)
    assert result.code == 3
    assert f"{name} reported a failure: {said}" in result.err
    assert bench.spent() == spent


@pytest.mark.parametrize(
    ("name", "stumble"), [("codex", {"type": "error", "message": "Reconnecting"}), ("pi", pi_reply("error"))]
)
def test_an_error_that_the_tool_recovers_from_is_no_failure(bench, name, stumble):
    assert bench.drive(name, [stumble, *GOOD[name]]).code == 0


def test_a_non_zero_exit_fails_a_reported_success_and_its_usage_counts(bench):
    result = bench.drive("claude", GOOD["claude"], code=7)
    assert (result.code, bench.spent()) == (3, [(120, 8, 0.5)])
    assert "claude exited 7." in result.err


def test_usage_before_the_time_limit_counts(bench):
    result = bench.drive("pi", [pi_reply("toolUse")], "--timeout", 2, sleep=600)
    assert (result.code, bench.spent()) == (3, [(60, 4, 0.25)])
    assert "killed at its time limit" in result.err


@pytest.mark.parametrize(
    ("name", "last"),
    [*((name, "All done!") for name in GOOD), ("opencode", opencode_step("tool-calls")), ("pi", pi_reply("toolUse"))],
)
def test_output_without_a_closing_event_is_a_failure(bench, name, last):
    result = bench.drive(name, [last])
    assert result.code == 3
    assert f"{name} exited 0 without reporting that it had finished." in result.err


@pytest.mark.parametrize(
    "bad",
    ['{"type": "err', {"type": "step_finish"}, opencode_step("stop", tokens={"input": -5, "output": 1})],
    ids=["cut short", "missing field", "negative count"],
)
def test_an_unreadable_event_is_a_failure_and_the_other_events_usage_counts(bench, bad):
    result = bench.drive("opencode", [bad, *GOOD["opencode"]])
    assert (result.code, bench.spent()) == (3, [(120, 8, 0.5)])
    assert "printed an event that kata can't read" in result.err


def test_a_tool_that_is_not_installed_is_an_error_and_is_not_tried_again(bench):
    assert (
        "The program 'codex' was not found"
        in bench.kata.error("run", "drive", bench.run, "--executor", "codex")["message"]
    )
    assert [log.name for log in (bench.folder / "attempts").rglob("*.log")] == ["1.log"]


def test_every_usage_event_of_an_overlong_stream_is_counted(bench):
    turn = [pi_reply("stop"), {"type": "message_update", "text": "x" * 100_000}]
    assert bench.drive("pi", turn * 150).code == 0
    assert bench.spent() == [(150 * 60, 150 * 4, 150 * 0.25)]
    [log] = (bench.folder / "attempts").rglob("1.*")
    assert "[kata left out" in log.read_text()


def test_a_secret_in_a_tools_failure_is_neither_stored_nor_shown(bench, monkeypatch):
    monkeypatch.setenv("DEPLOY_API_TOKEN", "tr0ub4dor-and-3")
    result = bench.drive("codex", [{"type": "error", "message": "Bad key tr0ub4dor-and-3"}])
    assert "Bad key [redacted]" in (bench.folder / "events.jsonl").read_text()
    assert "tr0ub4dor" not in str(bench.kata.snapshot()) + result.out + result.err
