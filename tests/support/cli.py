"""Drive the real command line from a test."""

import io
import json
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from kata import Project
from kata.cli.main import run


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)


class Kata:
    def __init__(self, root):
        self.root = Path(root)
        self.dir = self.root / ".kata"

    def __call__(self, *args):
        """Run a command in this process, which is quicker than `process`."""
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            code = run(["--cwd", str(self.root), *map(str, args)])
        return Result(code, out.getvalue(), err.getvalue())

    def process(self, *args, **options):
        done = subprocess.run(self.argv(*args), cwd=self.root, capture_output=True, encoding="utf-8", **options)
        return Result(done.returncode, done.stdout, done.stderr)

    def argv(self, *args):
        return [sys.executable, "-m", "kata", *map(str, args)]

    def json(self, *args):
        """The reply of a command that must succeed."""
        result = self("--json", *args)
        assert result.code == 0, result.out + result.err
        return result.data

    def error(self, *args, code=1):
        """The error of a command that must exit with `code`."""
        result = self("--json", *args)
        assert result.code == code, result.out + result.err
        return result.data["error"]

    def follow(self, command):
        """Run a command line that kata suggested."""
        program, *args = shlex.split(command)
        assert program == "kata"
        return self("--json", *args)

    def project(self, **plugins):
        return Project(self.root, plugins=plugins)

    def write(self, name, content):
        """Write text, bytes or JSON to a path relative to the project."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(self, name):
        return json.loads((self.root / name).read_bytes())

    def snapshot(self):
        """Every stored file's bytes, to show that a command wrote nothing."""
        files = (path for path in self.dir.rglob("*") if path.is_file())
        return {
            str(p.relative_to(self.dir)): p.read_bytes() for p in files if p.relative_to(self.dir).parts[0] != "locks"
        }

    def define(self, flavor, *steps, stage="build", **fields):
        """Define steps (dicts) and a flavor of them, whose synthesis artifact is `notes` unless given."""
        for step in steps:
            self.write(f".kata/stages/{step['type']}.json", step)
        refs = [{"stepName": step["type"], "stepType": step["type"]} for step in steps]
        definition = {"name": flavor, "stageCategory": stage, "steps": refs, "synthesisArtifact": "notes", **fields}
        self.write(f".kata/flavors/{stage}.{flavor}.json", definition)

    def start(self, *bets, stages="build", name=None, budget=None):
        """Start a cycle, which is then `latest`, and return its run ids."""
        self.json("cycle", "new", *(["--name", name] if name else []), *(["--budget", budget] if budget else []))
        for bet in bets or ["A bet"]:
            self.json("cycle", "add-bet", "latest", bet, "--gyo", stages, "--appetite", 10)
        return [started["runId"] for started in self.json("cycle", "start", "latest")["runs"]]

    def lose_events(self, run_id):
        """Delete a run's events, and in git their kept copy too."""
        name = f"runs/{run_id}/events.jsonl"
        (self.root / ".git/kata/records" / name).unlink(missing_ok=True)
        (self.dir / name).unlink()

    def make_old(self, run_id, **fields):
        """Leave a run only its state files, as a kata without events stored it, with more `fields` in `run.json`."""
        self.lose_events(run_id)
        newer = ("viewOf", "workDir")
        run = {key: value for key, value in self.read(f".kata/runs/{run_id}/run.json").items() if key not in newer}
        self.write(f".kata/runs/{run_id}/run.json", run | fields)

    def finish(self, run_id):
        """Follow `next`, supplying each artifact, until the run ends or waits for a human. Returns the last reply."""
        for _ in range(100):
            reply = self.json("step", "next", run_id)
            if reply["forHuman"] or reply["status"] == "failed" or reply.get("scope") == "run":
                return reply
            for output in reply.get("outputs", []):
                verdict = "Verdict: ready\n" if output["name"] == "review-findings" else ""
                self.write(output["path"], f"The {output['name']}.\n{verdict}")
            for command in reply["next"]:
                result = self.follow(command)
                assert result.code == 0 or result.data["error"]["code"] == "gate-pending", result.out
        raise AssertionError("the run never ended")


def gate(*conditions, required=True):
    return {"conditions": list(conditions), "required": required}


def passes(command, **fields):
    return {"type": "command-passes", "command": command, **fields}


def exists(name):
    return {"type": "artifact-exists", "artifactName": name}


ALIASES = {
    "rei": "init",
    "keiko": "cycle",
    "gyo": "stage",
    "waza": "step",
    "ryu": "flavor",
    "maki": "artifact",
    "kime": "decision",
    "mon": "gate",
    "hai": "approve",
    "ma": "cooldown",
    "bunkai": "knowledge",
}
HUMAN = {"type": "human-approved"}


def git(folder, *args):
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()
