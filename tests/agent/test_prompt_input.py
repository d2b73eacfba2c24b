"""What joins a prompt: piped input, and files named with `@`."""

import subprocess
import time

from support.scripted import call, say

MODEL = ("--model", "anthropic/one")


def sent(served):
    return str(served.requests[0]["messages"])


def with_open_pipe(bare, *words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(bare.argv("code", "-p", *words, *MODEL), cwd=bare.root, text=True, **pipes)


def test_piped_input_joins_the_prompt_as_plain_data(bare, served):
    bare.write("fruit.txt", "quince")
    served.script(say("Fine."))
    result = bare.process("code", "-p", "Review", *MODEL, input="\ufeff+ see @fruit.txt")
    assert (result.code, result.out, result.err) == (0, "Fine.\n", "")
    assert r"Review\n\n<stdin>\n+ see @fruit.txt\n</stdin>" in sent(served)
    assert "quince" not in sent(served)


def test_a_pipe_that_stays_silent_is_left_out_with_a_warning(bare, served):
    served.script(say("Fine."))
    with with_open_pipe(bare, "Review") as agent:
        assert (agent.wait(60), agent.stdout.read()) == (0, "Fine.\n")
        assert "add - after the prompt" in agent.stderr.read()


def test_input_that_pauses_is_read_to_its_end(bare, served):
    served.script(say("Fine."))
    with with_open_pipe(bare, "Review") as agent:
        print("early", file=agent.stdin, flush=True)
        assert "Waiting for standard input" in agent.stderr.readline()
        agent.communicate("late")
    assert r"early\nlate" in sent(served)


def test_a_dash_waits_for_a_slow_producer(bare, served):
    served.script(say("Fine."))
    with with_open_pipe(bare, "Review", "-") as agent:
        time.sleep(5)
        assert agent.communicate("late") == ("Fine.\n", "")
    assert r"Review\n\n<stdin>\nlate" in sent(served)


def test_a_prompt_without_quotes_is_refused(bare, served):
    assert "in quotes" in bare.error("code", "-p", "Review", "this", *MODEL, code=2)["message"]


def test_named_files_and_folders_are_attached_and_count_as_read(bare, served):
    bare.write("fruit.txt", "apple")
    bare.write("my notes.txt", "quince")
    bare.write("trees/larch.txt", "")
    served.script(call("edit", file_path="fruit.txt", old_string="apple", new_string="plum"), say("Done."))
    prompt = 'See @fruit.txt, @"my notes.txt" (@trees), @property and me@example.org.'
    result = bare("code", "-p", prompt, *MODEL, "--allow", "edit")
    assert (result.code, result.err, (bare.root / "fruit.txt").read_text()) == (0, "", "plum")
    assert [word in sent(served) for word in ("apple", "quince", "larch.txt")] == [True, True, True]


def test_a_denied_outside_or_missing_file_is_a_warning(bare, served):
    bare.write("secret.txt", "quince")
    (bare.root.parent / "outside.txt").write_text("quince")
    served.script(say("Done."))
    result = bare("code", "-p", "@secret.txt @../outside.txt @typo.txt", *MODEL, "--deny", "read:secret.txt")
    assert (result.code, result.err.count("was refused"), "@typo.txt is not a file" in result.err) == (0, 2, True)
    assert "quince" not in sent(served)
