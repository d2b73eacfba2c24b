"""A sync masks what an earlier release stored, and the runs go on."""

import json
import re

import pytest
from release.repository import rebuild
from release.test_stored_runs import FINISHING_WORKER

from kata import title_of
from support.cli import git
from support.clones import faults, records

REF = "refs/kata/records"
TOKEN = "ghp_" + "a1" * 18
PASSWORD = "tr0ub4dor-and-3-horses"


@pytest.fixture
def old(tmp_path, monkeypatch):
    """A repository with the driven runs of release 0.2.0, and a remote."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    kata, _ = rebuild("0.2.0-worktrees", tmp_path)
    git(tmp_path, "init", "--bare", "origin.git")
    git(kata.root, "remote", "add", "origin", "../origin.git")
    return kata


def shared(kata):
    """All the text in the history of the remote's ref."""
    return git(kata.root.parent / "origin.git", "log", "--patch", "--text", REF)


def test_no_secret_is_shared_and_the_originals_are_backed_up(old):
    old.write(".env", f"DB_PASSWORD={PASSWORD}\n")
    cycle_file, log = next(old.dir.glob("cycles/*.json")), next(old.dir.glob("runs/*/events.jsonl"))
    artifact = next(file for file in old.dir.glob("runs/**/artifacts/*") if file.is_file())
    cycle = json.loads(cycle_file.read_text()) | {"name": f"With {PASSWORD}"}
    text = f"{'Log in ' * 25}with {TOKEN} and {PASSWORD}"
    assert "ghp_a1" in title_of(text) and TOKEN not in title_of(text)
    cycle["bets"][0] |= {"description": text, "title": title_of(text), "checks": [f"login {TOKEN}"]}
    cycle_file.write_text(json.dumps(cycle))
    log.write_text(log.read_text().replace('"type":"run-started"', f'"type":"run-started","reason":"{TOKEN}"'))
    artifact.write_text(f"Used {PASSWORD}.")
    originals = {file.read_bytes() for file in (cycle_file, log, artifact)}

    assert "were masked" in old("sync").err
    assert re.findall("ghp_a1|tr0ub4dor", shared(old)) == []
    assert (artifact.read_text(), faults(old)) == ("Used [redacted].", [])
    assert originals <= {file.read_bytes() for file in old.dir.glob("backups/**/*") if file.is_file()}


def test_no_path_is_shared_and_each_run_keeps_its_worktree(old, tmp_path):
    def trees():
        return {run["id"]: (run["status"], run.get("workDir")) for run in old.json("status")["runs"]}

    before = trees()
    assert any(str(tmp_path).encode() in content for content in records(old).values())
    old.json("sync")
    assert (str(tmp_path) in shared(old), trees(), faults(old)) == (False, before, [])
    assert old("sync").err == ""
    for gate in old.json("gate", "list"):
        old.json("approve", gate["gateId"])
    old.json("cycle", "drive", "latest", "--exec", FINISHING_WORKER)
    old.json("sync")
    assert (str(tmp_path) in shared(old), faults(old)) == (False, [])
