"""A record command that is killed after its write, and repeated, records once. Two commands record twice."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

from support.trial import Trial

COMMANDS = {
    "usage": "usage record {run} --input-tokens 3 --output-tokens 4",
    "decision": "decision record {run} --type library --selected a --confidence 0.1",
    "gap": "gap record {run} Untested --severity low",
    "cycle": "cycle new",
    "bet": "cycle add-bet latest Another --gyo build",
    "learning": "knowledge add 'Small steps pay'",
}
#: Runs kata, but waits for ever where it would reply.
STUCK = """
import sys, time
from kata.cli.invocation import Invocation
from kata.cli.main import run

Invocation.reply = lambda *_: (print("written", flush=True), time.sleep(600))
run(sys.argv[1:])
"""


def ids(trial, kind):
    project = trial.kata.project()
    folder = project.runs.folder(trial.id)
    found = {"usage": folder.usage, "decision": folder.decisions, "gap": project.gaps.all}
    found |= {"cycle": lambda: project.cycles.all()[1:], "bet": lambda: project.cycles.get("latest").bets[1:]}
    return [record.id for record in found.get(kind, project.store.learnings)()]


@pytest.fixture
def trial(kata):
    return Trial(kata)


@pytest.fixture
def written(trial):
    """Start a command, and return its words and its process once it has made its write."""
    children = []

    def start(kind):
        words = shlex.split(COMMANDS[kind].format(run=trial.id))
        child = subprocess.Popen([sys.executable, "-c", STUCK, *words], cwd=trial.kata.root, stdout=subprocess.PIPE)
        children.append(child)
        assert child.stdout.readline() == b"written\n"
        return words, child

    yield start
    for child in children:
        child.kill()
        child.communicate()


def kill(child):
    child.kill()
    assert child.wait() == -signal.SIGKILL


@pytest.mark.parametrize("kind", COMMANDS)
def test_the_repeat_of_a_killed_command_records_nothing_and_the_next_one_counts(trial, written, kind):
    words, child = written(kind)
    kill(child)
    [stored] = ids(trial, kind)
    trial.do("gate set", "--gate-id", "look")  # Another writer comes in between.
    repeat = trial.kata.json(*words)
    assert (ids(trial, kind), stored in str(repeat)) == ([stored], True)
    assert repeat.get("lowConfidenceGateCreated") == (kind == "decision" or None)
    trial.kata.json(*words)
    assert len(ids(trial, kind)) == 2
    assert list(trial.kata.dir.glob("locks/.unanswered*")) == []


def test_an_equal_command_counts_while_the_first_still_runs(trial, written):
    words, _ = written("usage")
    trial.kata.json(*words)
    assert len(ids(trial, "usage")) == 2


def test_an_equal_command_counts_long_after_the_kill(trial, written):
    words, child = written("usage")
    kill(child)
    [note] = trial.kata.dir.glob("locks/.unanswered*.note")
    os.utime(note, (0, 0))
    trial.kata.json(*words)
    assert len(ids(trial, "usage")) == 2
