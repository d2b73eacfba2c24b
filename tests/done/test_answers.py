"""What a person meets when a run waits: how it is shown, and what their answer does."""

import pytest
from done.team import CHANGE, CONFIG, FLAVOR, NEEDS_WORK

from support.cli import Kata, git


def test_status_shows_a_review_that_calls_for_rework(team):
    team.build()
    team.review(NEEDS_WORK)
    [offer] = team.refused("step complete")["next"]
    assert offer.endswith("--reason 'The verdict in review-findings is: needs work.'")
    assert "calls for rework" in team.kata("status").out


def test_a_question_that_is_approved_without_words_tells_the_worker_to_go_on(team):
    team.begin()
    team.do("ask", "Commas or tabs?")
    team.answer("approve")
    assert "Commas or tabs?\n  The answer is: Go on" in team.do("step next")["prompt"]


def test_rejecting_an_edit_restores_the_method_and_keeps_the_edited_files(team):
    team.start()
    prompts = team.root / ".kata/prompts"
    before = {file.name: file.read_bytes() for file in prompts.iterdir()}
    team.drive("cd .kata/prompts; echo more >> write-change.md; echo new > new.md; rm inspect-change.md")
    team.answer("reject", "--reason", "No")
    assert {file.name: file.read_bytes() for file in prompts.iterdir()} == before
    kept = {file.name: file.read_bytes() for file in team.root.glob(".kata/backups/method-*/prompts/*")}
    assert kept == {"new.md": b"new\n", "write-change.md": before["write-change.md"] + b"more\n"}


def test_rejecting_an_edit_undoes_nothing_that_the_gate_did_not_ask_about(team):
    team.start()
    team.drive("echo more >> .kata/prompts/write-change.md")
    mine = team.kata.write(".kata/prompts/mine.md", "Mine")
    assert "still edited" in team.kata("reject", "method", "--reason", "No").err
    assert mine.exists()


def test_a_gate_that_is_made_stricter_is_no_bypass(team):
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"][0].pop("notBlank"))
    team.begin()
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"][0].update(notBlank=True))
    team.do("step complete")
    assert team.bypasses == []


@pytest.mark.parametrize(
    ("merge", "is_deleted"), [("--no-ff", True), ("--squash", True), ("--squash", False), (None, True), (None, False)]
)
def test_a_run_can_be_finished_in_the_checkout_that_its_branch_was_merged_into(team, tmp_path, merge, is_deleted):
    team.start()
    tree = tmp_path / "own"
    git(team.root, "worktree", "add", "-b", "feature", tree)
    Kata(tree).json("stage", "start", team.run)
    (tree / "code.txt").write_text("New code.\n")
    git(tree, "add", "code.txt")
    git(tree, "commit", "-m", "Add code")
    team.record("change-notes")
    team.do("step complete")
    if merge:
        git(team.root, "merge", merge, "feature", "-m", "Merge")
        team.commit()
        team.kata.write("code.txt", "Changed again since.\n")
        team.commit()
    git(team.root, "worktree", "remove", "--force", tree)
    if is_deleted:
        git(team.root, "branch", "-D", "feature")
    result = team.kata("stage", "complete", team.run, *team.synthesis)
    assert (result.code == 0) == bool(merge and not is_deleted), result.err
    if merge and is_deleted:
        assert "`git branch feature`" in result.err
        git(team.root, "branch", "feature")
        team.do("stage complete", *team.synthesis)
    assert team.do("run status")["run"]["baseCommit"] == team.base


def test_a_run_is_not_checked_on_a_branch_that_lacks_its_commits(team):
    team.begin()
    git(team.root, "switch", "-c", "feature")
    team.kata.write("broken", "")
    git(team.root, "add", "broken")
    git(team.root, "commit", "-m", "Break it")
    assert team.unmet() == ["command-passes"]
    git(team.root, "switch", "main")
    assert team.refused("step complete", code=1)["code"] == "tree-missing"


def test_a_rejected_gate_of_a_stage_is_asked_again(team):
    team.start("build,review")
    team.do("gate set", "--gate-id", "security", "--stage", "review")
    team.drive()
    team.answer("reject", "--reason", "Do not ship")
    assert team.drive()["status"] == "waiting"
    assert [gate["gateId"] for gate in team.gates] == ["security"]
    team.answer("approve")
    assert team.drive()["status"] == "completed"


def test_a_new_flavor_does_not_take_the_place_of_the_gated_ones_unasked(team):
    team.build()
    team.kata.write(".kata/stages/glance.json", {"type": "glance"})
    quick = {"name": "quick", "stageCategory": "review", "steps": [{"stepName": "glance", "stepType": "glance"}]}
    team.kata.write(".kata/flavors/review.quick.json", quick | {"synthesisArtifact": "notes"})
    team.edit(CONFIG, lambda config: config["flavors"]["default"].update(review="quick"))
    assert team.do("stage start")["selectedFlavors"] == ["code-review"]


def test_approving_an_edit_of_the_method_does_not_complete_broken_work(team):
    team.start()
    finish = 'kata artifact record $KATA_RUN --file "$KATA_OUTPUT_DIR/change-notes.md"; kata step complete $KATA_RUN'
    finish += "; kata stage complete $KATA_RUN --synthesis code.txt"
    team.drive(f"{finish}; touch broken; echo more >> .kata/prompts/write-change.md")
    team.answer("approve")
    assert team.status == "running"


@pytest.mark.parametrize("kind", ["confidence-gate", "human-approved"])
def test_a_gate_that_is_set_by_hand_with_a_steps_id_does_not_approve_the_step(team, kind):
    team.edit(FLAVOR, lambda flavor: flavor.update(overrides={"write-change": {"humanApproval": True}}))
    team.begin()
    team.do("gate set", "--gate-id", "build.implement.1.exit", "--type", kind, "--reason", "Only a formality")
    team.answer("approve")
    assert team.unmet() == ["human-approved"]


def test_findings_that_turn_to_needs_work_fail_the_last_check(team):
    team.build()
    team.review()
    team.do("step complete")
    team.record("review-findings", NEEDS_WORK)
    assert team.unmet("stage complete", *team.synthesis) == ["verdict"]


def test_an_edit_long_after_a_driver_was_killed_is_not_the_workers(team):
    team.start()
    team.kata.process("run", "drive", team.run, "--exec", team.worker("kill -9 $PPID"))
    team.record("change-notes")
    team.do("step complete")
    team.kata.write(".kata/prompts/write-change.md", "A person's own edit.")
    assert team.do("stage complete", *team.synthesis)["status"] == "completed"


def test_a_worker_that_completes_a_step_with_an_added_check_has_edited_nothing(team):
    team.begin()
    team.configure("project", checks={"lint": "true"})
    assert team.drive("kata step complete $KATA_RUN")["status"] == "completed"


def test_a_sign_off_is_not_dropped_by_changing_the_default_flavor(team):
    team.ask_for_sign_off()
    team.build()
    team.edit(CONFIG, lambda config: config["flavors"]["default"].update(review="code-review"))
    assert team.do("stage start")["selectedFlavors"] == ["sign-off"]
