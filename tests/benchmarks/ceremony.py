"""What one bet costs an agent: the calls, the characters that it reads, and the time in kata."""

import json
import shlex
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

_PAIRS = 7
#: Research and review change no code.
_BUILD_STEPS = ("reproduce-bug", "repair-bug", "write-change", "quick-change")


class Agent:
    """Does one bet in a new git repository whose test command costs nothing."""

    def __init__(self, top, kata, env):
        self._kata, self._env, self._root = kata, env, mkdtemp(dir=top, prefix="")
        git = "git -c user.name=bench -c user.email=bench@example.invalid"
        setup = f"git init -q && {git} commit -q --allow-empty -m Start && {shlex.quote(kata)} init --test-command true"
        subprocess.run(setup, shell=True, cwd=self._root, env=env, check=True, capture_output=True)
        self.calls = self.characters = self.seconds = 0

    def call(self, *words):
        started = time.perf_counter()
        argv = [self._kata, *words, "--json"]
        printed = subprocess.run(argv, cwd=self._root, env=self._env, check=True, capture_output=True, text=True).stdout
        self.seconds += time.perf_counter() - started
        self.calls += 1
        self.characters += len(printed)
        return json.loads(printed)

    def work(self, reply):
        for output in reply.get("outputs", ()):
            Path(output["path"]).write_text("Verdict: ready\n")
        if reply.get("step") in _BUILD_STEPS:
            Path(self._root, "code.txt").write_text(str(self.calls))
        return [self.call(*shlex.split(command)[1:]) for command in reply["next"]]

    def short_way(self, kata):
        reply = self.call("begin", "Totals are wrong", "--kata", kata)
        while reply["status"] == "ready":
            [reply] = self.work(reply)
        assert reply["scope"] == "run"
        return self

    def long_way(self, *kata):
        """Counted from the run's start, which takes three calls more."""
        self.call("cycle", "new")
        self.call("cycle", "add-bet", "latest", "Totals are wrong", *kata)
        [run] = self.call("cycle", "start", "latest")["runs"]
        self.calls = self.characters = self.seconds = 0
        while (reply := self.call("step", "next", run["runId"])).get("scope") != "run":
            self.work(reply)
        return self


def ceremony(top, kata, env):
    def agent():
        return Agent(top, kata, env)

    pairs = [(agent().long_way("--kata", "bug-fix"), agent().short_way("bug-fix")) for _ in range(_PAIRS)]
    long, short = pairs[0]
    rows = [
        ("Calls", long.calls, short.calls, 5),
        ("Characters read, with `--json`", long.characters, short.characters, 9000),
        ("Time in kata", 1, round(median(short.seconds / long.seconds for long, short in pairs), 3), 0.3),
        ("Calls for a `quick` bet", agent().long_way("--stages", "build").calls, agent().short_way("quick").calls, 2),
    ]
    print("\n| For a `bug-fix` bet | With `step next` | With `begin` and `done` | Target |\n|---|---|---|---|")
    for label, before, after, target in rows:
        print(
            f"| {label} | {before:,} | {after:,} | {target:,}, {'met' if after <= target else 'MISSED'} |", flush=True
        )
