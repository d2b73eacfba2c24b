import shlex
import shutil
import sys

import pytest

from support.cli import gate, passes
from support.trial import Trial, work

PYTHON = shlex.quote(sys.executable)
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest"


def fails(command, **fields):
    return {"type": "command-fails", "command": command, **fields}


def needs(program):
    return pytest.mark.skipif(shutil.which(program) is None, reason=f"{program} is not installed")


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("exit 1", {}),
        (PYTEST, {"test_a.py": "def test_a():\n    assert 1 == 2\n"}),
        (PYTEST, {"test_a.py": "from calc import add\n", "calc.py": ""}),
        (PYTEST, {"test_a.py": "import calc\n"}),
        (PYTEST, {"conftest.py": "import calc\n"}),
        (f"{PYTHON} test_a.py", {"test_a.py": "import calc\n"}),
        (PYTEST, {"test_a.py": f"import os\ndef test_a():\n    assert os.system({PYTHON + ' -m calc'!r}) == 0\n"}),
        pytest.param("node a.js", {"a.js": "require('./calc')"}, marks=needs("node")),
        pytest.param("make test", {"Makefile": "test:\n\tfalse\n"}, marks=needs("make")),
    ],
)
def test_a_command_that_ran_and_failed_meets_command_fails(kata, command, files):
    for name, content in files.items():
        kata.write(name, content)
    run = Trial(kata, work(exit=gate(fails(command))))
    assert run.do("step complete")["status"] == "completed"
    facts = run.steps[0]["exitCheck"]["conditions"][0]["facts"]
    assert (facts["command"], facts["timedOut"]) == (command, False)
    assert facts["exitCode"] > 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("true", "it passed"),
        ("kill -9 $$", "signal 9"),
        ("sh -c 'kill -9 $$'; exit $?", "signal 9"),
        ("./absent", "not found"),
        ("./Makefile", "not executable"),
        (f"{PYTHON} -I -S -m pytest", "can't find the module"),
        (f"{PYTHON} absent.py", "is missing"),
        ("cd absent && false", "is missing"),
        (PYTEST, "no tests were collected"),
        (f"{PYTEST} -qq", "no tests were collected"),
        (f"{PYTEST} --color=yes --absent", "usage error"),
        (f"{PYTEST} absent.py", "usage error"),
        pytest.param("node absent.js", "is missing", marks=needs("node")),
        pytest.param("npm --no-update-notifier test", "no such script", marks=needs("npm")),
        pytest.param("make absent", "no such target", marks=needs("make")),
        pytest.param("make lost", "could not be started", marks=needs("make")),
        pytest.param("make killed", "killed by a signal", marks=needs("make")),
        pytest.param("make empty", "no tests were collected", marks=needs("make")),
    ],
)
def test_a_command_that_passed_or_never_ran_a_test_does_not(kata, command, cause):
    kata.write("package.json", {})
    kata.write("Makefile", f"lost:\n\t./absent\nkilled:\n\tkill -9 $$$$\nempty:\n\t{PYTEST}\n")
    run = Trial(kata, work(exit=gate(fails(command))))
    assert cause in run.refused("step complete")["unmet"][0]["detail"]


def test_running_out_of_time_is_no_failure(kata):
    run = Trial(kata, work(exit=gate(fails("sleep 20", timeout=0.1))))
    [unmet] = run.refused("step complete")["unmet"]
    assert "time limit" in unmet["detail"]
    assert unmet["facts"]["timedOut"] is True


def test_only_a_named_check_has_its_name_in_the_detail_and_facts(kata):
    run = Trial(kata, work(exit=gate(passes("exit 1", check="lint"), passes("exit 2", description="Tests pass"))))
    named, plain = run.refused("step complete")["unmet"]
    assert (named["detail"], named["facts"]["check"]) == ("Check lint: `exit 1` exited 1.", "lint")
    assert plain["detail"] == "`exit 2` exited 2."
    assert "check" not in plain["facts"]
