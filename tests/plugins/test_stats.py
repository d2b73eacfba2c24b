"""`kata stats` and the analyzer `friction`, on runs that really passed and failed their gates."""

from contextlib import suppress

import pytest
from done.team import Team

from kata import Blocked
from support.cli import HUMAN, gate, git, passes
from support.history import History, made, section

LINT = "test ! -e untidy"
FINDINGS = [
    "export.py:12 does not handle the empty list.",
    "`src/import.py:40`: the empty list is not handled, it does not handle an empty list",
    "Does not handle empty lists",
]


class Shop(History):
    """A project under git, whose step `work` has the given conditions and whose step `inspect` gives a verdict."""

    def __init__(self, kata, *conditions, **config):
        super().__init__(kata, project={"checks": {"lint": LINT}}, **config)
        self.kata = kata
        exit_gate = gate(*(conditions or [passes("{{checks}}")]))
        kata.define("quick", {"type": "work", "artifacts": [{"name": "notes"}], "exitGate": exit_gate})
        verdict = gate({"type": "verdict", "artifactName": "notes"})
        kata.define("look", {"type": "inspect", "artifacts": [{"name": "notes"}], "exitGate": verdict}, stage="review")
        self.desk = kata.root / ".git"
        git(kata.root, "init")
        git(kata.root, "add", "--all")
        git(kata.root, "-c", "user.name=Lead", "-c", "user.email=lead@example.com", "commit", "-m", "Start")

    def runs(self, count, stages="build"):
        return self.kata.start(*(f"Bet {number}" for number in range(count)), stages=stages)

    def begin(self, run, flavor="quick", text="Done.\n"):
        with suppress(Blocked):  # A reworked stage has begun already.
            self.project.stages.start(run, flavors=[flavor])
        (self.desk / "notes.md").write_bytes(text.encode())
        self.project.artifacts.record(run, self.desk / "notes.md", name="notes")

    def check(self, run):
        with suppress(Blocked):
            self.project.steps.complete(run)

    def fail_first(self, run, *, is_fixed=True):
        self.begin(run)
        untidy = self.kata.write("untidy", run)
        self.check(run)
        untidy.unlink()
        if is_fixed:
            self.check(run)

    def build_and_review(self, run, review="Verdict: ready\n"):
        for flavor, text, tokens in (("quick", "Done.\n", 600), ("look", review, 400)):
            self.begin(run, flavor, text)
            self.project.usage.record(run, input_tokens=tokens, output_tokens=0)
            self.check(run)
            with suppress(Blocked):
                self.project.stages.complete(run)

    def send_back(self, run, finding):
        self.build_and_review(
            run, f"\ufeffVerdict: needs work\r\n\r\n## Findings\r\n- {finding}\r\n- All tests pass.\r\n"
        )
        self.project.acting_as("driver").runs.rework(run, to="build", reason="The verdict is: needs work.")
        self.build_and_review(run, "Verdict: ready\n\nAll tests pass.\n")

    def friction(self):
        return made(self.cool(), "friction")

    def steps(self):
        return {step["step"]: step for step in self.kata.json("stats", "--cycle", "latest")["cycles"][0]["steps"]}


def test_a_check_that_keeps_failing_first_gets_the_same_advice_until_that_is_in_force(kata):
    shop, found = Shop(kata), []
    for is_applied in (False, True, False):
        for run in shop.runs(3):
            shop.fail_first(run)
        found.append(shop.friction())
        if is_applied:
            kata.json("proposal", "apply", found[-1][0].id)
            assert [proposal.status for proposal in shop.friction()] == ["applied"]
    [first], [second], third = found
    assert f"run the lint check, `{LINT}`" in first.change.learnings["work"]
    assert (second.change.learnings, third) == (first.change.learnings, [])
    assert "3 of 3 runs" in first.rationale


@pytest.mark.parametrize(
    ("condition", "runs", "is_fixed"),
    [
        pytest.param(passes(LINT), 2, True, id="thin data"),
        pytest.param({"type": "command-fails", "command": "test -e untidy"}, 3, True, id="must fail"),
        pytest.param(passes(f"{LINT} || no-such-program"), 3, True, id="environment"),
        pytest.param(passes(LINT, advisory=True), 3, True, id="advisory"),
        pytest.param(passes("false"), 3, False, id="never passed"),
    ],
)
def test_some_failures_are_no_friction(kata, condition, runs, is_fixed):
    shop = Shop(kata, condition)
    for run in shop.runs(runs):
        shop.fail_first(run, is_fixed=is_fixed)
    assert shop.friction() == []


def test_a_check_that_fails_on_the_files_that_the_run_began_with_is_no_friction(kata):
    shop = Shop(kata)
    for run in shop.runs(3):
        kata.write("untidy", "From before.")
        shop.begin(run)
        shop.check(run)
        (kata.root / "untidy").unlink()
        shop.check(run)
    assert (shop.friction(), shop.steps()["work"]["tries"]) == ([], 6)


@pytest.mark.parametrize("runs", [1, 3])
def test_two_results_on_one_tree_are_a_flaky_check_and_not_the_workers_fault(kata, runs):
    command = "rm .git/coin || { touch .git/coin; false; }"
    shop = Shop(kata, passes(command))
    for run in shop.runs(runs):
        shop.begin(run)
        kata.write("code.txt", run)
        shop.check(run)
        shop.check(run)
    expected = [(f"Fix the flaky check `{command}`", None)] if runs > 1 else []
    assert [(one.description, one.change) for one in made(shop.cool(), "failing-test")] == expected
    assert shop.friction() == []


def test_a_finding_that_recurs_over_cycles_becomes_a_learning_for_the_build_stage(kata):
    shop, found = Shop(kata), []
    for finding in [*FINDINGS, FINDINGS[0]]:
        shop.send_back(shop.runs(1, "build,review")[0], finding)
        found.append(made(shop.cool(), "reviews"))
        for proposal in found[-1]:
            kata.json("proposal", "apply", proposal.id)
    assert [len(proposals) for proposals in found] == [0, 0, 1, 0]
    assert found[2][0].change.learnings == {"build": FINDINGS[2]}
    assert [(step["passedFirst"], step["tries"], step["reworks"]) for step in shop.steps().values()] == [
        (1, 2, 1),
        (0, 2, 1),
    ]


def test_waiting_for_a_person_is_no_failure_and_a_rejection_is_counted(kata):
    shop = Shop(kata, HUMAN)
    [run] = shop.runs(1)
    for answer in (["reject", "--reason", "Say how to roll back"], ["approve"]):
        shop.begin(run)
        shop.check(run)
        kata.json(*answer, "build.quick.1.exit")
    shop.check(run)
    step = shop.steps()["work"]
    assert [step[key] for key in ("passedFirst", "tries", "reworks", "rejections", "tokens")] == [1, 2, 1, 1, None]
    assert shop.cool().run_summaries[0].step_tries[0].findings == ["Say how to roll back"]


def test_stats_span_finished_and_active_cycles_and_see_work_done_after_a_cooldown(kata):
    shop = Shop(kata)
    assert "No step has been tried" in kata("stats").out
    early, late = shop.runs(2)
    shop.fail_first(early)
    assert section(shop.cool(), "Steps").rows[0][2:6] == ["0% (0 of 1)", 2, 0, 0]
    shop.finish(late)
    shop.finish(*shop.runs(1))
    kata.json("cycle", "new")
    before = kata.snapshot()
    *_, first, second = kata("stats").out.splitlines()
    assert "50% (1 of 2)" in first and "100% (1 of 1)" in second and "unknown" in second
    assert kata.snapshot() == before
    assert "nope" in kata.error("stats", "--cycle", "nope")["message"]


def test_tokens_go_to_the_step_that_was_named_and_are_otherwise_not_guessed(kata):
    kata.define("pair", {"type": "one"}, {"type": "two", "artifacts": [{"name": "notes"}]})
    [run] = kata.start()
    kata.json("stage", "start", run, "--flavor", "pair")
    kata.json("step", "complete", run)
    kata.json("artifact", "record", run, "--file", kata.write("notes.md", "Done."))
    kata.json("step", "complete", run)
    kata.json("usage", "record", run, "--input-tokens", 70, "--output-tokens", 7, "--step", "one")
    kata.json("usage", "record", run, "--input-tokens", 5, "--output-tokens", 0)
    [cycle] = kata.json("stats")["cycles"]
    assert ([step["tokens"] for step in cycle["steps"]], cycle["tokensWithoutStep"]) == ([77, None], 5)


def test_a_run_without_events_is_said_to_have_none(kata):
    history = History(kata)
    [run] = history.start("Export")
    history.finish(run)
    kata.make_old(run)
    assert kata("stats").out.splitlines()[-1].startswith("1 run(s) began before their events were recorded")


@pytest.mark.parametrize("was_failing", [False, True])
def test_a_driven_worker_is_not_blamed_for_a_suite_that_failed_before_it_began(bare, tmp_path, was_failing):
    team = Team(bare, tmp_path / "team")
    if was_failing:
        bare.write("broken", "")
        team.commit()
    team.start()
    team.drive("if [ $CALL = 1 ]; then touch broken; else rm -f broken; fi", "--worktree")
    [step] = bare.project().cooldowns.run("latest").run_summaries[0].step_tries
    assert (step.tries, list(step.failed_first)) == (2, [] if was_failing else [team.test_command])
