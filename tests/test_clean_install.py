"""Kata's wheel and the examples, installed by pip into an environment that holds nothing else."""

import json
import os
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.cli import Kata, git

ROOT = Path(__file__).parents[1]


def call(*command, cwd):
    # PYTHONPATH would let the checkout in, and PYTHONDONTWRITEBYTECODE would slow every call.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    def __init__(self, folder):
        self.folder = folder
        self.scripts = folder / "venv" / "bin"
        venv.create(folder / "venv", symlinks=True)

    def pip(self, *args):
        python = self.scripts / "python"
        call(sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check", *args, cwd=self.folder)

    def install(self, source):
        wheels = self.folder / "wheels" / source.name
        # An isolated build installs its backend afresh, which takes most of its time.
        isolation = ["--no-isolation"] if find_spec("hatchling") else []
        call(sys.executable, "-m", "build", "--wheel", *isolation, "--outdir", wheels, source, cwd=self.folder)
        self.pip("install", "--no-compile", *wheels.glob("*.whl"))

    def kata(self, project, *args):
        return json.loads(call(self.scripts / "kata", "--json", *args, cwd=project))


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("clean"))
    environment.install(ROOT)
    return environment


def start_cycle(clean, project, *bet):
    clean.kata(project, "cycle", "new")
    clean.kata(project, "cycle", "add-bet", "latest", *bet)
    return clean.kata(project, "cycle", "start", "latest")["runs"][0]["runId"]


def test_a_proposal_comes_and_goes_with_the_package_that_makes_it(clean, tmp_path):
    git(tmp_path, "init")
    clean.kata(tmp_path, "init", "--test-command", "exit 0")
    start_cycle(clean, tmp_path, "Search", "--gyo", "build")
    for number in range(5):
        (tmp_path / "search.py").write_text(f"LIMIT = {number}\n")
        git(tmp_path, "add", "search.py")
        git(tmp_path, "commit", "-m", "Tune the limit")

    def churn_proposals():
        cooldown = clean.kata(tmp_path, "cooldown", "latest", "--strict")
        return [found["description"] for found in cooldown["proposals"] if found["plugin"] == "churn"]

    clean.install(ROOT / "examples/churn")
    assert churn_proposals() == ["Find out why search.py keeps changing"]
    clean.pip("uninstall", "--yes", "kata-churn")
    assert churn_proposals() == []


def test_an_installed_package_adds_a_methodology_and_a_command(clean, tmp_path):
    clean.install(ROOT / "examples/decision-records")
    assert "prompts/write-record.md" in clean.kata(tmp_path, "init", "--methodology", "decision-records")["created"]
    run = start_cycle(clean, tmp_path, "Which database?", "--kata", "decide")
    driver = Kata(tmp_path)
    waiting = driver.finish(run)
    assert [(row["question"], row["status"]) for row in clean.kata(tmp_path, "records")] == [
        ("Which database?", "proposed")
    ]
    assert driver.follow(waiting["forHuman"][0]).code == 0
    driver.finish(run)
    assert [row["status"] for row in clean.kata(tmp_path, "records")] == ["accepted"]


def test_the_demo_runs_from_the_wheel(clean, tmp_path):
    assert "Proof: proven." in call(clean.scripts / "kata", "demo", tmp_path / "demo", cwd=tmp_path)
