"""Store unfinished runs, made by a release's own program: `python -m release.unfinished PROGRAM SCENE`."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from release.repository import REPOSITORIES, pack

from support.cli import Kata, exists, gate, git, passes

WORKER = Path(__file__).with_name("worker.py")


class Release(Kata):
    """The command line of another installation of kata."""

    def __init__(self, root, program):
        super().__init__(root)
        self._program = program
        self.version = self("--version").out.split()[1]

    def __call__(self, *args):
        return self.process(*args)

    def argv(self, *args):
        return [self._program, *map(str, args)]

    def commit(self):
        git(self.root, "add", "--all")
        git(self.root, "commit", "--message", "Start")


def worktrees(kata):
    """Leave runs in worktrees: one finished, one blocked half-way, and after 0.1.0 one whose driver was killed."""
    kata.write("../worker.py", WORKER.read_text())
    worker = f"python3 {shlex.quote(str(kata.root.parent / 'worker.py'))}"
    kata.commit()
    kata.json("cycle", "new", "--name", "Bugs")
    for bet in ("Finished", "Blocked") if kata.version == "0.1.0" else ("Finished", "Blocked", "Killed"):
        kata.json("cycle", "add-bet", "Bugs", bet, "--kata", "bug-fix", "--appetite", 10)
    finished, _, *killed = (run["runId"] for run in kata.json("cycle", "start", "Bugs")["runs"])
    for run in killed:
        kata.json("gate", "set", run, "--gate-id", "later")
    kata.error("cycle", "drive", "Bugs", "--jobs", 2, "--attempts", 1, "--exec", f"{worker} fail", code=3)
    kata.json("run", "drive", finished, "--exec", f"{worker} finish")
    for run in killed:
        kata.json("approve", "later")
        with subprocess.Popen(kata.argv("run", "drive", run, "--exec", f"{worker} hang"), cwd=kata.root) as driver:
            while driver.poll() is None and not any(kata.root.parent.rglob(f"{run[:8]}-draft.txt")):
                time.sleep(0.1)
            driver.kill()


def waiting(kata):
    """Leave a run in each way of waiting for a person, and runs that were reworked or forced."""
    for name in ("strict", "flaky"):
        kata.define(name, _checked_step(name, "exit 1"))
    kata.commit()
    kata.json("cycle", "new", "--name", "Open")
    bets = {"Approval": "review", "Question": "build", "Rejected": "build", "Changed": "build"}
    bets |= {"Reworked": "build,review", "Forced": "build,review"}
    for bet, stages in bets.items():
        kata.json("cycle", "add-bet", "Open", bet, "--stages", stages, "--appetite", 10)
    started = kata.json("cycle", "start", "Open")["runs"]
    approval, question, rejected, changed, reworked, forced = (run["runId"] for run in started)
    notes = kata.write("../notes.md", "The notes.\nVerdict: ready\n")

    kata.json("stage", "start", approval, "--flavor", "sign-off")
    kata.finish(approval)

    kata.json("stage", "start", question)
    kata.json("approve", kata.json("ask", question, "Which index?")["gateId"], "--note", "On titles")
    kata.json("ask", question, "May the old table go?")

    kata.json("stage", "start", rejected)
    kata.json("artifact", "record", rejected, "--file", notes, "--name", "change-notes")
    kata.json("gate", "set", rejected, "--gate-id", "look", "--reason", "Hard to undo")
    kata.json("reject", "look", "--reason", "Not like this")

    kata.json("stage", "start", changed, "--flavor", "strict")
    kata.json("artifact", "record", changed, "--file", notes)
    kata.write(".kata/stages/strict.json", _checked_step("strict", "exit 0"))
    kata.error("step", "complete", changed, code=3)

    kata.json("stage", "start", reworked)
    kata.json("gap", "record", reworked, "No load test", "--severity", "high")
    kata.json("decision", "record", reworked, "--type", "storage", "--selected", "files", "--confidence", 0.3)
    kata.json("approve", kata.json("gate", "list", "--run", reworked)[0]["gateId"])
    kata.write("search.md", "A build that changes nothing is refused.\n")
    kata.finish(reworked)
    kata.json("run", "rework", reworked, "--to", "build", "--reason", "Too slow")
    kata.json("artifact", "record", reworked, "--file", notes, "--name", "change-notes")

    kata.json("stage", "start", forced, "--flavor", "flaky")
    kata.json("artifact", "record", forced, "--file", notes)
    record = ("gap", "record", forced, "--severity", "low")
    first = kata.json(*record, "Export drops a row", "--kind", "defect")["id"]
    kata.json(*record, "Rows go missing", "--kind", "defect", "--same-as", first)
    kata.json("gap", "resolve", kata.json(*record, "Nobody checks exports")["id"])
    kata.json("step", "complete", forced, "--force", "--reason", "Flaky suite")


def _checked_step(name, command):
    return {"type": name, "artifacts": [{"name": "notes"}], "exitGate": gate(exists("notes"), passes(command))}


def _replies(kata):
    commands = ["status", "gate list", "gate list --approved", "gap list", "artifact list", "decision list"]
    views = ["status"] if kata.version == "0.1.0" else ["status", "events"]
    commands += [f"run {view} {run['id']}" for run in kata.json("run", "list") for view in views]
    return {command: kata.json(*command.split()) for command in commands}


def store(program, scene):
    with TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        _isolate(home)
        git(home, "init", "--initial-branch=main", "project")
        kata = Release(home / "project", program)
        kata.write("tests/first.sh", "true\n")
        kata.json("init", "--test-command", "sh -c 'cat tests/* | sh -e'")
        {"worktrees": worktrees, "waiting": waiting}[scene](kata)
        text = pack(home, kata.version, _replies(kata))
    # Exclusive, because what a release stored must never be rewritten.
    with (REPOSITORIES / f"{kata.version}-{scene}.json").open("x", newline="\n") as file:
        file.write(text)


def _isolate(home):
    """Keep the developer's settings and name out of what is stored."""
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(home), XDG_STATE_HOME=str(home / "state"), GIT_CONFIG_NOSYSTEM="1")
    (home / ".gitconfig").write_text("[user]\nname = kata tests\nemail = tests@example.invalid\n")


if __name__ == "__main__":
    store(*sys.argv[1:])
