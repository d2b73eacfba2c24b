"""`done` and a run's page in a repository of 50,000 files, against a small one. It can be run by itself."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

_FILES = 50_000
_ROUNDS = 5
_COMMIT = "git add -A && git -c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0 commit -qm Work"
_TEST = (
    "from unittest import TestCase\n\nimport limit\n\n\nclass Limit(TestCase):\n    def test_it(self):\n        {}\n"
)


class Repository:
    def __init__(self, root, files, kata, env):
        self.root, self._kata, self._env, self._limit = root, kata, env, 0
        for number in range(files):
            folder = root / f"data/{number // 100}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.txt").write_text(f"{number}\n")
        (root / ".gitignore").write_text("__pycache__/\n")
        (root / "limit.py").write_text("LIMIT = 0\n")
        (root / "test_0.py").write_text(_TEST.format("assert limit.LIMIT >= 0"))
        command = shlex.quote(f"{shlex.quote(sys.executable)} -m unittest")
        self.timed(f"git init -q && {shlex.quote(kata)} init --test-command {command} && {_COMMIT} && git gc -q")

    def timed(self, command):
        started = time.perf_counter()
        done = subprocess.run(command, shell=True, cwd=self.root, env=self._env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        self.printed = done.stdout
        return time.perf_counter() - started

    def one_bet(self, server):
        """Return the seconds of each measured call, in a bet that changes one line and adds its test."""
        kata, self._limit = shlex.quote(self._kata), self._limit + 1
        self.timed(f"{kata} begin 'Raise the limit' --kata bug-fix --json")
        seconds = {}
        while (reply := json.loads(self.printed))["status"] == "ready":
            step = reply["step"]
            for output in reply.get("outputs", ()):
                Path(output["path"]).write_text("Verdict: ready\n")
            if step == "reproduce-bug":
                test = _TEST.format(f"assert limit.LIMIT >= {self._limit}")
                (self.root / f"test_{self._limit}.py").write_text(test)
            if step == "repair-bug":
                (self.root / "limit.py").write_text(f"LIMIT = {self._limit}  {'#' * self._limit}\n")
            seconds[f"`done` at `{step}`"] = self.timed(f"{kata} done --json")
        started = time.perf_counter()
        server.text(f"/runs/{reply['runId']}")
        seconds["A run's page"] = time.perf_counter() - started
        self.timed(_COMMIT)
        return seconds | {"status": self.timed("git status")}


def many_files(top, kata, env):
    from support.ui import Server

    small, large = Repository(top / "few", 10, kata, env), Repository(top / "many", _FILES, kata, env)
    with Server([kata], small.root, env) as few, Server([kata], large.root, env) as many:
        rounds = [(small.one_bet(few), large.one_bet(many)) for _ in range(_ROUNDS)]
    status = median(pair[1].pop("status") for pair in rounds)
    print(f"\n| Call | 10 files | {_FILES:,} files | Target: twice the first, plus `git status` |\n|---|---|---|---|")
    for label in rounds[0][1]:
        base, own = (median(pair[side][label] for pair in rounds) for side in (0, 1))
        target = 2 * base + status
        verdict = "met" if own <= target else "MISSED"
        print(f"| {label} | {base * 1000:.0f} ms | {own * 1000:.0f} ms | {target * 1000:.0f} ms, {verdict} |")


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    with TemporaryDirectory() as scratch:
        kata = str(Path(sys.executable).with_name("kata"))
        many_files(Path(scratch), kata, os.environ | {"XDG_CACHE_HOME": scratch})
