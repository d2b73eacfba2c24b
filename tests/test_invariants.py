"""Whatever calls are made, in whatever order, the gates hold and the record adds up."""

import json
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from kata import KataError, Project
from support.cli import HUMAN, Kata, exists, gate, passes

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


class Cycle(RuleBasedStateMachine):
    def __init__(self, parent, reached):
        super().__init__()
        self.reached = reached
        self.kata = Kata(tempfile.mkdtemp(dir=parent))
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
        for move in (self.project.stages.complete, self.project.stages.start):
            with suppress(KataError):
                move(run.id)

    @rule(run=RUNS, step=st.sampled_from(["code", "write", "sign"]), start=st.booleans())
    def name_a_step(self, run, step, start):
        with suppress(KataError):
            (self.project.steps.start if start else self.project.steps.complete)(self.runs[run].id, step=step)

    @rule(run=RUNS)
    def record_notes(self, run):
        with suppress(KataError):
            self.runs[run].artifacts.add(self.project.artifacts.record(self.runs[run].id, self.notes).id)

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
                "write": bool(run.artifacts),
                "sign": "review.main.1.exit" in run.approved,
            }
            for stage in STEPS:
                state = self.kata.read(run.folder / f"stages/{stage}/state.json")
                file = run.folder / f"stages/{stage}/flavors/main/state.json"
                steps = self.kata.read(file)["steps"] if file.exists() else []
                done = {step["type"] for step in steps if step["status"] == "completed"}
                # A step is judged once, straight after the call that completed it: the tree changes later.
                for step in done - run.completed:
                    assert met[step] or (step != "sign" and ("force", stage, step) in bypasses)
                    assert "pendingGate" not in state
                    self.reached.add((step, met[step]))
                run.completed |= done
                if state["status"] in ("completed", "skipped") and len(done) < len(STEPS[stage]):
                    assert {("flavor-skip", stage), ("stage-skip", stage)} & {bypass[:2] for bypass in bypasses}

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
        max_examples=10,
        stateful_step_count=10,
        phases=[Phase.generate],  # Shrinking a failure on real files takes minutes.
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Cycle(tmp_path, reached), settings=options)
    # Refused calls are expected, so show that steps were completed both ways.
    assert {met for _, met in reached} == {True, False}
