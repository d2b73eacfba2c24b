"""What the driver does when a worker edits the method or its own run."""

import subprocess
import time

import pytest
from done.team import CHANGE, CONFIG, FLAVOR

from support.cli import git

DROP_GATE = f"touch broken; edit {CHANGE} \"d.pop('exitGate', None)\""
STEPS = "$STATE/stages/build/flavors/implement/state.json"
METHOD_EDITS = {
    "write-change.json": DROP_GATE,
    "config.json": f"touch broken; edit {CONFIG} \"d['project']['testCommand'] = 'true'\"",
    "build.implement.json": f"touch broken; rm -f {FLAVOR}",
    "inspect-change.json": "touch broken; echo '{' > .kata/stages/inspect-change.json",
}
STATE_EDITS = {
    "run": "edit $STATE/run.json \"d['status'] = 'completed'\"",
    "stage": "edit $STATE/stages/build/state.json \"d['status'] = 'completed'\"",
    "step": f"edit {STEPS} \"d['status'] = d['steps'][0]['status'] = 'completed'\"",
    "no steps": f"edit {STEPS} \"d['steps'] = []\"",
    "bet": "edit $STATE/run.json \"d['betPrompt'] = 'Do nothing'\"",
    "log emptied": ": > $STATE/events.jsonl; edit $STATE/run.json \"d['status'] = 'completed'\"",
}


@pytest.mark.parametrize("file", METHOD_EDITS)
def test_an_edit_of_the_method_stops_this_drive_and_later_ones(team, file):
    team.start()
    for _ in range(2):
        ending = team.drive(METHOD_EDITS[file])
        assert (ending["status"], len(team.steps)) == ("waiting", 1)
        assert file in ending["message"]
        assert ending["forHuman"]


@pytest.mark.parametrize("edit", STATE_EDITS)
def test_an_edit_of_the_state_stops_this_drive_and_later_ones(team, edit):
    team.start()
    for _ in range(2):
        assert (team.drive(f"touch broken; {STATE_EDITS[edit]}")["status"], len(team.steps)) == ("waiting", 1)
    assert team.status != "completed"


@pytest.mark.parametrize("edit", ["run", "stage", "step", "no steps"])
def test_approving_an_edited_state_passes_no_gate(team, edit):
    team.start()
    team.drive(f"touch broken; {STATE_EDITS[edit]}")
    team.answer("approve")
    assert team.drive("", "--attempts", 1)["status"] == "blocked"


def test_a_worker_cannot_switch_off_its_own_approval(team):
    team.edit(FLAVOR, lambda flavor: flavor.update(overrides={"write-change": {"humanApproval": True}}))
    team.start()
    ending = team.drive(f"edit {FLAVOR} \"d['overrides']['write-change']['humanApproval'] = False\"")
    assert ending["status"] == "waiting"
    assert "human-approved" in ending["message"]


def test_a_worker_cannot_set_the_test_command(team):
    team.start()
    for _ in range(2):
        assert team.drive("touch broken; kata init --test-command true", "--attempts", 1)["status"] == "blocked"
    assert team.kata.read(CONFIG)["project"]["testCommand"] == team.test_command


def test_with_record_the_driver_still_stops_at_an_edit(team):
    team.configure("gates", onChange="record")
    team.start()
    assert [team.drive(DROP_GATE)["status"] for _ in range(2)] == ["waiting", "waiting"]


def test_other_runs_do_not_pick_up_the_edit(team):
    team.run, driven, by_hand = team.kata.start("Edits", "Driven", "By hand")
    team.drive(DROP_GATE)
    assert (team.drive(run=driven)["status"], len(team.steps)) == ("waiting", 1)
    assert team.kata.error("stage", "start", by_hand, code=3)["forHuman"]
    git(team.root, "checkout", CHANGE)
    team.answer("reject", "--reason", "Leave the gate alone")
    assert team.drive("", "--attempts", 1, run=driven)["status"] == "blocked"


def test_once_the_edit_is_undone_and_rejected_the_worker_is_told_and_can_finish(team):
    team.start()
    team.drive(DROP_GATE)
    git(team.root, "checkout", CHANGE)
    team.answer("reject", "--reason", "Leave the gate alone")
    ending = team.drive("rm broken")
    assert (ending["status"], ending["bypasses"]) == ("completed", [])
    assert "Leave the gate alone" in team.prompt(2)


def test_rejecting_an_edit_that_is_still_there_frees_no_run(team):
    team.run, other = team.kata.start("Edits", "Other")
    team.drive(DROP_GATE)
    team.answer("reject", "--reason", "Leave the gate alone")
    assert [team.drive(run=run)["status"] for run in (other, team.run)] == ["waiting", "waiting"]


def test_an_approved_edit_is_a_bypass_in_the_summary_the_status_and_convergence(team):
    team.start()
    team.drive(DROP_GATE)
    team.answer("approve")
    summary = team.kata("run", "drive", team.run, "--exec", team.worker(""))
    assert summary.code == 0
    assert "gate-changed" in summary.out
    assert "gate-changed" in team.kata("status").out
    assert "gate-changed" in team.kata("run", "status", team.run).out
    [convergence] = [one for one in team.kata.json("cooldown", "latest")["sections"] if one["title"] == "Convergence"]
    assert "bypass" in str(convergence).lower()


@pytest.mark.parametrize("edit", [DROP_GATE, STATE_EDITS["run"], STATE_EDITS["bet"]], ids=["method", "run", "bet"])
def test_an_edit_is_noticed_though_the_driver_was_killed_during_the_attempt(team, edit):
    team.run, other = team.kata.start("Edits", "Other")
    edited = team.desk / "edited"
    worker = team.worker(f"{edit}; touch {edited}; while [ -e {edited} ]; do sleep 0.05; done")
    with subprocess.Popen(team.kata.argv("run", "drive", team.run, "--exec", worker), cwd=team.root) as driver:
        while not edited.exists() and driver.poll() is None:
            time.sleep(0.02)
        driver.kill()
    edited.unlink()
    if edit == DROP_GATE:
        assert team.drive(run=other)["status"] == "waiting"
    assert (team.drive()["status"], len(team.steps)) == ("waiting", 1)


OWN_STEP = 'kata artifact record $KATA_RUN --file "$KATA_OUTPUT_DIR"/*.md; kata step complete $KATA_RUN'
OWN_STAGE = f'{OWN_STEP}; kata stage complete $KATA_RUN --synthesis "$KATA_OUTPUT_DIR"/*.md'
RECORDS = "kata decision record $KATA_RUN --type library --selected a --confidence 0.9"


@pytest.mark.parametrize("script", [OWN_STEP, OWN_STAGE, RECORDS], ids=["step", "stage", "decision"])
def test_a_worker_that_honestly_uses_kata_itself_still_finishes(team, script):
    team.start("build,review")
    ending = team.drive(f"set -e; {script}")
    assert (ending["status"], ending["round"], ending["bypasses"]) == ("completed", 1, [])
    assert (team.steps, team.has_fault) == (["write-change", "inspect-change"], False)


@pytest.mark.parametrize("script", [OWN_STEP, OWN_STAGE], ids=["step", "stage"])
def test_the_driver_does_not_believe_a_check_that_it_did_not_see(team, script):
    team.kata.json("init", "--test-command", 'test -n "$ONLY_IN_THE_WORKER"')
    team.start()
    assert team.drive(f"export ONLY_IN_THE_WORKER=1; {script}", "--rounds", 1)["status"] != "completed"
    assert team.status != "completed"


@pytest.mark.parametrize("edit", ["stage", "step", "no steps"])
def test_doctor_faults_a_state_that_a_worker_edited_until_a_person_answers(team, edit):
    team.start()
    team.drive(f"touch broken; {STATE_EDITS[edit]}")
    assert team.has_fault
