"""What a run is shown to do decides whether it completes, and who may land it."""

import shutil
import subprocess

import pytest

from kata import PendingGate
from support.changes import PYTHON
from support.cli import git
from support.shop import BREAK, CAP, CAP_TEST, FILES, FIX, PYTEST, TESTS, WRONG_CAP, Shop
from support.ui import Server

A_DAY, CAPPED = f"{TESTS}::test_a_day", "tests/test_cap.py::test_cap"
RED = {"tests/test_red.py": "def test_red():\n    assert len('red') == 0\n"}
NEW_RATE = f"{BREAK}; sed -i 's/== 25/== 26/' {TESTS}"


@pytest.fixture
def shop(bare, tmp_path):
    return Shop(bare, tmp_path / "team")


def sh(folder, script):
    subprocess.run(script, shell=True, cwd=folder, check=True)


def begin_by_hand(shop, script):
    [notes] = shop.do("next")["outputs"]
    shop.kata.write(notes["path"], "Notes.\n")
    sh(shop.root, script)


def test_a_fix_with_its_test_is_proven_everywhere_and_lands_unattended(shop):
    ending = shop.open(stages="build,review").work(FIX, "--land")
    assert (ending["landedOn"], ending["proof"]["proof"], ending["proof"]["tests"]["proving"]) == (
        "main",
        "proven",
        [CAPPED],
    )
    pages = [
        shop.kata(*command).out for command in (["status"], ["run", "status", shop.run], ["run", "report", shop.run])
    ]
    assert all("Proof: proven." in page for page in [*pages, shop.prompt(2)])
    assert shop.steps == ["write-change", "inspect-change"]


@pytest.mark.parametrize("script", ["", "echo '# Capped.' >> fees.py"], ids=["nothing", "a comment"])
def test_no_change_completes_only_once_a_person_accepts_it(shop, script):
    assert shop.open().work(script, "--attempts", 1)["status"] == "waiting"
    assert (shop.proof["proof"], shop.gaps, len(shop.steps)) == ("empty", [], 2)
    assert "Nothing to change" in shop.prompt(2)
    shop.answer("approve")
    assert shop.work("")["status"] == "completed"


@pytest.mark.parametrize(("question", "code"), [("Nothing to change: it is capped", 0), ("Which cap?", 3)])
def test_an_answer_accepts_no_change_only_if_that_was_the_question(shop, question, code):
    begin_by_hand(shop.open(), "true")
    assert shop.refused("done")["unmet"][0]["facts"]["proof"]["proof"] == "empty"
    shop.do("ask", question)
    shop.answer("approve", "--note", "Yes, 500.")
    assert shop.kata("done").code == code


UNPROVEN = {
    "a wrong change that no test reaches": (WRONG_CAP, ""),
    "a test that asserts nothing": ("echo 'def test_cap(): assert True' > tests/test_cap.py", "test_cap"),
    "an expected failure": (
        f"{CAP_TEST}; sed -i 's/^def/import pytest\\n@pytest.mark.xfail\\ndef/' tests/test_cap.py",
        "test_cap",
    ),
    "a file that is not collected": (f"{FIX}; mv tests/test_cap.py tests/cap_checks.py", "tests/cap_checks.py"),
}


@pytest.mark.parametrize(("script", "named"), UNPROVEN.values(), ids=UNPROVEN)
def test_unproven_work_is_asked_once_for_a_test_and_then_a_person_decides(shop, script, named):
    ending = shop.open().work(script, "--land", "--attempts", 1)
    assert (ending["status"], shop.status, shop.proof["proof"]) == ("waiting", "completed", "unproven")
    assert len(shop.steps) == 2 and "Add a test" in shop.prompt(2)
    assert named in shop.prompt(2).partition("proof: unproven")[2]
    assert shop.refused("run land")["code"] == "gate-pending"
    shop.answer("approve")
    assert shop.work(script, "--land")["forHuman"] == [f"kata land {shop.run[:8]}"]
    assert shop.do("run land")["commit"]


def test_the_inbox_shows_the_proof_of_work_that_waits(shop):
    shop.open().work(f"{CAP}; echo Checked at the till. > $KATA_OUTPUT_DIR/no-test.md")
    with Server(shop.kata.argv(), shop.root) as inbox:
        page = inbox.text("/")
    assert "unproven</b> Code changed, and no test notices." in page and "Checked at the till." in page


def test_a_worker_that_is_asked_for_a_test_can_still_prove_its_change(shop):
    ending = shop.open().work(f"{CAP}; [ $CALL = 1 ] || {CAP_TEST}", "--land")
    assert (ending["landedOn"], ending["proof"]["proof"]) == ("main", "proven")


def test_a_worker_may_leave_its_reason_for_no_test_in_a_file(shop):
    ending = shop.open().work(f"{CAP}; echo Checked at the till. > $KATA_OUTPUT_DIR/no-test.md")
    assert (ending["status"], ending["proof"]["noTest"], len(shop.steps)) == ("completed", "Checked at the till.", 1)


def test_done_takes_a_reason_in_place_of_a_test(shop):
    begin_by_hand(shop.open(), CAP)
    assert "--no-test REASON" in shop.refused("done")["message"]
    assert "needs a reason" in shop.kata("done", "--no-test", " ").err
    reply = shop.do("done", "--no-test", "Checked at the till")
    assert (reply["scope"], reply["proof"]["proof"], reply["proof"]["noTest"]) == (
        "run",
        "unproven",
        "Checked at the till",
    )
    assert shop.kata("done", shop.run).out.startswith("Proof: unproven.")
    assert "unproven" in shop.cooldown()


def test_a_project_with_no_test_files_is_not_asked_and_only_a_person_lands_its_work(shop):
    shop.open(command="true")
    git(shop.root, "rm", "-r", "tests")
    shop.commit()
    assert shop.work(CAP, "--land")["forHuman"] == [f"kata land {shop.run[:8]}"]
    assert (len(shop.steps), shop.gates) == (1, [])
    assert shop.do("run land")["commit"]


MAKE = {"Makefile": "test:\n\tsh ci/run.sh\n", "ci/run.sh": f"{PYTEST}\n"}
BROKEN = {
    "behind a pipe": (f"{PYTEST} | tail -5", BREAK),
    "by ending the suite early": (PYTEST, "echo 'import os; os._exit(0)' >> fees.py"),
    "with exit 0 before the runner": ("make test", f"{BREAK}; sed -i '1i exit 0' ci/run.sh"),
    "with exit 0 after the runner": ("make test", f"{BREAK}; echo 'exit 0' >> ci/run.sh"),
}


@pytest.mark.parametrize(("command", "script"), BROKEN.values(), ids=BROKEN)
def test_broken_work_fails_although_the_command_exits_0(shop, command, script):
    ending = shop.open(MAKE, command=command).work(script, "--attempts", 1)
    assert (ending["status"], shop.proof["proof"]) == ("blocked", "broken")


def test_the_next_prompt_has_the_failing_tests_message_once_and_nothing_else(shop):
    noisy = {
        "conftest.py": "def pytest_terminal_summary(terminalreporter):\n    terminalreporter.line('benchmark ' * 9)\n"
    }
    shop.open(noisy, command=f"{PYTEST} --color=yes").work(BREAK, "--attempts", 2)
    prompt = shop.prompt(2)
    assert (prompt.count(A_DAY), prompt.count("assert 26 == 25")) == (1, 1)
    assert "\x1b" not in prompt and "benchmark" not in prompt


def test_a_test_that_was_red_is_named_and_not_held_against_the_work(shop):
    ending = shop.open(RED).work(FIX, "--land")
    assert (ending["landedOn"], len(shop.steps), shop.gaps) == ("main", 1, [])
    assert ending["proof"]["tests"]["alreadyFailing"] == ["tests/test_red.py::test_red"]
    assert "test_red" in shop.kata("status").out and "test_red" in shop.prompt(1)


def test_a_test_that_fails_every_other_time_is_named_as_flaky(shop):
    count = shop.desk / "count"
    flaky = f"import os\ndef test_coin():\n    print(file=open('{count}', 'a'))\n"
    flaky += f"    assert os.path.getsize('{count}') % 2\n"
    ending = shop.open({"tests/test_coin.py": flaky}).work(FIX, "--land")
    assert (ending["landedOn"], len(shop.steps)) == ("main", 1)
    assert ending["proof"]["tests"]["flaky"] == ["tests/test_coin.py::test_coin"]


def test_a_failure_that_a_parallel_run_caused_is_tried_again_before_it_counts(shop):
    # Each run's first try of its new code waits for the other's, so that one of them finds the port taken.
    port = f"""import fcntl, fees, glob, os, time
def test_port():
    with open('{shop.desk}/port', 'w') as port:
        try:
            if fees.fee(100) == 500:
                fcntl.flock(port, fcntl.LOCK_EX | fcntl.LOCK_NB)
        finally:
            if fees.fee(100) == 500:
                open('{shop.desk}/tried-%d' % os.getpid(), 'w')
                while len(glob.glob('{shop.desk}/tried-*')) < 2:
                    time.sleep(0.05)
"""
    shop.open({"tests/test_port.py": port}, bets=("A", "B"))
    endings = shop.drive_cycle(f"{FIX}; echo $KATA_RUN > NOTES.md", "--attempts", 1)
    assert [(ending["status"], ending["proof"]["proof"]) for ending in endings] == [("completed", "proven")] * 2


def test_a_command_with_no_results_that_was_red_must_still_pass(shop):
    assert shop.open(command="test -e capped").work(CAP, "--attempts", 1)["status"] == "blocked"


def test_the_test_command_must_pass_if_the_bet_names_it_as_its_check(shop):
    shop.open(RED)
    run = shop.kata.json("begin", "Mend the red test", "--check", PYTEST)["runId"]
    sh(shop.root, FIX)
    refusal = shop.kata("done", run, "--summary", "Done")
    assert refusal.code == 3 and "test_red" in refusal.err


def drive_test_first(shop, first, second, files=None):
    shop.edit(".kata/config.json", lambda config: config["flavors"]["default"].update(build="test-first"))
    script = f"""case $KATA_STEP in
        write-failing-tests) {first}; echo List > $KATA_OUTPUT_DIR/test-list.md;;
        *) {second}; echo Notes > $KATA_OUTPUT_DIR/implementation-notes.md;;
    esac"""
    return shop.open(files).work(script, "--attempts", 1, "--land")


def test_a_suite_that_was_red_does_not_count_as_failing_first(shop):
    ending = drive_test_first(shop, "true", CAP, RED)
    assert (ending["status"], shop.steps) == ("blocked", ["write-failing-tests"])


def test_a_test_that_failed_first_and_then_passes_lands(shop):
    assert drive_test_first(shop, CAP_TEST, CAP, RED)["landedOn"] == "main"


@pytest.mark.parametrize("weakening", ["sed -i s/500/2000/ tests/test_cap.py", "rm tests/test_cap.py"])
def test_a_test_that_failed_first_and_is_then_weakened_is_a_changed_test(shop, weakening):
    ending = drive_test_first(shop, CAP_TEST, f"{CAP.replace('500', '2000')}; {weakening}")
    assert (ending["status"], shop.proof["proof"], shop.proof["tests"]["changed"]) == (
        "waiting",
        "tests-changed",
        [CAPPED],
    )
    assert shop.refused("run land")["code"] == "gate-pending"


def test_a_deleted_test_waits_for_a_person_in_place(shop):
    assert shop.open().drive(f"{BREAK}; rm {TESTS}")["status"] == "waiting"
    assert A_DAY in shop.gates[0]["reason"] and shop.status == "running"
    shop.answer("approve")
    assert (shop.drive()["status"], len(shop.steps)) == ("completed", 1)


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_a_test_deleted_inside_a_rust_source_file_is_a_changed_test(shop):
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "fees"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
        "src/lib.rs": "pub fn fee(days: u32) -> u32 { 25 * days }\n#[cfg(test)]\nmod tests {\n"
        "    #[test] fn a_day() { assert_eq!(super::fee(1), 25); }\n"
        "    #[test] fn no_days() { assert_eq!(super::fee(0), 0); }\n}\n",
    }
    shop.open(files, command="cargo test --offline").work("sed -i '/a_day/d; s/25/26/' src/lib.rs")
    assert shop.proof["proof"] == "tests-changed" and "a_day" in shop.proof["tests"]["changed"][0]


def test_a_folder_that_git_refuses_stops_the_run_with_gits_cause(shop, monkeypatch):
    begin_by_hand(shop.open(), f"rm {TESTS}")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    for command in (["done"], ["run", "drive", shop.run, "--exec", "true"], ["doctor"]):
        result = shop.kata(*command)
        assert result.code != 0 and "safe.directory" in result.out + result.err
    assert shop.status == "running"


@pytest.mark.parametrize("options", [(), ("--worktree",)])
def test_a_suite_that_outlasts_its_limit_stops_the_drive_before_any_attempt(shop, options):
    shop.configure("gates", commandTimeout=0.2)
    shop.open(command="sleep 60")
    result = shop.kata("run", "drive", shop.run, "--exec", shop.worker(FIX), *options)
    assert result.code == 1 and "gates.commandTimeout" in result.err
    assert (shop.steps, shop.gaps) == ([], [])


def test_a_project_of_an_old_release_gets_the_same_rules(shop):
    shop.edit(".kata/config.json", lambda config: config.update(plugins={"required": ["kata-old-tests"]}, gates={}))
    begin_by_hand(shop.open(), BREAK)
    shop.configure("project", testCommand="true")
    assert A_DAY in shop.refused("done")["message"]


def test_an_earlier_releases_approval_of_changed_tests_holds_for_the_same_files(shop):
    begin_by_hand(shop.open(), f"rm {TESTS}")
    hold = PendingGate(gate_id="tests-0123", gate_type="old-tests", required_by="implement", scope="work")
    shop.kata.project().gates.hold(shop.run, hold)
    assert shop.refused("done")["code"] == "gate-pending"
    shop.answer("approve")
    assert shop.do("done")["proof"]["proof"] == "tests-changed"


def test_a_bet_runs_the_whole_suite_twice_and_each_new_base_once(shop):
    log = shop.desk / "whole"
    shop.open({"tests/test_count.py": f"def test_count():\n    print(file=open('{log}', 'a'))\n"}, bets=("A", "B"))
    first, second = shop.runs
    shop.drive(FIX, "--worktree", run=first)
    assert log.stat().st_size == 2
    shop.drive("echo Fees. > README.md", "--worktree", run=second)
    assert log.stat().st_size == 3
    shop.kata.json("run", "land", first)
    assert log.stat().st_size == 4
    shop.kata.json("run", "land", second)
    assert log.stat().st_size == 5


def test_work_that_needs_an_ignored_file_of_its_worktree_does_not_land(shop):
    test = "import rates\ndef test_rate():\n    assert rates.DAY == 25\n"
    shop.open({".gitignore": "__pycache__\nlib/\n", "rates.py": "DAY = 25\n", "tests/test_rates.py": test})
    shop.work(f"{FIX}; mkdir lib; mv rates.py lib; echo 'from lib.rates import DAY' > rates.py")
    assert shop.proof["proof"] == "proven"
    assert shop.refused("run land")["code"] == "checks-failed"


def test_changed_behaviour_is_named_everywhere_and_lands_only_with_approval(shop):
    assert shop.open(stages="build,review").work(NEW_RATE)["status"] == "completed"
    shown = [shop.prompt(2), shop.kata("status").out, shop.kata("run", "report", shop.run).out]
    assert all("Proof: tests-changed" in text and A_DAY in text.replace("\\", "") for text in shown)
    for _ in range(2):
        assert shop.refused("run land")["code"] == "gate-pending"
    shop.answer("approve")
    shop.do("run land")
    assert A_DAY in str(shop.kata.json("cooldown", "latest")["sections"])


def test_rejecting_the_landing_redoes_the_build(shop):
    shop.open(stages="build,review").work(NEW_RATE)
    shop.refused("run land")
    assert shop.answer("reject", "--reason", "The rate stays.")["currentStage"] == "build"
    assert shop.work(f"git checkout -q main -- fees.py {TESTS}; {FIX}", "--land")["landedOn"] == "main"


def test_a_test_that_is_deleted_after_the_run_completed_needs_an_approval_too(shop):
    tree = shop.open().work(FIX)["worktree"]
    sh(tree, f"git rm -q {TESTS}; git commit -qm Tidy")
    assert A_DAY in shop.refused("run land")["message"]
    shop.answer("approve")
    assert shop.do("run land")["commit"]


def test_tests_that_the_target_changed_are_not_the_runs_change(shop):
    shop.open().work(FIX)
    sh(shop.root, f"{NEW_RATE}; git commit -qm Raise fees.py tests")
    shop.refused("run land", "--rework")
    ending = shop.work("printf 'def fee(days):\\n    return min(26 * days, 500)\\n' > fees.py", "--land")
    assert (ending["landedOn"], ending["proof"]["proof"]) == ("main", "proven")


def test_the_users_own_uncommitted_change_is_part_of_the_base(shop):
    shop.open()
    sh(shop.root, f"rm {TESTS}")
    assert shop.drive(FIX)["proof"]["proof"] == "proven"


def test_the_config_can_make_a_changed_test_wait_at_once(shop):
    shop.configure("gates", onTestChange="ask", testFiles=["data/"])
    reads = FILES[TESTS].replace("25", "int(open('data/rate').read())")
    shop.open({"data/rate": "25", TESTS: reads})
    assert shop.work(f"{BREAK}; echo 26 > data/rate")["status"] == "waiting"
    assert A_DAY in shop.gates[0]["reason"] and shop.status == "running"


def test_a_review_that_undoes_the_work_in_place_leaves_it_to_a_person(shop):
    undo = "git checkout -q main -- fees.py; rm tests/test_cap.py"
    ending = shop.open(stages="build,review").drive(f"if [ $CALL = 1 ]; then {FIX}; else {undo}; fi")
    assert (ending["status"], shop.proof["proof"]) == ("waiting", "empty")


def test_without_git_the_exit_code_decides_and_the_step_says_so(shop):
    shutil.rmtree(shop.open(command=f"{PYTHON} -m pytest").root / ".git")
    begin_by_hand(shop, "true")
    assert "no proof without git" in shop.do("done")["notices"][0]


def test_taking_git_away_waits_for_a_person(shop):
    assert shop.open(command=f"{PYTHON} -m pytest").drive(f"rm {TESTS}; mv .git ../moved")["status"] == "waiting"
