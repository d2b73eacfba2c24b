import pytest

from kata import Executor, WorkReport
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.schedule import drive_all
from support.cli import git


def test_a_dry_run_writes_nothing(kata, desk, method, commit):
    (run,) = kata.start("Add search")
    commit()
    kata.json("status")  # The first command in a new repository marks the records as ignored.
    before = kata.snapshot()
    plan = kata.json("cycle", "drive", "latest", "--jobs", 2, "--exec", desk.command, "--dry-run")
    assert [(r["branch"], r["stagesLeft"]) for r in plan["runs"]] == [(f"kata/add-search-{run[:8]}", ["build"])]
    assert (kata.snapshot(), desk.calls(run), git(kata.root, "branch")) == (before, [], "* main")


def test_the_executor_and_its_attempts_come_from_the_config(kata, desk, method):
    method({"type": "one"}, execution={"executor": "command", "command": desk.command, "attempts": 2})
    (run,) = kata.start()
    desk.plan(run, {"exit": 1}, {})
    result = kata("run", "drive", run)
    assert (result.code, desk.steps(run)) == (0, ["one", "one"])
    assert "] attempt 2 of 2" in result.err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ((), "No worker was chosen"),
        (("--executor", "nobody"), "Unknown executor 'nobody'"),
        (("--exec", "'open"), "Cannot split"),
        (("--exec", "./missing"), "was not found"),
        (("--exec", "true", "--jobs", 2), "needs a git repository"),
    ],
)
def test_a_drive_that_cannot_work_says_why_and_records_no_gap(kata, method, options, said):
    (run,) = kata.start()
    assert said in kata.error("cycle", "drive", "latest", *options)["message"]
    assert kata.project().gaps.all(run=run) == []


def test_the_usage_that_an_executor_reports_is_recorded_for_failed_attempts_too(kata, method):
    (run,) = kata.start()
    executor = Executor("fails", lambda _: WorkReport(problem="No luck", input_tokens=5, output_tokens=2, cost=0.5))
    drive_all(kata.project(), [run], DriveOptions(executor, [], None, attempts=2, timeout=30))
    usage = kata.project().runs.folder(run).usage()
    assert [(u.input_tokens, u.output_tokens, u.cost, u.step_number) for u in usage] == [(5, 2, 0.5, 1)] * 2


def test_the_drive_ends_when_its_progress_cannot_be_written(kata, method):
    def say(_):
        raise BrokenPipeError

    options = DriveOptions(Executor("idle", lambda _: WorkReport()), [], None, attempts=1, timeout=30, say=say)
    with pytest.raises(BrokenPipeError):
        drive_all(kata.project(), kata.start(), options)
