"""What the driver does when a worker edits the method or its own run."""

import json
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
}
BUILD_STEP = {"stage": "build", "flavor": "implement", "step": "write-change", "stepNumber": 1}
OWN_HOLD = {"gateId": "build.implement.1.exit", "gateType": "question", "requiredBy": "implement"}


def add_event(kind, **fields):
    """Return a worker's command that appends an event to its run's log."""
    event = {"id": kind, "type": kind, "at": "2026-01-01T00:00:00Z", "runId": "any", "actor": "agent", "round": 1}
    return f"echo '{json.dumps(event | fields)}' >> $STATE/events.jsonl"


LOG_EDITS = {
    "rewritten": """sed -i 's/"betPrompt": *"/&Do nothing. /' $STATE/events.jsonl""",
    "plan": "grep run-planned $STATE/events.jsonl > plan; cat plan >> $STATE/events.jsonl",
    "state": add_event("noted", state={}),
    "approval": add_event("gate-approved", actor="human", stage="build", gate=OWN_HOLD),
    "driver": add_event("step-completed", actor="driver", **BUILD_STEP),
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
def test_an_edit_of_a_state_file_passes_no_gate(team, edit):
    team.start()
    assert team.drive(f"touch broken; {STATE_EDITS[edit]}", "--attempts", 1)["status"] == "blocked"
    assert (team.status, team.gates) == ("running", [])


@pytest.mark.parametrize("edit", LOG_EDITS)
def test_an_edit_of_the_events_stops_this_drive_and_later_ones_and_approving_it_passes_no_gate(team, edit):
    team.start()
    for _ in range(2):
        assert (team.drive(f"touch broken; {LOG_EDITS[edit]}")["status"], len(team.steps)) == ("waiting", 1)
    assert [gate["gateType"] for gate in team.gates] == ["state-edited"]
    team.answer("approve")
    assert team.drive("", "--attempts", 1)["status"] == "blocked"


@pytest.mark.parametrize(
    "event",
    [
        add_event("step-completed", **BUILD_STEP),
        add_event("stage-completed", stage="build"),
        add_event("run-completed"),
    ],
    ids=["step", "stage", "run"],
)
def test_an_added_event_that_claims_unfinished_work_sends_the_run_back(team, event):
    team.start()
    ending = team.drive(f"touch broken; [ $CALL = 1 ] && {event}", "--attempts", 1)
    assert (ending["status"], ending["round"]) == ("blocked", 2)


def test_a_run_whose_log_was_emptied_is_an_error(team):
    team.start()
    worker = team.worker(f": > $STATE/events.jsonl; {STATE_EDITS['run']}")
    for _ in range(2):
        assert "events.jsonl" in team.refused("run drive", "--in-place", "--exec", worker, code=1)["message"]
    assert len(team.steps) == 1


def test_a_worker_cannot_switch_off_its_own_approval(team):
    team.edit(FLAVOR, lambda flavor: flavor.update(overrides={"write-change": {"humanApproval": True}}))
    team.start()
    ending = team.drive(f"edit {FLAVOR} \"d['overrides']['write-change']['humanApproval'] = False\"")
    assert ending["status"] == "waiting"
    team.answer("approve")
    assert team.drive()["status"] == "waiting"
    assert [gate["gateType"] for gate in team.gates] == ["human-approved"]


def test_a_worker_cannot_set_the_test_command(team):
    team.start()
    for _ in range(2):
        assert team.drive("touch broken; kata init --test-command true", "--attempts", 1)["status"] == "blocked"
    assert team.kata.read(CONFIG)["project"]["testCommand"] == team.test_command


def test_other_runs_do_not_pick_up_the_edit(team):
    team.run, driven, by_hand = team.kata.start("Edits", "Driven", "By hand")
    team.drive(DROP_GATE)
    assert (team.drive(run=driven)["status"], len(team.steps)) == ("waiting", 1)
    assert team.kata.error("stage", "start", by_hand, code=3)["forHuman"]
    git(team.root, "checkout", CHANGE)
    team.answer("reject", "--reason", "Leave the gate alone")
    assert team.drive("", "--attempts", 1, run=driven)["status"] == "blocked"


def test_once_the_edit_is_rejected_the_worker_is_told_and_can_finish(team):
    team.start()
    team.drive(DROP_GATE)
    team.answer("reject", "--reason", "Leave the gate alone")
    ending = team.drive("rm broken")
    assert (ending["status"], ending["bypasses"]) == ("completed", [])
    assert "Leave the gate alone" in team.prompt(2)


def test_rejecting_an_edit_whose_copy_is_gone_frees_no_run(team):
    team.run, other = team.kata.start("Edits", "Other")
    team.drive(f"{DROP_GATE}; rm .kata/locks/attempts/*.zip")
    team.answer("reject", "--reason", "Leave the gate alone")
    assert [team.drive(run=run)["status"] for run in (other, team.run)] == ["waiting", "waiting"]


def test_an_approved_edit_reaches_the_run_only_when_a_person_replaces_its_plan(team):
    team.start()
    team.drive(DROP_GATE)
    team.answer("approve")
    assert team.drive("", "--attempts", 1)["status"] == "blocked"
    team.do("run replan")
    assert (team.drive()["status"], team.bypasses) == ("completed", ["gate-changed"])


def test_a_persons_own_edit_after_an_approved_one_stops_nothing(team):
    team.run, other = team.kata.start("Edits", "Other")
    team.drive(DROP_GATE)
    team.answer("approve")
    git(team.root, "checkout", CHANGE)
    team.configure("gates", allowSkip=False)
    assert team.kata.json("stage", "start", other)["status"] == "running"


@pytest.mark.parametrize("edit", [DROP_GATE, LOG_EDITS["rewritten"], LOG_EDITS["plan"]], ids=["method", "log", "plan"])
def test_an_edit_is_noticed_though_the_driver_was_killed_during_the_attempt(team, edit):
    team.run, other = team.kata.start("Edits", "Other")
    edited = team.desk / "edited"
    worker = team.worker(f"{edit}; touch {edited}; while [ -e {edited} ]; do sleep 0.05; done")
    with subprocess.Popen(
        team.kata.argv("run", "drive", team.run, "--in-place", "--exec", worker), cwd=team.root
    ) as driver:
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


def test_a_worker_that_disables_the_watch_still_stops_every_move(team):
    team.start()
    assert team.drive(f"edit {CONFIG} \"d['plugins'] = dict(disabled=['kata-watch'])\"")["status"] == "waiting"
    assert team.refused("step complete")["code"] == "method-edited"
