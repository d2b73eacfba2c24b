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

    def with_event(self, kind, files=None, **fields):
        files = files or self.files()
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

    def back_and_out_again(self, *commands):
        """Take the honest work in, give these commands as a person, and return the files that go out again."""
        self.loans.take_in(self.run, self.files())
        self.loans.end(self.run)
        for command in commands:
            self.kata(*command.format(run=self.run).split())
        self.loans.lend(self.run, {})
        return self.loans.files(self.run)

    def refusal(self, files):
        before = self.kata.snapshot()
        with pytest.raises(KataError) as refusal:
            self.loans.take_in(self.run, files)
        assert refusal.value.code == "refused-work"
        assert self.kata.snapshot() == before
        return refusal.value.message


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
TWO = {"stage": "build", "flavor": "work", "stepNumber": 2}
FORGERIES = {
    "does not stay": lambda lent: lent.files() | {f"../{lent.other}/run.json": b"{}"},
    "not stay in the run": lambda lent: lent.files() | {"drafts/../../config.json": b"{}"},
    "share a name": lambda lent: lent.files() | {"attempts/a": b"", "attempts/a/b": b""},
    "too long": lambda lent: lent.files() | {f"attempts/{'a' * 300}": b""},
    "no such file": lambda lent: lent.files() | {"notes.txt": b""},
    "no such stage": lambda lent: lent.files() | {"stages/plan/state.json": b'{"category": "plan"}'},
    "usage.jsonl": lambda lent: lent.files() | {"usage.jsonl": b'{"inputTokens": -5}\n'},
    "of another run": lambda lent: lent.with_event("run-failed", runId=lent.other),
    "only a person can cause": Lent.approved_there,
    "run-planned event that only": lambda lent: lent.with_event("run-planned", plan={}),
    "noted event that only": lambda lent: lent.with_event("noted", state={}),
    "run-reworked event that only": lambda lent: lent.with_event("run-reworked", round=2, stages=[], **TWO),
    "out of order": lambda lent: lent.with_event("run-failed", round=0, reason="Earlier"),
    "is malformed": lambda lent: lent.with_event("gap-recorded", stage="build"),
    "outside": lambda lent: lent.with_event("artifact-recorded", file="../../config.json", **TWO),
    "other steps": lambda lent: lent.with_event(
        "flavor-selected", stage="build", flavor="work", steps=[["one", "one"]]
    ),
    "plan does not allow": lambda lent: lent.with_event("flavor-selected", stage="build", flavor="mine", steps=[]),
    "approves gate": lambda lent: lent.with_event("gate-approved", stage="build", gate=APPROVAL),
    "approves gate build.work.2.exit": lambda lent: lent.with_event(
        "gate-approved", stage="build", gate=APPROVAL | {"gateType": "confidence-gate"}
    ),
    "passes step two without its approval": lambda lent: lent.with_event("step-completed", **TWO),
    "step two without": lambda lent: lent.with_event("gate-checked", side="exit", passed=True, **TWO),
    "allows only a person": lambda lent: lent.with_event("bypass", stage="build", bypass=SKIP),
    "unknown type": lambda lent: lent.with_event("bypass-quietly", stage="build", bypass=SKIP),
    "without its steps": lambda lent: lent.with_event("stage-completed", stage="build"),
    "without its build stage": lambda lent: lent.with_event("run-completed"),
}


@pytest.mark.parametrize("words", FORGERIES)
def test_a_forgery_is_refused_and_nothing_is_stored(lent, words):
    assert words in lent.refusal(FORGERIES[words](lent))


def test_state_files_that_come_back_are_ignored(kata, lent):
    lent.loans.take_in(lent.run, lent.files())
    before = kata.snapshot()
    given = [APPROVAL | {"approver": "human", "approvedAt": WHEN}]
    files = lent.with_state("run.json", status="completed")
    files = lent.with_state("stages/build/state.json", files, approvedGates=given)
    files = lent.with_state("stages/build/flavors/work/state.json", files, steps=[{"type": "one", "name": "one"}])
    lent.loans.take_in(lent.run, files | {"bypasses.jsonl": json.dumps(SKIP).encode()})
    assert kata.snapshot() == before


def test_an_event_of_an_older_release_does_not_change_the_plan(kata, lent):
    plan, steps = kata.project().runs.plan(lent.run), {"build/work/two": {"type": "two", "entry": [], "exit": []}}
    lent.loans.take_in(lent.run, lent.with_event("gates-kept", steps=steps))
    assert kata.project().runs.plan(lent.run) == plan


def test_an_approval_of_an_earlier_round_is_not_taken_for_one_of_this(lent):
    files = lent.back_and_out_again(
        "step complete {run}",
        "approve build.work.2.exit",
        "run rework {run} --to build --reason Again",
        "step complete {run}",
    )
    assert "without its approval" in lent.refusal(lent.with_event("step-completed", files, round=2, **TWO))


def test_a_step_is_not_completed_without_a_check_even_when_it_is_approved(lent):
    files = lent.back_and_out_again("step complete {run}", "approve build.work.2.exit")
    assert "without passing its gates" in lent.refusal(lent.with_event("step-completed", files, **TWO))


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("gate-withdrawn", {}, "drops gate"),
        ("gate-forgotten", {}, "unknown type"),
        ("gate-raised", {"scope": "landing"}, "replaces gate"),
        ("gate-approved", {"gateType": "confidence-gate"}, "approves gate"),
    ],
)
def test_a_hold_that_waits_is_not_removed_or_weakened(kata, lent, kind, changes, words):
    files = lent.back_and_out_again("step complete {run}")
    gate = json.loads(files["stages/build/state.json"])["pendingGate"] | changes
    assert words in lent.refusal(lent.with_event(kind, files, stage="build", gate=gate))


def test_a_stage_does_not_end_without_a_hand_set_gate_that_was_rejected(lent):
    files = lent.back_and_out_again(
        "gate set {run} --gate-id legal",
        "reject legal --reason No",
        "step complete {run}",
        "approve build.work.2.exit",
        "step complete {run}",
    )
    assert "a person rejected" in lent.refusal(lent.with_event("stage-completed", files, round=2, stage="build"))


def test_the_usual_approval_is_not_shed_by_another_flavor_or_by_a_skip(kata, lent):
    kata.define("easy", {"type": "one"})
    kata.project().configure({"gates": {"agentBypass": True}})
    lent.run, lent.loans = lent.other, kata.project().loans
    lent.loans.lend(lent.run, {})
    files = lent.loans.files(lent.run)
    easy = lent.with_event("flavor-selected", files, stage="build", flavor="easy", steps=[["one", "one"]])
    assert "in place of work" in lent.refusal(easy)
    assert "skips the build stage" in lent.refusal(lent.with_event("bypass", files, stage="build", bypass=SKIP))
    usual = lent.with_event("flavor-selected", files, stage="build", flavor="work", steps=[["one"] * 2, ["two"] * 2])
    assert "skips step two" in lent.refusal(lent.with_event("bypass", usual, stage="build", bypass=SKIP))


def test_a_drivers_rework_withdraws_the_hold_on_that_work_and_its_records_come_back(kata, lent):
    decision = lent.there.decisions.record(lent.run, decision_type="library", selection="sqlite", confidence=0.1)
    lent.there.gates.approve(f"confidence-{decision.id[:8]}")
    lent.there.gaps.record(lent.run, description="No linter", severity="low")
    with pytest.raises(KataError):
        lent.there.steps.complete(lent.run)
    lent.loans.take_in(lent.run, lent.files())
    lent.there.runs.rework(lent.run, to="build", reason="Again")
    lent.loans.take_in(lent.run, lent.files())
    stage = kata.read(f".kata/runs/{lent.run}/stages/build/state.json")
    assert (stage["decisions"], len(stage["gaps"]), stage.get("pendingGate")) == ([decision.id], 1, None)
    assert kata.project().runs.get(lent.run).round == 2


def test_a_loan_as_an_earlier_release_stored_it_is_honoured(kata, lent):
    kata.write(f".kata/locks/loans/{lent.other}.json", {"job": "theirs"})
    assert kata.error("ask", lent.other, "Why?", code=3)["code"] == "lent"
    assert "It is out with the fleet." in kata.json("run", "status", lent.other)["notices"]
    assert lent.loans.note(lent.other) == {"job": "theirs"}


def test_the_test_command_is_not_changed_while_a_run_is_out(kata, lent):
    before = kata.snapshot()
    assert kata.error("init", "--test-command", "true", code=3)["code"] == "lent"
    assert kata.snapshot() == before
