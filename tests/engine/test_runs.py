import pytest

from support.trial import Trial


def test_status_counts_a_stages_work(kata):
    run = Trial(kata, {"type": "first"}, {"type": "second"}, stages="build,review")
    run.record("notes.md")
    run.decide(0.7)
    run.decide(0.9)
    run.do("step complete")
    status = run.do("run status")
    build, review = status["stages"]
    assert (status["totalDecisions"], status["totalArtifacts"], status["run"]["status"]) == (2, 1, "running")
    assert (build["decisionCount"], build["avgConfidence"], build["hasSynthesis"]) == (2, 0.8, False)
    expected = {"name": "main", "stepCount": 2, "completedSteps": 1, "currentStep": 1, "artifactCount": 1}
    assert {key: build["flavors"][0][key] for key in expected} == expected
    assert (review["status"], review["avgConfidence"]) == ("pending", None)


def test_an_undefined_flavor_is_shown_and_can_be_skipped(kata):
    run = Trial(kata)
    run.select("gone")
    assert run.do("run status")["stages"][0]["flavors"][0]["name"] == "gone"
    assert run.unmet() == ["step-defined"]
    run.do("flavor skip", "--flavor", "gone", "--reason", "Removed")
    assert run.do("stage complete")["status"] == "completed"


def test_a_failed_run_takes_no_more_work(kata):
    run = Trial(kata)
    run.do("run fail", "--reason", "Dead end")
    reply = run.do("step next")
    assert (reply["status"], reply["message"]) == ("failed", "The run has failed: Dead end")
    for command in ("step complete", "stage start", "stage complete", "stage skip --reason x"):
        assert run.refused(command, code=1)["code"] == "run-over"


def test_a_completed_run_cannot_fail(kata):
    run = Trial(kata)
    kata.finish(run.id)
    assert run.refused("run fail", code=1)["code"] == "run-over"


def test_list_follows_the_order_of_the_bets(kata):
    one, two = kata.start("One", "Two")
    kata.json("stage", "start", two)
    rows = kata.json("run", "list", "--cycle", "latest")
    shown = [(row["shortId"], row["betPrompt"], row["status"], row["completedAt"], row["durationMs"]) for row in rows]
    assert shown == [(one[:8], "One", "pending", None, None), (two[:8], "Two", "running", None, None)]


def test_kata_status_shows_first_what_waits_and_the_command_that_clears_it(kata):
    assert kata.json("status")["activeCycle"] is None
    run = Trial(kata)
    run.do("gate set", "--gate-id", "look")
    [waiting] = kata.json("status")["waitingForHuman"]
    text = kata("status").out
    printed = f"kata approve look --run {waiting['runId'][:8]}"
    assert text.index(printed) < text.index("Cycle ")
    assert waiting["command"].startswith(printed)
    assert kata.follow(printed).code == 0
    assert kata.json("status")["waitingForHuman"] == []


@pytest.mark.parametrize(
    ("key", "encoding"), [("pendingGate", "utf-8"), ("pending_gate", "utf-8"), ("pendingGate", "utf-16")]
)
def test_status_shows_a_gate_left_in_a_finished_cycle_however_it_was_saved(kata, key, encoding):
    run = Trial(kata)
    run.do("gate set", "--gate-id", "look")
    kata.json("cooldown", "latest")
    state = kata.dir / f"runs/{run.id}/stages/build/state.json"
    state.write_text(state.read_text().replace("pendingGate", key), encoding=encoding)
    assert [waiting["gateId"] for waiting in kata.json("status")["waitingForHuman"]] == ["look"]
