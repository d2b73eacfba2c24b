"""A run in an older format keeps what it had, and gains nothing that its events did not support."""

import json

import pytest
from release.repository import rebuild

from kata import KataWarning
from support.cli import HUMAN, exists, gate, git, passes

RUN = "c" * 8 + "-1111-4111-8111-111111111111"
AT = "2026-01-05T08:00:00.000Z"
SIGN_OFF = "review.sign-off.2.exit"


class OldRun:
    """The files of one run, to edit as an older release or a worker did."""

    def __init__(self, kata, run_id):
        self.kata, self.id, self.folder = kata, run_id, f".kata/runs/{run_id}"

    def read(self, name):
        return self.kata.read(f"{self.folder}/{name}")

    def write(self, name, content):
        return self.kata.write(f"{self.folder}/{name}", content)

    def edit(self, name, **changes):
        self.write(name, self.read(name) | changes)

    def events(self):
        return [json.loads(line) for line in (self.kata.root / self.folder / "events.jsonl").read_text().splitlines()]

    def add_event(self, event_type, **fields):
        event = {"id": f"e{len(self.events())}", "type": event_type, "at": AT, "runId": self.id, "actor": "human"}
        events = [*self.events(), event | {"round": 1, **fields}]
        self.write("events.jsonl", "".join(json.dumps(one) + "\n" for one in events))

    def state(self):
        return self.kata.project().runs.state(self.id)

    def plan(self):
        return self.kata.project().runs.folder(self.id).plan()


@pytest.fixture
def left(tmp_path):
    """The runs that 0.2.0 left waiting, by their bets."""
    kata, replies = rebuild("0.2.0-waiting", tmp_path)
    return {run["betPrompt"]: OldRun(kata, run["id"]) for run in replies["status"]["runs"]}


@pytest.fixture
def plain(kata):
    """A run that has only `run.json`, as the TypeScript kata begins one."""
    kata.define("quick", {"type": "work", "artifacts": [{"name": "notes"}]})
    run = OldRun(kata, RUN)
    bet = {"id": RUN, "cycleId": "cycle", "betId": "bet", "betPrompt": "Export", "stageSequence": ["build", "review"]}
    run.write("run.json", bet | {"status": "running", "currentStage": "build", "startedAt": AT})
    return run


def build(run, *flavors, **fields):
    stage = {"category": "build", "status": "running", "selectedFlavors": list(flavors)}
    run.write("stages/build/state.json", stage | fields)


def approval(gate_id, required_by, gate_type="human-approved"):
    return {"gateId": gate_id, "gateType": gate_type, "requiredBy": required_by, "approvedAt": AT, "approver": "human"}


def commands(plan, flavor, step):
    return [one.command for one in plan.conditions("build", flavor, step, step, "exit") if one.command]


def test_reading_writes_nothing_and_the_next_change_stores_one_event_after_the_old_ones(left):
    run = left["Forced"]
    before, old_events = run.kata.snapshot(), run.events()
    run.kata.json("run", "status", run.id)
    run.kata.json("step", "next", run.id)
    assert run.kata.snapshot() == before
    for text in ("One", "Two"):
        run.kata.json("gap", "record", run.id, text, "--severity", "low")
    assert run.events()[: len(old_events)] == old_events
    assert [one["type"] for one in run.events()[len(old_events) :]] == ["run-imported", "gap-recorded", "gap-recorded"]


def test_deleting_the_events_does_not_make_the_state_files_count(plain):
    plain.kata.json("gap", "record", RUN, "A gap", "--severity", "low")
    plain.edit("run.json", status="completed")
    (plain.kata.root / plain.folder / "events.jsonl").unlink()
    assert "events.jsonl" in plain.kata.error("run", "status", RUN)["message"]


@pytest.mark.parametrize("name", ["run.json", "stages/build/state.json", "stages/build/flavors/quick/state.json"])
@pytest.mark.parametrize("content", ["{", '{"status": "done"}'])
def test_a_damaged_file_is_named(plain, name, content):
    build(plain, "quick")
    file = plain.write(name, content)
    assert plain.kata.error("run", "status", RUN)["file"] == str(file)


def test_unknown_keys_survive_the_first_change(plain):
    plain.edit("run.json", katakaId="k")
    build(plain, "quick", colour="red")
    flavor = {"name": "quick", "stageCategory": "build", "steps": [{"type": "work", "tries": 2}]}
    plain.write("stages/build/flavors/quick/state.json", flavor)
    plain.kata.json("gap", "record", RUN, "A gap", "--severity", "low")
    assert plain.read("run.json")["katakaId"] == "k"
    assert plain.read("stages/build/state.json")["colour"] == "red"
    assert plain.read("stages/build/flavors/quick/state.json")["steps"][0]["tries"] == 2


def test_a_flavor_with_no_file_gets_its_definitions_steps_or_the_step_of_its_name(plain):
    build(plain, "quick", "work")
    assert [(ref.flavor.name, ref.step.type) for ref in plain.state().steps()] == [("quick", "work"), ("work", "work")]


def test_a_step_with_no_name_is_held_to_the_override_of_its_place(plain):
    steps = [{"stepName": name, "stepType": "work"} for name in ("first", "second")]
    plain.kata.define("twice", steps=steps, overrides={"second": {"humanApproval": True}})
    build(plain, "twice")
    flavor = {"name": "twice", "stageCategory": "build", "steps": [{"type": "work"}] * 2}
    plain.write("stages/build/flavors/twice/state.json", flavor)
    plain.kata.json("step", "complete", RUN)
    assert plain.kata.error("step", "complete", RUN, code=3)["code"] == "gate-pending"


def test_gaps_with_the_same_words_both_survive_a_new_one(plain):
    build(plain, gaps=[{"description": "No load test", "severity": "low"}] * 2)
    ids = [gap.id for gap in plain.state().stages["build"].gaps]
    plain.kata.json("gap", "record", RUN, "Another", "--severity", "low")
    assert [gap.id for gap in plain.state().stages["build"].gaps][:-1] == ids


def test_a_finished_run_with_a_gate_left_pending_stays_completed(plain):
    plain.edit("run.json", status="completed")
    build(plain, pendingGate={"gateId": "look", "gateType": "human-approved", "requiredBy": "stage"})
    assert plain.state().run.status == "completed"
    plain.kata.json("approve", "look")
    assert plain.state().run.status == "completed"


def test_a_run_whose_stages_are_all_finished_is_completed(plain):
    plain.edit("run.json", stageSequence=["build"])
    build(plain, status="completed")
    assert plain.state().run.status == "completed"
    build(plain, status="skipped")
    assert plain.state().run.status == "failed"


def test_a_completed_stage_with_no_flavor_files_counts_as_work(plain):
    build(plain, "quick", status="completed")
    plain.kata.json("stage", "skip", RUN, "--reason", "No need")
    assert plain.state().run.status == "completed"


@pytest.mark.parametrize(
    ("required_by", "gate_type", "counts"),
    [("quick", "human-approved", True), ("stage", "human-approved", False), ("stage", "question", False)],
)
def test_only_a_steps_own_approval_counts_for_it(plain, required_by, gate_type, counts):
    plain.kata.define("quick", {"type": "work", "exitGate": gate(HUMAN)})
    build(plain, "quick", approvedGates=[approval("build.quick.1.exit", required_by, gate_type)])
    assert plain.kata("step", "complete", RUN).code == (0 if counts else 3)


@pytest.mark.parametrize("gate_type", ["human-approved", "landing", "question", "rounds"])
def test_a_gate_that_was_set_by_hand_does_not_count_for_a_check(plain, gate_type):
    build(plain, approvedGates=[approval("old-tests-1234", "stage", gate_type)])
    assert not plain.state().is_approved("old-tests-1234")


def test_what_the_first_release_printed_is_masked_before_it_is_stored_again(plain):
    token = "ghp_" + "a1B2" * 9
    verdict = {"type": "command-passes", "status": "unmet", "facts": {"outputTail": token}}
    step = {"type": "work", "exitCheck": {"passed": True, "checkedAt": AT, "conditions": [verdict]}}
    build(plain, "quick")
    plain.write("stages/build/flavors/quick/state.json", {"name": "quick", "stageCategory": "build", "steps": [step]})
    plain.kata.json("gap", "record", RUN, "A gap", "--severity", "low")
    assert token not in json.dumps(plain.events())
    assert plain.state().steps()[0].step.exit_check.failures == []


@pytest.mark.parametrize("packed", [False, True])
def test_the_branch_of_a_removed_worktree_is_found(plain, packed):
    root, branch = plain.kata.root, f"kata/other-words-{RUN[:8]}"
    git(root, "init")
    git(root, "commit", "--allow-empty", "-m", "Start")
    git(root, "branch", branch)
    if packed:
        git(root, "pack-refs", "--all")
    (plain.kata.dir / "worktrees").mkdir()
    run = plain.state().run
    assert (run.branch, run.base_commit) == (branch, git(root, "rev-parse", "HEAD"))
    assert run.work_dir == f".kata/worktrees/{RUN[:8]}"


def test_a_state_that_no_event_supports_is_not_imported(left):
    run, file = left["Changed"], "stages/build/flavors/strict/state.json"
    passed = {"passed": True, "forced": True, "checkedAt": AT}
    run.edit(
        file, status="completed", steps=[run.read(file)["steps"][0] | {"status": "completed", "exitCheck": passed}]
    )
    run.edit("stages/build/state.json", status="completed", selectedFlavors=[])
    run.edit("run.json", status="completed", workDir="elsewhere")
    run.kata.json("gap", "record", run.id, "A gap", "--severity", "low")
    state = run.state()
    assert (state.run.status, state.run.work_dir, state.stages["build"].status) == ("running", ".", "running")
    [ref] = state.open_steps("build")
    assert not ref.step.exit_check.passed


def test_a_run_that_has_lost_the_events_of_its_moves_is_damaged(left):
    run = left["Changed"]
    run.edit("run.json", status="completed")
    log = run.write("events.jsonl", "")
    assert run.kata.error("run", "status", run.id)["file"] == str(log)


def test_a_stage_that_was_cut_from_the_file_is_still_due(left):
    run = left["Forced"]
    run.edit("run.json", stageSequence=["build"])
    assert run.state().run.stage_sequence == ["build", "review"]


def test_an_approval_that_was_written_into_the_file_does_not_count(left):
    run = left["Approval"]
    forged = [approval(SIGN_OFF, "sign-off"), approval("review.sign-off.1.exit", "sign-off")]
    run.edit("stages/review/state.json", pendingGate=None, approvedGates=forged)
    assert run.state().stages["review"].approved_gates == []
    assert [hold.gate_id for _, hold in run.state().holds()] == [SIGN_OFF]


def test_an_approval_that_has_its_event_still_counts(left):
    run = left["Approval"]
    run.add_event("gate-approved", stage="review", gate=run.read("stages/review/state.json")["pendingGate"])
    run.edit("stages/review/state.json", pendingGate=None, approvedGates=[approval(SIGN_OFF, "sign-off")])
    assert run.kata.finish(run.id)["status"] == "complete"


def test_a_malformed_event_names_the_log(left):
    run = left["Changed"]
    run.add_event("gates-kept", steps={"build/strict/strict": 1})
    assert run.kata.error("step", "complete", run.id)["file"].endswith("events.jsonl")


def test_a_change_that_a_person_approved_applies_but_a_later_one_does_not(left):
    run = left["Changed"]
    assert commands(run.plan(), "strict", "strict") == ["exit 0", "exit 1"]
    run.add_event("gate-approved", stage="build", gate=run.read("stages/build/state.json")["pendingGate"])
    assert commands(run.plan(), "strict", "strict") == ["exit 0"]
    run.kata.write(".kata/stages/strict.json", {"type": "strict", "exitGate": gate(exists("notes"), passes("true"))})
    assert commands(run.plan(), "strict", "strict") == ["true", "exit 1"]


def test_a_gate_that_was_made_optional_still_blocks(left):
    run = left["Changed"]
    run.kata.write(".kata/stages/strict.json", {"type": "strict", "exitGate": gate(passes("exit 1"), required=False)})
    assert [one["type"] for one in run.kata.error("step", "complete", run.id, code=3)["unmet"]] == ["command-passes"]


def test_the_kept_test_command_and_settings_hold(left):
    run = left["Question"]
    kept = run.plan().test_command
    run.add_event("gates-kept", settings={"allowSkip": False, "onTestChange": "ask", "testFiles": ["*.check"]})
    run.kata.project().configure({"project": {"testCommand": "true"}, "gates": {"allowSkip": True}})
    plan = run.plan()
    assert plan.test_command == kept != "true"
    assert (plan.gates.allow_skip, plan.gates.on_test_change, plan.gates.test_files) == (False, "ask", ["*.check"])


def test_a_flavor_that_is_yet_to_be_selected_keeps_its_steps_and_its_approval(left):
    run, file = left["Forced"], ".kata/flavors/review.sign-off.json"
    flavor = run.kata.read(file)
    run.kata.write(file, flavor | {"steps": flavor["steps"][1:], "overrides": {}})
    run.kata.define("lax", {"type": "nothing"}, stage="review")
    plan, last = run.plan(), flavor["steps"][-1]
    assert [step.step_name for step in plan.flavor("review", "sign-off").steps] == [
        step["stepName"] for step in flavor["steps"]
    ]
    conditions = plan.conditions("review", "sign-off", last["stepName"], last["stepType"], "exit")
    assert "human-approved" in [one.type for one in conditions]
    assert plan.flavor("review", "lax") is None


def test_a_finished_run_that_is_reworked_is_held_to_what_it_kept(left):
    run = left["Changed"]
    run.add_event("run-failed", reason="Given up")
    run.kata.json("run", "rework", run.id, "--to", "build", "--reason", "Once more")
    assert "exit 1" in commands(run.plan(), "strict", "strict")


def test_a_broken_method_hides_no_run_and_stores_no_weaker_plan(left):
    run = left["Changed"]
    file = run.kata.write(".kata/stages/strict.json", "{")
    assert run.state().run.status == "running"
    assert run.kata.error("gap", "record", run.id, "A gap", "--severity", "low")["file"] == str(file)
    assert "run-imported" not in [event["type"] for event in run.events()]


def test_a_gate_that_git_merges_in_before_the_migration_still_waits(left):
    run = left["Forced"]
    run.kata.json("gap", "record", run.id, "No fixture", "--severity", "low")
    hold = {"gateId": "legal", "gateType": "human-approved", "requiredBy": "stage"}
    run.add_event("gate-raised", stage="review", gate=hold)
    *older, imported, gap_event, raised = run.events()
    assert imported["type"] == "run-imported"
    run.write("events.jsonl", "".join(json.dumps(one) + "\n" for one in [*older, raised, imported, gap_event]))
    assert "legal" in [hold.gate_id for _, hold in run.state().holds()]


def test_a_run_file_that_is_cut_short_is_rebuilt_from_the_events(left):
    for run in left.values():
        whole, file = run.state().run, run.kata.root / run.folder / "run.json"
        file.write_bytes(file.read_bytes()[:60])
        with pytest.warns(KataWarning, match="rebuilt from its events"):
            rebuilt = run.state().run
        assert rebuilt.replace(method_version=whole.method_version, started_at=whole.started_at) == whole
    run = left["Forced"]
    run.kata.json("run", "fail", run.id, "--reason", "Stuck")
    assert (run.read("run.json")["betPrompt"], run.read("run.json")["status"]) == ("Forced", "failed")


def test_a_run_of_this_format_needs_no_run_file(kata):
    [run] = kata.start()
    kata.write(f".kata/runs/{run}/run.json", '{"id": "')
    kata.json("run", "fail", run, "--reason", "Stuck")
    assert kata.read(f".kata/runs/{run}/run.json")["status"] == "failed"
