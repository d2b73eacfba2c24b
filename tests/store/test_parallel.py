"""Many processes at work on one project."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
import warnings
from itertools import cycle

import pytest

from kata import Project
from kata.store import limits
from support.cli import exists, gate

WRITERS = 32
HOLDER = """
import sys
from pathlib import Path
from kata.store.state import Store

with Store(Path(".kata").resolve()).change(sys.argv[1]):
    print("held", flush=True)
    sys.stdin.read()
"""


def together(jobs):
    """Run each job in a process of its own, all released at one moment. A warning is a failure."""
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(len(jobs))

    def released(job):
        warnings.simplefilter("error", UserWarning)
        barrier.wait(120)
        job()

    processes = [context.Process(target=released, args=(job,), daemon=True) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join(180)
    assert [process.exitcode for process in processes] == [0] * len(jobs)


def test_32_writers_lose_nothing_and_readers_see_whole_files(kata):
    names = [f"part-{number:02}" for number in range(WRITERS)]
    [run] = kata.start(name="Now", budget=1000)
    kata.json("cycle", "new", "--name", "Next")
    project = kata.project()
    flavors = ["api", "docs", "store", "views"]
    for flavor in flavors:
        step = {"type": flavor, "artifacts": [{"name": flavor}], "exitGate": gate(exists(flavor))}
        kata.define(flavor, step, synthesisArtifact=flavor)
    for name in names:
        kata.write(f"{name}/notes.md", name)
    project.stages.start(run, flavors=flavors)
    # What is imported before the fork is not imported 32 times after it.
    for area in ("decisions", "gaps", "artifacts", "usage", "steps"):
        getattr(project, area)
    finished = multiprocessing.get_context("fork").Value("i", 0)

    def writer(name, flavor):
        def write():
            own = Project(kata.root)
            try:
                own.decisions.record(run, decision_type="library", selection=name, flavor=flavor)
                own.gaps.record(run, name, severity="low")
                own.artifacts.record(run, f"{name}/notes.md", name=flavor, flavor=flavor)
                own.usage.record(run, input_tokens=3, output_tokens=4)
                own.cycles.add_bet("Next", name, appetite=1, stages=["build"])
                own.steps.complete(run, flavor=flavor)
            finally:
                with finished.get_lock():
                    finished.value += 1

        return write

    def read():
        seen, is_last = 0, False
        while not is_last:
            is_last = finished.value == WRITERS
            status = project.runs.status(run)
            assert status.total_decisions >= seen
            seen = status.total_decisions
            project.cycles.status("Now")
            project.steps.next(run)
            for path in [*kata.dir.glob("cycles/*.json"), *kata.dir.glob("runs/*/stages/*/state.json")]:
                json.loads(path.read_bytes())
            time.sleep(0.05)  # Leaves the writers some of a small machine.
        assert seen == WRITERS

    together([*map(writer, names, cycle(flavors)), read, read])

    folder = project.runs.folder(run)
    assert sorted(decision.selection for decision in folder.decisions()) == names
    assert folder.stage("build").decisions == [decision.id for decision in folder.decisions()]
    assert sorted(gap.description for gap in project.gaps.all(run=run)) == names
    assert sorted(folder.file(artifact.file_path).read_text() for artifact in folder.artifacts()) == names
    assert project.cycles.status("Now").status.tokens_used == 7 * WRITERS
    assert sorted(bet.description for bet in project.cycles.get("Next").bets) == names
    assert project.stages.complete(run).status == "completed"
    assert kata.json("doctor")["findings"] == []


def test_32_gates_are_each_set_and_approved_once(kata):
    [run] = kata.start()
    project = kata.project()
    names = [f"look-{number:02}" for number in range(WRITERS)]
    project.gates.set(run, "shared")

    def approver(name):
        def approve():
            project.gates.set(run, name)
            assert project.gates.approve("shared").gate_id == "shared"
            assert project.gates.approve(name).gate_id == name

        return approve

    together([*map(approver, names)])
    assert project.gates.pending() == []
    assert sorted(given.gate_id for given in project.gates.approved()) == [*names, "shared"]


def test_files_of_one_name_recorded_at_once_are_all_kept(kata):
    [run] = kata.start()
    project = kata.project()
    files = [kata.write(f"{number}/notes.md", str(number)) for number in range(8)]
    together([lambda file=file: project.artifacts.record(run, file) for file in files])
    folder = project.runs.folder(run)
    assert sorted(folder.file(artifact.file_path).read_text() for artifact in folder.artifacts()) == list("01234567")


def test_cycle_starts_at_once_make_one_run_per_bet(kata):
    project = kata.project()
    project.cycles.new()
    for bet in ("One", "Two", "Three"):
        project.cycles.add_bet("latest", bet, stages=["plan", "build"])

    def start():
        kata.write(f"told/{os.getpid()}.json", [run.run_id for run in project.cycles.start("latest").runs])

    together([start] * 4)
    runs = [bet.run_id for bet in project.cycles.get("latest").bets]
    assert sorted(os.listdir(kata.dir / "runs")) == sorted(runs)
    assert [kata.read(told) for told in kata.root.glob("told/*")] == [runs] * 4


@pytest.fixture
def held(kata, monkeypatch):
    """A process that holds the lock of the first of two runs."""
    monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 0.2)
    runs = kata.start("One", "Two")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER, runs[0]], cwd=kata.root, **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        yield holder, *runs


def test_a_wait_for_a_lock_ends_with_a_message_and_holds_up_no_reader_or_other_run(kata, held):
    _, run, other = held
    before = kata.snapshot()
    error = kata.error("gap", "record", run, "Untested", "--severity", "low")
    assert error["code"] == "locked"
    assert f"{run}.lock after 0.2 seconds" in error["message"]
    assert kata.snapshot() == before
    assert kata.json("run", "status", run)["run"]["id"] == run
    assert kata.json("gap", "record", other, "Untested", "--severity", "low")["runId"] == other


def test_a_dead_holder_blocks_nobody(kata, held):
    holder, run, _ = held
    holder.kill()
    holder.wait()
    assert kata.json("gap", "record", run, "Untested", "--severity", "low")["runId"] == run
