"""Whatever calls are made, in whatever order, the gates hold and the record adds up."""

import json
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from kata import KataError, Project, RunFolder, to_json
from support.cli import HUMAN, Kata, exists, gate, git, passes

RUNS = st.sampled_from([0, 0, 0, 1])
NOTES = [{"name": "notes"}]
STEPS = {
    "build": [
        {"type": "code", "exitGate": gate(passes("test -f green"))},
        {"type": "write", "artifacts": NOTES, "exitGate": gate(exists("notes"))},
    ],
    "review": [{"type": "sign", "artifacts": NOTES, "exitGate": gate(HUMAN)}],
}


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


class Ledger:
    """What one run's calls were told had happened, kept apart from what kata stores."""

    def __init__(self, run_id, folder):
        self.id, self.folder = run_id, folder
        self.confidences, self.gaps, self.tokens, self.artifacts = [], Counter(), 0, set()
        self.approved, self.completed = set(), set()
        #: The artifacts of each stage in its current round.
        self.fresh = {stage: set() for stage in STEPS}
        self.has_ended = self.was_replanned = False

    def redo(self, *steps):
        self.completed -= set(steps)
        self.has_ended = False
        if "sign" in steps:
            self.approved.discard("review.main.1.exit")


class Cycle(RuleBasedStateMachine):
    def __init__(self, parent, reached):
        super().__init__()
        self.reached = reached
        self.kata = Kata(tempfile.mkdtemp(dir=parent))
        git(self.kata.root, "init", "-q")
        self.kata.write(".kata/config.json", {})
        for stage, steps in STEPS.items():
            self.kata.define("main", *steps, stage=stage)
        self.notes = self.kata.write("notes.md", "Notes.\n")
        self.green = self.kata.root / "green"
        self.project = project = Project(self.kata.root)
        project.cycles.new()
        for bet in ("One", "Two"):
            project.cycles.add_bet("latest", bet, stages=list(STEPS))
        self.runs = [Ledger(run.run_id, Path(run.run_dir)) for run in project.cycles.start("latest").runs]
        for run in self.runs:
            project.stages.start(run.id)

    @initialize(moves=st.integers(0, 3), honest=st.booleans())
    def head_start(self, moves, honest):
        """Begin anywhere in the first run, since a short random sequence seldom gets as far as its last gate."""
        if honest:
            self.record_notes(0)
        for _ in range(moves):
            self.advance(0, green=honest, force=not honest)

    @rule(run=RUNS, green=st.booleans(), force=st.booleans())
    def advance(self, run, green, force):
        """One call of each kind that moves a run on."""
        run = self.runs[run]
        self.green.touch() if green else self.green.unlink(missing_ok=True)
        with suppress(KataError):
            self.project.steps.complete(run.id, force=force, reason="Known" if force else None)
        self.nothing_completes_past_an_unmet_gate_without_a_bypass()
        for move in (self.project.stages.complete, self.project.stages.start):
            with suppress(KataError):
                move(run.id)

    @rule(run=RUNS, breaks=st.booleans(), edits=st.booleans(), replans=st.booleans(), force=st.booleans())
    def go_to_the_end(self, run, breaks, edits, force, replans=False):
        """Do every step honestly, but perhaps break the code, and its gate, before the last move."""
        ledger = self.runs[run]
        for _ in range(4):
            self.record_notes(run)
            self.approve(run, agent=False)
            self.green.touch()
            with suppress(KataError):
                self.project.steps.complete(ledger.id)
            self.nothing_completes_past_an_unmet_gate_without_a_bypass()
            with suppress(KataError):
                self.project.stages.complete(ledger.id, stage="build")
                self.project.stages.start(ledger.id)
        if breaks:
            self.green.unlink()
        if edits:
            self.edit_gate("removed")
        if replans:
            self.replan(run, agent=False)
        with suppress(KataError):
            self.project.stages.complete(ledger.id, force=force, reason="Known")
        if self.project.runs.get(ledger.id).status == "running" and "sign" in ledger.completed:
            self.reached.add("refused at the end")

    @rule(how=st.sampled_from(["removed", "weakened", "restored"]))
    def edit_gate(self, how):
        gates = {"removed": None, "weakened": gate(passes("true")), "restored": STEPS["build"][0]["exitGate"]}
        self.kata.write(".kata/stages/code.json", {"type": "code", "exitGate": gates[how]})

    @rule(run=RUNS, agent=st.booleans())
    def replan(self, run, agent):
        with suppress(KataError):
            self.project.acting_as("agent" if agent else "human").runs.replan(self.runs[run].id)
        self.runs[run].was_replanned |= not agent

    @rule(run=RUNS, to=st.sampled_from(list(STEPS)))
    def rework(self, run, to):
        run = self.runs[run]
        with suppress(KataError):
            self.project.runs.rework(run.id, to=to, reason="Again")
            stages = list(STEPS)[list(STEPS).index(to) :]
            run.redo(*(step["type"] for stage in stages for step in STEPS[stage]))
            for stage in stages:
                run.fresh[stage].clear()
            self.reached.add("reworked")

    @rule(run=RUNS)
    def reject(self, run):
        run = self.runs[run]
        for waiting in self.project.gates.pending(run=run.id)[:1]:
            self.project.gates.reject(waiting.gate_id, run=run.id, reason="No")
            steps = [
                step for stage in self.project.runs.status(run.id).stages for f in stage.flavors for step in f.steps
            ]
            run.redo(*(step.type for step in steps if step.status != "completed" and step.type in run.completed))

    @rule(run=RUNS, step=st.sampled_from(["code", "write", "sign"]), start=st.booleans())
    def name_a_step(self, run, step, start):
        with suppress(KataError):
            (self.project.steps.start if start else self.project.steps.complete)(self.runs[run].id, step=step)

    @rule(run=RUNS)
    def record_notes(self, run):
        with suppress(KataError):
            artifact = self.project.artifacts.record(self.runs[run].id, self.notes)
            self.runs[run].artifacts.add(artifact.id)
            self.runs[run].fresh[artifact.stage_category].add(artifact.id)

    @rule(run=RUNS, confidence=st.sampled_from([0.9, 0.7, 0.2]), yolo=st.booleans())
    def decide(self, run, confidence, yolo):
        run = self.runs[run]
        with suppress(KataError):
            self.project.decisions.record(run.id, decision_type="db", selection="a", confidence=confidence, yolo=yolo)
            run.confidences.append(confidence)

    @rule(run=RUNS, severity=st.sampled_from(["low", "medium", "high"]), tokens=st.integers(0, 1000))
    def report(self, run, severity, tokens):
        run = self.runs[run]
        with suppress(KataError):
            self.project.gaps.record(run.id, "No load test", severity=severity)
            run.gaps[severity] += 1
        with suppress(KataError):
            self.project.usage.record(run.id, input_tokens=tokens, output_tokens=1)
            run.tokens += tokens + 1

    @rule(run=RUNS, agent=st.booleans())
    def approve(self, run, agent):
        run = self.runs[run]
        for waiting in self.project.gates.pending(run=run.id):
            with suppress(KataError):
                self.project.gates.approve(waiting.gate_id, run=run.id, agent=agent)
                if not agent:
                    run.approved.add(waiting.gate_id)

    @rule(run=RUNS, how=st.sampled_from(["skip", "skip_flavor", "hold", "fail", "cooldown"]))
    def interfere(self, run, how):
        run, project = self.runs[run].id, self.project
        with suppress(KataError):
            if how == "hold":
                project.gates.set(run, "legal")
            elif how == "fail":
                project.runs.fail(run, reason="Stuck")
            elif how == "cooldown":
                project.cooldowns.run("latest")
            else:
                getattr(project.stages, how)(run, reason="Not needed")

    @invariant()
    def nothing_completes_past_an_unmet_gate_without_a_bypass(self):
        for run in self.runs:
            bypasses = {(b["kind"], b["stageCategory"], b.get("step")) for b in lines(run.folder / "bypasses.jsonl")}
            met = {
                "code": self.green.exists(),
                "write": any(run.fresh.values()),
                "sign": "review.main.1.exit" in run.approved,
            }
            for stage in STEPS:
                state = self.kata.read(run.folder / f"stages/{stage}/state.json")
                file = run.folder / f"stages/{stage}/flavors/main/state.json"
                steps = self.kata.read(file)["steps"] if file.exists() else []
                done = {step["type"] for step in steps if step["status"] == "completed"}
                # A step is judged once, straight after the call that completed it: the tree changes later.
                for step in done - run.completed:
                    excuses = [one for one in bypasses if one == ("force", stage, step) or one[0] == "gate-changed"]
                    assert met[step] or (step != "sign" and excuses)
                    assert "pendingGate" not in state
                    self.reached.add((step, met[step]))
                run.completed |= done
                if state["status"] in ("completed", "skipped") and len(done) < len(STEPS[stage]):
                    assert {("flavor-skip", stage), ("stage-skip", stage)} & {bypass[:2] for bypass in bypasses}

    @invariant()
    def a_completed_runs_last_tree_passed_its_gates_or_a_bypass_says_why_not(self):
        for run in self.runs:
            if run.has_ended or self.project.runs.get(run.id).status != "completed":
                continue
            run.has_ended = True  # It is judged once, since the tree changes later.
            excuses = [
                bypass
                for bypass in lines(run.folder / "bypasses.jsonl")
                if "test -f green" in json.dumps(bypass)
                or (bypass["kind"].endswith("skip") and "code" not in run.completed)
            ]
            assert self.green.exists() or excuses
            self.reached.add("completed on a good tree" if self.green.exists() else "completed by a bypass")

    @invariant()
    def only_a_person_changes_a_plan(self):
        for run in self.runs:
            if not run.was_replanned:
                assert "gate-changed" not in [bypass["kind"] for bypass in lines(run.folder / "bypasses.jsonl")]

    @invariant()
    def the_state_files_show_what_the_events_say(self):
        for run in self.runs:
            for file, view in RunFolder(run.folder).views().items():
                assert self.kata.read(file) == to_json(view)

    @invariant()
    def summaries_equal_a_recount(self):
        cooldown = self.project.cooldowns.run("latest", dry_run=True, strict=True)
        assert cooldown.report.tokens_used == sum(run.tokens for run in self.runs)
        for run, summary in zip(self.runs, cooldown.run_summaries, strict=True):
            states = [self.kata.read(file) for file in run.folder.glob("stages/*/state.json")]
            count = len(run.confidences)
            assert summary.stages_completed == sum(state["status"] == "completed" for state in states)
            assert summary.decision_count == count
            assert summary.avg_confidence == (pytest.approx(sum(run.confidences) / count) if count else None)
            assert (Counter(dict(summary.gaps_by_severity)), summary.gap_count) == (run.gaps, run.gaps.total())
            recorded = lines(run.folder / "artifact-index.jsonl")
            assert sorted(entry["id"] for entry in recorded) == sorted(run.artifacts)
            assert set(summary.artifact_paths) == {entry["filePath"] for entry in recorded}
            assert len(summary.bypasses) == len(lines(run.folder / "bypasses.jsonl"))

    def teardown(self):
        """The doctor is slow, so it looks once, at the end of each sequence."""
        assert [found for found in self.project.doctor().findings if found.severity == "fault"] == []


def test_any_sequence_of_calls_keeps_the_invariants(tmp_path):
    reached = set()
    options = settings(
        max_examples=20,
        stateful_step_count=10,
        phases=[Phase.generate],  # Shrinking a failure on real files takes minutes.
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Cycle(tmp_path, reached), settings=options)
    # Refused calls are expected, so show that steps were completed both ways.
    assert {one[1] for one in reached if isinstance(one, tuple)} == {True, False}


@pytest.mark.parametrize(
    ("replans", "edits", "force", "ending"),
    [
        (False, False, False, "refused at the end"),
        (False, True, False, "refused at the end"),
        (False, True, True, "completed by a bypass"),
        (True, True, False, "completed by a bypass"),
    ],
)
def test_the_invariants_hold_when_a_reworked_run_is_broken_at_its_end(tmp_path, replans, edits, force, ending):
    """The random sequences are too short to be sure of getting here."""
    reached = set()
    cycle = Cycle(tmp_path, reached)
    cycle.go_to_the_end(0, breaks=False, edits=False, force=False)
    cycle.a_completed_runs_last_tree_passed_its_gates_or_a_bypass_says_why_not()
    cycle.rework(0, "build")
    cycle.go_to_the_end(0, breaks=True, edits=edits, replans=replans, force=force)
    cycle.a_completed_runs_last_tree_passed_its_gates_or_a_bypass_says_why_not()
    cycle.only_a_person_changes_a_plan()
    cycle.teardown()
    assert {one for one in reached if isinstance(one, str)} == {"completed on a good tree", "reworked", ending}
