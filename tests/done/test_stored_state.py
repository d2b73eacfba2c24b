"""States that were skipped through, merged by git, or rewritten by another tool."""

import json

import pytest

from support.cli import Kata, git
from support.clones import COMMITTING


@pytest.mark.parametrize("skip", ["stage", "flavor"])
def test_a_run_whose_work_was_all_skipped_is_not_a_complete_bet(team, skip):
    team.start("build,review")
    for flavor in ("implement", "code-review"):
        if skip == "stage":
            team.do("stage skip", "--reason", "No time")
        else:
            team.do("stage start")
            team.do("flavor skip", "--flavor", flavor, "--reason", "No time")
            team.kata("stage", "complete", team.run, *team.synthesis)
    assert team.kata.json("cooldown", "latest")["report"]["bets"][0]["outcome"] != "complete"
    assert "Converged" not in team.cooldown()


@pytest.mark.parametrize("file", ["run.json", "stages/build/state.json", "stages/build/flavors/implement/state.json"])
def test_a_state_marked_completed_by_hand_is_not_completed(team, file):
    def mark(state):
        for part in (state, *state.get("steps", ())):
            part["status"] = "completed"

    team.begin()
    team.edit(f"{team.state}/{file}", mark)
    assert team.do("step next")["step"] == "write-change"
    assert team.status == "running"
    assert team.kata.json("cooldown", "latest")["report"]["bets"][0]["outcome"] != "complete"


def test_a_gate_merged_into_a_finished_run_holds_it(team, tmp_path):
    team.kata.write(".kata/.gitignore", COMMITTING)
    team.begin()
    team.do("step complete")
    team.commit()
    git(tmp_path, "clone", team.root, "clone")
    clone = Kata(tmp_path / "clone")
    clone.json("gate", "set", team.run, "--gate-id", "legal")
    git(clone.root, "commit", "--all", "-m", "Hold")
    team.kata.finish(team.run)
    team.commit()
    git(team.root, "pull", "--no-rebase", "--no-edit", clone.root, "main")
    assert "legal" in team.kata("status").out
    assert team.status == "running"
    team.answer("approve")
    team.kata.finish(team.run)
    assert (team.status, team.has_fault) == ("completed", False)


@pytest.mark.parametrize("given", [(), ("",)], ids=["absent", "empty"])
def test_a_summary_and_a_reasoning_are_never_stored_empty(team, given):
    team.begin()
    team.do("artifact record", "--file", team.root / "code.txt", *(given and ("--summary", *given)))
    decision = ("--type", "library", "--selected", "a", "--confidence", 0.9)
    team.do("decision record", *decision, *(given and ("--reasoning", *given)))
    for log, key in (("artifact-index.jsonl", "summary"), ("decisions.jsonl", "reasoning")):
        assert json.loads((team.root / team.state / log).read_text().splitlines()[-1])[key].strip()


def test_gates_that_another_tool_drops_or_approves_in_a_state_file_still_wait(team):
    team.begin()
    for gate_id in ("first", "second", "third"):
        team.do("gate set", "--gate-id", gate_id)
    file = f"{team.state}/stages/build/state.json"
    stage = team.kata.read(file)
    approval = stage["pendingGate"] | {"approvedAt": stage["startedAt"], "approver": "human"}
    known = ("category", "status", "selectedFlavors", "executionMode", "gaps", "decisions", "startedAt")
    team.kata.write(file, {key: stage[key] for key in known if key in stage} | {"approvedGates": [approval]})
    assert [gate["gateId"] for gate in team.gates] == ["first", "second", "third"]
    assert team.refused("step complete")["code"] == "gate-pending"
    for gate_id in ("first", "second", "third"):
        team.kata.json("approve", gate_id)
    team.kata.finish(team.run)
    assert team.status == "completed"


@pytest.mark.parametrize("damage", ["cut short", "deleted"])
def test_state_files_are_written_again_from_the_events(team, damage):
    team.build()
    team.do("gap record", "No fixture", "--severity", "low")
    team.do("decision record", "--type", "library", "--selected", "a")
    folder = team.root / team.state
    views = {file: file.read_bytes() for file in [folder / "run.json", *folder.glob("stages/**/state.json")]}
    status = team.do("run status")
    for file, content in views.items():
        file.unlink() if damage == "deleted" else file.write_bytes(content[:40])
    assert team.do("run status") == status
    team.kata.project().runs.record_stop(team.run, "drive-ended", reason="1 waiting")
    assert {file: file.read_bytes() for file in views} == views


def test_a_run_whose_events_are_deleted_is_damaged_whatever_its_state_files_say(team):
    team.begin()
    team.edit(f"{team.state}/run.json", lambda run: run.update(status="completed"))
    team.kata.lose_events(team.run)
    error = team.refused("run status", code=1)
    assert (error["code"], "events.jsonl" in error["message"]) == ("damaged-file", True)


def test_the_next_step_stays_small_with_300_artifacts(team):
    team.begin()
    artifacts, sizes = team.kata.project().artifacts, []
    for number in range(1, 301):
        artifacts.record(team.run, team.root / "code.txt", name=f"note-{number:03}")
        if number in (100, 300):
            sizes.append(len(team.kata("--json", "step", "next", team.run).out))
    assert sizes[1] < min(sizes[0] * 1.1, 50_000)


def test_a_repeated_approval_line_does_not_answer_a_later_gate(team):
    team.begin()
    team.do("gate set", "--gate-id", "legal")
    team.answer("approve")
    log = team.root / team.state / "events.jsonl"
    approval = log.read_text().splitlines(keepends=True)[-1]
    team.do("gate set", "--gate-id", "legal")
    log.write_text(log.read_text() + approval)
    assert [gate["gateId"] for gate in team.gates] == ["legal"]


def test_a_run_does_not_move_past_a_gate_whose_line_is_damaged(team):
    team.begin()
    team.do("gate set", "--gate-id", "legal")
    log = team.root / team.state / "events.jsonl"
    whole = log.read_text()
    log.write_text(whole[:-5] + "\n")
    assert team.refused("step complete", code=1)["code"] == "damaged-file"
    log.write_text(whole)
    assert team.refused("step complete")["code"] == "gate-pending"


def test_no_check_runs_while_the_plugin_that_confines_it_cannot_be_loaded(team):
    team.begin()
    team.kata.project().configure({"plugins": {"settings": {"kata-sandbox": {"network": True}}}})
    error = team.refused("step complete", code=1)
    assert (error["code"], error["plugin"]) == ("plugin-failed", "kata-sandbox")
