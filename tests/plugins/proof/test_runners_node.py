import json

import pytest

from support.suites import needs, outcomes, run, write

pytestmark = needs("node")

FEES = """
    describe("fees", () => {
      it("is wrong", () => { assert.equal(1 + 1, 3, "the sum is off") });
      it("repeats", () => {});
      it("repeats", () => { throw new Error("again") });
      it.skip("waits", () => {});
    });
"""
FEES_OUTCOMES = {
    "test/fees.test.js::fees > is wrong": "failed",
    "test/fees.test.js::fees > repeats": "passed",
    "test/fees.test.js::fees > repeats #2": "failed",
    "test/fees.test.js::fees > waits": "skipped",
}
#: For each runner: a script that would stop at the first failure or names a reporter, and how a test file starts.
RUNNERS = {
    "node-test": ("node --test --test-reporter=spec", 'const { describe, it } = require("node:test");'),
    "jest": ("jest --bail 1 --colors", ""),
    "vitest": ("vitest run --globals --bail 1", ""),
    "mocha": ("mocha --bail --reporter dot", ""),
}


@pytest.fixture(params=[pytest.param(name, marks=needs(RUNNERS[name][0].split()[0])) for name in RUNNERS])
def runner(request):
    return request.param


def project(folder, runner, tests, prefix=""):
    script, imports = RUNNERS[runner]
    start = f'{imports} const assert = require("node:assert");\n'
    package = {"scripts": {"test": prefix + script}}
    files = {f"test/{name}.test.js": start + text for name, text in tests.items()}
    return write(folder / "a project", {"package.json": json.dumps(package), **files})


def test_every_test_is_reported_behind_a_script_that_replaces_node_options(tmp_path, runner):
    folder = project(tmp_path, runner, {"fees": FEES, "more": 'it("runs", () => {})'}, "NODE_OPTIONS=--no-warnings ")

    suite = run("npm test | cat", folder)

    assert outcomes(suite) == {**FEES_OUTCOMES, "test/more.test.js::runs": "passed"}
    assert (suite.runners, suite.ended_early) == ([runner], False)
    wrong = suite.cases["test/fees.test.js::fees > is wrong"]
    assert (wrong.file, wrong.name) == ("test/fees.test.js", "fees > is wrong")
    assert "the sum is off" in wrong.message and "\x1b" not in wrong.message and " at " not in wrong.message
    assert "again" in suite.output
    assert {path.name for path in folder.iterdir()} == {"package.json", "test"}


def test_only_the_chosen_files_run(tmp_path, runner):
    other = 'it("runs", () => { require("fs").writeFileSync("ran", "") })'
    folder = project(tmp_path, runner, {"fees": FEES, "more": other})

    suite = run(RUNNERS[runner][0], folder, only=["test/fees.test.js"])

    assert (outcomes(suite), suite.ended_early) == (FEES_OUTCOMES, False)
    assert not (folder / "ran").exists()


def test_a_file_that_cannot_be_loaded_is_one_error(tmp_path, runner):
    folder = project(tmp_path, runner, {"fees": FEES, "broken": 'it("a", () => {}); require("./no-such-module")'})

    suite = run(RUNNERS[runner][0], folder)

    if runner == "mocha":  # It loads every file before it runs any.
        assert (suite.cases, suite.exit_code) == ({}, 1)
        return
    assert (outcomes(suite), suite.ended_early) == ({**FEES_OUTCOMES, "test/broken.test.js": "error"}, False)
    assert "no-such-module" in suite.cases["test/broken.test.js"].message


def test_a_test_that_ends_the_process_never_passes(tmp_path, runner):
    tests = """
        it("first", () => {});
        it("exits", async () => { await new Promise(go => setTimeout(go, 200)); process.exit(0) });
    """

    suite = run(RUNNERS[runner][0], project(tmp_path, runner, {"exit": tests}))

    assert outcomes(suite) == {"test/exit.test.js::first": "passed", "test/exit.test.js::exits": "failed"}
    assert suite.ended_early == (runner != "vitest")  # Vitest turns the exit into an error.


@pytest.mark.parametrize("command", ["node test/fees.test.js", "node run.js"])
def test_node_test_is_read_without_the_test_option(tmp_path, command):
    folder = project(tmp_path, "node-test", {"fees": FEES})

    suite = run(command, folder, {"run.js": 'require("node:test").run({ files: ["test/fees.test.js"] }).resume()'})

    assert (outcomes(suite), suite.ended_early) == (FEES_OUTCOMES, False)


@needs("mocha")
def test_mocha_in_parallel_reports_each_test_once(tmp_path):
    assert outcomes(run("mocha --parallel --jobs 2", project(tmp_path, "mocha", {"fees": FEES}))) == FEES_OUTCOMES


def test_a_node_script_with_no_tests_is_one_test(tmp_path):
    scripts = {"right": "assert.ok(true)", "wrong": "assert.ok(false)", "exits": "process.exit(0)"}

    suite = run("node --test", project(tmp_path, "node-test", scripts))

    assert outcomes(suite) == {
        "test/right.test.js": "passed",
        "test/wrong.test.js": "failed",
        "test/exits.test.js": "error",
    }
