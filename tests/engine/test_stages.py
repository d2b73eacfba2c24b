import pytest

from kata import hookimpl
from support.trial import Trial


def test_start_without_a_flavor_takes_the_default_and_a_repeat_changes_nothing(kata):
    [run] = kata.start(stages="plan,build")
    started = kata.json("stage", "start", run)
    default = kata.read(".kata/config.json")["flavors"]["default"]["plan"]
    assert (started["stage"], started["status"], started["selectedFlavors"]) == ("plan", "running", [default])
    before = kata.snapshot()
    assert kata.json("stage", "start", run) == started
    assert kata.snapshot() == before


def test_the_selection_hook_chooses_the_flavors(kata):
    class Choose:
        @hookimpl
        def kata_select_flavors(self, context):
            return ["mine"]

    kata.define("mine", {"type": "work"})
    [run] = kata.start()
    assert kata.project(choose=Choose()).stages.start(run).selected_flavors == ["mine"]


def test_starting_again_adds_flavors_and_keeps_progress(kata):
    run = Trial(kata)
    run.do("step complete")
    assert run.add_flavor("--flavor", "main")["selectedFlavors"] == ["main", "other"]
    assert run.steps[0]["status"] == "completed"


@pytest.mark.parametrize(("args", "code"), [(["--flavor", "absent"], 1), (["--stage", "review"], 3)])
def test_a_refused_start_writes_nothing(kata, args, code):
    [run] = kata.start(stages="build,review")
    before = kata.snapshot()
    kata.error("stage", "start", run, *args, code=code)
    assert kata.snapshot() == before


def test_complete_needs_every_flavor_finished_and_its_synthesis_artifact(kata):
    run = Trial(kata, stages="build,review")
    assert [c["detail"] for c in run.refused("stage complete")["unmet"]] == [
        "Flavor main is not finished.",
        "Flavor main has not recorded its synthesis artifact, notes.",
    ]
    run.do("step complete")
    assert "notes" in run.refused("stage complete", "--synthesis", kata.write("sum.md", "Sum"))["message"]
    run.record("notes.md")
    done = run.do("stage complete")
    assert (done["stage"], done["status"], done["nextStage"]) == ("build", "completed", "review")
    assert "not been started" in run.refused("stage complete")["message"]


def test_a_synthesis_serves_only_the_flavor_it_was_recorded_for(kata):
    run = Trial(kata)
    run.add_flavor()
    for flavor in ("main", "other"):
        run.do("step complete", "--flavor", flavor)
    run.record("sum.md", "One", "--type", "synthesis", "--flavor", "main")
    assert [c["detail"].split()[1] for c in run.refused("stage complete")["unmet"]] == ["other"]
    run.record("sum.md", "Two", "--type", "synthesis", "--flavor", "other")
    assert run.do("stage complete")["nextStage"] is None
    assert run.do("run status")["run"]["status"] == "completed"


@pytest.mark.parametrize("in_place", [True, False])
def test_complete_keeps_the_synthesis_and_hands_it_to_later_stages(kata, in_place):
    run = Trial(kata, stages="build,review")
    run.record("notes.md")
    run.do("step complete")
    kept = f"{run.path}/stages/build/synthesis.md"
    written = kata.write(kept if in_place else "sum.md", "The sum.")
    run.do("stage complete", *([] if in_place else ["--synthesis", written]))
    assert run.stage["synthesisArtifact"] == "stages/build/synthesis.md"
    assert (kata.root / kept).read_text() == "The sum."
    kata.define("look", {"type": "look"}, stage="review")
    run.do("stage start", "--flavor", "look")
    assert run.do("step next")["priorStageSyntheses"] == [{"stage": "build", "filePath": str(kata.root / kept)}]


@pytest.mark.parametrize("noun", ["flavor", "stage"])
def test_a_skip_needs_a_reason_and_is_one_recorded_bypass(kata, noun):
    run = Trial(kata)
    assert "needs a reason" in kata(noun, "skip", run.id, "--reason", " ").err
    for _ in range(2):
        assert run.do(f"{noun} skip", "--reason", "Not needed")["status"] == "skipped"
    assert run.bypasses == [(f"{noun}-skip", "Not needed")]
    assert run.do("step next")["status"] == {"flavor": "complete", "stage": "failed"}[noun]


@pytest.mark.parametrize("noun", ["flavor", "stage"])
def test_config_can_forbid_skipping(kata, noun):
    run = Trial(kata)
    run.configure(gates={"allowSkip": False})
    assert run.refused(f"{noun} skip", "--reason", "No", code=1)["code"] == "skip-disabled"


def test_a_stage_skipped_ahead_of_time_is_passed_over(kata):
    run = Trial(kata, stages="build,plan,review")
    run.do("stage skip", "--stage", "plan", "--reason", "Small")
    assert run.do("step next")["stage"] == "build"
    assert run.do("stage skip", "--reason", "Done by hand")["nextStage"] == "review"
    assert run.do("step next")["stage"] == "review"
