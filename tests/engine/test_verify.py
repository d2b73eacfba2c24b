import pytest

from support.cli import exists, gate, passes
from support.trial import FORCE, Trial, work


@pytest.mark.parametrize("side", ["entry", "exit"])
def test_verify_follows_the_present_tree_and_stores_nothing(kata, side):
    trial = Trial(kata, work(**{side: gate(passes("cat proof"))}))
    proof = kata.write("proof", "holds")
    trial.do("step complete")
    before = kata.snapshot()
    [check] = trial.do("run verify")["checks"]
    assert (check["stage"], check["flavor"], check["step"], check["status"]) == ("build", "main", "work", "met")

    proof.unlink()
    error = trial.refused("run verify")
    assert (error["code"], [check["facts"]["exitCode"] for check in error["unmet"]]) == ("verify-failed", [1])
    assert "- work: " in error["message"]
    assert kata.snapshot() == before


def test_a_forced_step_fails_with_every_failing_command(kata):
    trial = Trial(kata, work(exit=gate(passes("exit 4"), passes("exit 0"), passes("exit 5"))))
    trial.do("step complete", *FORCE)
    error = trial.refused("run verify")
    assert [check["facts"]["exitCode"] for check in error["checks"]] == [4, 0, 5]
    assert len(error["unmet"]) == 2


@pytest.mark.parametrize(
    "exit_gate",
    [gate(passes("exit 1", verify=False)), gate(passes("exit 1"), required=False), gate(exists("absent"))],
    ids=["opted out", "optional", "no command"],
)
def test_only_required_commands_that_should_still_hold_are_run(kata, exit_gate):
    trial = Trial(kata, work(exit=exit_gate))
    trial.do("step complete", *FORCE)
    assert trial.do("run verify")["checks"] == []


def test_an_unfinished_step_is_not_checked_and_the_reply_says_so(kata):
    trial = Trial(kata, work(exit=gate(passes("exit 1"))))
    result = kata("run", "verify", trial.id)
    assert (result.code, "nothing was checked" in result.out) == (0, True)


def test_deleting_a_definition_is_no_way_to_pass(kata):
    trial = Trial(kata, work(exit=gate(passes("test ! -e broken"))))
    trial.do("step complete")
    (kata.dir / "stages/work.json").unlink()
    kata.write("broken", "")
    assert trial.unmet("run verify") == ["command-passes"]


def test_a_finished_shape_up_run_is_held_to_the_test_command(kata):
    [run] = kata.start()
    assert kata.finish(run)["scope"] == "run"
    assert {check["status"] for check in kata.json("run", "verify", run)["checks"]} == {"met"}
    kata.json("init", "--test-command", "exit 1")
    assert kata.error("run", "verify", run, code=3)["code"] == "verify-failed"
