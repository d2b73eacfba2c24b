import pytest

from support.cli import HUMAN, exists, gate, passes
from support.trial import Trial, work


def test_ready_work_has_its_prompt_gates_and_commands(kata):
    run = Trial(kata, work(description="Do {{betPrompt}}.", exit=gate(exists("notes"))))
    reply = run.do("step next")
    expected = {"status": "ready", "runId": run.id, "stage": "build", "flavor": "main", "step": "work"}
    expected |= {"betPrompt": "A bet", "priorArtifacts": [], "priorStageSyntheses": [], "forHuman": []}
    assert {key: reply[key] for key in expected} == expected
    assert reply["resources"] == {"tools": [], "agents": [], "skills": []}
    assert reply["gates"] == {"entry": [], "exit": [{"type": "exit", **gate(exists("notes"))}]}
    assert reply["prompt"].startswith("Do A bet.")
    assert [command.split()[1:3] for command in reply["next"]] == [["artifact", "record"], ["step", "complete"]]


def test_following_next_finishes_a_run_and_leads_to_the_cooldown(kata):
    [run] = kata.start(stages="research,plan")
    reply = kata.finish(run)
    while reply["forHuman"]:
        assert kata.follow(reply["forHuman"][0]).code == 0
        reply = kata.finish(run)
    assert (reply["status"], reply["scope"]) == ("complete", "run")
    assert reply["next"][0].startswith("kata cooldown ")


@pytest.mark.parametrize("condition", [exists("plan"), passes("touch ran"), HUMAN], ids=lambda c: c["type"])
def test_an_entry_gate_withholds_the_work_and_nothing_is_run_or_written(kata, condition):
    run = Trial(kata, work(entry=gate(condition)))
    before = kata.snapshot()
    reply = run.do("step next")
    assert (reply["status"], reply["unmet"][0]["type"]) == ("waiting", condition["type"])
    assert "prompt" not in reply
    assert reply["next"] == [f"kata step start {run.id} --stage build --flavor main --step work"]
    assert kata.snapshot() == before
    assert not (kata.root / "ran").exists()


def test_a_passed_entry_command_is_stored_and_not_run_again(kata):
    run = Trial(kata, work(entry=gate(passes("mkdir once"))))
    assert run.do("step start")["status"] == "running"
    assert run.do("step next")["status"] == "ready"
    assert run.do("step complete")["status"] == "completed"


def test_an_approval_is_offered_only_to_a_human(kata):
    run = Trial(kata)
    run.do("gate set", "--gate-id", "look")
    reply = run.do("step next")
    assert reply["gate"] == {"gateId": "look", "gateType": "human-approved", "requiredBy": "stage", "scope": "stage"}
    assert (reply["status"], reply["next"]) == ("waiting", [])
    assert reply["forHuman"] == [f"kata approve look --run {run.id}"]


def test_a_withheld_flavor_gives_way_to_one_that_is_ready(kata):
    run = Trial(kata, work(entry=gate(exists("plan"))))
    run.add_flavor()
    assert run.do("step next")["flavor"] == "other"
    assert run.do("step next", "--flavor", "main")["status"] == "waiting"


def test_work_redone_after_a_refusal_is_recorded_by_following_next(kata):
    schema = {"name": "notes", "schema": {"type": "object"}}
    run = Trial(kata, work(artifacts=[schema], exit=gate({"type": "schema-valid"})))
    for content, code in (([], 3), ({}, 0)):
        reply = run.do("step next")
        kata.write(reply["outputs"][0]["path"], content)
        assert [kata.follow(command).code for command in reply["next"]] == [0, code]
