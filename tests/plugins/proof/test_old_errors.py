"""A lint or type check that already fails holds a run only to the errors that it adds."""

import shlex
import sys
from pathlib import Path

import pytest

from kata_plugins.proof.lint_output import added_errors, read_errors
from support.shop import FIX, Shop

PYTHON = shlex.quote(sys.executable)
RUFF = f"{PYTHON} -m ruff check --isolated --no-cache --select F ."
#: This prints far more than the tail that a verdict keeps.
UNTIDY = {"old.py": "".join(f"import unused_{number}\n" for number in range(60))}


@pytest.fixture
def shop(bare, tmp_path):
    return Shop(bare, tmp_path / "team")


def lint_verdict(shop, check, change):
    """Do a step by hand on a base that has `UNTIDY`, and return the check's verdict if it is unmet."""
    shop.configure("project", checks={"lint": check})
    [notes] = shop.open(UNTIDY, command="true").do("next")["outputs"]
    shop.kata.write(notes["path"], "Notes.\n")
    for name, text in change.items():
        shop.kata.write(name, text)
    unmet = shop.kata("--json", "done", "--no-test", "None is needed").data.get("error", {}).get("unmet", [])
    return next((verdict for verdict in unmet if verdict["facts"].get("check") == "lint"), None)


def test_old_errors_cost_no_attempt_and_block_no_landing(shop):
    shop.configure("project", checks={"lint": f"pwd >> {shop.desk}/linted; {RUFF}"})
    ending = shop.open(UNTIDY).work(f"{FIX}; sed -i '1i # Each error moves.' old.py", "--land")
    assert (ending["landedOn"], len(shop.steps), shop.gaps) == ("main", 1, [])
    assert "already failed before this run" in shop.kata("run", "status", shop.run).out
    folders = (shop.desk / "linted").read_text().splitlines()
    # One copy stands in for the main checkout, and one for the base, whose result also serves the landing.
    assert [folder.rpartition("/")[2] for folder in folders if "kata-copy-" in folder] == ["project", shop.run[:8]]
    assert str(shop.root) not in folders


@pytest.mark.parametrize("stages", ["build", "plan"])
def test_errors_that_the_target_gained_meanwhile_block_no_landing(shop, stages):
    shop.configure("project", checks={"lint": RUFF})
    shop.kata.define("no-gate", {"type": "no-gate"}, stage="plan", synthesisRequired=False)
    shop.configure("flavors", default={"build": "implement", "plan": "no-gate"})
    assert shop.open(stages=stages).work(FIX)["status"] == "completed"
    shop.kata.write("theirs.py", "import os\n")
    shop.commit()
    assert shop.do("run land")["commit"]


def test_an_error_that_only_the_merge_has_blocks_landing(shop):
    shop.configure("project", checks={"lint": RUFF})
    text = "import os\n\n\nONE = os.sep\n\n\nTWO = 2\n\n\nTHREE = 3\n"
    assert (
        shop.open(UNTIDY | {"paths.py": text}).work(f"{FIX}; echo 'FOUR = os.sep' >> paths.py")["status"] == "completed"
    )
    shop.kata.write("paths.py", text.replace("import os\n", "").replace("os.sep", "1"))
    shop.commit()
    message = shop.refused("run land")["message"]
    assert "Undefined name `os`" in message and "unused_" not in message


def test_a_refusal_shows_only_the_new_error_though_an_old_one_was_mended(shop):
    change = {"new.py": "import os\n", "old.py": UNTIDY["old.py"].partition("\n")[2]}
    verdict = lint_verdict(shop, RUFF, change)
    assert verdict["facts"]["outputTail"] == "F401 [*] `os` imported but unused --> new.py:1:8"


def test_mypy_with_absolute_paths_is_compared_between_the_tree_and_its_copy(shop):
    shop.kata.write("typed.py", "days: int = 'one'\n")
    check = f"{PYTHON} -m mypy --cache-dir {shop.desk}/mypy --show-absolute-path typed.py"
    verdict = lint_verdict(shop, check, {"typed.py": "fee: str = 1\ndays: int = 'one'\n"})
    [error] = verdict["facts"]["outputTail"].splitlines()
    assert error.startswith("./typed.py:1: error:")


@pytest.mark.parametrize(
    "check",
    [
        "exit 1",
        "echo 'The style is bad.'; exit 1",
        "echo 'old.py:1: bad'; test -e new.py && exit 2; exit 1",
        "echo 'old.py:1: bad'; test ! -e new.py",
        "echo 'old.py:1: bad'; no-such-linter; exit 1",
        f"echo 'old.py:1: bad'; {PYTHON} -c 'raise ValueError'",
    ],
    ids=["silent", "no position", "another exit code", "the base passes", "missing", "a crash"],
)
def test_a_failure_that_cannot_be_compared_is_unmet(shop, check):
    assert lint_verdict(shop, check, {"new.py": "NEW = 1\n"})["status"] == "unmet"


#: Each has an output, the same errors after they moved, and what one more error adds.
FORMATS = {
    "flake8": (
        "./a.py:9:1: F811 redefinition of unused 'x' from line 3\n",
        "./a.py:11:1: F811 redefinition of unused 'x' from line 5\n",
        "./b.py:9:1: F811 redefinition of unused 'x' from line 3\n",
    ),
    "eslint": (
        "/work/a.js\n  1:7  error  'x' is unused  no-unused-vars\n\n\u2716 1 problem (1 error, 0 warnings)\n",
        "/work/a.js\n  12:7   error  'x' is unused  no-unused-vars\n\n\u2716 2 problems (2 errors, 0 warnings)\n",
        "/work/b.js\n  1:7  error  'x' is unused  no-unused-vars\n",
    ),
    "tsc": (
        "a.ts(1,7): error TS2322: Type 'string' is not assignable.\n",
        "a.ts(4,9): error TS2322: Type 'string' is not assignable.\n",
        "a.ts(8,1): error TS2304: Cannot find name 'y'.\n",
    ),
    "clippy": (
        "error: unused variable: `x`\n --> src/lib.rs:2:9\n  |\n2 | let x = a.b;\nerror: 1 previous error\n",
        "error: unused variable: `x`\n  --> src/lib.rs:12:9\n   |\n12 | let x = a.c;\n",
        "error: unused variable: `y`\n --> src/lib.rs:3:9\n",
    ),
    "a formatter after a linter": ("a.py:1:1: E1 bad\n", "a.py:2:1: E1 bad\n", "Would reformat: b.py\n"),
}


@pytest.mark.parametrize(("old", "moved", "more"), FORMATS.values(), ids=FORMATS)
def test_an_error_that_moved_is_not_new_and_another_is(old, moved, more):
    before, after, worse = (read_errors(text, Path("/work")) for text in (old, moved, moved + more))
    assert added_errors(before, after) == []
    assert len(added_errors(before, worse)) == 1


def test_a_second_error_like_an_old_one_is_new():
    before, after = (read_errors(text, Path("/work")) for text in ("a.go:1:1: bad", "a.go:1:1: bad\na.go:5:1: bad"))
    assert added_errors(before, after) == ["a.go:5:1: bad"]
