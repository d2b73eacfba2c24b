"""The part of a CI log that a worker is given. The logs are made up, in each tool's format."""

import pytest

from kata_plugins.land.pulls.logs import part_that_matters

#: For each tool: the line for a passing test, its report of a failure, and what the worker can't do without.
OUTPUTS = {
    "pytest": (
        "tests/test_error.py::test_fails_{} PASSED [ 10%]",
        "____ test_cap ____\n    def test_cap():\n>       assert fee(99) == 500\n"
        "\x1b[31mE       assert 2475 == 500\x1b[0m"
        "\n\ntests/test_cap.py:3: AssertionError",
        ["assert fee(99) == 500", "E       assert 2475 == 500", "tests/test_cap.py:3"],
    ),
    "jest": (
        "  ✓ reports error {} (2 ms)",
        "  ● fee is capped\n\n    Expected: 500\n    Received: 2475\n\n  at (src/fee.test.js:4:9)",
        ["fee is capped", "Received: 2475", "src/fee.test.js:4:9"],
    ),
    "go": (
        "--- PASS: TestError{} (0.00s)",
        "=== RUN   TestCap\n    fee_test.go:9: got 2475, want 500\n--- FAIL: TestCap (0.00s)",
        ["fee_test.go:9: got 2475", "--- FAIL: TestCap"],
    ),
    "cargo": (
        "test error::case_{} ... ok",
        "thread 'cap' panicked at src/lib.rs:9:5:\nassertion `left == right` failed\n  left: 2475\n right: 500",
        ["src/lib.rs:9:5", "left: 2475"],
    ),
    "ruff": ("checked {}", "F401 [*] `os` imported but unused\n --> fees.py:1:8\n  |", ["F401", "fees.py:1:8"]),
    "tsc": ("built {}", "src/fee.ts(3,7): error TS2322: Type 'string' is wrong.", ["fee.ts(3,7): error TS2322"]),
    "unknown": ("step {}", "The upload FAILED: no such bucket", ["no such bucket"]),
}


def on_actions(output):
    lines = ["##[group]Run make setup", "##[endgroup]", "error: a retry mended this"]
    lines += ["##[group]Run make test", "##[endgroup]", *output.split("\n")]
    lines += ["##[error]Process completed with exit code 1.", "Post job cleanup.", *["git config --unset"] * 400]
    return "\ufeff" + "".join(f"2026-01-02T03:04:05.1234567Z {line}\r\n" for line in lines)


@pytest.mark.parametrize("tool", OUTPUTS)
@pytest.mark.parametrize("runner", [on_actions, str])
def test_the_failure_and_the_totals_are_kept_from_the_middle_of_a_long_log(tool, runner):
    passing, failure, needed = OUTPUTS[tool]
    before = [passing.format(number) for number in range(2000)]
    after = [f"src/module_{number}.py   120   3   97%" for number in range(500)]
    part = part_that_matters(runner("\n".join([*before, failure, *after, "1 of 2001 went wrong"])))
    assert [text for text in (*needed, "1 of 2001 went wrong") if text not in part] == []
    assert [noise for noise in ("\x1b", "2026-01-02", "--unset", "a retry mended") if noise in part] == []
    assert len(part) < 4400


def test_a_short_step_is_given_whole():
    part = part_that_matters(on_actions("10%\r100%\nNo rule to make target"))
    assert part == "Run make test\n100%\nNo rule to make target\n##[error]Process completed with exit code 1."


def test_the_first_of_many_failures_is_kept_and_one_long_line_does_not_crowd_it_out():
    errors = [f"src/fee.ts({number},1): error TS2304: Cannot find it." for number in range(1, 5000)]
    part = part_that_matters("\n".join([*errors, "x" * 1_000_000]))
    assert part.startswith(errors[0])
    assert len(part) < 4400


def test_an_empty_log_gives_nothing():
    assert part_that_matters("") == ""
