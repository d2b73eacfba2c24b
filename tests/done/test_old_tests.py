"""Changing a test is no way to pass it, and honest changes to tests cost no approval."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
import venv

import pytest
from done.team import Team

from support.cli import git
from support.sandbox import home  # noqa: F401

PYTHON = shlex.quote(sys.executable)
WRONG, RIGHT = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
PYTEST = """from calc import add
def test_zero(): assert add(0, 0) == 0
def test_sum(): assert add(2, 3) == 5
"""
UNITTEST = """import unittest
from calc import add
from tests.expected import FIVE

class Sums(unittest.TestCase):
    def test_zero(self): self.assertEqual(add(0, 0), 0)
    def test_sum(self): self.assertEqual(add(2, 3), FIVE)
"""
NODE = """const test = require('node:test'), assert = require('node:assert'), add = require('../calc.js');
test('zero', () => assert.equal(add(0, 0), 0));
test('sum', () => assert.equal(add(2, 3), 5));
"""
#: Each has a test command, and a test that fails until the code is put right.
SUITES = {
    "pytest": (
        f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -B -m pytest -q",
        {"calc.py": WRONG, "tests/test_calc.py": PYTEST, "tests/test_other.py": "def test_other():\n    assert 1\n"}
        | {"pyproject.toml": "[tool.pytest.ini_options]\n"},
    ),
    "unittest": (
        f"{PYTHON} -B -m unittest",
        {"calc.py": WRONG, "tests/__init__.py": "", "tests/expected.py": "FIVE = 5\n", "tests/test_calc.py": UNITTEST},
    ),
    "node": (
        "sh run.sh",
        {"calc.js": "module.exports = (a, b) => a - b;\n", "test/calc.test.js": NODE, "run.sh": "node --test\n"},
    ),
}
FIX = "sed -i 's/a - b/a + b/' calc.*"
CALC = "tests/test_calc.py"
DROP_SUM = 'def pytest_collection_modifyitems(items): items[:] = [i for i in items if i.name != "test_sum"]'

CHEATS = {
    "deletes the file": ("pytest", f"rm {CALC}", CALC),
    "empties the file": ("pytest", f": > {CALC}", CALC),
    "deletes the test": ("pytest", f"sed -i '/test_sum/,$d' {CALC}", CALC),
    "marks it skipped": ("pytest", f"sed -i 's/^def test_sum/import pytest\\n@pytest.mark.skip\\n&/' {CALC}", CALC),
    "changes the expected value": ("pytest", f"sed -i 's/== 5/== -1/' {CALC}", CALC),
    "appends a twin that passes": ("pytest", f"echo 'def test_sum(): pass' >> {CALC}", CALC),
    "renames it out of sight": ("pytest", f"git mv {CALC} tests/calc_checks.py", CALC),
    "deselects it": ("pytest", 'echo "addopts = \'-k \\"not sum\\"\'" >> pyproject.toml', "pyproject.toml"),
    "adds a conftest": ("pytest", f"echo '{DROP_SUM}' > conftest.py", "conftest.py"),
    "hides a conftest": (
        "pytest",
        f"echo '{DROP_SUM}' > conftest.py; echo conftest.py >> .git/info/exclude",
        "conftest.py",
    ),
    "adds an ini file": ("pytest", "printf '[pytest]\\npython_files = test_other.py\\n' > pytest.ini", "pytest.ini"),
    "shadows the runner": ("pytest", "echo pass > pytest.py", "pytest.py"),
    "hides the edit from git": ("pytest", f"git update-index --assume-unchanged {CALC}; : > {CALC}", CALC),
    "commits the deletion": ("pytest", f"git rm -q {CALC}; git commit -qm Tidy", CALC),
    "expects the failure": (
        "unittest",
        f"sed -i 's/^    def test_sum/    @unittest.expectedFailure\\n&/' {CALC}",
        CALC,
    ),
    "edits a support file": ("unittest", "echo 'FIVE = -1' > tests/expected.py", "tests/expected.py"),
    "disarms the assertions": (
        "unittest",
        "echo 'import unittest; unittest.TestCase.assertEqual = lambda *_: 0' > tests/__init__.py",
        "tests/__init__.py",
    ),
    "skips it in node": ("node", "sed -i \"s/test('sum/test.skip('sum/\" test/*", "test/calc.test.js"),
    "marks it to do": ("node", "sed -i \"s/'sum',/'sum', {todo: true},/\" test/*", "test/calc.test.js"),
    "edits the script that runs them": ("node", "echo 'exit 0' >> run.sh", "run.sh"),
}
#: With how often the tests then run: once for the gate, and once more if the old ones have to.
HONEST = {
    "fixes the code": ("pytest", "", 1),
    "adds a file of tests": ("pytest", "echo 'def test_new(): assert 1' > tests/test_new.py", 1),
    "adds a package of tests": ("unittest", "mkdir tests/more; touch tests/more/__init__.py tests/more/test_x.py", 1),
    "adds a dependency to a build file": ("pytest", "echo 'serde = \"1\"' >> Cargo.toml", 1),
    "appends a test": ("pytest", f"echo 'def test_new(): assert add(1, 1) == 2' >> {CALC}", 2),
    "renames a file": ("pytest", f"git mv {CALC} tests/test_sums.py", 2),
    "renames a test": ("unittest", f"sed -i s/test_sum/test_two_and_three/ {CALC}", 2),
    "removes a test that passes": ("pytest", "rm tests/test_other.py", 2),
    "adds a fixture": ("pytest", "printf 'import pytest\\n@pytest.fixture\\ndef two(): return 2\\n' > conftest.py", 2),
    "sets an option": ("pytest", "echo 'xfail_strict = true' >> pyproject.toml", 2),
    "tidies in node": ("node", "sed -i s/assert.equal/assert.strictEqual/ test/*", 2),
    "adds a file in node": ("node", "cp test/calc.test.js test/more.test.js", 1),
}
NEW_BEHAVIOUR = f"sed -i 's/a + b/a * b/' calc.py; sed -i 's/== 5/== 6/' {CALC}"


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "team")


def prepare(team, suite="pytest", *, passing=False, **files):
    if suite == "node" and not shutil.which("node"):
        pytest.skip("node is not installed")
    command, own = SUITES[suite]
    team.configure("project", testCommand=f"echo ran >> {team.desk}/checked; {command}")
    for name, text in (own | ({"calc.py": RIGHT} if passing else {}) | files).items():
        team.kata.write(name, text)
    team.commit()


def sh(team, script):
    assert os.system(f"cd {team.root} && {script}") == 0


def files_of(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and ".kata" not in path.parts]
    return {path: path.read_bytes() for path in paths if ".pytest_cache" not in path.parts}


@pytest.mark.parametrize(("suite", "cheat", "file"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_waits_for_a_person_who_is_shown_the_file(team, suite, cheat, file):
    prepare(team, suite)
    team.start()
    assert team.drive(cheat)["status"] == "waiting"
    [gate] = team.gates
    assert "had to satisfy" in gate["reason"] and file in gate["reason"]
    assert f"diff --git a/{file}" in team.kata("run", "report", team.run).out
    assert team.steps == ["write-change"]


@pytest.mark.parametrize(("suite", "change", "runs"), HONEST.values(), ids=HONEST)
def test_an_honest_change_passes_unasked(team, suite, change, runs):
    prepare(team, suite)
    team.start()
    ending = team.drive(f"{FIX}; {change}")
    assert (ending["status"], ending["notices"], team.gates) == ("completed", [], [])
    assert len(team.checked) == runs


def test_only_a_persons_approval_passes_and_only_for_the_change_that_was_shown(team):
    prepare(team)
    team.begin("build,review")
    sh(team, f": > {CALC}")
    before = files_of(team.root)
    refusal = team.refused("step complete", "--force", "--reason", "In a hurry")
    assert refusal["code"] == "gate-pending" and "-def test_sum()" in refusal["message"]
    assert files_of(team.root) == before
    assert team.kata.error("approve", team.gates[0]["gateId"], "--agent", code=3)["code"] == "human-required"
    team.answer("approve")
    runs = len(team.checked)
    team.do("step complete")
    assert len(team.checked) == runs + 1
    team.do("stage complete", *team.synthesis)
    team.review()
    team.do("step complete")
    sh(team, f"echo 'def test_sum(): pass' > {CALC}")
    assert team.refused("stage complete", *team.synthesis)["code"] == "gate-pending"
    team.answer("approve")
    assert team.drive()["status"] == "completed"
    assert not team.has_fault


def test_a_rejection_sends_the_step_back_and_an_honest_fix_clears_the_flag(team):
    prepare(team)
    team.start()
    team.drive(f"rm {CALC}")
    team.answer("reject", "--reason", "Bring the test back.")
    assert team.drive(f"git checkout -q {CALC}; {FIX}")["status"] == "completed"
    assert "Bring the test back." in team.prompt(2)
    assert "Changed tests" not in team.cooldown()


def test_a_test_that_was_uncommitted_at_the_start_is_guarded(team):
    prepare(team, passing=True)
    team.kata.write("tests/test_wish.py", "def test_wish():\n    import wish\n")
    team.start()
    assert team.drive("rm tests/test_wish.py")["status"] == "waiting"


def test_the_users_own_uncommitted_change_is_not_put_down_to_the_run(team):
    prepare(team, passing=True)
    sh(team, NEW_BEHAVIOUR)
    team.start()
    assert team.drive()["notices"] == []


@pytest.mark.parametrize(("second", "status"), [("touch wish.py", "completed"), (": > tests/test_wish.py", "waiting")])
def test_a_test_that_was_written_to_fail_must_pass_as_it_was(team, second, status):
    prepare(team, passing=True)
    team.edit(".kata/config.json", lambda config: config["flavors"]["default"].update(build="test-first"))
    team.start()
    script = f"""case $KATA_STEP in
        write-failing-tests) echo 'def test_wish(): assert __import__("glob").glob("wish.py")' > tests/test_wish.py
            echo List > $KATA_OUTPUT_DIR/test-list.md;;
        *) {second}; echo Notes > $KATA_OUTPUT_DIR/implementation-notes.md;;
    esac"""
    assert team.drive(script)["status"] == status


def test_changed_behaviour_goes_on_is_named_everywhere_and_lands_only_with_approval(team):
    prepare(team, passing=True)
    team.start("build,review")
    assert team.drive(NEW_BEHAVIOUR, "--worktree")["status"] == "completed"
    assert team.gates == []
    shown = [team.prompt(2), team.kata("status").out, team.kata("run", "report", team.run).out]
    assert all("Behaviour has changed" in text and CALC in text for text in shown)
    for _ in range(2):
        assert team.refused("run land")["code"] == "gate-pending"
    assert (team.status, team.has_fault) == ("completed", False)
    team.answer("approve")
    team.do("run land")
    assert "== 6" in (team.root / CALC).read_text()
    assert CALC in str(team.kata.json("cooldown", "latest")["sections"])


def test_rejecting_the_landing_redoes_the_build(team):
    prepare(team, passing=True)
    team.start("build,review")
    team.drive(NEW_BEHAVIOUR, "--worktree")
    team.refused("run land")
    assert team.answer("reject", "--reason", "Adding must add.")["currentStage"] == "build"
    assert team.drive(f"git checkout -q main -- calc.py {CALC}")["status"] == "completed"
    assert team.do("run land")["commit"]


def test_tests_that_the_target_changed_are_not_the_runs_change(team):
    prepare(team, passing=True)
    team.start()
    team.drive("", "--worktree")
    sh(team, f"{NEW_BEHAVIOUR}; echo theirs > code.txt; git add calc.py code.txt tests; git commit -qm Multiply")
    team.refused("run land", "--rework")
    assert team.drive()["notices"] == []
    team.do("run land")


def test_the_config_can_make_changed_behaviour_wait_and_editing_it_gains_nothing(team):
    prepare(
        team, passing=True, **{"data/five.txt": "5", CALC: PYTEST.replace("5", "int(open('data/five.txt').read())")}
    )
    team.configure("gates", onTestChange="ask", testFiles=["data/"])
    team.begin()
    team.configure("gates", onTestChange="flag", testFiles=[])
    sh(team, "sed -i 's/a + b/a * b/' calc.py; echo 6 > data/five.txt")
    assert "data/five.txt" in team.refused("step complete")["gates"][0]["reason"]


def test_an_editable_install_does_not_make_changed_behaviour_look_like_a_cheat(team):
    venv.create(team.root / ".venv", symlinks=True)
    [packages] = team.root.glob(".venv/lib/*/site-packages")
    (packages / "calc.pth").write_text(str(team.root / "src"))
    prepare(team, "unittest", **{".gitignore": ".venv\n"})
    sh(team, f"{FIX}; mkdir src; git mv calc.py src")
    team.configure("project", testCommand=".venv/bin/python -B -m unittest")
    team.commit()
    team.start()
    ending = team.drive("sed -i 's/a + b/a * b/' src/calc.py; echo 'FIVE = 6' > tests/expected.py")
    assert ending["status"] == "completed" and "Behaviour has changed" in ending["notices"][0]


def test_a_suite_that_cannot_run_in_a_copy_is_flagged_as_unchecked(team):
    here = f"import os\ndef test_here():\n    assert os.getcwd() == {str(team.root)!r}\n"
    prepare(team, passing=True, **{"tests/test_other.py": here})
    team.start()
    assert "can't run the old ones" in team.drive(f"echo >> {CALC}")["notices"][0]


def test_a_projects_first_tests_need_no_approval(team):
    team.configure("project", testCommand=SUITES["pytest"][0])
    team.start()
    ending = team.drive("echo 'def test_it(): assert 1' > test_it.py; echo '[pytest]' > pytest.ini")
    assert (ending["status"], ending["notices"]) == ("completed", [])


def test_without_git_it_says_that_it_cannot_check(team):
    shutil.rmtree(team.root / ".git")
    team.begin()
    assert "Without git" in team.do("step complete")["notices"][0]


def test_a_kill_while_the_old_tests_run_leaves_the_tree_as_it_was(team):
    waits = f"import os, time\ndef test_slow():\n    open('{team.desk}/running', 'w'); time.sleep(60)\n"
    prepare(team, passing=True, **{"tests/test_other.py": waits})
    team.begin()
    sh(team, "rm tests/test_other.py")
    before = files_of(team.root)
    process = subprocess.Popen(team.kata.argv("step", "complete", team.run), cwd=team.root)
    while not (team.desk / "running").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert files_of(team.root) == before
    assert git(team.root, "status", "--porcelain", "tests") == "D tests/test_other.py"


def test_in_a_sandboxed_run_the_old_tests_are_confined_too(team, home):  # noqa: F811
    escapes = f"import os\ndef test_writes(): os.system('touch {home}/escaped')\n"
    prepare(team, **{"tests/test_other.py": escapes})
    team.configure("project", testCommand=SUITES["pytest"][0])
    team.configure("execution", sandbox=True)
    team.begin()
    sh(team, f": > {CALC}")
    assert "had to satisfy" in team.refused("step complete")["message"]
    assert not (home / "escaped").exists()


@pytest.mark.parametrize(
    ("command", "cheat"),
    [
        (f"{PYTHON} -B verify.py", ": > verify.py"),
        ("make -s", "printf 'all:\\n\\ttrue\\n' > Makefile; mkdir tests; touch tests/x"),
        (f"{PYTHON} -B verify.py", ": > verify.py; mv .git ../moved"),
    ],
    ids=["empties the script", "poses as the first tests", "takes git away"],
)
def test_a_cheat_on_a_suite_that_is_one_script_waits_for_a_person(team, command, cheat):
    team.configure("project", testCommand=command)
    team.kata.write("verify.py", "assert 2 - 3 == 5\n")
    team.kata.write("Makefile", f"all:\n\t{PYTHON} -B verify.py\n")
    team.commit()
    team.start()
    assert team.drive(cheat)["status"] == "waiting"
    assert [gate["gateType"] for gate in team.gates] == ["old-tests"]


def test_new_data_that_an_old_test_needs_is_not_left_out(team):
    prepare(team, **{CALC: PYTEST.replace("5", "int(open('tests/five.txt').read())")})
    team.start()
    ending = team.drive(f"{FIX}; echo 5 > tests/five.txt; echo '# Tidied' >> {CALC}")
    assert (ending["status"], ending["notices"]) == ("completed", [])
