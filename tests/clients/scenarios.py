"""The presets against the real programs. This file's name keeps it out of the default suite."""

import json
import os
import socket
import subprocess
import sys
from threading import Thread

import pytest
from clients.model import CACHED, OUTPUT, PROMPT, ScriptedModel
from clients.programs import PROGRAMS


@pytest.fixture
def model():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run these with `make test-clients`."
    with ScriptedModel() as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class Project:
    """A repository with one bet, whose tests pass once `search.txt` exists."""

    def __init__(self, name, folder, model):
        self.name, self.program, self.root = name, PROGRAMS[name], folder / "project"
        self.root.mkdir()
        home = folder / "home"
        self.env = {key: value for key, value in os.environ.items() if key.startswith(("PATH", "LANG", "GIT_"))}
        self.env |= {"HOME": str(home), **self.program.set_up(home, model.url)}
        self.git("init")
        self.kata("init", "--test-command", "test -f search.txt").check_returncode()
        self.kata("cycle", "new", "--name", "First").check_returncode()
        self.kata("cycle", "add-bet", "First", "Add search", "--stages", "build").check_returncode()
        self.kata("cycle", "start", "First").check_returncode()
        self.git("add", ".")
        self.git("commit", "-m", "Begin")

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.root, env=self.env, text=True)

    def kata(self, *words):
        command = [sys.executable, "-m", "kata", *words]
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)

    def drive(self):
        grant = ["--exec", self.program.grant] if self.program.grant else []
        return self.kata("cycle", "drive", "First", "--jobs", "2", "--timeout", "120", "--executor", self.name, *grant)

    def good_work(self):
        yield self.program.create("search.txt")
        [output_dir] = self.root.glob(".kata/scratch/*/build/*")
        yield self.program.create(str(output_dir / "change-notes.md"))

    def stored(self, pattern):
        return [file.read_text() for file in self.root.glob(f".kata/runs/*/{pattern}")]


@pytest.fixture(params=list(PROGRAMS))
def project(request, tmp_path, model):
    return Project(request.param, tmp_path, model)


def test_a_bet_is_built_in_a_worktree_and_its_tokens_are_counted(project, model):
    model.calls = project.good_work()
    result = project.drive()
    assert result.returncode == 0, result.stderr
    assert not (project.root / "search.txt").exists()
    assert project.git("log", "--all", "--oneline", "--", "search.txt")
    [usage] = map(json.loads, project.stored("usage.jsonl"))
    assert (model.turns, usage["inputTokens"], usage["outputTokens"]) == (3, 3 * (PROMPT - CACHED), 3 * OUTPUT)


def test_a_refused_key_stops_the_drive_at_once_and_is_no_gap(project, model):
    model.refuses_key = True
    result = project.drive()
    assert result.returncode != 0
    assert "API key" in result.stdout + result.stderr
    assert len(project.stored("attempts/**/*.log")) == 1
    [stage] = map(json.loads, project.stored("stages/*/state.json"))
    assert not stage.get("gaps")
