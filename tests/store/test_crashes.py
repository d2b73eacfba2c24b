"""Stop each writing command at each of its writes."""

import errno
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from itertools import count

import pytest

from kata import KataError, Methodology, Project
from kata.store import disk
from kata_plugins.methodologies.init import GIT_FILES
from support.cli import HUMAN, Kata, exists, gate, passes
from support.plugins import plugin

WRITES = ("write_temp", "move", "replace_file", "append", "remove", "keep")
RECORD = "artifact record {run} --file notes.md"
STARTED = ["stage start {run} --flavor main"]
DONE = [*STARTED, RECORD, "step complete {run}"]
DOUBT = "decision record {run} --type library --selected a --confidence 0.1"
PLANNING = ["cycle new", "cycle add-bet latest First --gyo build", "cycle add-bet latest Second --gyo plan,build"]
COOLED = [*STARTED, "cooldown latest", "cycle new"]
ACCEPT = "proposal accept {proposal} --cycle latest"

#: For each command: what comes before it, and the command.
CASES = {
    "cycle new": ([], "cycle new --name Next"),
    "cycle update": ([], "cycle update latest --budget 500"),
    "cycle add-bet": (PLANNING, "cycle add-bet latest Third --gyo build"),
    "add-bet when active": ([], "cycle add-bet latest Urgent --gyo build --check true"),
    "cycle update-bet": (PLANNING, "cycle update-bet First --appetite 5"),
    "cycle remove-bet": ([*COOLED, ACCEPT], "cycle remove-bet {bet}"),
    "cycle start": (PLANNING, "cycle start latest"),
    "stage start": ([], "stage start {run} --flavor main --flavor signed"),
    "stage complete": (DONE, "stage complete {run} --synthesis notes.md"),
    "new synthesis": (
        [*DONE, "stage complete {run} --synthesis notes.md"],
        "stage complete {run} --stage build --synthesis better.md",
    ),
    "stage skip": (STARTED, "stage skip {run} --reason Needless"),
    "flavor skip": (STARTED, "flavor skip {run} --reason Needless"),
    "step start": (STARTED, "step start {run}"),
    "step complete": ([*STARTED, RECORD], "step complete {run}"),
    "step refused": (STARTED, "step complete {run}"),
    "step forced": (STARTED, "step complete {run} --force --reason Known"),
    "step for a human": (["stage start {run} --flavor signed"], "step complete {run}"),
    "step create": ([], "step create --from-file step.json"),
    "artifact record": (STARTED, RECORD),
    "doubtful decision": (STARTED, DOUBT),
    "yolo decision": (STARTED, f"{DOUBT} --yolo"),
    "decision update": ([DOUBT], "decision update {run} {decision} --outcome good"),
    "gap record": ([], "gap record {run} Untested --severity low"),
    "usage record": ([], "usage record {run} --input-tokens 3 --output-tokens 4"),
    "gate set": ([], "gate set {run} --gate-id look"),
    "approve": (["gate set {run} --gate-id look"], "approve look"),
    "reject": ([*STARTED, RECORD, "gate set {run} --gate-id look"], "reject look --reason No"),
    "ask": (STARTED, "ask {run} Why?"),
    "run rework": ([*DONE, "stage complete {run} --synthesis notes.md"], "run rework {run} --to build --reason Slow"),
    "run completed": (["stage skip {run} --stage review --reason Small", *DONE], "stage complete {run}"),
    "run fail": (STARTED, "run fail {run} --reason Stuck"),
    "cooldown": (["run fail {run} --reason Stuck"], "cooldown latest"),
    "proposal accept": (COOLED, ACCEPT),
    "proposal dismiss": (COOLED, "proposal dismiss {proposal}"),
    "flavor delete": (["run fail {run} --reason Stuck"], "flavor delete signed"),
    "knowledge add": ([], "knowledge add 'Small steps pay'"),
}
REFUSED = ("step refused", "step for a human")

KILLER = """
import itertools, os, signal, sys
from kata.cli.main import run
from kata.store import disk

calls = itertools.count(1)

def deadly(real):
    def write(*args):
        if next(calls) == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*args)
    return write

disk.move, disk.append, disk.remove = map(deadly, (disk.move, disk.append, disk.remove))
sys.exit(run(sys.argv[2:]))
"""


class Crash(BaseException):
    pass


class Case:
    """A command, the state before it, and the state that it leaves when nothing goes wrong."""

    def __init__(self, kata, name):
        self.kata, self.code = kata, 3 if name in REFUSED else 0
        for file, content in {"config.json": {"gates": {"onChange": "ask"}}, **GIT_FILES}.items():
            kata.write(f".kata/{file}", content)
        notes = {"artifacts": [{"name": "notes"}]}
        kata.define("main", {"type": "work", "exitGate": gate(exists("notes"), passes("exit 0")), **notes})
        kata.define("signed", {"type": "sign", "exitGate": gate(HUMAN), **notes})
        kata.write("notes.md", "Notes.\n")
        kata.write("better.md", "Better notes.\n")
        kata.write("step.json", {"type": "polish"})
        [self.run] = kata.start(stages="build,review")
        before, command = CASES[name]
        for line in before:
            kata.json(*self._words(line))
        self.words = self._words(command)
        self.saved = shutil.copytree(kata.dir, kata.root.parent / "saved")
        self.before = stored(kata)
        assert kata(*self.words).code == self.code
        self.after = comparable(kata)
        assert stored(kata) != self.before
        # A gate that refuses is really checked again, and each check is an event.
        self.after_repeat = comparable(kata) if name == "step refused" and kata(*self.words).code == 3 else None

    def _words(self, line):
        project, ids = self.kata.project(), {"run": self.run}
        if "{proposal}" in line:
            ids["proposal"] = project.proposals.all()[0].id
        if "{bet}" in line:
            ids["bet"] = project.cycles.get("latest").bets[0].id
        if "{decision}" in line:
            ids["decision"] = next(project.decisions.all())[1].id
        return shlex.split(line.format(**ids))

    def each_write(self):
        for nth in count(1):
            shutil.rmtree(self.kata.dir)
            shutil.copytree(self.saved, self.kata.dir)
            yield nth

    def assert_recovers(self):
        assert_parses(self.kata)
        assert_no_gate_opened(self.kata.project(), self.run)
        repeat = self.kata(*self.words)
        assert (repeat.code, repeat.err.count("warning")) == (self.code, 0), repeat.err
        assert comparable(self.kata) in (self.after, self.after_repeat)
        assert self.kata.json("doctor")["findings"] == []


def stored(kata):
    return {name: data for name, data in kata.snapshot().items() if not name.startswith("scratch")}


def comparable(kata):
    """The stored files, without the ids and times that differ from one try to the next."""
    varying = re.compile(r'[0-9a-f]{8}(-[0-9a-f-]{27})?|\d{4}-\d\d-\d\dT[\d:.]+Z|(?<=Ms":) ?\d+')
    # A killed process may leave a temporary file, which git ignores and `kata doctor --fix` removes once it is old.
    files = ((name, data) for name, data in stored(kata).items() if not name.endswith(disk.TEMPORARY_SUFFIX))
    return sorted((varying.sub("*", name), varying.sub("*", data.decode())) for name, data in files)


def assert_parses(kata):
    for name, data in kata.snapshot().items():
        for document in {".json": [data], ".jsonl": data.splitlines()}.get(os.path.splitext(name)[1], []):
            assert isinstance(json.loads(document), dict), name


def assert_no_gate_opened(project, run):
    status, folder = project.runs.status(run), project.runs.folder(run)
    bypassed = {bypass.kind for bypass in status.bypasses}
    artifacts = list(folder.artifacts())
    assert all(folder.file(artifact.file_path).is_file() for artifact in artifacts)
    if any(decision.low_confidence for decision in folder.decisions()):
        assert status.for_human or "yolo" in bypassed
    for stage in status.stages:
        assert stage.status != "skipped" or "stage-skip" in bypassed
        for flavor in stage.flavors:
            assert flavor.status != "skipped" or "flavor-skip" in bypassed
            if flavor.completed_steps:
                assert flavor.name == "main"
                assert artifacts or "force" in bypassed


@contextmanager
def failing(nth, error, *, lasting=(), counted=WRITES):
    """Raise `error` at the nth write, and from then on at those in `lasting`. Gives the writes that failed."""
    calls, failed, inside = count(1), [], []

    def wrapped(name, real):
        def write(*args):
            # A write that is part of another is not a new point at which the state can be seen.
            if (failed and name in lasting) or (not inside and name in counted and next(calls) == nth):
                failed.append(name)
                raise error
            inside.append(name)
            try:
                return real(*args)
            finally:
                inside.pop()

        return write

    with pytest.MonkeyPatch.context() as patch:
        for name in WRITES:
            patch.setattr(disk, name, wrapped(name, getattr(disk, name)))
        yield failed


def crashes(command, nth):
    """Whether the command had an nth write to die at. The dead tidy nothing up, so all later writes fail too."""
    with failing(nth, Crash(), lasting=WRITES):
        try:
            command()
        except Crash:
            return True
        except KataError as error:
            # A real kill can't be caught, but inside a hook kata reports this one as a plugin's failure.
            if not isinstance(error.__context__, Crash):
                raise
            return True
    return False


@pytest.fixture(autouse=True)
def unsynced(monkeypatch):
    """Only a power cut could tell the difference, and these tests make thousands of writes."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.mark.parametrize("name", CASES)
def test_a_command_stopped_at_any_write_is_finished_once_by_its_repeat(bare, name):
    case = Case(bare, name)
    for nth in case.each_write():
        if not crashes(partial(bare, *case.words), nth):
            break
        case.assert_recovers()
    assert nth > 1


@pytest.mark.parametrize("name", CASES)
def test_a_full_or_read_only_disk_at_any_write_leaves_the_old_state(bare, name):
    case = Case(bare, name)
    # A disk that has filled stays full, though files on it can still be renamed and removed.
    faults = {errno.ENOSPC: ("write_temp", "replace_file", "append", "keep"), errno.EROFS: ()}
    for nth in case.each_write():
        for number, lasting in faults.items():
            error = OSError(number, os.strerror(number))
            with failing(nth, error, lasting=lasting, counted=set(WRITES) - {"remove"}) as failed:
                result = bare("--json", *case.words)
            if not failed:
                assert nth > 1
                assert (result.code, comparable(bare)) == (case.code, case.after)
                return
            assert (result.code, result.data["error"]["code"]) == (1, "write-failed")
            assert error.strerror.lower() in result.data["error"]["message"]
            assert stored(bare) == case.before
            assert list(bare.dir.glob("locks/*.journal")) == []
        assert bare.json("doctor")["findings"] == []


@pytest.mark.parametrize("name", ["step forced", "doubtful decision"])
def test_a_command_killed_at_any_write_is_finished_once_by_its_repeat(bare, name):
    case = Case(bare, name)
    for nth in case.each_write():
        child = subprocess.run([sys.executable, "-c", KILLER, str(nth), *case.words], cwd=bare.root, timeout=120)
        if child.returncode == 0:
            break
        assert child.returncode == -signal.SIGKILL
        case.assert_recovers()
    assert nth > 3


def test_init_stopped_at_any_write_is_finished_by_its_repeat(bare, tmp_path):
    method = Kata(tmp_path / "method")
    method.define("main", {"type": "work"}, {"type": "check"})
    plugins = {"small": plugin(methodologies=lambda: [Methodology("small", method.dir)])}
    init = partial(Project.init, bare.root, methodology="small", plugins=plugins)
    init()
    whole = stored(bare)
    for nth in count(1):
        shutil.rmtree(bare.dir)
        if not crashes(init, nth):
            break
        assert_parses(bare)
        init()
        assert stored(bare) == whole
    assert nth > len(whole)


def test_any_other_command_finishes_an_interrupted_one(bare):
    case = Case(bare, "doubtful decision")
    next(case.each_write())
    with failing(1, Crash(), lasting=WRITES, counted=["append"]), pytest.raises(Crash):
        bare(*case.words)
    assert bare.json("run", "status", case.run)["totalDecisions"] == 0
    bare.json("gap", "record", case.run, "Untested", "--severity", "low")
    assert bare.json("run", "status", case.run)["totalDecisions"] == 1
    assert bare.json("doctor")["findings"] == []


@pytest.mark.parametrize("name", ["usage record", "cycle start"])
def test_a_write_that_the_system_cuts_short_leaves_the_old_state(bare, name):
    resource = pytest.importorskip("resource")
    case = Case(bare, name)
    next(case.each_write())
    result = bare.process("--json", *case.words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40)))
    assert (result.code, result.data["error"]["code"]) == (1, "write-failed")
    assert "file too large" in result.data["error"]["message"]
    assert stored(bare) == case.before
    case.assert_recovers()
