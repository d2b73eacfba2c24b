"""The first page starts, stops and resumes work, and an answer has its run go on."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from kata_plugins.overview.api import ask_driver, doing, is_stopped, standing_of
from kata_plugins.ui.site import ACTIONS
from support.cli import gate, git, passes
from support.fleet import TEMPORAL, Fleet, Temporal
from support.goal import GOAL, GoalTeam, plan_of
from support.ui import Server

_PATIENCE = 90


@pytest.fixture
def configured(kata, desk, method, commit):
    """The project is under git, and its config names the stand-in worker."""
    method({"type": "one"}, execution={"command": desk.command})
    commit()


def until(look):
    deadline = time.monotonic() + _PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def await_kind(kata, run, kind):
    until(lambda: standing_of(kata.project(), run).kind == kind)


def press(ui, form, status=200, **typed):
    reply = ui.request("/", ui.form("/", form) | typed)
    assert reply.status == status, reply.text
    return reply.text


def drivers(ui):
    return [one for one in psutil.Process(ui.pid).children() if "--watch" in one.cmdline()]


def program(folder, name, script):
    """Put a program in a folder, and return an environment whose PATH has that folder and the system's only."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}:/usr/bin:/bin"}


def test_every_action_is_refused_with_no_token_or_from_another_origin(kata, configured, ui):
    [run] = kata.start()
    kata.json("ask", run, "Red or blue?")
    cycle = kata.project().cycles.get("latest").id
    form, before = ui.form("/", "approve") | {"text": "Red", "cycle": cycle, "worker": "config"}, kata.snapshot()
    for action in ACTIONS:
        for path in ("/", f"/runs/{run}", "/cycles", f"/cycles/{cycle}", "/proposals"):
            assert ui.request(path, form | {"do": action}, Cookie=None).status == 401
            for origin in (None, "null", "http://example.invalid"):
                assert ui.request(path, form | {"do": action}, Origin=origin).status == 403
    assert kata.snapshot() == before
    assert not drivers(ui)


def test_a_repository_is_set_up_and_a_task_is_merged_from_the_page(bare, tmp_path_factory):
    bare.write("Makefile", "test:\n\ttrue\n")
    git(bare.root, "init", "-b", "main")
    git(bare.root, "add", "--all")
    git(bare.root, "commit", "-m", "Start")
    folder = tmp_path_factory.mktemp("bin")
    program(folder, "work", 'echo Hello > README.md; echo Done > "$KATA_OUTPUT_DIR/summary.md"')
    with Server(bare.argv(), bare.root) as ui:
        assert "make test" in ui.text("/")
        assert ui.request("/", {"do": "start", "text": "Greet"}).status == 409
        assert not bare.dir.exists()
        press(ui, "set-up")
        config = bare.read(".kata/config.json")
        assert config["project"]["testCommand"] == "make test"
        bare.write(".kata/config.json", config | {"execution": {"command": str(folder / "work")}})
        bare.write("Makefile", "test:\n\ttrue\n\n")

        assert "uncommitted changes: Makefile" in press(ui, "start", text="--help the reader", worker="config")
        [bet] = bare.project().cycles.get("latest").bets
        assert bet.description == "--help the reader"
        await_kind(bare, bet.run_id, "land")
        press(ui, "land")
        until(lambda: "Lately merged" in ui.text("/"))
    assert git(bare.root, "show", "main:README.md") == "Hello"


def test_stop_ends_a_check_which_is_run_again_after_resume(kata, desk, method, commit, ui, tmp_path_factory):
    mark = tmp_path_factory.mktemp("check") / "started"
    check = passes(f"test ! -e a.txt || test -e {mark} || {{ touch {mark}; sleep 600; }}")
    method({"type": "one", "exitGate": gate(check)}, execution={"command": desk.command})
    commit()
    [run] = kata.start()
    desk.plan(run, {"write": {"a.txt": "a"}})
    press(ui, "resume")
    until(mark.exists)
    assert "Stopped" in press(ui, "stop")
    press(ui, "resume")
    await_kind(kata, run, "land")
    assert len(desk.calls(run)) == 1


def test_a_goal_is_planned_and_its_approval_has_the_bets_merged(bare, tmp_path_factory):
    team = GoalTeam(bare, tmp_path_factory.mktemp("team") / "desk")
    team.script(plans=[plan_of(("cart", ""))])
    team.configure(execution={"command": team.worker})
    team.commit()
    with Server(bare.argv(), bare.root) as ui:
        press(ui, "start", text=GOAL, **{"as": "goal"})
        assert "under way already" in press(ui, "start", 409, text=GOAL, **{"as": "goal"})
        until(lambda: team.plan_gate and 'id="approve' in ui.text("/"))
        assert "merged into main without asking you again" in ui.text("/")
        press(ui, "approve")
        until((bare.root / "cart.py").exists)


@pytest.mark.parametrize("whole", [False, True])
def test_a_goal_that_was_approved_at_a_terminal_is_not_merged_by_the_page(bare, tmp_path_factory, whole):
    team = GoalTeam(bare, tmp_path_factory.mktemp("team") / "desk")
    team.script(plans=[plan_of(("cart", ""))])
    team.configure(execution={"command": team.worker})
    team.commit()
    bare("plan", GOAL, "--exec", team.worker)
    [gate] = bare.project().gates.pending()
    bare.json("approve", gate.gate_id, "--run", gate.run_id)
    cycle = bare.project().cycles.get("latest")
    run = cycle.bets[1].run_id
    with Server(bare.argv(), bare.root) as ui:
        page, form = (f"/cycles/{cycle.id}", "start-cycle") if whole else ("/", f"resume-{run}")
        assert ui.request(page, ui.form(page, form)).status == 200
        assert not any("--land" in driver.cmdline() for driver in drivers(ui))
        await_kind(bare, run, "land")
    assert not (bare.root / "cart.py").exists()


def test_only_listed_workers_are_taken_and_the_choice_is_remembered(kata, commit, tmp_path_factory):
    commit()
    folder = tmp_path_factory.mktemp("bin")
    for name in ("codex", "pi"):
        env = program(folder, name, f"touch {folder}/started; echo Out of order; exit 1")
    with Server(kata.argv(), kata.root, env) as ui:
        assert "<option disabled>gemini (not installed)" in ui.text("/")
        for worker in ("gemini", "command", "config", "pi --exec=true"):
            press(ui, "start", 409, text="Greet", worker=worker)
        assert "Say what is to be done" in press(ui, "start", 409, text=" ")
        assert not (folder / "started").exists()
        assert not kata.project().cycles.all()
        press(ui, "start", text="Greet", worker="pi")
        until((folder / "started").exists)
    with Server(kata.argv(), kata.root, env) as ui:
        assert '<option value="pi" selected>' in ui.text("/")


def test_the_page_says_why_a_driver_ended_at_once(kata, method, commit, ui):
    method({"type": "one"}, execution={"command": "no-such-program"})
    refusal = press(ui, "start", 409, text="Greet")
    assert "needs a git repository with a commit" in refusal
    assert "--in-place" not in refusal
    commit()
    press(ui, "start", text="Greet")
    until(lambda: "no-such-program" in ui.text("/"))
    assert ui.form("/", "resume")


def test_an_answer_goes_on_after_the_terminal_drive_has_ended_and_starts_one_driver(kata, desk, drive, commit, ui):
    commit()
    [run] = kata.start()
    desk.plan(run, {"kata": "ask {run} First?"}, {"kata": "ask {run} Second?"}, {"write": {"a.txt": "a"}})
    drive("--worktree", run=run, code=3)
    ui.text("/")
    assert not drivers(ui)
    press(ui, "approve", text="Red")
    [driver] = drivers(ui)
    until(lambda: "Second?" in ui.text("/") and standing_of(kata.project(), run).kind == "gate")
    press(ui, "approve", text="Blue")
    assert set(drivers(ui)) <= {driver}
    await_kind(kata, run, "land")


def test_an_answer_starts_no_driver_for_a_run_that_is_done_by_hand(kata, configured, ui):
    [run] = kata.start()
    kata.json("stage", "start", run)
    kata.json("ask", run, "Red or blue?")
    press(ui, "approve", text="Red")
    assert not drivers(ui)
    assert standing_of(kata.project(), run).kind == "by-hand"


def test_an_answer_starts_no_local_worker_on_a_run_of_the_fleet(kata, configured, ui):
    [run] = kata.start()
    with doing(kata.project(), run, "fleet"):
        kata.json("ask", run, "Red or blue?")
    press(ui, "approve", text="Red")
    assert not drivers(ui)
    assert "--fleet</code>" in ui.text("/")


@pytest.mark.skipif(not TEMPORAL, reason="Temporal's CLI is not on PATH, so the fleet was not tested")
@pytest.mark.parametrize(("action", "kind"), [("stop", "idle"), ("give-up", "failed")])
def test_stopping_or_giving_up_ends_a_worker_of_the_fleet(kata, method, desk, ui, tmp_path, action, kind):
    [run] = kata.start()
    desk.plan(run, {"hold": True})
    with Temporal(tmp_path) as temporal, Fleet(kata.root, tmp_path, temporal.address) as fleet, desk:
        fleet.worker("a", desk.command)
        drive = fleet.drive()
        desk.await_hold()
        press(ui, action)
        desk.await_death()
        drive.finish(3)
    assert (standing_of(kata.project(), run).kind, kata.project().loans.all()) == (kind, [])
    assert not is_stopped(kata.project(), run)


def test_a_run_that_waits_for_the_fleet_is_not_said_to_be_stopped(kata, configured, ui):
    [run] = kata.start()
    with doing(kata.project(), run, "fleet"):
        assert f'id="stop-{run}"' not in ui.text("/")
        assert ui.request("/", {"do": "stop", "run": run}).status == 409


def test_a_slow_action_holds_up_no_action_on_another_run(kata, configured, ui):
    slow, other = kata.start("Slow", "Other")
    with ThreadPoolExecutor() as pool, doing(kata.project(), slow, "step"):
        stopping = pool.submit(press, ui, f"stop-{slow}")
        until(lambda: is_stopped(kata.project(), slow))
        press(ui, f"give-up-{other}")
        assert not stopping.done()


def test_stop_holds_one_run_of_a_terminals_drive_until_resume(kata, desk, configured, ui):
    first, second = kata.start("First", "Second")
    desk.plan(first, {"write": {"a.txt": "a"}, "exit": 1}, {"hold": True}, {"write": {"c.txt": "c"}})
    desk.plan(second, {"write": {"b.txt": "b"}})
    command = [*kata.argv(), "cycle", "drive", "latest", "--watch", "--attempts", "2"]
    with desk, subprocess.Popen(command, cwd=kata.root) as terminal:
        try:
            until(lambda: len(desk.calls(first)) == 2)
            desk.await_hold()
            assert "Stopped" in press(ui, f"stop-{first}")
            desk.await_death()
            await_kind(kata, second, "land")
            assert (standing_of(kata.project(), first).kind, len(desk.calls(first))) == ("idle", 2)
            press(ui, f"resume-{first}")
            assert not drivers(ui)
            assert terminal.wait(_PATIENCE) == 0
        finally:
            terminal.kill()
    branch = kata.project().runs.get(first).branch
    assert git(kata.root, "diff", "--name-only", "main", branch).split() == ["a.txt", "c.txt"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_ending_the_server_leaves_no_worker_and_the_run_can_be_resumed(kata, desk, configured, ending):
    [run] = kata.start()
    desk.plan(run, {"hold": True}, {"write": {"a.txt": "a"}})
    with desk, Server(kata.argv(), kata.root) as ui:
        press(ui, "resume")
        until(lambda: desk.calls(run))
        desk.await_hold()
        os.kill(ui.pid, ending)
        desk.await_death()
        await_kind(kata, run, "idle")
    with Server(kata.argv(), kata.root) as ui:
        assert not drivers(ui)
        press(ui, "resume")
        await_kind(kata, run, "land")


def test_a_working_run_and_a_finished_one_are_given_up(kata, desk, configured, ui):
    working, finished = kata.start("Working", "Finished")
    desk.plan(working, {"hold": True})
    desk.plan(finished, {"write": {"a.txt": "a"}})
    with desk:
        press(ui, f"resume-{working}")
        press(ui, f"resume-{finished}")
        desk.await_hold()
        press(ui, f"give-up-{working}", text="Not needed")
        desk.await_death()
    await_kind(kata, finished, "land")
    press(ui, f"give-up-{finished}")
    assert [standing_of(kata.project(), run).kind for run in (working, finished)] == ["failed", "abandoned"]
    until(lambda: not drivers(ui))
    assert "Nothing waits for you" in ui.text("/")


def test_a_run_that_is_being_merged_is_not_given_up(kata, desk, drive, commit, ui):
    commit()
    [run] = kata.start()
    desk.plan(run, {"write": {"a.txt": "a"}})
    drive("--worktree", run=run)
    form = ui.form("/", f"give-up-{run}")
    press(ui, "land")
    assert ui.request("/", form).status == 409
    await_kind(kata, run, "merged")
    assert kata.project().cycles.get("latest").bets[0].outcome != "abandoned"


def test_a_drive_of_the_cycle_leaves_a_run_stopped_and_a_drive_of_the_run_resumes_it(kata, desk, drive):
    stopped, failed = kata.start("Stopped", "Failed")
    for run in (stopped, failed):
        ask_driver(kata.project(), run, "stop")
    kata.project().runs.fail(failed, reason="Not needed")
    first, second = drive(code=3)
    assert (first["status"], second["status"], desk.calls(stopped)) == ("waiting", "failed", [])
    assert kata.follow(first["forHuman"][0]).code == 0
    assert kata.project().runs.get(stopped).status == "completed"
