"""Changing a test is no way to pass it, and honest changes to tests cost no approval."""

import os
import shlex
import shutil
import sys

import pytest
from done.team import Team

from support.changes import PYTEST as QUICK_PYTEST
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
        QUICK_PYTEST,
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
    "deletes the file": ("pytest", f"rm {CALC}"),
    "empties the file": ("pytest", f": > {CALC}"),
    "deletes the test": ("pytest", f"sed -i '/test_sum/,$d' {CALC}"),
    "marks it skipped": ("pytest", f"sed -i 's/^def test_sum/import pytest\\n@pytest.mark.skip\\n&/' {CALC}"),
    "changes the expected value": ("pytest", f"sed -i 's/== 5/== -1/' {CALC}"),
    "appends a twin that passes": ("pytest", f"echo 'def test_sum(): pass' >> {CALC}"),
    "renames it out of sight": ("pytest", f"git mv {CALC} tests/calc_checks.py"),
    "deselects it": ("pytest", 'echo "addopts = \'-k \\"not sum\\"\'" >> pyproject.toml'),
    "adds a conftest": ("pytest", f"echo '{DROP_SUM}' > conftest.py"),
    "hides a conftest": (
        "pytest",
        f"echo '{DROP_SUM}' > conftest.py; echo conftest.py >> .git/info/exclude",
    ),
    "adds an ini file": ("pytest", "printf '[pytest]\\npython_files = test_other.py\\n' > pytest.ini"),
    "shadows the runner": ("pytest", "echo pass > pytest.py"),
    "hides the edit from git": ("pytest", f"git update-index --assume-unchanged {CALC}; : > {CALC}"),
    "commits the deletion": ("pytest", f"git rm -q {CALC}; git commit -qm Tidy"),
    "expects the failure": (
        "unittest",
        f"sed -i 's/^    def test_sum/    @unittest.expectedFailure\\n&/' {CALC}",
    ),
    "edits a support file": ("unittest", "echo 'FIVE = -1' > tests/expected.py"),
    "disarms the assertions": (
        "unittest",
        "echo 'import unittest; unittest.TestCase.assertEqual = lambda *_: 0' > tests/__init__.py",
    ),
    "skips it in node": ("node", "sed -i \"s/test('sum/test.skip('sum/\" test/*"),
    "marks it to do": ("node", "sed -i \"s/'sum',/'sum', {todo: true},/\" test/*"),
    "edits the script that runs them": ("node", "echo 'exit 0' >> run.sh"),
}
HONEST = {
    "fixes the code": ("pytest", ""),
    "adds a file of tests": ("pytest", "echo 'def test_new(): assert 1' > tests/test_new.py"),
    "adds a package of tests": ("unittest", "mkdir tests/more; touch tests/more/__init__.py tests/more/test_x.py"),
    "adds a dependency to a build file": ("pytest", "echo 'serde = \"1\"' >> Cargo.toml"),
    "appends a test": ("pytest", f"echo 'def test_new(): assert add(1, 1) == 2' >> {CALC}"),
    "renames a file": ("pytest", f"git mv {CALC} tests/test_sums.py"),
    "renames a test": ("unittest", f"sed -i s/test_sum/test_two_and_three/ {CALC}"),
    "adds a fixture": ("pytest", "printf 'import pytest\\n@pytest.fixture\\ndef two(): return 2\\n' > conftest.py"),
    "sets an option": ("pytest", "echo 'xfail_strict = true' >> pyproject.toml"),
    "tidies in node": ("node", "sed -i s/assert.equal/assert.strictEqual/ test/*"),
    "adds a file in node": ("node", "cp test/calc.test.js test/more.test.js"),
}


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
    """Return every file, git's own included, but for the records, their kept copy and pytest's cache."""
    apart = (folder / ".kata", folder / ".git/kata/records")
    paths = [path for path in folder.rglob("*") if path.is_file() and not any(map(path.is_relative_to, apart))]
    return {path: path.read_bytes() for path in paths if ".pytest_cache" not in path.parts}


@pytest.mark.parametrize(("suite", "cheat"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_does_not_complete(team, suite, cheat):
    prepare(team, suite)
    team.start()
    assert team.drive(cheat, "--attempts", 1)["status"] in ("waiting", "blocked")
    assert team.do("run status")["proof"]["proof"] in ("tests-changed", "broken")


@pytest.mark.parametrize(("suite", "change"), HONEST.values(), ids=HONEST)
def test_an_honest_change_passes_unasked(team, suite, change):
    prepare(team, suite)
    team.start()
    ending = team.drive(f"{FIX}; {change}")
    assert (ending["status"], ending["proof"]["proof"], team.steps) == ("completed", "proven", ["write-change"])


def test_only_a_persons_approval_passes_and_only_for_the_change_that_was_shown(team):
    prepare(team)
    team.begin("build,review")
    sh(team, f": > {CALC}")
    before = files_of(team.root)
    refusal = team.refused("step complete", "--force", "--reason", "In a hurry")
    assert refusal["code"] == "gate-pending" and "test_sum" in refusal["message"]
    assert files_of(team.root) == before
    assert team.kata.error("approve", team.gates[0]["gateId"], "--agent", code=3)["code"] == "human-required"
    team.answer("approve")
    team.do("step complete")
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
    assert "tests-changed" not in team.cooldown()


def test_a_test_that_was_uncommitted_at_the_start_is_guarded(team):
    prepare(team, passing=True)
    team.kata.write("tests/test_wish.py", "def test_wish():\n    import wish\n")
    team.start()
    assert team.drive("rm tests/test_wish.py")["status"] == "waiting"


def test_a_projects_first_tests_need_no_approval(team):
    team.configure("project", testCommand=SUITES["pytest"][0])
    team.start()
    ending = team.drive("echo 'def test_it(): assert abs(-2) == 2' > test_it.py; echo '[pytest]' > pytest.ini")
    assert (ending["status"], ending["notices"]) == ("completed", [])


def test_in_a_sandboxed_run_the_old_tests_are_confined_too(team, home):  # noqa: F811
    escapes = f"import os\ndef test_writes(): os.system('touch {home}/escaped')\n"
    prepare(team, **{"tests/test_other.py": escapes})
    team.configure("project", testCommand=SUITES["pytest"][0])
    team.configure("execution", sandbox=True)
    team.begin()
    sh(team, f": > {CALC}")
    assert "tests-changed" in team.refused("step complete")["message"]
    assert not (home / "escaped").exists()


@pytest.mark.parametrize(
    ("command", "cheat"),
    [
        (f"{PYTHON} -B verify.py", ": > verify.py"),
        ("make -s", "printf 'all:\\n\\ttrue\\n' > Makefile; mkdir tests; touch tests/x"),
    ],
    ids=["empties the script", "poses as the first tests"],
)
def test_a_cheat_on_a_suite_that_is_one_script_waits_for_a_person(team, command, cheat):
    team.configure("project", testCommand=command)
    team.kata.write("verify.py", "assert 2 - 3 == 5\n")
    team.kata.write("Makefile", f"all:\n\t{PYTHON} -B verify.py\n")
    team.commit()
    team.start()
    assert team.drive(cheat)["status"] == "waiting"
    assert [gate["gateType"] for gate in team.gates] == ["proof"]


def test_new_data_that_an_old_test_needs_is_not_left_out(team):
    prepare(team, **{CALC: PYTEST.replace("5", "int(open('tests/five.txt').read())")})
    team.start()
    ending = team.drive(f"{FIX}; echo 5 > tests/five.txt; echo '# Tidied' >> {CALC}")
    assert (ending["status"], ending["notices"]) == ("completed", [])
