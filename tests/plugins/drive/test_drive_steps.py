from pathlib import Path

import pytest

from support.cli import HUMAN, exists, gate, passes


def test_a_run_is_driven_in_place_without_git(kata, desk, drive):
    (run,) = kata.start("Add search")
    desk.plan(run, {"write": {"code.txt": "x"}, "leave": {"sketch.md": "A sketch"}}, {"leave": {"notes.md": "Found"}})
    (ending,) = drive(run=run)
    assert (ending["runId"], ending["status"], ending.get("branch")) == (run, "completed", None)
    assert (kata.root / "code.txt").read_text() == "x"
    folder = kata.project().runs.folder(run)
    assert [(a.step, a.logical_name) for a in folder.artifacts()] == [("one", "sketch"), ("two", "notes")]
    assert all(text in folder.synthesis("build").read_text() for text in ("A sketch", "Found"))


def test_the_program_gets_the_prompt_its_place_and_unexpanded_arguments(kata, desk, drive):
    (run,) = kata.start("Add search")
    desk.command += " '$HOME *' ;"
    drive()
    call = desk.calls(run)[0]
    assert (call["argv"], Path(call["cwd"])) == (["$HOME *", ";"], kata.root)
    place = [call["env"][f"KATA_{name}"] for name in ("RUN", "STAGE", "FLAVOR", "STEP", "DIR")]
    assert place == [run, "build", "work", "one", str(kata.dir)]
    assert "Add search" in call["prompt"]
    assert call["env"]["KATA_OUTPUT_DIR"] in call["prompt"]


def test_a_worker_that_exits_non_zero_has_failed_though_the_gates_would_pass(kata, desk, drive):
    (run,) = kata.start()
    desk.plan(run, {"exit": 7, "say": "Out of ideas"})
    (ending,) = drive("--attempts", 2, code=3)
    assert (ending["status"], desk.steps(run)) == ("blocked", ["one", "one"])
    assert "exited 7.\nOut of ideas" in desk.calls(run)[1]["prompt"]
    assert [gap.severity for gap in kata.project().gaps.all(run=run)] == ["high"]
    logs = {log.name: log.read_text().splitlines()[0] for log in (kata.dir / "runs" / run).rglob("*.log")}
    assert logs == {"1.log": "Out of ideas", "2.log": "Out of ideas"}


def test_a_synthesis_artifact_that_never_comes_ends_the_drive(kata, desk, drive):
    (run,) = kata.start()
    desk.plan(run, {"leave": {}})
    (ending,) = drive("--attempts", 2, code=3)
    assert "notes is still missing" in ending["message"]
    assert len(desk.calls(run)) == 4


def test_an_unmet_entry_gate_stops_the_run_before_any_work(kata, desk, method, drive):
    method({"type": "one", "entryGate": gate(exists("design"))})
    (run,) = kata.start()
    (ending,) = drive(code=3)
    assert (ending["status"], desk.calls(run)) == ("blocked", [])
    assert "design" in ending["message"]


def test_a_step_whose_file_is_deleted_is_driven_by_the_runs_plan(kata, desk, method, drive):
    method({"type": "one", "exitGate": gate(passes("touch checked"))})
    (run,) = kata.start()
    kata.json("stage", "start", run)
    (kata.dir / "stages/one.json").unlink()
    drive()
    assert (kata.root / "checked").exists()


def test_a_confidence_gate_stops_the_run_and_the_step_is_not_redone_after_approval(kata, desk, drive):
    (run,) = kata.start()
    desk.plan(run, {"kata": "decision record {run} --type library --selected x --confidence 0.2"}, {})
    (ending,) = drive(code=3)
    assert (ending["status"], desk.steps(run)) == ("waiting", ["one"])
    assert kata.follow(ending["forHuman"][0]).code == 0
    drive()
    assert desk.steps(run) == ["one", "two"]


def test_refused_work_from_an_earlier_drive_uses_up_no_attempt(kata, desk, method, drive):
    method({"type": "one", "exitGate": gate(passes("test -f code.txt"), HUMAN)})
    (run,) = kata.start()
    desk.plan(run, {"write": {"code.txt": "x"}})
    (ending,) = drive(code=3)
    kata.follow(ending["forHuman"][0])
    (kata.root / "code.txt").unlink()
    drive("--attempts", 1)
    assert desk.steps(run) == ["one", "one"]


@pytest.mark.parametrize(("flag", "spent"), [("--budget", "110 of its 100 tokens"), ("--cost-budget", "150 of its")])
def test_no_step_starts_once_the_bet_has_spent_its_share(kata, desk, method, drive, flag, spent):
    method({"type": "one"}, {"type": "two", "entryGate": gate(passes("touch entered"))})
    greedy, frugal = kata.start("Greedy", "Frugal")
    kata.json("cycle", "update", "latest", flag, 1000)
    desk.plan(greedy, {"kata": "usage record {run} --input-tokens 100 --output-tokens 10 --cost 150"}, {})
    (ending,) = drive(run=greedy, code=3)
    assert (ending["status"], desk.steps(greedy)) == ("over-budget", ["one"])
    assert not (kata.root / "entered").exists()
    assert spent in ending["message"]
    assert [ending["status"] for ending in drive(code=3)] == ["over-budget", "completed"]
    assert kata.follow(ending["message"].split("`")[1].replace("PERCENT", "50")).code == 0
    drive()
    assert desk.steps(greedy) == desk.steps(frugal) == ["one", "two"]


def test_the_command_for_a_workers_question_has_a_place_for_the_answer(kata, desk, method):
    [run] = kata.start()
    desk.plan(run, {"kata": "ask {run} Which?"})
    result = kata("run", "drive", run, "--exec", desk.command)
    [question] = kata.project().gates.pending(run=run)
    assert (
        f"To go on: kata approve {question.gate_id} --run {question.run_id[:8]} --note ANSWER\n"
        in result.out + result.err
    )
