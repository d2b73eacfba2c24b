import json
import os
import re

import pytest

from kata import DamagedFile, InvalidInput, KataError, KataWarning, NotFound
from kata_agent.provider.messages import AssistantMessage, Text, Thinking, ToolCall, ToolResult, UserMessage
from kata_agent.sessions import Sessions, journal


@pytest.fixture
def sessions(tmp_path):
    return Sessions(tmp_path / "sessions")


@pytest.fixture
def session(sessions):
    return sessions.create("/project")


def say(session, *texts):
    return [session.append(UserMessage(text=text)) for text in texts]


def texts(session):
    return [message.text for message in session.context()]


def calling(*ids):
    return AssistantMessage(model="openai/m", content=[ToolCall(id=each, name="read") for each in ids])


def damage(session, word):
    lines = session.path.read_bytes().splitlines(keepends=True)
    session.path.write_bytes(b"".join(b"\xff{\n" if f'"text": "{word}"'.encode() in line else line for line in lines))


def test_a_new_session_is_a_private_file_that_git_ignores(sessions):
    assert sessions.all() == [] and not sessions.folder.exists()
    session = sessions.create("/project", parent="abc")
    header = json.loads(session.path.read_text())
    assert [header[key] for key in ("version", "id", "cwd", "parent")] == [1, session.id, "/project", "abc"]
    assert session.path.stat().st_mode & 0o777 == 0o600
    assert (sessions.folder / ".gitignore").read_text() == "*\n"


def test_messages_come_back_unchanged_and_the_first_prompt_is_the_name(sessions, session):
    content = [Thinking(text="hm", signature="s"), Text(text="é\u2028"), ToolCall(id="a", name="read")]
    messages = [
        UserMessage(text=" Fix\nthe bug"),
        AssistantMessage(model="openai/m", content=content),
        ToolResult(call_id="a", name="read", text="bad \udcff name", metadata={"read": ["a.py"]}),
        UserMessage(text="Thanks"),
    ]
    assert all(re.fullmatch("[0-9a-f]{8}", session.append(message)) for message in messages)
    again = sessions.open(session.id[:6])
    assert (again.context(), again.name, again.model) == (messages, "Fix the bug", "openai/m")


def test_only_a_change_of_model_is_recorded(sessions, session):
    assert session.model is None
    for name in ("openai/a", "openai/a", "anthropic/b"):
        session.set_model(name)
    assert [entry.model for entry in sessions.latest().branch_entries()] == ["openai/a", "anthropic/b"]


def test_a_branch_outlasts_the_process_and_loses_nothing(sessions, session):
    one, two = say(session, "one", "two")
    session.branch(one)
    say(again := sessions.latest(), "other")
    assert texts(again) == ["one", "other"]
    again.branch(two)
    assert texts(again) == ["one", "two"]
    with pytest.raises(NotFound):
        again.branch("missing")


def test_a_fork_goes_its_own_way_and_can_be_continued(sessions, session):
    say(session, "one")
    say(sessions.fork(session), "two")
    assert texts(sessions.open(session.id)) == ["one"]
    assert texts(sessions.latest()) == ["one", "two"]


def test_the_latest_change_is_listed_first_and_a_child_is_not_continued(sessions, session):
    newer, child = sessions.create("/b"), sessions.create("/c", parent=session.id)
    for seconds, each in enumerate([newer, session, child]):
        os.utime(each.path, (seconds, seconds))
    assert [info.cwd for info in sessions.all()] == ["/c", "/project", "/b"]
    assert sessions.latest().id == session.id


def test_a_missing_or_ambiguous_session_is_an_error(sessions):
    with pytest.raises(NotFound):
        sessions.latest()
    for name in ("aa1", "aa2"):
        sessions.create("/").path.rename(sessions.folder / f"{name}.jsonl")
    with pytest.raises(InvalidInput, match="More than one"):
        sessions.open("aa")
    for name in ("", "*", "../sessions/aa1"):
        with pytest.raises(NotFound):
            sessions.open(name)


def test_an_interrupted_call_gets_a_result_so_that_the_session_resumes(sessions, session):
    say(session, "go")
    session.append(calling("a", "b"))
    session.append(ToolResult(call_id="a", name="read", text="done"))
    again = sessions.latest()
    assert "interrupted" in again.context()[-1].text
    say(again, "go on")
    _, _, a, b, prompt = again.context()
    assert (a.text, b.call_id, b.is_error, prompt.text) == ("done", "b", True, "go on")


def test_orphan_results_repeated_results_and_empty_replies_are_not_sent(session):
    say(session, "go")
    session.append(calling("a"))
    for call_id, text in (("x", "orphan"), ("a", "first"), ("a", "second")):
        session.append(ToolResult(call_id=call_id, name="read", text=text))
    session.append(AssistantMessage(model="openai/m", stop_reason="aborted"))
    assert texts(session) == ["go", "", "first"]


def test_a_torn_last_line_does_not_swallow_the_next_entry(sessions, session):
    say(session, "one", "two")
    session.path.write_bytes(session.path.read_bytes()[:-9])
    with pytest.warns(KataWarning, match="Line 4"):
        say(sessions.latest(), "three")
        assert texts(sessions.latest()) == ["one", "three"]


def test_a_damaged_middle_line_loses_only_itself(sessions, session):
    say(session, "one", "two", "three")
    damage(session, "two")
    with pytest.warns(KataWarning, match="Line 4"):
        assert texts(sessions.latest()) == ["one", "three"]


def test_the_context_opens_with_the_user_even_if_the_first_prompt_is_lost(sessions, session):
    say(session, "one")
    session.append(calling("a"))
    damage(session, "one")
    with pytest.warns(KataWarning):
        assert [message.role for message in sessions.latest().context()] == ["user", "assistant", "tool"]


@pytest.mark.parametrize(
    ("header", "error", "words"), [('{"version": 2}', KataError, "format version 2"), ("[]", DamagedFile, "header")]
)
def test_an_unreadable_session_is_a_clear_error_and_hides_no_other(sessions, session, header, error, words):
    (sessions.folder / "other.jsonl").write_text(header)
    with pytest.raises(error, match=words):
        sessions.open("other")
    with pytest.warns(KataWarning, match=words):
        assert sessions.latest().id == session.id


def test_old_lines_migrate_on_load_and_lines_added_later_do_not(sessions, session, monkeypatch):
    def exclaim(line):
        if "message" in line:
            line["message"]["text"] += "!"
        return line

    say(session, "old")
    session.path.write_text(session.path.read_text().replace('"version": 1', '"version": 0'))
    monkeypatch.setitem(journal.MIGRATIONS, 0, exclaim)
    say(sessions.latest(), "new")
    assert texts(sessions.latest()) == ["old!", "new"]


def test_the_file_holds_no_secret_and_no_signature_of_thinking_that_was_masked(sessions, tmp_path):
    secret = "tr0ub4dor-and-3-horses"
    (tmp_path / ".env").write_text(f"DB_PASSWORD={secret}\n")
    session = sessions.create(tmp_path)
    call = ToolCall(id="a", name="bash", arguments={"command": f"login {secret}"})
    say(session, f"{'x' * 50} {secret}")
    session.append(AssistantMessage(model="openai/m", content=[Thinking(text=secret, signature="s"), call]))
    session.append(ToolResult(call_id="a", name="bash", text=f"DB_PASSWORD={secret}"))
    assert "tr0ub" not in session.path.read_text()
    assert session.context()[1].calls == [call]
    thinking, stored_call = sessions.open(session.id).context()[1].content
    assert (thinking.signature, stored_call.arguments) == (None, {"command": "login [redacted]"})
