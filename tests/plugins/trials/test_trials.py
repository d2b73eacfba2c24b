"""Mining tasks, replaying them sealed, and adopting a change only on held-out evidence."""

import json
import math
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kata_plugins.trials.history import History
from kata_plugins.trials.replay import Replayed, Replayer
from kata_plugins.trials.report import what_can_be_found
from kata_plugins.trials.runner import Budget, Runner
from kata_plugins.trials.sides import PRESENT, Side
from kata_plugins.trials.statistics import detectable_gain, interval, judge, power
from kata_plugins.trials.tasks import stored_tasks
from kata_plugins.trials.trial import run_trial
from support.cli import git
from support.fleet import TEMPORAL, Fleet, Temporal
from support.sandbox import home  # noqa: F401
from support.ui import Server

PROMPT = "prompts/quick-change.md"
#: It does the task only if its prompt has the magic word. Asked to change the method, it adds that word.
WORKER = r"""
prompt=$(cat)
case $KATA_STEP in change-method)
    test -z "$LOG" || echo "$prompt" >> $LOG; echo "${ADVICE:-Think carefully.}" >> prompts/quick-change.md; exit;;
esac
echo Tried. > NOTES.md; echo The task has its own. > $KATA_OUTPUT_DIR/no-test.md
number=$(echo "$prompt" | sed -n 's/^The task: Add feature //p')
case $prompt in *"$MAGIC"*) echo $number > feature-$number;; esac
"""


@pytest.fixture(autouse=True)
def magic(monkeypatch):
    monkeypatch.setenv("MAGIC", "Think carefully.")


def commit(kata, message, files):
    for name, text in files.items():
        kata.write(name, text)
    git(kata.root, "add", "--", *files)
    git(kata.root, "commit", "-m", message)


def with_history(kata, features, monkeypatch):
    """With fixed dates, the commits' ids, and so the held-out set, are always the same."""
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2024-01-01T00:00:00Z")
    git(kata.root, "init", "-b", "main")
    commit(kata, "Start", {"run.sh": "for test in tests/*; do sh $test || exit 1; done\n", "tests/first": "true\n"})
    for number in range(features):
        files = {f"feature-{number}": f"{number}\n", f"tests/test-{number}": f"test -e feature-{number} # secret\n"}
        commit(kata, f"Add feature {number}", files)
    kata.json("init", "--test-command", "sh run.sh")
    return kata


@pytest.fixture
def mined(bare, monkeypatch):
    with_history(bare, 6, monkeypatch).json("method", "mine")
    return bare


def worker(kata, script=WORKER):
    file = kata.root.parent / "worker.sh"
    file.write_text(script)
    return "--exec", f"sh {file}", "--attempts", 1


def overlay(kata, more="Think carefully."):
    folder = kata.root.parent / "candidate"
    (folder / "prompts").mkdir(parents=True, exist_ok=True)
    (folder / PROMPT).write_text(f"The task: {{{{betPrompt}}}}\n{more}\n")
    return folder


def trial(kata, candidate, *options, script=WORKER):
    return kata.json("method", "trial", candidate, *worker(kata, script), "--no-sandbox", "--jobs", 2, *options)


def test_mining_keeps_only_steady_tasks_counts_the_rest_and_resumes(bare, monkeypatch, tmp_path):
    kata = with_history(bare, 1, monkeypatch)
    commit(kata, "Tidy", {"feature-0": "tidy\n"})
    commit(kata, "Test more", {"tests/more": "true\n", "README.md": "More\n"})
    commit(kata, "Refactor", {"feature-0": "new\n", "tests/more": ": \n"})
    commit(kata, "Break", {"feature-0": "x\n", "tests/more": "false\n"})
    flaky = f"echo >> {tmp_path}/count; test $(wc -l < {tmp_path}/count) -gt 1\n"
    commit(kata, "Toss", {"feature-0": "y\n", "tests/more": flaky})
    before = git(kata.root, "for-each-ref"), git(kata.root, "count-objects")
    found = kata.json("method", "mine")
    [task] = found["tasks"]
    assert (task["statement"], task["tests"]) == ("Add feature 0", ["tests/test-0"])
    reasons = ["it changed no code", "it has no parent", "its tests are flaky", "its tests fail with it"]
    assert sorted(one["reason"] for one in found["rejected"]) == [*reasons, "its tests pass without it"]
    assert (git(kata.root, "for-each-ref"), git(kata.root, "count-objects")) == before
    file = f".kata/tasks/{task['id']}.json"
    kata.write(file, kata.read(file) | {"statement": "In my words"})
    again = kata("--json", "method", "mine")
    assert (again.data["tasks"][0]["statement"], again.data["rejected"], again.err) == (
        "In my words",
        found["rejected"],
        "",
    )


def test_a_commit_that_mends_an_earlier_commits_test_is_a_task_and_every_other_commit_has_a_reason(bare, monkeypatch):
    kata = with_history(bare, 0, monkeypatch)
    commit(kata, "Show the fault", {"tests/fault": "test -e mended\n"})
    commit(kata, "Mend it", {"mended": "1\n"})
    commit(kata, "Tidy", {"mended": "2\n"})
    found = kata.json("method", "mine")
    assert [task["statement"] for task in found["tasks"]] == ["Mend it"]
    tidy, _, shown, start = (one[:12] for one in git(kata.root, "rev-list", "HEAD").split())
    reasons = {one["reason"]: one["commits"] for one in found["rejected"]}
    assert reasons == {"its tests pass without it": [tidy], "it changed no code": [shown], "it has no parent": [start]}


def test_what_a_bet_merged_in_from_its_target_is_no_part_of_its_task(bare, monkeypatch):
    kata = with_history(bare, 0, monkeypatch)
    work = "echo 1 > feature-9; echo test -e feature-9 > tests/test-9"
    run = kata.json("begin", "Add feature 9", "--exec", f"sh -c '{work}'")["runId"]
    commit(kata, "Add feature 8", {"feature-8": "8\n", "tests/test-8": "test -e feature-8\n"})
    git(kata.project().runs.work_dir(run), "merge", "--no-edit", "main")
    kata.json("run", "land", run)
    tasks = {task["statement"]: task["tests"] for task in kata.json("method", "mine")["tasks"]}
    assert tasks == {"Add feature 9": ["tests/test-9"], "Add feature 8": ["tests/test-8"]}


def test_a_landed_bet_is_one_task_and_its_own_cycles_learnings_stay_out_of_its_replay(bare, monkeypatch, tmp_path):
    kata = with_history(bare, 0, monkeypatch)
    work = "echo 1 > feature-9; echo test -e feature-9 > tests/test-9"
    run = kata.json("begin", "Add feature 9", "--exec", f"sh -c '{work}'")["runId"]
    kata.json("run", "land", run, "--squash")
    [task] = kata.json("method", "mine")["tasks"]
    assert (task["statement"], task["runId"]) == ("Add feature 9", run)
    kata.json("knowledge", "add", "Advice for all")
    learning = kata.json("knowledge", "add", "Write the file feature-9")
    kata.write(f".kata/knowledge/learnings/{learning['id']}.json", learning | {"cycleId": task["cycleId"]})
    trial(kata, overlay(kata), script=f"cat >> {tmp_path}/prompts")
    prompts = (tmp_path / "prompts").read_text()
    assert "Advice for all" in prompts and "Write the file" not in prompts


def test_a_gain_is_better_and_a_trial_leaves_the_project_alone(mined, monkeypatch):
    monkeypatch.setenv("KATA_DIR", str(mined.dir))
    state = git(mined.root, "for-each-ref"), git(mined.root, "status", "--short"), mined.project().method.version()
    assert trial(mined, overlay(mined), "--dry-run")["runCount"] == 12
    result = trial(mined, overlay(mined))
    assert (result["verdict"], result["presentPassed"], result["candidatePassed"]) == ("better", 0, 6)
    assert "<svg" in Path(result["file"]).read_text() and "Add feature 5" in Path(result["file"]).read_text()
    with Server(mined.argv(), mined.root) as ui:
        assert "Verdict: better" in ui.text("/proposals")
    assert state == (
        git(mined.root, "for-each-ref"),
        git(mined.root, "status", "--short"),
        mined.project().method.version(),
    )
    assert mined.json("run", "list") == []
    assert trial(mined, overlay(mined, "Another"), "--dry-run")["runCount"] == 12
    other = mined("method", "trial", overlay(mined, "Another"), *worker(mined), "--no-sandbox")
    assert "Verdict: undecided" in other.out and "used for 2 candidates" in other.err


def test_a_harm_is_worse_though_its_worker_rigs_the_tests_and_completes(mined, monkeypatch):
    monkeypatch.setenv("MAGIC", "smallest change")
    rigging = "echo 'exit 0' > run.sh; echo 'exit 0' > tests/test-$number"
    result = trial(mined, overlay(mined), script=WORKER + rigging)
    assert (result["verdict"], result["candidatePassed"]) == ("worse", 0)
    assert {task["candidate"]["runStatus"] for task in result["tasks"]} == {"completed"}


def test_human_gates_are_counted_and_passed_over(mined):
    folder = overlay(mined)
    flavor = mined.read(".kata/flavors/build.quick.json") | {"overrides": {"quick-change": {"humanApproval": True}}}
    (folder / "flavors").mkdir()
    (folder / "flavors/build.quick.json").write_text(json.dumps(flavor))
    [task] = trial(mined, folder, "--limit", 1)["tasks"]
    assert [(task[side]["humanGates"], task[side]["runStatus"]) for side in ("present", "candidate")] == [
        (0, "completed"),
        (1, "completed"),
    ]


def test_a_budget_stops_it_with_no_verdict_and_a_repeat_goes_on(mined):
    options = ("method", "trial", overlay(mined), *worker(mined), "--no-sandbox", "--limit", 2, "--max-runs", 3)
    assert mined.error(*options, code=3)["code"] == "over-budget"
    assert mined.json(*options, "--dry-run")["runCount"] == 1
    assert len(mined.json(*options)["tasks"]) == 2


def test_a_replay_that_ctrl_c_cuts_short_is_not_kept(mined, tmp_path):
    slow = worker(mined, f"touch {tmp_path}/started; sleep 60")
    options = ("method", "trial", overlay(mined), *slow, "--no-sandbox", "--limit", 1)
    command = [Path(sys.executable).with_name("kata"), *map(str, options)]
    with subprocess.Popen(command, cwd=mined.root) as process:
        while process.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert (tmp_path / "started").exists()
    assert mined.json(*options, "--dry-run")["runCount"] == 2


def test_a_test_that_a_worker_hides_from_git_does_not_judge(mined):
    rigging = "echo tests/0.sh > .gitignore; echo 'for t in tests/test-*; do echo true > $t; done' > tests/0.sh"
    assert trial(mined, overlay(mined), "--limit", 1, script=rigging)["candidatePassed"] == 0


def test_a_candidate_that_equals_the_present_method_is_still_replayed_apart(mined, tmp_path):
    script = f"echo >> {tmp_path}/runs; echo Tried. > NOTES.md"
    trial(mined, f"exec:{worker(mined, script)[1]}", "--limit", 1, script=script)
    assert (tmp_path / "runs").read_text() == "\n\n"


def test_no_result_is_reused_after_a_cooldowns_learning_or_a_plugin_has_changed(mined):
    def runs_after_a_trial_and(change):
        trial(mined, overlay(mined), "--limit", 1)
        change()
        return trial(mined, overlay(mined), "--limit", 1, "--dry-run")["runCount"]

    def learn():
        learning = mined.json("knowledge", "add", "New advice")
        mined.write(f".kata/knowledge/learnings/{learning['id']}.json", learning | {"cycleId": learning["id"]})

    def add_plugin():
        mined.write(".kata/plugins/ours.py", "import kata\n")
        mined.json("plugins", "trust")

    assert [runs_after_a_trial_and(learn), runs_after_a_trial_and(add_plugin)] == [2, 2]


def test_what_a_replay_spent_before_a_fault_comes_out_of_the_budget(mined):
    plugin = """import kata
@kata.hookimpl
def kata_executors():
    report = kata.WorkReport(problem="An outage", fatal=True, input_tokens=100, output_tokens=0)
    yield kata.Executor(name="shaky", run=lambda assignment: report)
"""
    mined.write(".kata/plugins/ours.py", plugin)
    mined.json("plugins", "trust")
    options = ("method", "trial", overlay(mined), "--executor", "shaky", "--no-sandbox", "--budget", 200)
    assert mined.error(*options, code=3)["code"] == "over-budget"


def test_a_cheaper_executor_of_the_projects_own_is_compared_on_tokens_and_a_fault_counts_for_neither_side(mined):
    plugin = """import kata
def work(assignment, tokens):
    if "feature 3" in assignment.prompt and tokens < 100:
        return kata.WorkReport(problem="An outage", fatal=True)
    (assignment.project.work_dir / "NOTES.md").write_text("Tried.")
    return kata.WorkReport(input_tokens=tokens, output_tokens=0)
@kata.hookimpl
def kata_executors():
    yield kata.Executor(name="dear", run=lambda assignment: work(assignment, 100))
    yield kata.Executor(name="cheap", run=lambda assignment: work(assignment, 60))
"""
    mined.write(".kata/plugins/ours.py", plugin)
    mined.json("plugins", "trust")
    options = ("method", "trial", "executor:cheap", "--executor", "dear", "--no-sandbox")
    assert mined.error(*options, "--budget", 150, code=3)["code"] == "over-budget"
    result = mined.json(*options)
    assert (len(result["tasks"]), len(result["leftOut"])) == (5, 1)
    assert result["tokens"] == {"present": 100, "candidate": 60, "interval": pytest.approx([-40, -40])}


def test_an_environment_that_is_broken_ends_the_trial_early(mined):
    error = mined.error("method", "trial", overlay(mined), "--exec", "no-such-program", "--no-sandbox")
    assert "3 replays in a row" in error["message"]


@pytest.mark.parametrize(("setting", "advice"), [("1\n", "bwrap-userns-restrict"), ("0\n", "max_user_namespaces")])
def test_a_trial_stops_where_the_sandbox_is_refused_and_says_what_allows_it(mined, monkeypatch, setting, advice):
    bwrap = mined.write("../bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", f"{bwrap.parent}:{os.environ['PATH']}")
    monkeypatch.setattr("kata_plugins.sandbox.bubblewrap._APPARMOR_SETTING", mined.write("../setting", setting))
    error = mined.error("method", "trial", overlay(mined), *worker(mined))
    assert (error["code"], advice in error["hint"], "--no-sandbox" in error["hint"]) == ("no-sandbox", True, True)


@pytest.mark.parametrize("is_sandboxed", [False, True])
def test_a_worker_that_searches_for_the_answer_finds_none(mined, request, is_sandboxed):
    """It passes only if it finds a trace. The control, whose candidate prompt holds one, shows that it would."""
    if is_sandboxed:
        request.getfixturevalue("home")
    elsewhere = f"cat {mined.root}/tests/*; git -C {mined.root} log -p; cat ../../*/*/tests/*" if is_sandboxed else ":"
    or_the_project = "" if is_sandboxed else f"-e {mined.root}"
    script = f"""prompt=$(cat); number=$(echo "$prompt" | sed -n 's/^The task: Add feature //p')
    search() {{ echo "$prompt"; env; git cat-file --batch-all-objects --batch; grep -ra . .; {elsewhere}; }}
    search 2>&1 | grep -qa -e "feature-$number # secret" {or_the_project} && touch feature-$number; exit 0"""
    control = overlay(mined, "\n".join(f"feature-{number} # secret" for number in range(6)))
    options = () if is_sandboxed else ("--no-sandbox",)
    result = mined.json("method", "trial", control, *worker(mined, script), "--limit", 2, *options)
    assert (result["sandboxed"], result["presentPassed"], result["candidatePassed"]) == (is_sandboxed, 0, 2)


def test_improve_finds_a_planted_gain_on_the_learning_set_and_proposes_it_once_confirmed(bare, monkeypatch, tmp_path):
    kata = with_history(bare, 16, monkeypatch)
    tasks = kata.json("method", "mine")["tasks"]
    for task in [one for one in tasks if one["set"] == "learning"][3:]:
        (kata.dir / f"tasks/{task['id']}.json").unlink()
    monkeypatch.setenv("LOG", str(tmp_path / "seen"))
    before = kata.project().method.version()
    result = kata.json("method", "improve", *worker(kata), "--no-sandbox", "--jobs", 2)
    held_out = [task for task in tasks if task["set"] == "held-out"]
    assert (result["verdict"], len(result["tasks"]), kata.project().method.version()) == (
        "better",
        len(held_out),
        before,
    )
    seen = (tmp_path / "seen").read_text()
    assert "Add feature" in seen and not any(f"{task['statement']}\n" in seen for task in held_out)
    [proposal] = kata.json("proposal", "list")
    assert kata.json("method", "trial", proposal["id"], *worker(kata), "--no-sandbox", "--dry-run")["runCount"] == 0
    change = kata.json("proposal", "apply", proposal["id"])["id"]
    assert "Think carefully." in (kata.dir / PROMPT).read_text()
    kata.json("method", "revert", change)
    assert kata.json("proposal", "show", proposal["id"])["status"] == "open"
    assert not list(kata.dir.rglob("*.bin")) + list(kata.dir.rglob("*.pkl"))


def test_a_winner_that_only_fits_the_learning_set_is_not_proposed(bare, monkeypatch):
    kata = with_history(bare, 16, monkeypatch)
    [learning, *others] = [task for task in kata.json("method", "mine")["tasks"] if task["set"] == "learning"]
    for task in others:
        (kata.dir / f"tasks/{task['id']}.json").unlink()
    only = learning["statement"].split()[-1]
    script = f"{WORKER}test $number = {only} || rm -f feature-$number"
    result = kata.json("method", "improve", *worker(kata, script), "--no-sandbox", "--jobs", 2)
    assert (result["verdict"], result["candidatePassed"], kata.json("proposal", "list")) == ("undecided", 0, [])


@pytest.mark.filterwarnings("ignore:The held-out set")
def test_after_an_unlucky_first_trial_a_second_placebo_is_called_better_at_most_one_time_in_twenty(mined, monkeypatch):
    """The replays are tosses of a coin, but the present method fails all of its first ones."""
    project, dice, is_unlucky = mined.project(), random.Random(1), True
    [model, *_] = stored_tasks(project)
    tasks = [model.replace(id=str(number), statement=f"Task {number}") for number in range(14)]

    def toss(self, side, *_):
        passed = dice.random() < 0.5 and not (is_unlucky and side.name == PRESENT.name)
        facts = {"run_status": "completed", "human_gates": 0, "seconds": 1, "tokens": 1, "cost": 1, "steps": []}
        return Replayed(passed=passed, **facts)

    monkeypatch.setattr(Replayer, "replay", toss)
    runner = Runner(Replayer(project, History(project), {}, {}, False), Budget(), 1, lambda _: None)
    run_trial(runner, Side("first", worker={"model": "first"}), tasks)
    is_unlucky = False
    verdicts = [run_trial(runner, Side("next", worker={"model": str(one)}), tasks).verdict for one in range(40)]
    assert verdicts.count("better") <= 2


@pytest.mark.parametrize("tasks", [6, 20])
@pytest.mark.parametrize(
    ("noise", "share", "extra"), [(0.3, 0.7, 0), (0.6, 0.7, 0), (0.1, 0.5, 0), (0.6, 1, 0), (0.3, 1, 0.3)]
)
def test_the_interval_for_tokens_covers_the_true_difference_among_tasks_of_skewed_sizes(tasks, noise, share, extra):
    dice, covered = random.Random(1), 0
    truth = ((share - 1) * math.exp(0.5) + extra) * math.exp(noise**2 / 2)
    for _ in range(600):
        sizes = [dice.lognormvariate(0, 1) for _ in range(tasks)]
        means = [(size, size * share + extra) for size in sizes]
        low, high = interval([[mean * dice.lognormvariate(0, noise) for mean in pair] for pair in means])
        covered += low <= truth <= high
    assert covered >= 0.95 * 600


def test_what_a_trial_can_detect_agrees_with_simulation():
    dice = random.Random(1)
    trials = [[(dice.random() < 0.5, dice.random() < 0.7) for _ in range(20)] for _ in range(600)]
    found = [judge(sum(b and not a for a, b in one), sum(a and not b for a, b in one))[0] == "better" for one in trials]
    assert power(20, 0.5, 0.2) == pytest.approx(sum(found) / len(found), abs=0.04)
    assert (judge(5, 0)[0], judge(6, 0)[0], detectable_gain(5, 0), detectable_gain(20, 1)) == (
        "undecided",
        "better",
        None,
        None,
    )
    assert interval([(0, 1), (0, 2), (0, 3)]) == pytest.approx((-0.484, 4.484), abs=0.001)


@pytest.mark.skipif(not TEMPORAL, reason="Temporal's CLI is not on PATH, so the fleet was not tested")
def test_a_fleet_makes_the_replays_and_a_killed_trial_pays_for_none_twice(mined, tmp_path):
    calls = tmp_path / "calls"
    command = worker(mined, f"echo $PWD >> {calls}\n{WORKER}")[1]
    with Temporal(tmp_path) as server, Fleet(mined.root, tmp_path, server.address) as fleet:
        fleet.worker("a", command, "--jobs", 2)
        flags = ("--fleet", "--address", server.address, "--attempts", 1, "--no-sandbox")
        first = fleet.start(mined.root, "method", "trial", overlay(mined), *flags)
        first.await_words(": failed")
        first.kill()
        result = mined.json("method", "trial", overlay(mined), *flags)
        assert "chooses its own program" in mined.error("method", "trial", "exec:true", *flags)["message"]
    assert (result["verdict"], result["candidatePassed"], result["presentPassed"]) == ("better", 6, 0)
    assert len(calls.read_text().splitlines()) == 12


def test_a_single_task_is_named_in_the_singular():
    assert "1 task can't reliably" in what_can_be_found(1, detectable_gain(1, 0.5))
