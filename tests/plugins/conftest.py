import pytest

from support.cli import git
from support.worker import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path / "desk")


@pytest.fixture
def method(kata):
    """Make the given steps the build stage's default flavor, `work`."""

    def define(*steps, **config):
        kata.define("work", *steps)
        kata.write(
            ".kata/config.json", kata.read(".kata/config.json") | {"flavors": {"default": {"build": "work"}}} | config
        )

    define({"type": "one"}, {"type": "two"})
    return define


@pytest.fixture
def drive(kata, desk, method):
    """Drive a run, or else the cycle, with the stand-in worker. Returns each run's ending."""

    def drive(*options, run=None, code=0):
        target = ("run", "drive", run) if run else ("cycle", "drive", "latest")
        result = kata("--json", *target, "--exec", desk.command, *options)
        assert result.code == code, result.out + result.err
        return result.data.get("error", result.data)["runs"]

    return drive


@pytest.fixture
def commit(kata):
    """Put the project under git as it is now. Returns the commit."""

    def commit():
        git(kata.root, "init", "-b", "main")
        git(kata.root, "add", "--all")
        git(kata.root, "commit", "-m", "Start")
        return git(kata.root, "rev-parse", "main")

    return commit
