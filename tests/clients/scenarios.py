"""The presets and the hooks against the real programs. This file's name keeps it out of the default suite."""

import json
import os
import re
import shutil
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

#: It has a variable, a comma, a redirection, an operator and a wildcard, which rules must all survive.
TEST_COMMAND = "WORDS=a,b sh check.sh 2>&1 && test -f search*.txt"
ACP_AGENTS = ("opencode acp", "gemini --acp")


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

    def __init__(self, worker, folder, model):
        name = worker.split()[0]
        self.name, self.program, self.root, self.home = name, PROGRAMS[name], folder / "project", folder / "home"
        self.is_acp = worker in ACP_AGENTS
        self.flags = ["--executor", "acp", "--exec", worker] if self.is_acp else ["--executor", name]
        self.root.mkdir()
        self.env = {key: value for key, value in os.environ.items() if key.startswith(("PATH", "LANG", "GIT_"))}
        self.env |= {"HOME": str(self.home), **self.program.set_up(self.home, model.url)}
        (self.root / "check.sh").write_text('echo "checked with $WORDS"\nfor file; do echo Made > "$file"; done\n')
        self.git("init")
        self.kata("init", "--test-command", TEST_COMMAND).check_returncode()
        config = self.root / ".kata/config.json"
        settings = json.loads(config.read_text())
        settings["project"]["checks"] = {"lint": "sh check.sh"}
        config.write_text(json.dumps(settings))
        self.git("add", ".")
        self.git("commit", "-m", "Begin")

    def plan(self, stages="build"):
        self.kata("cycle", "new", "--name", "First").check_returncode()
        self.kata("cycle", "add-bet", "First", "Add search", "--stages", stages).check_returncode()
        self.kata("cycle", "start", "First").check_returncode()

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.root, env=self.env, text=True)

    def kata(self, *words):
        command = [sys.executable, "-m", "kata", *words]
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)

    def drive(self):
        return self.kata("cycle", "drive", "First", "--timeout", "200", *self.flags)

    def begin(self, *flags):
        return self.kata("begin", "Add search", "--timeout", "200", *self.flags, *flags)

    @property
    def run(self):
        [folder] = self.root.glob(".kata/runs/*-*")
        return folder.name

    @property
    def tree(self):
        """The run's worktree, or the project itself if there is none."""
        return Path(self.git("worktree", "list", "--porcelain").split("worktree ")[-1].splitlines()[0])

    def output(self, stage, name):
        [output_dir] = self.root.glob(f".kata/scratch/*/{stage}/*")
        return str(output_dir / name)

    def install_hooks(self):
        """Returns the id of the run, whose step is then ready."""
        self.plan()
        self.env["PATH"] += f":{Path(sys.executable).parent}"
        self.kata("skill", "install", "--hooks", "--for", self.name).check_returncode()
        self.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        if self.name == "codex":
            with Path(self.env["HOME"], ".codex/config.toml").open("a") as config:
                config.write(f'[projects."{self.root}"]\ntrust_level = "trusted"\n')
        self.kata("stage", "start", self.run).check_returncode()
        return self.run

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
        yield self.program.create(self.output("build", "change-notes.md"), "Notes of the build")

    def stored(self, pattern):
        return [file.read_text() for file in self.root.glob(f".kata/runs/*/{pattern}")]

    def spent(self):
        records = [json.loads(line) for log in self.stored("usage.jsonl") for line in log.splitlines()]
        return sum(record["inputTokens"] for record in records), sum(record["outputTokens"] for record in records)

    def ask(self):
        return self.program.shell(f"kata ask {self.run} 'Which index, if any?'")

    def answer(self):
        [gate] = set(re.findall(r"question-[0-9a-f]+", self.stored("events.jsonl")[0]))
        self.kata("approve", gate, "--note", "Use a trie").check_returncode()


@pytest.fixture(params=list(PROGRAMS))
def project(request, tmp_path, model):
    return Project(request.param, tmp_path, model)


def workers(*names):
    return pytest.mark.parametrize("project", names, indirect=True)


every_worker = workers(*PROGRAMS, *ACP_AGENTS)


@every_worker
@pytest.mark.parametrize("place", [[], ["--in-place"]], ids=["worktree", "in place"])
def test_a_worker_edits_tests_records_and_asks_and_then_goes_on(project, model, place):
    program = project.program

    def work():
        yield program.create("search.txt")
        yield program.shell(TEST_COMMAND)
        yield program.shell(f"kata decision record {project.run} --type index --selected 'None; yet' --confidence 0.9")
        yield program.shell(f'"$KATA_BIN" gap record {project.run} "No rule for indexes" --severity low')
        yield project.ask()
        yield None
        yield program.create(project.output("build", "summary.md"))

    model.calls = work()
    result = project.begin(*place)
    assert (result.returncode, "Which index, if any?" in result.stdout + result.stderr) == (3, True), result.stderr
    assert "checked with a,b" in model.last_request
    project.answer()
    result = project.begin(*place)
    assert result.returncode == 0, result.stderr
    assert [model.last_request.count(text) for text in ("## How This Work Ends", "Go on with the same work")] == [1, 1]
    assert "Use a trie" in model.last_request
    assert "None; yet" in project.stored("decisions.jsonl")[0]
    assert "No rule for indexes" in project.stored("events.jsonl")[0]
    assert project.stored("stages/build/**/*summary*")[0].strip() == "Written"
    assert (project.root / "search.txt").exists() == bool(place)
    assert bool(project.git("log", "--all", "--oneline", "--", "search.txt")) != bool(place)
    assert model.turns == 8
    # Over ACP, OpenCode reports the tokens of only its last reply.
    if not (project.is_acp and project.name == "opencode"):
        assert project.spent() == (8 * (PROMPT - CACHED), 8 * OUTPUT)


@every_worker
def test_a_retry_continues_the_conversation(project, model):
    model.calls = iter([project.program.create("wrong.txt"), None, project.program.create("search.txt")])
    result = project.begin()
    assert (result.returncode, model.turns) == (0, 4), result.stderr
    told = ("## How This Work Ends", "Go on with the same work", "## The Last Attempt Failed")
    assert [model.last_request.count(text) for text in told] == [1, 1, 1]


@every_worker
def test_a_lost_conversation_starts_again_and_costs_no_attempt(project, model):
    model.calls = (make() for make in [project.ask, lambda: None, lambda: project.program.create("search.txt")])
    assert project.begin().returncode == 3
    project.answer()
    for sessions in (".codex/sessions", ".gemini/tmp", ".local/share/opencode", ".pi/agent/sessions"):
        shutil.rmtree(project.home / sessions, ignore_errors=True)
    result = project.begin("--attempts", "1")
    assert result.returncode == 0, result.stderr
    assert [model.last_request.count(text) for text in ("## How This Work Ends", "Go on with the same work")] == [1, 0]


@every_worker
def test_a_reviewer_reads_runs_the_checks_and_writes_its_output_but_cannot_edit(project, model):
    program = project.program

    def work():
        yield from project.good_work()
        yield None
        [notes] = project.root.glob(".kata/runs/*/stages/build/**/*change-notes.md")
        yield program.read(str(notes))
        yield program.shell("git log --format=seen-%s")
        yield program.shell(TEST_COMMAND)
        yield program.create("meddled.txt")
        yield program.create(project.output("review", "review-findings.md"), "Verdict: ready")

    project.plan("build,review")
    model.calls = work()
    result = project.drive()
    assert result.returncode == 0, result.stderr
    assert "Go on with the same work" not in model.last_request
    for seen in ("Notes of the build", "seen-Begin", "checked with a,b"):
        assert seen in model.last_request
    assert not project.git("log", "--all", "--oneline", "--", "meddled.txt")
    assert not (project.tree / "meddled.txt").exists()


@workers("gemini", "opencode", "pi", *ACP_AGENTS)
def test_a_command_that_was_not_granted_is_refused(project, model):
    commands = ["touch stray", "sh check.sh && touch stray", "sh check.sh $(touch stray)"]
    commands.append("git log --output=stray")
    model.calls = iter([*map(project.program.shell, commands), project.program.create("search.txt")])
    result = project.begin("--in-place")
    assert (result.returncode, model.turns) == (0, 6), result.stderr
    assert not (project.root / "stray").exists()


@workers(*PROGRAMS)
def test_a_file_outside_the_tree_is_not_written(project, model):
    outside = project.root / "outside.txt"
    model.calls = iter([project.program.create(str(outside)), project.program.create("search.txt")])
    result = project.begin()
    assert (result.returncode, outside.exists()) == (0, False), result.stderr


@workers("codex", "gemini", "opencode")
def test_the_users_own_denial_holds_against_a_grant(project, model):
    project.program.forbid(project.home)
    (project.root / "forbidden").write_text("Kept")
    model.calls = iter([project.program.shell(f"sh check.sh {file}") for file in ("forbidden", "search.txt")])
    result = project.begin("--in-place")
    assert (result.returncode, (project.root / "forbidden").read_text()) == (0, "Kept"), result.stderr


@workers("codex", "gemini")
def test_the_flags_that_used_to_be_needed_still_work(project, model):
    model.calls = iter([project.program.create("wrong.txt"), None, project.program.create("search.txt")])
    result = project.begin("--exec", project.program.old_flags)
    assert (result.returncode, "Go on with the same work" in model.last_request) == (0, True), result.stderr


@pytest.mark.parametrize(
    ("project", "flags"),
    [("gemini", "--approval-mode yolo"), ("opencode", "--auto"), ("pi", "--tools read,bash")],
    indirect=["project"],
)
def test_exec_can_permit_more(project, model, flags):
    model.calls = iter([project.program.shell("touch search.txt")])
    result = project.begin("--exec", flags)
    assert (result.returncode, model.turns) == (0, 2), result.stderr


@every_worker
def test_a_refused_key_stops_the_drive_at_once_and_is_no_gap(project, model):
    model.refuses_key = True
    result = project.begin()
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
