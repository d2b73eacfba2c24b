"""Unfinished runs that a release stored open as that release reported them, and can be finished."""

import shlex
import sys
from itertools import product

import pytest
from release.repository import REPOSITORIES, rebuild
from release.unfinished import WORKER

from support.cli import git

#: These keys hold sentences for people, which a release may reword.
WORDING = {"notices", "detail", "message"}
FINISHING_WORKER = shlex.join([sys.executable, str(WORKER), "finish"])


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Rebuild a stored repository. Gives its command line, its runs' ids by bet, and the release's replies."""

    def open_(name):
        monkeypatch.setenv("HOME", str(tmp_path))  # A run stores its worktree's path from there.
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
        kata, replies = rebuild(name, tmp_path)
        return kata, {run["betPrompt"]: run["id"] for run in replies["status"]["runs"]}, replies

    return open_


def narrowed(reply, earlier):
    """Return the reply with only the keys that the earlier one has, since a release may add keys."""
    if isinstance(reply, dict) and isinstance(earlier, dict):
        return {key: narrowed(reply.get(key, "missing"), earlier[key]) for key in earlier.keys() - WORDING}
    if isinstance(reply, list) and isinstance(earlier, list) and len(reply) == len(earlier):
        return [narrowed(*pair) for pair in zip(reply, earlier, strict=True)]
    return reply


def without_change_gates(reply):
    """Leave out the gates that asked about a changed method, which `kata run replan` has replaced."""
    if isinstance(reply, dict):
        return {key: without_change_gates(value) for key, value in reply.items()}
    if isinstance(reply, list):
        texts = [item.get("gateId", "") if isinstance(item, dict) else str(item) for item in reply]
        is_change = [text.startswith(("change-", "kata approve change-")) for text in texts]
        return [without_change_gates(item) for item, is_gone in zip(reply, is_change, strict=True) if not is_gone]
    return reply


@pytest.fixture(params=["0.2.0", "0.3.0"])
def waiting(request, stored):
    """The runs that a release left waiting for a person."""
    return stored(f"{request.param}-waiting")


def faults(kata):
    return [found for found in kata("--json", "doctor").data["findings"] if found["severity"] == "fault"]


@pytest.mark.parametrize("name", sorted(path.stem for path in REPOSITORIES.glob("*.json")))
def test_every_reply_still_says_what_the_release_said(stored, name):
    kata, _, replies = stored(name)
    for command, earlier in without_change_gates(replies).items():
        reply = kata.json(*command.split())
        if command.startswith("run events"):
            # A migration may add events of its own, but it must keep the stored ones, in their order.
            known = {(event["type"], event["at"]) for event in earlier}
            reply = [event for event in reply if (event["type"], event["at"]) in known]
        assert narrowed(reply, earlier) == narrowed(earlier, earlier), command
    assert faults(kata) == []


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0"])
def test_a_finished_run_lands_from_its_worktree(stored, version):
    kata, runs, _ = stored(f"{version}-worktrees")
    run = runs["Finished"]
    kata.json("run", "land", run)
    assert f"{run[:8]}-repair.txt" in git(kata.root, "ls-tree", "--name-only", "main").split()
    assert kata.json("run", "status", run)["landing"]["state"] == "landed"


@pytest.mark.parametrize(
    ("version", "bet"), [("0.1.0", "Blocked"), *product(["0.2.0", "0.3.0"], ["Blocked", "Killed"])]
)
def test_a_run_left_half_done_in_a_worktree_is_driven_on_and_lands_with_all_its_work(stored, version, bet):
    kata, runs, replies = stored(f"{version}-worktrees")
    run = runs[bet]
    earlier = [artifact["id"] for artifact in replies["artifact list"] if artifact["runId"] == run]

    kata.json("run", "drive", run, "--exec", FINISHING_WORKER)
    assert kata.json("run", "status", run)["run"]["status"] == "completed"
    assert not list(kata.root.glob("*.txt"))
    artifacts = kata.json("artifact", "list", "--run", run)
    assert [artifact["id"] for artifact in artifacts][: len(earlier)] == earlier
    assert [artifact["step"] for artifact in artifacts].count("reproduce-bug") == 1

    kata.json("run", "land", run)
    landed = set(git(kata.root, "ls-tree", "-r", "--name-only", "main").split())
    assert {f"tests/{run[:8]}.sh", f"{run[:8]}-draft.txt", f"{run[:8]}-repair.txt"} <= landed
    assert faults(kata) == []


@pytest.mark.parametrize("bet", ["Approval", "Question"])
def test_a_waiting_run_finishes_only_once_a_person_approves(waiting, bet):
    kata, runs, _ = waiting
    run = runs[bet]
    [gate] = kata.json("gate", "list", "--run", run)
    kata.error("step", "complete", run, code=3)
    kata.json("approve", gate["gateId"], "--run", run)
    if bet == "Question":
        kata.write("NOTES.md", "A build that changes nothing is refused.\n")
    assert kata.finish(run)["status"] == "complete"
    assert kata.json("run", "status", run)["bypasses"] == []


def test_a_run_whose_gate_was_changed_keeps_the_old_one_until_a_person_replans(waiting):
    kata, runs, _ = waiting
    run = runs["Changed"]
    assert kata.json("gate", "list", "--run", run) == []
    assert "kata run replan" in kata.error("step", "complete", run, code=3)["hint"]
    kata.json("run", "replan", run)
    assert kata.finish(run)["status"] == "complete"
    assert [bypass["kind"] for bypass in kata.json("run", "status", run)["bypasses"]] == ["gate-changed"]


def test_an_earlier_answer_still_reaches_the_prompt(waiting):
    kata, runs, _ = waiting
    [gate] = kata.json("gate", "list", "--run", runs["Question"])
    kata.json("approve", gate["gateId"], "--note", "Keep the table")
    prompt = kata.json("step", "next", runs["Question"])["prompt"]
    assert "On titles" in prompt
    assert "Keep the table" in prompt


def test_a_rejected_run_is_redone_and_its_gate_asks_again(waiting):
    kata, runs, _ = waiting
    run = runs["Rejected"]
    assert "Not like this" in kata.json("step", "next", run)["prompt"]
    assert kata.error("step", "complete", run, code=3)["unmet"][0]["type"] == "artifact-exists"
    kata.write("NOTES.md", "A build that changes nothing is refused.\n")
    kata.finish(run)
    assert [gate["gateId"] for gate in kata.json("gate", "list", "--run", run)] == ["look"]
    kata.json("approve", "look")
    assert kata.finish(run)["status"] == "complete"


def test_a_reworked_run_finishes_its_second_round_and_keeps_the_first(waiting):
    kata, runs, replies = waiting
    run = runs["Reworked"]
    assert "Too slow" in kata.json("step", "next", run)["prompt"]
    kata.write("NOTES.md", "A build that changes nothing is refused.\n")
    kata.json("step", "complete", run)
    assert kata.finish(run)["status"] == "complete"
    assert kata.json("run", "status", run)["run"]["round"] == 2
    folder = kata.project().runs.folder(run)
    earlier = {artifact["id"] for artifact in replies["artifact list"] if artifact["runId"] == run}
    assert earlier < {artifact.id for artifact in folder.artifacts() if folder.file(artifact.file_path).is_file()}


def test_a_forced_run_finishes_and_the_cooldown_counts_its_bypass_and_gaps(waiting):
    kata, runs, _ = waiting
    run = runs["Forced"]
    assert kata.finish(run)["status"] == "complete"
    result = kata.json("cooldown", "Open", "--dry-run")
    [summary] = [summary for summary in result["runSummaries"] if summary["runId"] == run]
    assert [(bypass["kind"], bypass["reason"]) for bypass in summary["bypasses"]] == [("force", "Flaky suite")]
    described = {proposal["description"] for proposal in result["proposals"]}
    assert {"Review bypassed gates: Forced", "Fix: Export drops a row"} <= described
    assert "Address methodology gaps: Forced" not in described
    assert "Address methodology gaps: Reworked" in described
