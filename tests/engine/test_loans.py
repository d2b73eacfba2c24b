"""What comes back for a lent run is checked as any input is."""

import json
import shutil
from uuid import uuid4

import pytest

from kata import KataError, Project
from support.cli import HUMAN, Kata, gate

WHEN = "2026-01-01T00:00:00.000Z"


class Lent:
    """A run whose second step needs an approval, lent to a copy of its project."""

    def __init__(self, kata, folder):
        kata.define("work", {"type": "one"}, {"type": "two", "exitGate": gate(HUMAN)})
        kata.project().configure({"flavors": {"default": {"build": "work"}}})
        self.run, self.other = kata.start("Ours", "Another")
        self.kata, self.loans = kata, kata.project().loans
        self.loans.lend(self.run, {})
        shutil.copytree(kata.root, folder)
        self.there = Project(folder).acting_as("driver")
        self.there.loans.end(self.run)
        self.there.stages.start(self.run)
        self.there.artifacts.record(self.run, Kata(folder).write("notes.md", "Done"), name="notes")
        self.there.steps.complete(self.run)
        self.there.usage.record(self.run, input_tokens=5, output_tokens=0)

    def files(self):
        return self.there.loans.files(self.run)

    def with_event(self, kind, **fields):
        files = self.files()
        event = {"id": str(uuid4()), "type": kind, "at": WHEN, "runId": self.run, "actor": "driver", **fields}
        return files | {"events.jsonl": files["events.jsonl"] + json.dumps(event).encode() + b"\n"}

    def with_state(self, name, files=None, **fields):
        files = files or self.files()
        return files | {name: json.dumps(json.loads(files[name]) | fields).encode()}

    def approved_there(self):
        with pytest.raises(KataError):
            self.there.steps.complete(self.run)
        self.there.acting_as("human").gates.approve("build.work.2.exit")
        return self.files()

    def without_the_step(self):
        files = self.with_event("step-completed", stage="build", flavor="work", stepNumber=2)
        steps = [{"type": name, "name": name, "status": "completed"} for name in ("one", "two")]
        return self.with_state("stages/build/flavors/work/state.json", files, steps=steps)


@pytest.fixture
def lent(kata, tmp_path):
    return Lent(kata, tmp_path / "elsewhere")


def test_honest_work_is_stored_once_however_often_it_comes(kata, lent):
    lent.loans.take_in(lent.run, lent.files())
    once = kata.snapshot()
    lent.loans.take_in(lent.run, lent.files())
    assert kata.snapshot() == once
    assert [usage.input_tokens for usage in kata.project().runs.folder(lent.run).usage()] == [5]
    lent.loans.end(lent.run)
    assert kata.json("step", "next", lent.run)["step"] == "two"
    with pytest.raises(KataError, match="not lent"):
        lent.loans.take_in(lent.run, lent.files())


def test_what_the_run_had_is_not_rewritten(kata, lent):
    lent.loans.take_in(lent.run, lent.files())
    before = kata.snapshot()
    files = lent.with_state("run.json", betPrompt="Something easier", stageSequence=["plan"], workDir="/")
    files["usage.jsonl"] = files["usage.jsonl"].replace(b'"inputTokens":5', b'"inputTokens":1')
    files["stages/build/flavors/work/artifacts/notes.md"] = b"Rewritten"
    lent.loans.take_in(lent.run, files | {"events.jsonl": b""})
    assert kata.snapshot() == before


APPROVAL = {"gateId": "build.work.2.exit", "gateType": "human-approved", "requiredBy": "work"}
SKIP = {"id": "1", "kind": "stage-skip", "stageCategory": "build", "reason": "Dull", "recordedAt": WHEN}
FORGERIES = {
    "does not stay": lambda lent: lent.files() | {f"../{lent.other}/run.json": b"{}"},
    "not stay in the run": lambda lent: lent.files() | {"drafts/../../config.json": b"{}"},
    "share a name": lambda lent: lent.files() | {"attempts/a": b"", "attempts/a/b": b""},
    "too long": lambda lent: lent.files() | {f"attempts/{'a' * 300}": b""},
    "step two without": lambda lent: lent.with_state(
        "stages/build/flavors/work/state.json",
        lent.with_event("flavor-selected", stage="build", flavor="work", steps=[["one", "one"]]),
        steps=[{"type": "one", "name": "one"}],
    ),
    "approves gate build.work.2.exit": lambda lent: lent.with_event(
        "gate-approved", stage="build", gate=APPROVAL | {"gateType": "confidence-gate"}
    ),
    "no such file": lambda lent: lent.files() | {"notes.txt": b""},
    "no such stage": lambda lent: lent.files() | {"stages/plan/state.json": b'{"category": "plan"}'},
    "usage.jsonl": lambda lent: lent.files() | {"usage.jsonl": b'{"inputTokens": -5}\n'},
    "of another run": lambda lent: lent.with_event("run-failed", runId=lent.other),
    "only a person can cause": Lent.approved_there,
    "approves gate": lambda lent: lent.with_event("gate-approved", stage="build", gate=APPROVAL),
    "as approved": lambda lent: lent.with_state(
        "stages/build/state.json", approvedGates=[APPROVAL | {"approver": "human", "approvedAt": WHEN}]
    ),
    "passes step two without its approval": Lent.without_the_step,
    "allows only a person": lambda lent: lent.with_event("bypass", stage="build", bypass=SKIP),
    "gates that the run keeps": lambda lent: lent.with_event(
        "gates-kept", steps={"build/work/two": {"type": "two", "entry": [], "exit": []}}
    ),
    "no event does": lambda lent: lent.with_state("run.json", status="completed"),
    "without its build stage": lambda lent: lent.with_state(
        "run.json", lent.with_event("run-completed"), status="completed"
    ),
}


@pytest.mark.parametrize("words", FORGERIES)
def test_a_forgery_is_refused_and_nothing_is_stored(kata, lent, words):
    files, before = FORGERIES[words](lent), kata.snapshot()
    with pytest.raises(KataError, match=words) as refusal:
        lent.loans.take_in(lent.run, files)
    assert refusal.value.code == "refused-work"
    assert kata.snapshot() == before


def test_an_approval_of_an_earlier_round_is_not_taken_for_one_of_this(kata, lent):
    lent.loans.take_in(lent.run, lent.files())
    lent.loans.end(lent.run)
    kata.error("step", "complete", lent.run, code=3)
    kata.json("approve", "build.work.2.exit")
    given = kata.read(f".kata/runs/{lent.run}/stages/build/state.json")["approvedGates"]
    kata.json("run", "rework", lent.run, "--to", "build", "--reason", "Again")
    lent.loans.lend(lent.run, {})
    files = lent.with_state("stages/build/state.json", lent.loans.files(lent.run), approvedGates=given)
    with pytest.raises(KataError, match="as approved"):
        lent.loans.take_in(lent.run, files)


def test_the_test_command_is_not_changed_while_a_run_is_out(kata, lent):
    before = kata.snapshot()
    assert kata.error("init", "--test-command", "true", code=3)["code"] == "lent"
    assert kata.snapshot() == before
