"""The presets and the hooks against the real programs. This file's name keeps it out of the default suite."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from urllib.request import Request, urlopen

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


def post(url, body):
    with urlopen(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"}), timeout=120) as reply:
        return json.load(reply)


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

    def install_hooks(self):
        """Returns the id of the run, whose step is then ready."""
        self.env["PATH"] += f":{Path(sys.executable).parent}"
        self.kata("skill", "install", "--hooks", "--for", self.name).check_returncode()
        self.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        if self.name == "codex":
            with Path(self.env["HOME"], ".codex/config.toml").open("a") as config:
                config.write(f'[projects."{self.root}"]\ntrust_level = "trusted"\n')
        [run] = self.root.glob(".kata/runs/*")
        self.kata("stage", "start", run.name).check_returncode()
        return run.name

    def converse(self):
        command = [*self.program.start.split(), "Get going"]
        subprocess.run(command, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, timeout=120, check=True)

    @contextmanager
    def served_conversation(self):
        """`opencode run` exits before it can be reminded. The server, which its terminal UI uses, stays."""
        with subprocess.Popen(["opencode", "serve"], cwd=self.root, env=self.env, stdout=subprocess.PIPE) as server:
            try:
                url = next(line for line in server.stdout if b"http://127.0.0.1" in line).split()[-1].decode()
                session = post(f"{url}/session", {})["id"]
                post(f"{url}/session/{session}/message", {"parts": [{"type": "text", "text": "Get going"}]})
                yield
            finally:
                server.kill()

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


def test_hooks_brief_the_agent_and_refuse_only_what_is_not_its_to_do(project, model):
    run, program = project.install_hooks(), project.program
    state, output = project.root / ".kata/forged.json", project.root / ".kata/scratch/notes.md"
    output.parent.mkdir(exist_ok=True)
    landing = program.shell(f"touch landed; kata run land {run}")
    model.calls = iter([program.create(str(state)), landing, program.create(str(output))])
    project.converse()
    assert (state.exists(), (project.root / "landed").exists(), output.exists()) == (False, False, True)
    for told in (f"{run[:8]} (Add search): at step", "is kata's own", "Only a person may give", "planned as kata runs"):
        assert told in model.last_request
    assert model.turns == 4, "It took up no step, so nothing holds it."


def test_hooks_remind_an_agent_of_its_step_three_times(project, model):
    model.calls = iter([project.program.shell(f"kata step next {project.install_hooks()}")])
    if project.name == "opencode":
        with project.served_conversation():
            deadline = time.monotonic() + 60
            while model.turns < 5 and time.monotonic() < deadline:
                time.sleep(0.1)
            time.sleep(3)  # Room for a fourth reminder, which must not come.
    else:
        project.converse()
    assert "step that you took up is unfinished" in model.last_request
    assert model.turns == 5


def test_hooks_let_the_agent_work_where_kata_is_missing(project, model):
    project.install_hooks()
    project.env["PATH"] = os.pathsep.join(
        folder for folder in project.env["PATH"].split(os.pathsep) if not Path(folder, "kata-hook").exists()
    )
    model.calls = iter([project.program.create(str(project.root / "search.txt"))])
    project.converse()
    assert ((project.root / "search.txt").exists(), model.turns) == (True, 2)


def test_hooks_leave_a_drive_alone(project, model):
    project.install_hooks()
    project.git("add", ".")
    project.git("commit", "-m", "Add hooks")
    model.calls = project.good_work()
    result = project.drive()
    assert (result.returncode, model.turns) == (0, 3), result.stderr
    assert "has active kata runs" not in model.last_request
