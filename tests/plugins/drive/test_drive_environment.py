"""A failure of the environment uses no attempt and records no gap."""

import pytest
from done.team import Team

from kata import Executor, WorkReport
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.schedule import drive_all


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "team")


def drive(team, reports, *, builds=True, **options):
    """Drive three bets with a worker that gives these reports, and after them no problem."""
    runs, starts, said = team.kata.start("A", "B", "C"), [], []

    def work(assignment):
        starts.append(assignment.attempt)
        (assignment.output_dir / "change-notes.md").write_text("Notes.")
        if builds:
            (assignment.project.work_dir / "code.txt").write_text(str(starts))
        return reports.pop(0) if reports else WorkReport()

    given = DriveOptions(Executor("stand-in", work), [], None, attempts=1, timeout=60, say=said.append, **options)
    results = drive_all(team.kata.project().acting_as("driver"), runs, given)
    assert team.kata.json("gap", "list") == []
    return results, starts, "\n".join(said)


def test_at_a_cap_the_drive_waits_for_the_reset_and_says_so(team):
    results, starts, said = drive(team, [WorkReport(problem="The usage cap is reached.", retry_after=1)])
    assert ([result.status for result in results], starts) == (["completed"] * 3, [1] * 4)
    assert "waiting 0:00:01" in said


@pytest.mark.parametrize(("reset", "max_wait"), [(7 * 3600, 6 * 3600), (0, 0)])
def test_a_cap_that_outlasts_the_wait_stops_every_run_after_one_start(team, reset, max_wait):
    results, starts, _ = drive(team, [WorkReport(problem="The cap is reached.", retry_after=reset)], max_wait=max_wait)
    assert ([result.status for result in results], len(starts)) == (["waiting"] * 3, 1)
    assert all("The cap is reached" in result.message for result in results)


def test_a_limit_with_no_stated_reset_is_waited_for_no_longer_than_allowed(team):
    results, starts, _ = drive(team, [WorkReport(problem="Slow down.", retry_after=0)] * 9, max_wait=0.3)
    assert (results[0].status, len(starts)) == ("waiting", 2)


def test_a_refused_key_stops_every_run_after_one_start(team):
    results, starts, _ = drive(team, [WorkReport(problem="The API key was refused.", fatal=True)])
    assert ([result.status for result in results], len(starts)) == (["error"] * 3, 1)
    assert all("API key" in result.message for result in results)


@pytest.mark.parametrize(("builds", "status"), [(False, "error"), (True, "completed")])
def test_denials_stop_a_build_only_if_it_changed_nothing(team, builds, status):
    [first, *_], _, _ = drive(team, [WorkReport(denials=["Edit code.txt"])], builds=builds)
    assert first.status == status
    assert ("Edit code.txt" in first.message) is not builds


@pytest.mark.parametrize(("command", "starts"), [("no-such-program --all", 0), ("true && no-such-program", 1)])
def test_a_gate_command_that_cannot_start_stops_the_drive(team, command, starts):
    team.configure("project", testCommand=command)
    results, started, _ = drive(team, [], in_place=True)
    assert ([result.status for result in results], len(started)) == (["error"] * 3, starts)
    assert "no-such-program" in results[0].message


def test_the_gap_of_a_blocked_step_is_resolved_when_it_passes(team):
    team.start()
    team.drive("touch broken", "--attempts", 1)
    [gap] = team.kata.json("gap", "list")
    assert "resolvedAt" not in gap
    team.drive("rm broken")
    [gap] = team.kata.json("gap", "list")
    assert gap["resolvedAt"]


def test_a_stage_may_have_a_worker_of_its_own(team):
    worker = team.worker(f'echo "$KATA_STAGE $1" >> {team.desk}/who')
    team.configure("execution", command=f"{worker} usual", stages={"review": {"command": f"{worker} reviewer"}})
    team.start("build,review")
    team.do("run drive")
    assert (team.desk / "who").read_text() == "build usual\nreview reviewer\n"
