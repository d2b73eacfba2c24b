"""What executors report of the environment: refused keys, limits, outages, denials, spinning and hidden spending."""

import json
from datetime import UTC, datetime

import pytest

from kata_plugins.executors.resets import seconds_to_reset
from support.stand_in import StandIn


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    return StandIn(tmp_path, monkeypatch).attempt


def claude_result(**fields):
    return {"type": "result", "subtype": "success", "usage": {"input_tokens": 1, "output_tokens": 1}, **fields}


def codex_failure(message):
    return {"type": "turn.failed", "error": {"message": message}}


def codex_item(kind, **fields):
    return {"type": "item.completed", "item": {"type": kind, **fields}}


def gemini_result(status, **fields):
    stats = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    return {"type": "result", "status": status, "stats": stats, **fields}


def opencode_error(name="APIError", **data):
    return {"type": "error", "error": {"name": name, "data": {"message": "No", **data}}}


def opencode_step(reason, tokens=5):
    part = {"type": "step-finish", "reason": reason, "tokens": {"input": tokens, "output": tokens}}
    return {"type": "step_finish", "part": part}


def opencode_call(tool, **state):
    return {"type": "tool_use", "part": {"type": "tool", "tool": tool, "state": state}}


def pi_reply(reason, **fields):
    reply = {"role": "assistant", "content": [], "usage": {"input": 1, "output": 1}, "stopReason": reason, **fields}
    return {"type": "message_end", "message": reply}


CODEX_TURN = {"type": "turn.completed", "usage": {"input_tokens": 10, "output_tokens": 1}}
RECONNECTING = {"type": "error", "message": "Reconnecting... waiting for network"}


@pytest.mark.parametrize(
    ("name", "event", "cause"),
    [
        ("claude", claude_result(is_error=True, result="No", api_error_status=401), "API key"),
        ("claude", claude_result(is_error=True, result="Credit balance is too low"), "no credit"),
        ("claude", claude_result(is_error=True, result="API Error: 529 Busy"), "server is down"),
        ("codex", codex_failure("unexpected status 401 Unauthorized"), "API key"),
        ("codex", codex_failure("stream disconnected before completion"), "stream"),
        ("gemini", gemini_result("error", error={"message": "API key not valid."}), "API key"),
        ("opencode", opencode_error(statusCode=503), "server is down"),
        ("opencode", opencode_error(statusCode=404), "model is not available"),
        ("pi", pi_reply("error", errorMessage="401: {}"), "API key"),
        ("pi", pi_reply("error", errorMessage='429: {"code":"insufficient_quota"}'), "no credit"),
        ("pi", pi_reply("error", errorMessage="Connection error."), "can't be reached"),
        ("command", "Invalid API key · Please run /login", "API key"),
        ("command", "Working\n\x1b[31mError:\x1b[0m 401 Unauthorized\nSee the manual.", "API key"),
        ("command", "openai.APIConnectionError: Connection error.", "can't be reached"),
        ("command", codex_failure("unexpected status 502"), "server is down"),
    ],
)
def test_a_fault_that_waiting_does_not_cure_is_fatal_and_named(attempt, name, event, cause):
    report = attempt(name, event)
    assert (report.fatal, report.retry_after) == (True, None)
    assert cause in report.problem


@pytest.mark.parametrize(
    ("name", "event", "seconds"),
    [
        ("claude", claude_result(is_error=True, result="No", api_error_status=429), 0),
        ("codex", codex_failure("You've hit your usage limit. Try again in 2 hours 5 minutes."), 7500),
        ("gemini", gemini_result("error", error={"message": "Quota exceeded. Please retry in 35.5s."}), 35.5),
        ("opencode", opencode_error(statusCode=429, responseHeaders={"retry-after": "90"}), 90),
        ("pi", pi_reply("error", errorMessage="429: Slow down"), 0),
        ("command", "ERROR: You've hit your usage limit.\nTry again in 3 days.", 3 * 86400),
        ("command", "Claude AI usage limit reached|1000000000", 0),
    ],
)
def test_a_limit_gives_the_wait_until_its_reset(attempt, name, event, seconds):
    report = attempt(name, event)
    assert (report.fatal, report.retry_after) == (False, seconds)
    assert "limit" in report.problem


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("try again in 1 day, 2 hours and 5 minutes", 93900),
        ("Your quota will reset after 1h2m3s.", 3723),
        ("try again in 250ms", 0.25),
        ("usage limit reached|1798203600", 3600),
        ("resets 3pm (Europe/Paris)", 2 * 3600),
        ("resets 12:30am", 12.5 * 3600),
        ("resets 11:55am", 0),
        ("You've hit your weekly limit · resets Mon 12:00am", 2.5 * 86400),
        ("resets Friday at 3pm (Europe/Paris)", 2 * 3600),
        ("resets Fri 9am", 7 * 86400 - 3 * 3600),
        ("resets Sat, Dec 26, 7am", 19 * 3600),
        ("try again at 4:20 PM.", 4 * 3600 + 1200),
        ("try again at Dec 26th, 2026 7:00 AM.", 19 * 3600),
        ("resets Jan 1 at 12pm (UTC)", 7 * 86400),
        ("resets Feb 31, 2am", 0),
        ("resets 3pm (Nowhere/Town)", 0),
        ("try again later", 0),
    ],
)
def test_a_stated_reset_is_read(text, seconds):
    assert seconds_to_reset(text, datetime(2026, 12, 25, 12, tzinfo=UTC)) == seconds


@pytest.mark.parametrize(
    "output",
    [
        "FAILED tests/test_login.py::test_key - assert 401 == 200\n1 failed in 0.2s",
        "Error: 401 Unauthorized\n1 failing",
        "Error: rate limit exceeded\nmake: *** [test] Error 1",
        "Error: expected 200, got 429 Too Many Requests",
        "ValueError: invalid api key",
        "I could not make the rate limit exceeded page return 429.",
        "Error: 404 page not found",
        "API Error: 529 Overloaded\nRetried\nEdited a.py\nGave up",
    ],
)
def test_a_workers_own_talk_of_keys_and_limits_is_a_failure_of_the_work(attempt, output):
    report = attempt("command", output)
    assert (report.fatal, report.retry_after) == (False, None)
    assert report.problem.startswith("command exited 1.")


def test_a_program_that_succeeds_is_not_judged_by_its_words(attempt):
    assert attempt("command", "Error: 401 Unauthorized", code=0).problem is None


def test_a_script_whose_program_is_missing_is_fatal(attempt):
    assert attempt("command", "work.sh: 3: aider: not found", code=127).fatal


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("API Error: Server error mid-response. The response above may be incomplete.", "stream"),
        ("API Error: Connection lost mid-response.", "stream"),
        ("API Error: Your computer went to sleep mid-response.", "stream"),
        ("API Error: The response stopped arriving.", "stream"),
        ("API Error: No internet route (ENETUNREACH)", "can't be reached"),
        ("Failed to authenticate: OAuth session expired and could not be refreshed", "login"),
        ("API Error: 400 This organization has been disabled.", "login"),
        ("API Error: 429 You're out of usage credits", "no credit"),
    ],
)
@pytest.mark.parametrize("name", ["claude", "command"])
def test_claudes_wording_of_a_fault_is_understood(attempt, name, said, cause):
    report = attempt(name, claude_result(is_error=True, result=said) if name == "claude" else said)
    assert (report.fatal, report.retry_after) == (True, None)
    assert cause in report.problem.removesuffix(said)


def claude_limit(status="rejected", **fields):
    return {"type": "rate_limit_event", "rate_limit_info": {"status": status, **fields}}


@pytest.mark.parametrize(
    ("events", "fields", "cause"),
    [
        ([{"type": "assistant", "error": "authentication_failed"}], {}, "login"),
        ([{"type": "assistant", "error": "server_error"}], {}, "server is down"),
        ([{"type": "assistant", "error": "billing_error"}], {"api_error_status": 429}, "no credit"),
        ([claude_limit(errorCode="credits_required")], {"api_error_status": 429}, "no credit"),
        ([{"type": "assistant", "error": "unknown"}], {"terminal_reason": "api_error"}, "can't be reached"),
    ],
)
def test_claudes_fields_name_a_fault_whatever_its_wording(attempt, events, fields, cause):
    report = attempt("claude", *events, claude_result(is_error=True, result="Nein", **fields))
    assert (report.fatal, cause in report.problem) == (True, True)


@pytest.mark.parametrize(
    "events",
    [
        [{"type": "assistant", "error": "invalid_request"}],
        [{"type": "assistant", "error": "server_error"}, {"type": "assistant", "error": "max_output_tokens"}],
    ],
)
def test_a_request_that_claude_got_wrong_is_a_failure_of_the_work(attempt, events):
    report = attempt("claude", *events, claude_result(is_error=True, result="Nein", terminal_reason="api_error"))
    assert (report.problem.startswith("claude reported"), report.fatal, report.retry_after) == (True, False, None)


@pytest.mark.parametrize(("status", "days"), [("rejected", 3), ("allowed", 0)])
def test_claudes_limit_gives_its_own_reset(attempt, status, days):
    limit = claude_limit(status, resetsAt=int(datetime.now().timestamp()) + 3 * 86400)
    report = attempt("claude", limit, {"type": "assistant", "error": "rate_limit"}, claude_result(is_error=True))
    assert round(report.retry_after / 86400) == days


def test_geminis_exit_code_gives_the_status(attempt):
    assert "API key" in attempt("gemini", gemini_result("error", error={"message": "No"}), code=145).problem


def test_a_tool_that_refuses_to_start_is_fatal(attempt):
    assert attempt("codex", errors="Not inside a trusted directory").fatal


def test_losing_the_race_for_the_database_is_a_short_wait(attempt):
    assert attempt("opencode", errors="Error: Unexpected error\nFailed query: CREATE TABLE").retry_after == 2


@pytest.mark.parametrize(
    ("name", "events", "denial"),
    [
        (
            "claude",
            [claude_result(permission_denials=[{"tool_name": "Bash", "tool_input": {"command": "use\ntr0ub4dor-3"}}])],
            "No permission for Bash use [redacted]",
        ),
        (
            "codex",
            [*[codex_item("file_change", status="failed", changes=[{"path": "a.py"}])] * 2, CODEX_TURN],
            "No permission to edit a.py",
        ),
        (
            "gemini",
            [
                {
                    "type": "tool_result",
                    "error": {"type": "tool_not_registered", "message": 'Tool "replace" not found'},
                },
                gemini_result("success"),
            ],
            "No permission for replace",
        ),
        (
            "opencode",
            [
                opencode_call("write", input={"filePath": "a.py"}, error="The user rejected permission to use it."),
                opencode_step("stop"),
            ],
            "No permission for write a.py",
        ),
    ],
)
def test_denials_are_reported_once_and_masked_though_the_tool_succeeds(attempt, monkeypatch, name, events, denial):
    monkeypatch.setenv("DEPLOY_API_TOKEN", "tr0ub4dor-3")
    report = attempt(name, *events, code=0)
    assert (report.problem, report.denials) == (None, [denial])


@pytest.mark.parametrize(
    ("name", "event", "fatal", "cause"),
    [
        ("opencode", opencode_step("unknown", tokens=0), True, "stream"),
        ("codex", RECONNECTING, True, "can't be reached"),
        ("opencode", opencode_call("bash", input={"command": "ls"}, output="a.py"), False, "same tool call"),
        ("codex", codex_item("command_execution", command="ls", aggregated_output="a.py"), False, "same tool call"),
    ],
)
def test_a_tool_that_spins_is_stopped(attempt, name, event, fatal, cause):
    report = attempt(name, *[event] * 30, sleep=600, timeout=6000)
    assert report.fatal == fatal
    assert cause in report.problem


def test_stumbles_between_real_steps_are_not_spinning(attempt):
    steps = []
    for number in range(40):
        steps += [RECONNECTING, codex_item("command_execution", command="make", aggregated_output=str(number))]
    assert attempt("codex", *steps, CODEX_TURN, code=0, sleep=0.5).problem is None


def test_an_overflow_is_a_failure_only_if_opencode_does_not_recover(attempt):
    overflow = opencode_error("ContextOverflowError")
    assert attempt("opencode", overflow, opencode_step("stop")).problem is None
    report = attempt("opencode", opencode_step("stop"), overflow)
    assert (report.problem, report.fatal) == ("opencode reported a failure: No", False)


def test_pis_compaction_counts(attempt):
    compaction = {"type": "compaction_end", "result": {"usage": {"input": 100, "output": 10}}}
    report = attempt("pi", compaction, {"type": "compaction_end", "aborted": True}, pi_reply("stop"), code=0)
    assert (report.problem, report.input_tokens, report.output_tokens) == (None, 101, 11)


def test_opencodes_subagents_count_once_at_any_depth_and_a_lost_one_fails_nothing(attempt, tmp_path):
    def task(session):
        return opencode_call("task", metadata={"sessionId": session})

    for session, events in {"child": [task("grandchild")], "grandchild": [task("lost")]}.items():
        parts = [event["part"] for event in (*events, opencode_step("stop", tokens=100))]
        (tmp_path / session).write_text(json.dumps({"messages": [{"parts": parts}]}))
    report = attempt("opencode", task("child"), task("child"), opencode_step("stop"), code=0)
    assert (report.problem, report.input_tokens) == (None, 205)


@pytest.mark.parametrize(("ending", "tokens"), [(CODEX_TURN, 210), (codex_failure("No"), 3200)])
def test_codexs_subagents_and_failed_turns_count(attempt, tmp_path, ending, tokens):
    day = tmp_path / "sessions/2026/01/02"
    day.mkdir(parents=True)
    for thread, totals in {"main": [3000, 0], "child": [100, 200]}.items():
        with (day / f"rollout-time-{thread}.jsonl").open("w") as file:
            for total in totals:
                info = {"total_token_usage": {"input_tokens": total, "output_tokens": 1}}
                print(json.dumps({"payload": {"type": "token_count", "info": info}}), file=file)
    spawn = codex_item("collab_tool_call", tool="spawn_agent", receiver_thread_ids=["child"])
    assert attempt("codex", {"type": "thread.started", "thread_id": "main"}, spawn, ending).input_tokens == tokens
