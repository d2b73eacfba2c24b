"""A retry continues a preset's conversation, and counts only its own spending."""

import pytest

from kata import Resume
from support.stand_in import StandIn


def claude(session, tokens=10, own=10, **fields):
    totals = {"modelUsage": {"m": {"inputTokens": tokens, "outputTokens": tokens}}, "total_cost_usd": tokens / 10}
    result = {"type": "result", "subtype": "success", "usage": {"input_tokens": own, "output_tokens": own}}
    return [
        {"type": "system", "subtype": "init", "session_id": session},
        {"type": "assistant"},
        result | totals | fields,
    ]


def codex(session, tokens=10):
    turn = {"type": "turn.completed", "usage": {"input_tokens": tokens, "output_tokens": tokens}}
    return [{"type": "thread.started", "thread_id": session}, turn]


def gemini(session):
    stats = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    reply = {"type": "message", "role": "assistant", "content": "Done"}
    return [{"type": "init", "session_id": session}, reply, {"type": "result", "status": "success", "stats": stats}]


def opencode(session):
    step = {"reason": "stop", "tokens": {"input": 10, "output": 10}}
    return [{"type": "step_finish", "sessionID": session, "part": step}]


def pi(session):
    reply = {"role": "assistant", "content": [], "usage": {"input": 10, "output": 10}, "stopReason": "stop"}
    return [{"type": "session", "id": session}, {"type": "message_end", "message": reply}]


RESUMING = {
    claude: ["--resume=earlier-id"],
    codex: ["resume", "earlier-id", "-"],
    gemini: ["--resume=earlier-id"],
    opencode: ["--session=earlier-id"],
    pi: ["--session", "earlier-id"],
}


@pytest.fixture
def program(tmp_path, monkeypatch):
    return StandIn(tmp_path, monkeypatch)


def after(report):
    return Resume(conversation=report.conversation, message="Go on")


@pytest.mark.parametrize("events", RESUMING)
def test_a_retry_sends_only_the_message_to_the_same_conversation(program, events):
    first = program.attempt(events.__name__, *events("earlier-id"), code=0)
    report = program.attempt(events.__name__, *events("earlier-id"), code=0, resume=after(first), arguments=["--x"])
    _, retry = program.calls
    assert (report.problem, retry.prompt) == (None, "Go on")
    assert retry.words[retry.words.index("--x") + 1 :] == RESUMING[events]


@pytest.mark.parametrize("events", RESUMING)
def test_a_lost_conversation_starts_again_at_once_with_the_whole_prompt(program, events):
    program.is_forgetful = True
    first = program.attempt(events.__name__, *events("earlier-id"), code=0)
    report = program.attempt(events.__name__, *events("new-id"), code=0, resume=after(first))
    assert [call.prompt for call in program.calls] == ["Work", "Go on", "Work"]
    assert (report.problem, report.input_tokens, "new-id" in report.conversation) == (None, 10, True)


@pytest.mark.parametrize(
    ("error", "prompts"), [("The prompt is too long", ["Go on", "Work"]), ("unexpected status 429", ["Go on"])]
)
def test_a_conversation_that_the_model_refuses_is_given_up_but_not_for_a_limit(program, error, prompts):
    first = program.attempt("codex", *codex("a"), code=0)
    failure = [codex("a")[0], {"type": "turn.failed", "error": {"message": error}}]
    report = program.attempt("codex", *failure, resume=after(first))
    assert [call.prompt for call in program.calls[1:]] == prompts
    assert report.conversation is None, "Nothing shows that the conversation holds what it was sent."


def test_a_retry_that_fails_after_some_work_is_not_run_again(program):
    first = program.attempt("claude", *claude("a"), code=0)
    report = program.attempt("claude", *claude("a", subtype="error_max_turns"), resume=after(first))
    assert (len(program.calls), "error_max_turns" in report.problem) == (2, True)


@pytest.mark.parametrize(
    ("name", "attempts", "cost"),
    [
        ("codex", [codex("a", 10), codex("a", 40), codex("a", 90)], None),
        ("claude", [claude("a", 10, own=5), claude("a", 40, own=25), claude("a", 90, own=45)], 9),
        ("claude", [claude("a", 10, own=5), claude("a", 30, own=25), claude("a", 50, own=45)], 9),
    ],
    ids=["codex", "claude carries its totals on", "claude begins again from zero"],
)
def test_each_attempt_counts_only_its_own_spending(program, name, attempts, cost):
    reports = []
    for events in attempts:
        reports.append(program.attempt(name, *events, code=0, resume=after(reports[-1]) if reports else None))
    assert [(report.input_tokens, report.output_tokens) for report in reports] == [(10, 10), (30, 30), (50, 50)]
    assert (sum(report.cost or 0 for report in reports) or None) == cost
