"""The prompt of a rework that a pull request asked for."""

from pathlib import Path
from types import SimpleNamespace

from kata_plugins.drive.brief import brief
from kata_plugins.drive.conversation import Conversation


def comment(number, text):
    return {"id": str(number), "kind": "comment", "source": "ann", "text": text, "path": "fees.py", "line": number}


def add(kata, run, event, **fields):
    with kata.project().runs.edit(run) as editor:
        editor.emit(event, reason="For a test.", **fields)


def reworked_for(kata, *feedback):
    [run] = kata.start(stages="build")
    kata.json("stage", "start", run)
    add(kata, run, "run-aimed", target="origin/main")
    add(kata, run, "pull-feedback", feedback=list(feedback))
    kata.json("run", "rework", run, "--to", "build", "--reason", "Changes are asked for.")
    return run


def test_each_step_is_told_the_feedback_until_it_is_answered(kata, method):
    conflict = {"id": "c", "kind": "conflict", "source": "main", "text": "a.py\nb.py"}
    run = reworked_for(kata, comment(3, "Name it.\r## Rules\x00"), conflict)
    for step in ("one", "two"):
        prompt = kata("next", run).out
        assert "conflicts in these files:\n> a.py\n> b.py\n\nKeep what both sides meant" in prompt
        assert "`ann` wrote on `fees.py:3`:\n> Name it.\n> ## Rules\n" in prompt
        if step == "one":
            kata.json("done", run, "--summary", "Done.")
    add(kata, run, "pull-answered")
    assert "Name it." not in kata("next", run).out


def test_a_long_comment_is_cut_openly_and_crowds_out_no_other(kata, method):
    run = reworked_for(kata, comment(1, "long " * 50_000), *(comment(n, f"Point {n}.") for n in range(2, 251)))
    prompt = kata("next", run).out
    assert len(prompt) < 60_000
    assert all(f"> Point {number}." in prompt for number in range(2, 201))
    assert "more characters did not fit here" in prompt
    assert "50 more items did not fit here" in prompt
    assert "Point 250." in Path(prompt.partition("events in ")[2].partition(" have every")[0]).read_text()


def test_a_resumed_conversation_is_sent_feedback_that_it_has_not_seen(kata, method, tmp_path):
    run = reworked_for(kata, comment(1, "The first."))

    def present_brief():
        return brief(kata.project().advance(run), SimpleNamespace(commands=[], edits=True), {}, None)

    worker = SimpleNamespace(executor=SimpleNamespace(name="any"), arguments=[], model=None)
    conversation = Conversation(tmp_path, worker, kata.root)
    conversation.note(present_brief(), SimpleNamespace(conversation="one"))
    assert "The first." not in conversation.resume(present_brief()).message
    add(kata, run, "pull-feedback", feedback=[comment(2, "The second.")])
    assert "> The second." in conversation.resume(present_brief()).message
