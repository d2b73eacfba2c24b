"""The chat in a real terminal."""

import shlex
import shutil
import subprocess
import sys
import time
import uuid

import pytest

from support.scripted import call, say, stall

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed, and the chat is driven in it")


class Pane:
    def __init__(self, folder):
        self._folder, self._socket = folder, f"kata-test-{uuid.uuid4().hex}"

    def tmux(self, *words, check=True):
        command = ["tmux", "-u", "-L", self._socket, "-f", "/dev/null", *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=check).stdout

    def open(self, *flags):
        kata = shlex.join([sys.executable, "-m", "kata", "code", "--model", "anthropic/one", *flags])
        script = f'{kata}; echo "exit code $?"; cat'
        self.tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", str(self._folder), "sh", "-c", script)
        self.wait("anthropic/one ·")

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, text):
        self.keys(text, "Enter")

    def text(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-")

    def wait(self, *wanted, without=()):
        deadline = time.monotonic() + 20
        while True:
            text = self.text()
            if all(one in text for one in wanted) and not any(one in text for one in without):
                return text
            assert time.monotonic() < deadline, f"wanted {wanted} without {without} in:\n{text}"
            time.sleep(0.02)

    def idle(self, *wanted):
        """The status line is drawn last, so with it the screen is whole."""
        return self.wait(*wanted, " out · ", without=["Ctrl-C stops", "answer:"])


@pytest.fixture
def pane(bare, served):
    pane = Pane(bare.root)
    yield pane
    print(pane.tmux("capture-pane", "-p", "-S", "-", check=False))
    pane.tmux("kill-server", check=False)


def last_message(served):
    return str(served.requests[-1]["messages"][-1])


def test_a_chat_is_typed_in_approved_steered_interrupted_resized_and_resumed(bare, served, pane):
    bare.write("fruit.txt", "apple\n")
    served.script(
        call("read", file_path="fruit.txt"),
        call("edit", file_path="fruit.txt", old_string="apple", new_string="plum"),
        call("bash", command="rm fruit.txt"),
        say("# Result\nIt is a **plum** now."),
    )
    pane.open()
    pane.enter("Change the fruit")
    pane.wait("-apple", "+plum", "Allow edit?", "answer:")
    assert (bare.root / "fruit.txt").read_text() == "apple\n"
    pane.enter("y")
    pane.wait("Allow bash?", "answer:")
    pane.enter("keep the file")
    pane.idle("It is a plum now.", "40 in, 20 out · cost unknown")
    assert ((bare.root / "fruit.txt").read_text(), pane.text().count("+plum")) == ("plum\n", 1)
    assert "and said: keep the file" in last_message(served)

    served.script(call("bash", command="echo $((6 * 7))nd; until [ -e go ]; do sleep 0.02; done"), say("Steered."))
    pane.enter("Wait for it")
    pane.wait("answer:")
    pane.enter("y")
    pane.wait("42nd", "Running bash")
    pane.enter("use pears")
    pane.wait("1 queued")
    bare.write("go", "")
    pane.idle("Steered.")
    assert "use pears" in last_message(served)

    served.script(stall(say("A first line.\nAnd then a good deal more that never comes.")))
    pane.enter("Talk")
    pane.wait("A first line.", "Writing")
    pane.enter("unsent")
    pane.keys("C-c")
    pane.idle("Interrupted.", "\n> unsent")
    assert served.hung_up.wait(30)

    pane.tmux("resize-window", "-x", "40", "-y", "20")
    pane.keys("C-c")
    served.script(say("one two three four five six seven eight nine ten"))
    pane.enter("Count")
    assert pane.idle("seven eight \nnine ten").count("anthropic/one ·") == 1
    assert "unsent" not in str(served.requests)

    pane.enter("/new")
    pane.wait("Started session")
    pane.enter("/resume")
    pane.wait("Choose a session", "answer:")
    pane.enter("fruit")
    assert pane.idle("Resumed session").count("It is a plum now.") == 2
    served.script(say("Still a plum."))
    pane.enter("Which fruit?")
    pane.idle("Still a plum.")
    assert "Change the fruit" in str(served.requests[-1])
    pane.keys("C-d")
    pane.wait("--resume", "exit code 0")
    assert (len(list(bare.root.glob(".kata-sessions/*.jsonl"))), served.rejections) == (1, [])


def test_keys_typed_ahead_do_not_answer_an_approval_and_ctrl_c_stops_at_it(bare, served, pane):
    def while_typing(_):
        pane.keys("y")
        return call("bash", command="touch ran")

    served.script(while_typing)
    pane.open()
    pane.enter("Go")
    pane.wait("answer:", "\n> y")
    pane.keys("Enter", "C-c")
    pane.idle("Interrupted.", "\n> y")
    assert (len(served.requests), (bare.root / "ran").exists()) == (1, False)


def test_a_paste_is_one_prompt_and_no_output_steers_the_terminal(bare, served, pane):
    bare.write("title.txt", "\x1b]2;from a tool\x07")
    served.script(call("read", file_path="title.txt"), say("\x1b]2;from the model\x07\x1b[2JDone."))
    pane.open()
    pane.tmux("set-buffer", "first\nsecond")
    pane.tmux("paste-buffer", "-p")
    pane.keys("M-Enter", "third", "Enter")
    pane.idle(r"\x1b]2;from a tool\x07", r"\x1b[2JDone.")
    assert r"first\nsecond\nthird" in str(served.requests[0]["messages"])
    assert "from" not in pane.tmux("display-message", "-p", "#{pane_title}")
    pane.keys("Up")
    pane.wait("\n  third")


def test_pickers_completion_warnings_and_follow_ups_work(bare, served, pane):
    bare.write(".agents/skills/prune/SKILL.md", "---\nname: prune\ndescription: Cut back trees.\n---\nUse shears.\n")
    pane.open("--allow", "bash")
    bare.write(".agents/skills/broken/SKILL.md", "No header.")
    pane.keys("/rel")
    pane.wait("Read the config")
    pane.keys("Tab", "Enter")
    pane.idle("Reloaded. Skills: 1.", "warning: Skipped the skill")
    pane.enter("/model")
    pane.wait("→ anthropic/one")
    pane.keys("zzz")
    pane.wait("Nothing matches")
    pane.keys("Escape")
    pane.idle()
    pane.enter("/skills")
    pane.wait("→ prune: Cut back trees.")
    pane.keys("Enter")
    pane.idle("> /skill:prune")
    served.script(call("bash", command="until [ -e go ]; do sleep 0.02; done"), say("Pruned."), say("Swept."))
    pane.enter("the plum")
    pane.wait("Running bash")
    pane.keys("then sweep", "C-q")
    pane.wait("1 queued")
    bare.write("go", "")
    pane.idle("Swept.")
    assert ["then sweep" in str(body) for body in served.requests] == [False, False, True]
    assert "Use shears." in str(served.requests[0]["messages"])
    pane.enter("/clear")
    pane.idle("/new starts another")
    assert "Swept." not in pane.tmux("capture-pane", "-p")


def test_run_option_opens_the_chat_on_the_current_step(kata, served, pane):
    kata.define("quick", {"type": "do", "description": "Plant a plum."})
    kata.project().configure({"flavors": {"default": {"build": "quick"}}})
    run = kata.start()[0]
    served.script(say("Planted."))
    pane.open("--run", run)
    pane.idle("Planted.", "have its gates checked")
    assert "Plant a plum." in str(served.requests[0]["messages"])


def test_an_opening_prompt_is_sent_and_esc_stops_a_reply_an_approval_and_a_command(bare, served, pane):
    served.script(stall(say("A first line.\nAnd then a good deal more that never comes.")))
    pane.open("Talk of plums")
    pane.wait("> Talk of plums", "A first line.", "Writing")
    pane.keys("one", "M-Enter", "two")
    pane.wait("\n  two", "Writing")
    pane.keys("Escape")
    pane.idle("Interrupted.", "\n> one")
    assert served.hung_up.wait(30)

    served.script(call("bash", command="touch ran"))
    pane.keys("Enter")
    pane.wait("answer:")
    pane.keys("Escape")
    assert pane.idle().count("Interrupted.") == 2

    pane.enter("!echo $((6 * 7))nd; sleep 600")
    pane.wait("42nd", "Running your command")
    pane.keys("Escape")
    pane.idle("42nd", "[Cancelled]")
    assert (len(served.requests), (bare.root / "ran").exists()) == (2, False)


def test_a_file_is_completed_and_attached_and_one_outside_needs_approval(bare, served, pane):
    bare.write("fruit.txt", "apple\n")
    (bare.root.parent / "outside.txt").write_text("quince\n")
    served.script(say("Seen."))
    pane.open()
    pane.keys("Compare @../outside.txt with @fru")
    pane.wait("fruit.txt")
    pane.keys("Tab", "Enter")
    pane.wait("Allow read?", "answer:")
    pane.enter("y")
    pane.idle("● read fruit.txt", "Seen.")
    assert [word in str(served.requests[0]["messages"]) for word in ("apple", "quince")] == [True, True]
