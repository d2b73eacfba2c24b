import pytest

from support.trial import Trial

TWO = ({"type": "first"}, {"type": "second"})


def test_complete_names_the_step_and_repeating_it_writes_nothing(kata):
    run = Trial(kata, *TWO)
    done = run.do("step complete", "--step", "first")
    assert done.pop("workDir") == str(kata.root)
    assert done == {"runId": run.id, "stage": "build", "flavor": "main", "step": "first", "status": "completed"}
    before = kata.snapshot()
    assert run.do("step complete", "--step", "first") == done
    assert kata.snapshot() == before


@pytest.mark.parametrize("verb", ["start", "complete"])
@pytest.mark.parametrize("force", [[], ["--force", "--reason", "Hurry"]])
def test_a_step_out_of_order_is_blocked(kata, verb, force):
    run = Trial(kata, *TWO)
    assert run.refused(f"step {verb}", "--step", "second", *force)["code"] == "out-of-order"
    assert [step["status"] for step in run.steps] == ["pending", "pending"]


@pytest.mark.parametrize("option", ["--step", "--flavor", "--stage"])
def test_an_unknown_name_is_refused(kata, option):
    assert "absent" in Trial(kata).refused("step complete", option, "absent", code=1)["message"]


def test_a_type_used_twice_is_completed_once_a_call(kata):
    run = Trial(kata, {"type": "work"}, twice=True)
    for expected in (["completed", "pending"], ["completed", "completed"]):
        run.do("step complete", "--step", "work")
        assert [step["status"] for step in run.steps] == expected


def test_parallel_flavors_must_be_named_and_go_in_any_order(kata):
    run = Trial(kata)
    run.add_flavor()
    assert "Give --flavor: main, other" in kata("step", "complete", run.id).err
    assert run.do("step complete", "--flavor", "other")["step"] == "extra"
    assert run.do("step complete")["flavor"] == "main"


def test_sequential_flavors_take_turns(kata):
    run = Trial(kata)
    run.add_flavor("--mode", "sequential")
    assert run.refused("step complete", "--flavor", "other")["code"] == "out-of-order"
    assert run.do("step next", "--flavor", "other")["status"] == "waiting"
    assert [run.do("step complete")["flavor"] for _ in range(2)] == ["main", "other"]


def test_a_selected_step_type_is_a_flavor_of_one_step(kata):
    run = Trial(kata)
    run.select("work")
    assert run.do("run status")["stages"][0]["flavors"][0]["stepCount"] == 1
    assert run.do("step complete")["flavor"] == "work"
    assert run.do("stage complete")["status"] == "completed"
