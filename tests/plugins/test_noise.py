"""Seeded cycles of mishaps that have no common cause, put through the analyzers that learn from reviews, CI and git."""

from collections import Counter, defaultdict
from random import Random

from kata import RunSummary, hookimpl
from kata_plugins.analyzers.edits.history import Commit, Edit
from kata_plugins.analyzers.edits.often_edited import often_edited
from support.cli import git
from support.landing import commit_file

pytest_plugins = ["kata.testing"]
BETS = 5
WORKFLOW = """
jobs:
  lint: {steps: [uses: actions/checkout@v4, run: npm ci, run: sh lint.sh]}
  test: {steps: [uses: actions/checkout@v4, run: npm ci, run: npm test]}
"""
#: Each has the chance that it befalls a bet, the check's name and its log.
CI_MISHAPS = [
    (0.10, "test", "Run npm test"),
    (0.03, "lint", "Run npm ci"),
    (0.02, "lint", "Run actions/checkout@v4"),
    (0.005, "lint", "Run sh lint.sh"),
    (0.05, "coverage/patch", ""),
]
VERBS = ["Rename", "Move", "Check", "Remove", "Document", "Cache", "Split", "Log", "Escape", "Close", "Sort", "Inline"]
NOUNS = """header parser timeout cursor invoice token socket column locale buffer receipt schema index route session
    thread banner filter ledger queue avatar report folder digest window coupon margin worker""".split()  # noqa: SIM905
FILES = [f"file{number}.py" for number in range(60)]


def remark(random):
    return random.choice(["", "Thanks for this! ", "Looks good overall. "]) + "{} the {} {} of the {}.".format(
        random.choice(VERBS), *random.sample(NOUNS, 3)
    )


class Record:
    """A project whose runs have real cycles and CI events, and made-up summaries."""

    def __init__(self, make_project, seed, *, has_causes=False):
        self.random, self.has_causes = Random(seed), has_causes
        self.project = make_project(plugins={"made-up": self})
        workflow = self.project.work_dir / ".github/workflows/ci.yml"
        workflow.parent.mkdir(parents=True)
        workflow.write_text(WORKFLOW)
        self.cycles, self.work = 0, []
        for pattern in ("*.yml", "unmerged/*.py"):
            self.project.knowledge.add(f"Keep {pattern} tidy.", category="advice", stage="build", files=[pattern])
        git(self.project.work_dir, "init")

    def cycle(self):
        """Play one more cycle, and return the sources of its proposals."""
        project = self.project
        if self.cycles:
            project.cycles.new()
        self.cycles += 1
        for number in range(BETS):
            project.cycles.add_bet("latest", f"Bet {self.cycles}.{number}", kata="full-feature", appetite=10)
        for started in project.cycles.start("latest").runs:
            self.fail_in_ci(started.run_id)
        outcomes = {bet.id: "complete" for bet in project.cycles.get("latest").bets}
        proposals = project.cooldowns.run("latest", outcomes=outcomes, strict=True).proposals
        self.work = [*self.work, *(self.edited_files() for _ in range(BETS))][-8 * BETS :]
        return {one.source for one in proposals} | ({"edits"} if self.has_edited_place() else set())

    def fail_in_ci(self, run):
        for chance, check, log in CI_MISHAPS + [(0.3, "lint", "Run sh lint.sh")] * self.has_causes:
            if self.random.random() < chance:
                with self.project.runs.edit(run) as editor:
                    feedback = {"id": f"check:{check}", "kind": "check", "source": check, "text": log}
                    editor.emit("pull-feedback", reason="A check failed.", feedback=[feedback])

    @hookimpl(tryfirst=True)
    def kata_load_run_summary(self, bet):
        random = self.random
        is_sent_back = not self.has_causes and random.random() < 0.15
        findings = [remark(random) for _ in range(random.choice([0, 0, 1, 2]) + is_sent_back)]
        flaky = [f"test_{random.randrange(20)}.py::test_{random.randrange(10)}"] * (random.random() < 0.05)
        if self.has_causes and random.random() < 0.3:
            findings.append("Add a docstring to each public function.")
            flaky.append("test_clock.py::test_midnight")
        step = {"stepNumber": 1, "tries": 1, "passedFirst": True, "tokens": 600}
        build = {"stage": "build", "flavor": "implement", "step": "implement", "findings": findings}
        build["flaky"] = ["sh types.sh"] * (random.random() < 0.01)
        review = {"stage": "review", "flavor": "code-review", "step": "inspect-change", "tokens": 400}
        steps = [step | build, step | review | {"passedFirst": not is_sent_back}]
        return RunSummary.build(
            bet_id=bet.id, run_id=bet.run_id, proof="proven", proof_tests={"flaky": flaky}, step_tries=steps
        )

    def edited_files(self):
        """Return the files that a bet wrote and, of those and others, the ones that people changed next."""
        random, weights = self.random, [1 / rank for rank in range(1, len(FILES) + 1)]
        written = set(random.choices(FILES, weights, k=3)) | ({"api.py"} if self.has_causes else set())
        # People work on the same files as the bets do, and a third of their changes meet a bet's lines.
        changed = [(path, random.random() < 1 / 3) for path in random.choices(FILES, weights, k=4)]
        corrected = [(path, True) for path in sorted(written) if random.random() < (0.6 if path == "api.py" else 0.05)]
        return written, changed + corrected

    def has_edited_place(self):
        writers, commits, edits = defaultdict(set), Counter(), []
        for bet, (written, changed) in enumerate(self.work):
            for path in written:
                writers[path].add(bet)
            for number, (path, meets_lines) in enumerate(changed):
                commits[path] += 1
                if meets_lines and path in written:
                    edits.append(Edit(bet, path, Commit(bet, str(number), "Maya", "", [path])))
        return any(often_edited(edits, writers, commits, 3))


def test_noise_gives_no_proposal_in_19_of_20_cycles(make_project):
    records = [Record(make_project, seed) for seed in range(8)]
    found = [record.cycle() for record in records for _ in range(10)]
    assert sum(map(bool, found)) <= len(found) / 20, Counter(source for sources in found for source in sources)


def test_causes_are_found_in_the_same_noise(make_project):
    record = Record(make_project, 0, has_causes=True)
    folder = record.project.work_dir
    (folder / "unmerged").mkdir()
    commit_file(folder, "unmerged/old.py", "")
    git(folder, "rm", "unmerged/old.py")
    found = set().union(*(record.cycle() for _ in range(6)))
    assert found == {"ci-check", "reviews", "failing-test", "edits", "idle-step", "retire"}
