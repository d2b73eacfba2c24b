"""Three cycles on a real Gitea, in which the method learns from a reviewer and from CI."""

import json
import shlex
import subprocess
import sys

import pytest

from support.cli import git
from support.gitea import Repository, needs_gitea

pytestmark = [needs_gitea, pytest.mark.timeout(900)]

REQUEST = "Please add a docstring that says which unit the fee is in."
WORKFLOW = """\
name: CI
on: [push, pull_request]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: sh lint.sh
"""
#: It knows nothing but its prompt. It leaves a stray space and no docstring, unless the prompt speaks of them.
WORKER = r"""
import re, sys

prompt = sys.stdin.read()
name = re.search(r"Charge a (\w+) fee", prompt)[1]
docstring = "    '''In cents.'''\n" if "docstring" in prompt else ""
space = "" if "lint" in prompt else " "
open(f"library/{name}.py", "w").write(f"def fee():\n{docstring}    return 25{space}\n")
test = f"import unittest\nfrom library.{name} import fee\nclass Fee(unittest.TestCase):\n"
open(f"test_{name}.py", "w").write(f"{test}    def test_fee(self):\n        assert fee() == 25\n")
"""


class Library:
    def __init__(self, kata, desk):
        self.kata, self.desk = kata, desk
        kata.write("library/__init__.py", "")
        kata.write("test_it.py", "import unittest\nclass It(unittest.TestCase):\n    def test_it(self): pass\n")
        kata.write("lint.sh", "! grep -n ' $' library/*.py\n")
        kata.write(".github/workflows/ci.yml", WORKFLOW)
        kata.json("init", "--test-command", f"{shlex.quote(sys.executable)} -B -m unittest")
        kata.write(".kata/config.json", kata.read(".kata/config.json") | {"forge": {"kind": "gitea"}})
        git(kata.root, "init", "-b", "main")
        git(kata.root, "add", "--all")
        git(kata.root, "commit", "-m", "Start")
        self.repo = Repository(kata.root)
        self.worker = shlex.join([sys.executable, str(kata.write(desk / "worker.py", WORKER))])
        git(None, "clone", self.repo.url, desk / "ci")

    def play_cycle(self, *names, mended_by_hand=()):
        """Take a bet for each name to its merge, and return how many were merged as delivered, and the red checks."""
        for name in names:
            self.kata.json("begin", f"Charge a {name} fee", "--exec", self.worker, "--pr")
        requests = dict(zip(names, self.repo.requests()[-len(names) :], strict=True))
        red = [self._look_at(request, name, name in mended_by_hand) for name, request in requests.items()]
        self.kata.json("cycle", "drive", "latest")
        for name, request in requests.items():
            assert not self._look_at(request, name, False)
            self.repo.merge(request["number"])
        self.kata.json("cycle", "drive", "latest")
        self.screen = self.kata("cooldown").out
        summaries = self.kata.project().cooldowns.get("latest").run_summaries
        assert [(one.proof, one.delivery.merged) for one in summaries] == [("proven", True)] * len(names)
        return sum(one.delivery.as_delivered for one in summaries), sum(red)

    def _look_at(self, request, name, mends_by_hand):
        """Play the reviewer and CI, which runs the workflow's command. Return whether its check is red."""
        branch, path, checkout = request["head"]["ref"], f"library/{name}.py", self.desk / "ci"
        git(checkout, "fetch", "origin", branch)
        git(checkout, "checkout", "--detach", "FETCH_HEAD")
        code = (checkout / path).read_text()
        if "'''" not in code:
            self.repo.review(request["number"], "REQUEST_CHANGES", "One thing.", [(path, 1, REQUEST)])
        lint = subprocess.run(["sh", "lint.sh"], cwd=checkout, capture_output=True, text=True)
        state = "failure" if lint.returncode else "success"
        self.repo.set_status(self.repo.tip(branch), state, lint.stdout, name="CI / lint (pull_request)")
        if lint.returncode and mends_by_hand:
            self.repo.commit(branch, {path: code.replace(" \n", "\n")})
        return bool(lint.returncode)

    def apply_the_one_with(self, words):
        """Run the command that the last cooldown printed for the proposal whose change has these words."""
        [proposal] = [one for one in self.kata.json("proposal", "list") if words in json.dumps(one.get("change"))]
        command = f"kata proposal apply {proposal['id'][:8]}"
        assert command in self.screen
        assert self.kata.follow(command).code == 0
        return proposal


def test_a_repeated_request_and_a_missing_check_become_changes_that_raise_the_number(bare, tmp_path, monkeypatch):
    library = Library(bare, tmp_path / "desk")
    monkeypatch.setenv("GITEA_TOKEN", library.repo.server.tokens["bot"])

    assert library.play_cycle("late", "lost", "damage") == (0, 3)
    assert "0 of 3" in library.screen.splitlines()[0]
    assert len(library.screen) <= 2000
    assert library.screen.count("kata proposal apply") == 2
    learning = library.apply_the_one_with(REQUEST)
    assert json.dumps(learning["evidence"]).count(f"{library.repo.web_url}/pulls/") >= 3

    # The reviewer has nothing to ask for now, but still mends what CI finds.
    assert library.play_cycle("card", "copy", "hold", mended_by_hand=["card", "copy"]) == (1, 3)
    library.apply_the_one_with("sh lint.sh")

    assert library.play_cycle("loan", "print", "room") == (3, 0)
    assert "0% then 33% then 100%" in library.screen.splitlines()[0]
    assert "kata proposal apply" not in library.screen
