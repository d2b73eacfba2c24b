"""A drive on a real Temporal server, with workers in clones of their own."""

import json
import shlex
import signal
import subprocess

import pytest

from kata import grant_trust
from kata_plugins.overview.api import standing_of
from kata_plugins.sandbox.api import sandbox_of
from support.cli import HUMAN, gate, git, passes
from support.fleet import TEMPORAL, Fleet, Temporal, free_port, wait_until
from support.sandbox import home  # noqa: F401

pytestmark = pytest.mark.skipif(not TEMPORAL, reason="Temporal's CLI is not on PATH, so the fleet was not tested")

ONE, TWO = {"write": {"one.txt": "1"}}, {"write": {"two.txt": "2"}}


@pytest.fixture(scope="module")
def temporal(tmp_path_factory):
    with Temporal(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture
def fleet(kata, method, temporal, tmp_path):
    with Fleet(kata.root, tmp_path, temporal.address) as fleet:
        yield fleet


def completions(kata, run):
    """Each step that is recorded as completed, with the clone in which that happened."""
    events = kata.project().runs.events(run)
    return [(event.step, event.worker.split("/")[1]) for event in events if event.type == "step-completed"]


def is_sound(kata):
    faults = [line for line in kata("doctor").out.splitlines() if "/runs/" in line or "/cycles/" in line]
    return kata.project().loans.all() == [] and faults == []


def test_a_lent_run_is_working_only_while_its_drive_lives(kata, fleet, desk):
    [run] = kata.start()
    desk.plan(run, {"hold": True}, {})
    with desk:
        fleet.worker("a", desk.command)
        drive = fleet.drive()
        wait_until(lambda: desk.calls(run))
        assert standing_of(kata.project(), run).text.startswith("A worker of the fleet is on ")
        drive.kill()
        drive.wait()
        found = standing_of(kata.project(), run)
    assert (found.kind, found.is_driven, found.command.split()[-1]) == ("idle", False, "--fleet")


def test_a_cycle_comes_back_as_if_driven_here_and_lands(kata, fleet, desk, method):
    method({"type": "one", "exitGate": gate(passes("test -e one.txt"))}, {"type": "two"})
    kata.json("cycle", "new")
    kata.json("cycle", "add-bet", "latest", "First", "--stages", "build")
    kata.json("cycle", "add-bet", "latest", "Second", "--stages", "build", "--after", "First")
    first, second = (run["runId"] for run in kata.json("cycle", "start", "latest")["runs"])
    decide = "decision record {run} --type library --selected sqlite"
    desk.plan(first, {"say": "Forgot it"}, ONE | {"kata": decide}, TWO)
    desk.plan(second, {"write": {"three.txt": "3"}})
    version, secret = kata.project().method.version(), {"TEMPORAL_GRPC_META_KEY": "s3cret"}
    spy = shlex.join(["sh", "-c", f'test -e .env -a -z "$TEMPORAL_GRPC_META_KEY" && exec {desk.command}'])
    worker = fleet.worker("a", spy, "--jobs", 2, "--setup", "echo set-up > .env", env=secret)

    results = json.loads(fleet.drive().finish())["runs"]

    assert [result["status"] for result in results] == ["completed", "completed"]
    assert git(kata.root, "for-each-ref", "refs/kata/kept") == ""
    assert completions(kata, first) == [("one", "a"), ("two", "a")]
    assert "exited 1" in desk.calls(first)[1]["prompt"]
    assert str(kata.root) not in desk.calls(first)[0]["cwd"]
    status, folder = kata.project().runs.status(first), kata.dir / "runs" / first
    assert (status.total_decisions, status.run.method_version) == (1, version)
    assert "Forgot it" in (folder / "attempts/build/work/1/1.log").read_text()
    assert "+2" in kata.json("run", "diff", first)["patch"]
    assert is_sound(kata)
    assert git(fleet.remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    wait_until(lambda: len(git(worker.folder, "worktree", "list").splitlines()) == 1)

    kata.json("cycle", "land", "latest")
    assert git(kata.root, "ls-files").split() == ["README", "one.txt", "three.txt", "two.txt"]
    assert [bet["outcome"] for bet in kata.json("cooldown", "latest")["report"]["bets"]] == ["complete"] * 2
    worker.terminate()
    worker.finish()


def test_a_waiting_run_holds_no_worker_and_an_answer_resumes_it_on_another(kata, fleet, desk, method):
    method({"type": "one", "exitGate": gate(HUMAN)}, {"type": "two"})
    [run] = kata.start()
    desk.plan(run, ONE, {"write": {"one.txt": "better"}}, TWO)
    first, coordinator = fleet.worker("a", desk.command), fleet.drive()
    [waiting] = wait_until(lambda: "waits for a person" in coordinator.said and kata.json("gate", "list"))
    wait_until(lambda: kata.json("fleet", "status", "--address", fleet.address)["jobs"] == [])
    first.terminate()
    first.finish()

    fleet.worker("b", desk.command)
    kata.json("reject", waiting["gateId"], "--reason", "Do better")
    wait_until(lambda: coordinator.said.count("waits for a person") == 2)
    assert "+better" in kata.json("run", "diff", run)["patch"]
    assert kata.json("approve", waiting["gateId"])[0]["tree"]
    coordinator.finish()

    assert "Do better" in desk.calls(run)[1]["prompt"]
    assert completions(kata, run) == [("one", "b"), ("two", "b")]
    assert kata.json("run", "land", run)["commit"]


def test_with_no_time_to_wait_it_stops_at_a_gate_as_a_local_drive_does(kata, fleet, desk):
    [run] = kata.start()
    desk.plan(run, ONE | {"kata": "ask {run} Which?"}, {})
    fleet.worker("a", desk.command)
    error = json.loads(fleet.drive("--max-wait", 0).finish(3))["error"]
    assert "+1" in kata.json("run", "diff", run)["patch"]
    assert error["forHuman"][0].endswith(" --note ANSWER")
    assert kata.follow(error["forHuman"][0].replace("ANSWER", "Yes")).code == 0
    kata.json("run", "drive", run, "--exec", desk.command)
    assert kata.json("run", "land", run)["commit"]
    assert (kata.root / "one.txt").exists()


def test_a_killed_worker_costs_only_the_step_in_hand(kata, fleet, desk):
    [run] = kata.start()
    desk.plan(run, ONE, {"hold": True}, TWO)
    with desk:
        doomed, coordinator = fleet.worker("a", desk.command), fleet.drive()
        desk.await_hold()
        [job] = kata.json("fleet", "status", "--address", fleet.address)["jobs"]
        assert (job["runId"], job["status"], job["worker"].split("/")[1]) == (run, "held", "a")
        doomed.kill()
        desk.await_death()
        fleet.worker("b", desk.command)
        coordinator.finish()
    assert desk.steps(run) == ["one", "two", "two"]
    assert completions(kata, run) == [("one", "a"), ("two", "b")]
    assert is_sound(kata)


def test_a_paused_worker_that_comes_back_cannot_overwrite_its_successor(kata, fleet, desk):
    [run] = kata.start()
    desk.plan(run, ONE, {"hold": True, "write": {"two.txt": "stale"}}, TWO)
    with desk:
        sleeper, coordinator = fleet.worker("a", desk.command), fleet.drive()
        desk.await_hold()
        sleeper.send_signal(signal.SIGSTOP)
        coordinator.kill()  # So that the job's ref is still there when the sleeper pushes.
        fleet.worker("b", desk.command).await_words("completed\n")
        desk.release()
        sleeper.send_signal(signal.SIGCONT)
        sleeper.await_words("another worker has it now")
    fleet.drive().finish()
    assert completions(kata, run) == [("one", "a"), ("two", "b")]
    assert "stale" not in kata.json("run", "diff", run)["patch"]
    assert is_sound(kata)


def test_a_killed_coordinator_loses_nothing_and_writes_are_refused_meanwhile(kata, fleet, desk):
    [run] = kata.start()
    desk.plan(run, ONE, TWO | {"hold": True})
    with desk:
        worker, coordinator = fleet.worker("a", desk.command), fleet.drive()
        desk.await_hold()
        wait_until(lambda: completions(kata, run))
        coordinator.kill()
        coordinator.wait()
        assert kata.error("ask", run, "Why?", code=3)["code"] == "lent"
        assert "fleet cancel" in kata.error("run", "drive", run, "--exec", "true")["message"]
        assert "It is out with the fleet." in kata.json("run", "status", run)["notices"]
        (kata.project().runs.work_dir(run) / "mine.txt").write_text("An edit by hand")
    worker.await_words("] completed\n")
    again = fleet.drive()
    again.finish()
    assert desk.steps(run) == ["one", "two"]
    assert completions(kata, run) == [("one", "a"), ("two", "a")]
    kept = git(kata.root, "for-each-ref", "--format=%(refname)", "refs/kata/kept")
    assert kept in again.said
    assert git(kata.root, "show", f"{kept}:mine.txt") == "An edit by hand"
    assert is_sound(kata)


@pytest.mark.parametrize("keeps_its_database", [True, False])
def test_a_drive_outlives_a_restart_of_the_server(kata, method, desk, tmp_path, keeps_its_database):
    [run] = kata.start()
    desk.plan(run, ONE, TWO | {"hold": True}, TWO)
    with Temporal(tmp_path) as server, Fleet(kata.root, tmp_path, server.address) as fleet:
        with desk:
            fleet.worker("a", desk.command)
            coordinator = fleet.drive()
            desk.await_hold()
            server.kill()
            coordinator.await_words("Kata keeps trying")
            for file in () if keeps_its_database else tmp_path.glob("temporal.db*"):
                file.unlink()
            server.start()
            if not keeps_its_database:
                coordinator.await_words("sent out again")
        coordinator.finish()
    assert desk.steps(run).count("one") == 1
    assert completions(kata, run) == [("one", "a"), ("two", "a")]


def test_cancelling_stops_the_agent_and_the_drive_and_keeps_the_finished_steps(kata, fleet, desk):
    runs = kata.start("One", "Another")
    for run in runs:
        desk.plan(run, ONE, {"hold": True})
    with desk:
        fleet.worker("a", desk.command)
        coordinator = fleet.drive("--jobs", 1)
        desk.await_hold()
        reply = kata.json("fleet", "cancel", "--address", fleet.address)
        desk.await_death()
    assert "It was cancelled" in coordinator.finish(3)
    [sent] = [run for run in runs if desk.calls(run)]
    assert reply == {"runIds": [sent], "replayCount": 0}
    assert completions(kata, sent) == [("one", "a")]
    assert is_sound(kata)


def test_a_run_can_be_taken_back_with_neither_server_nor_remote(kata, fleet, desk):
    [run] = kata.start()
    desk.plan(run, {"hold": True})
    with desk:
        fleet.worker("a", desk.command)
        coordinator = fleet.drive()
        desk.await_hold()
        coordinator.kill()
        fleet.remote.rename(fleet.remote.with_name("gone"))
        assert kata.json("fleet", "cancel", run, "--address", f"127.0.0.1:{free_port()}")["runIds"] == [run]
    kata.json("ask", run, "Why?")


def test_a_run_that_is_out_keeps_its_plan_until_a_person_takes_it_back_and_replaces_that(kata, fleet, desk, method):
    [run] = kata.start()
    desk.plan(run, ONE, {"hold": True}, {})
    plan = kata.project().runs.plan(run)
    with desk:
        fleet.worker("a", desk.command)
        coordinator = fleet.drive()
        desk.await_hold()
        # A coordinator that gets the first step after the edit would send the run out again.
        coordinator.await_words("/two")
        method({"type": "one"}, {"type": "two", "exitGate": gate(HUMAN)})
        assert kata.error("run", "replan", run, code=3)["code"] == "lent"
        kata.json("fleet", "cancel", run, "--address", fleet.address)
        desk.await_death()
    coordinator.finish(3)
    assert kata.project().runs.plan(run) == plan
    kata.json("run", "replan", run)
    assert "approve build.work.2.exit" in fleet.drive("--max-wait", 0).finish(3)


def test_refused_work_costs_only_its_own_step_and_no_spending_is_forgotten(kata, fleet, desk, method):
    method({"type": "one"}, {"type": "two"}, gates={"agentBypass": True})
    [run] = kata.start()
    spend = {"kata": "usage record {run} --input-tokens 10 --output-tokens 0"}
    desk.plan(run, ONE | spend | {"hold": True}, {"kata": spend["kata"] + " && flavor skip {run} --reason Dull"})
    with desk:
        worker, coordinator = fleet.worker("a", desk.command), fleet.drive()
        desk.await_hold()
        coordinator.kill()
    worker.await_words("] completed\n")
    kata.project().configure({"gates": {"agentBypass": False}})
    assert "allows only a person" in fleet.drive().finish(1)
    assert completions(kata, run) == [("one", "a")]
    assert len(list(kata.project().runs.folder(run).usage())) == 2
    assert is_sound(kata)


def test_no_record_is_stored_whose_code_could_not_be(kata, fleet, desk):
    [run] = kata.start()
    desk.plan(run, ONE | {"hold": True}, TWO)
    with desk:
        fleet.worker("a", desk.command)
        coordinator = fleet.drive()
        desk.await_hold()
        lock = kata.write(f".git/worktrees/{run[:8]}/index.lock", "")
    assert "index.lock" in coordinator.finish(1)
    assert completions(kata, run) == []
    lock.unlink()
    fleet.drive().finish()
    assert desk.steps(run) == ["one", "two"]


def test_a_remote_that_refuses_pushes_ends_the_drive(kata, fleet, desk):
    kata.start()
    git(fleet.remote, "config", "receive.hideRefs", "refs/kata")
    fleet.worker("a", desk.command)
    assert "remote rejected" in fleet.drive().finish(1)
    assert is_sound(kata)


def test_a_conflict_at_landing_goes_back_to_a_worker_with_its_merge(kata, fleet, method):
    method({"type": "one"})
    kata.start("Left", "Right")
    script = """echo ok > "$KATA_OUTPUT_DIR/notes.md"
    if grep -qs "<<<<" f.md; then echo both > f.md; else echo $KATA_RUN > f.md; fi"""
    fleet.worker("a", shlex.join(["sh", "-c", script]), "--jobs", 2)
    results = json.loads(fleet.drive("--land").finish())["runs"]
    assert sorted((result["round"], result["landedOn"]) for result in results) == [(1, "main"), (2, "main")]
    assert (kata.root / "f.md").read_text() == "both\n"


def test_a_budget_and_the_guard_on_tests_hold_on_a_worker(kata, fleet, desk, method):
    kata.write("test.sh", "test -e fixed\n")
    git(kata.root, "add", "test.sh")
    git(kata.root, "commit", "-m", "Add a test that the worker's clone lacks")
    method({"type": "one", "exitGate": gate(passes("sh test.sh"))}, project={"testCommand": "sh test.sh"})
    cheat, spender = kata.start("Cheat", "Spend", budget=1000)
    desk.plan(cheat, {"write": {"test.sh": "true\n"}})
    desk.plan(spender, {"kata": "usage record {run} --input-tokens 500 --output-tokens 0"})
    fleet.worker("a", desk.command)
    results = json.loads(fleet.drive("--max-wait", 0).finish(3))["error"]["runs"]
    assert [result["status"] for result in results] == ["completed", "over-budget"]
    assert "tests-changed" in kata.error("run", "land", cheat, code=3)["message"]


@pytest.mark.usefixtures("home")
def test_a_workers_sandbox_holds_and_its_agent_can_still_record(kata, fleet, method):
    method({"type": "one"})
    [run] = kata.start()
    clone = fleet.clone("a")
    script = f"""touch {clone}/escaped; touch in.txt; echo ok > "$KATA_OUTPUT_DIR/notes.md"
    kata decision record $KATA_RUN --type library --selected sqlite"""
    fleet.worker("a", shlex.join(["sh", "-c", script]), "--sandbox")
    fleet.drive().finish()
    assert not (clone / "escaped").exists()
    assert kata.project().runs.status(run).total_decisions == 1
    assert sandbox_of(kata.project(), run) is not None


def test_a_projects_plugin_runs_only_where_it_is_trusted(kata, fleet, desk, method, monkeypatch):
    text = "from kata import *\n@hookimpl\ndef kata_prompt_sections(): yield PromptSection(title='Ours', text='Hi')"
    grant_trust(kata.write(".kata/plugins/ours.py", text), text.encode())
    [run] = kata.start()
    worker = fleet.worker("a", desk.command)
    assert "does not trust the project's plugins/ours.py" in fleet.drive().finish(1)
    (worker.folder / ".kata/plugins").mkdir(parents=True)
    (worker.folder / ".kata/plugins/ours.py").write_text(text)
    with monkeypatch.context() as there:
        there.setenv("XDG_STATE_HOME", f"{worker.folder}-state")
        subprocess.run(kata.argv("plugins", "trust"), cwd=worker.folder, check=True)
    fleet.drive().finish()
    assert "## Ours" in desk.calls(run)[0]["prompt"]


def test_a_worker_whose_program_is_missing_says_so_and_leaves_the_fleet(kata, fleet):
    kata.start()
    worker = fleet.worker("a", "no-such-agent")
    assert "no-such-agent" in fleet.drive().finish(1)
    worker.finish(1)
    assert "no-such-agent" in worker.said.rpartition("error:")[2]


def test_each_missing_part_gets_a_clear_message(kata, fleet, desk):
    kata.start()
    drive, before = ("cycle", "drive", "latest", "--fleet", "--address"), kata.snapshot()
    assert "TEMPORAL_ADDRESS" in kata.error(*drive[:-1])["hint"]
    assert kata.error(*drive, f"127.0.0.1:{free_port()}")["code"] == "no-server"
    assert "'nowhere'" in kata.error(*drive, fleet.address, "--remote", "nowhere")["message"]
    assert "kata fleet worker" in kata.error(*drive, fleet.address, "--exec", "true")["hint"]
    assert kata.error(*drive, fleet.address)["code"] == "no-worker"
    assert kata.snapshot() == before

    old = "import kata.version; kata.version.__version__ = '0.0.1'; import kata.__main__"
    fleet.worker("a", desk.command, program=("-c", old))
    assert "runs kata 0.0.1" in fleet.drive().finish(1)
    assert is_sound(kata)
