import asyncio
import json
import re

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import DummyInput
from prompt_toolkit.output import DummyOutput
from rich.console import Console

from kata_agent.assembly.launch import Launch, Options
from kata_agent.config.files import user_folder
from kata_agent.permissions import Answer
from kata_agent.terminal.commands import COMMANDS
from kata_agent.terminal.conversation import Conversation
from kata_agent.terminal.dialogs import Dialog, Typing, approval_from
from kata_agent.terminal.markdown import MarkdownLines
from support.scripted import say


def plain(lines):
    return [line.plain for line in lines]


def test_only_whole_lines_of_markdown_are_given_out():
    markdown = MarkdownLines()
    assert markdown.feed("- a **bo") == []
    [line] = markdown.feed("ld** List<T>\n[b](http://b.invalid) &#x202e;")
    assert line.plain == "• a bold List<T>"
    assert line.get_style_at_offset(Console(), 4).bold
    assert plain(markdown.finish()) == [r"b (http://b.invalid) \u202e"]


def test_code_is_highlighted_across_lines_and_not_read_as_markdown():
    lines = MarkdownLines().feed('````python\n\nx = """\n# **a**\n```\n"""\n````\n# Title\n')
    assert plain(lines) == ["  ", '  x = """', "  # **a**", "  ```", '  """', "Title"]
    assert lines[2].get_style_at_offset(Console(), 2).color.name == "yellow"


def test_a_table_waits_for_its_last_row():
    markdown = MarkdownLines()
    assert markdown.feed("| a | b |\n|---|---|\n| 1 | `2` |\n") == []
    [table] = markdown.finish()
    assert [plain([column.header, *column.cells]) for column in table.columns] == [["a", "1"], ["b", "2"]]


def test_only_a_plain_yes_approves():
    replies = ("Y", "a", "n", None, "yes, but later")
    rejections = [Answer("reject"), Answer("reject"), Answer("reject", "yes, but later")]
    assert [approval_from(reply) for reply in replies] == [Answer("once"), Answer("always"), *rejections]


def test_a_question_takes_no_keys_until_the_typing_stops():
    async def type_on():
        typing = Typing()
        pause = asyncio.create_task(typing.pause(Dialog("Allow?")))
        for _ in range(35):
            await asyncio.sleep(0.02)
            typing.note_key()
        return pause.done()

    assert asyncio.run(type_on()) is False


@pytest.fixture
def typed(bare, served, capsys):
    """What a chat prints for some lines. Those in a tuple are typed without waiting for the agent."""

    async def converse(groups, options):
        chat = Conversation(Launch(bare.root, Options(model="anthropic/one", **options)), COMMANDS)
        working = asyncio.create_task(chat.work())
        for group in groups:
            for line in group if isinstance(group, tuple) else [group]:
                chat.submit(line)
            while chat.is_busy and not working.done():
                await asyncio.sleep(0.005)
        working.cancel()
        await asyncio.wait([working])
        assert working.cancelled(), working.exception()

    def type_in(*groups, **options):
        with create_app_session(DummyInput(), DummyOutput()):
            asyncio.run(converse(groups, options))
        return " ".join(capsys.readouterr().out.split())

    return type_in


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("/help", "/resume [ID] Go on with an earlier session."),
        ("/status", "Model: anthropic/one"),
        ("/config", 'compaction: {"enabled": true'),
        ("/compact", "There is nothing to compact."),
        ("/skills", "There is no skill to choose."),
        ("/nope", "error: There is no command /nope."),
        ("/new now", "error: /new takes no arguments."),
        ("/model plum", "error: 'plum' does not name a model."),
        ("/resume zz", "error: There is no session 'zz'"),
        ("/config plum 1", "plum: unknown key"),
        ("/skill:plum", "error:"),
        ("/fork", "error: There is nothing to fork yet."),
        ("!", "error: Give a command"),
    ],
)
def test_a_command_answers_without_the_model(typed, served, line, shown):
    assert shown in typed(line)
    assert served.requests == []


def test_only_some_commands_run_during_a_task(typed, served):
    served.script(say("Hi", usage=(1200, 30)))
    shown = typed(("/etc/hosts is a path", "/new", "/cost"), "/cost")
    assert "/new can't run while the agent works." in shown
    assert "0 in, 0 out" in shown
    assert "1,200 in, 30 out, 0 read from cache, 0 written to it: cost unknown" in shown


def test_model_and_new_change_the_next_request(typed, served):
    served.script(say("Hi"), say("Hi"))
    typed("Plum", "/model anthropic/two", "/new", "Pear")
    assert [(body["model"], "Plum" in str(body)) for body in served.requests] == [("one", True), ("two", False)]


def test_config_saves_a_setting_and_takes_it_up(typed):
    assert '"keep": 1234' in typed("/config compaction.keep 1234", "/config")
    assert json.loads((user_folder() / "agent.json").read_text()) == {"compaction": {"keep": 1234}}


@pytest.mark.parametrize(
    ("setting", "saved"),
    [
        ("models.openai/gpt-4.1.contextWindow 9000", {"models": {"openai/gpt-4.1": {"contextWindow": 9000}}}),
        ('models.openai/a.1.b {"outputLimit": 9}', {"models": {"openai/a.1.b": {"outputLimit": 9}}}),
        ('permission.read."*.pem" deny', {"permission": {"read": {"*.pem": "deny"}}}),
    ],
)
def test_config_keeps_the_dots_of_a_name(typed, setting, saved):
    typed(f"/config {setting}")
    assert json.loads((user_folder() / "agent.json").read_text()) == saved


def test_fork_goes_on_in_a_copy_and_leaves_the_original(typed, served, bare):
    served.script(say("Hi"), say("Hi"))
    shown = typed("Plum", "/fork", "Pear")
    copy, original = re.search(r"into session (\w+)\. To go back: /resume (\w+)", shown).groups()
    texts = [(bare.root / f".kata-sessions/{name}.jsonl").read_text() for name in (original, copy)]
    assert [("Plum" in text, "Pear" in text) for text in texts] == [(True, False), (True, True)]
    assert "Plum" in str(served.requests[1])


def test_a_command_is_shown_whole_and_goes_with_the_next_prompt(typed, served):
    served.script(say("Hi"))
    assert "101 102 103 104 105 106 107 108 109 110 [Exit code 3]" in typed("!seq 101 110; exit 3", "Why?")
    [request] = served.requests
    assert r"109\n110\n[Exit code 3]" in str(request["messages"])


def test_a_file_named_while_steering_is_attached(typed, served, bare):
    bare.write("fruit.txt", "quince")
    served.script(say("Hi"))
    typed(("Plum", "and @fruit.txt"))
    assert "quince" in str(served.requests[0]["messages"])


def test_effort_holds_for_another_model(typed):
    assert "Effort: high" in typed("/model anthropic/two", "/reload", "/status", effort="high")
