"""What `kata check` compares with, prints, keeps and leaves alone."""

import os
import shutil
import time
from pathlib import Path

import pytest

from kata_plugins.proof.api import Prover
from kata_plugins.proof.rendering import worker_message
from support.changes import BROKEN, CAP, CAPPED, FEES, FILE, FIX, PYTEST, PYTHON, TENTH, TESTS, Repo, groups
from support.cli import Kata, git


@pytest.fixture
def repo(bare, tmp_path):
    return Repo(bare, tmp_path).commit({"fees.py": FEES, FILE: TESTS})


def base_of(kata, *options):
    return kata("check", "--json", "--test-command", "true", *options).data["baseTree"]


def tree_of(repo, name):
    return git(repo.root, "rev-parse", f"{name}^{{tree}}")


def test_the_base_is_where_the_branch_left_the_default_branch(repo):
    fork = tree_of(repo, "HEAD")
    repo.sh("git branch work")
    repo.commit({"later.py": "X = 1\n"})
    assert base_of(repo.kata) == tree_of(repo, "HEAD")
    repo.sh("git checkout -q work")
    repo.commit({"fees.py": CAPPED}).commit({"more.py": "X = 1\n"})
    assert base_of(repo.kata) == base_of(repo.kata, "--base", "main") == fork
    assert base_of(repo.kata, "--base", "HEAD~1") == tree_of(repo, "HEAD~1")
    repo.sh("git branch -m main trunk")
    assert repo.kata.error("check", "--test-command", "true")["code"] == "no-base"
    repo.sh("git branch -qD trunk")
    assert base_of(repo.kata) == tree_of(repo, "HEAD")


@pytest.mark.parametrize("name", ["main", "trunk"])
def test_in_a_shallow_clone_of_the_default_branch_the_change_is_what_was_not_pushed(repo, tmp_path, name):
    repo.commit().sh(f"git branch -M {name}; git clone -q --depth 1 file://{repo.root} {tmp_path}/clone")
    clone = Kata(tmp_path / "clone")
    clone.write("fees.py", CAPPED)
    git(clone.root, "commit", "-qam", "Cap")
    assert base_of(clone) == tree_of(repo, "HEAD")


def test_the_command_comes_from_the_config_or_else_is_detected(repo):
    assert repo.kata("check", "--json").data["command"].endswith("-m pytest")
    assert Kata(repo.root / "tests")("check", "--json").data["command"].endswith("-m pytest")
    repo.commit({FILE: None})
    assert repo.kata.error("check")["code"] == "no-test-command"
    repo.kata.json("init", "--test-command", "echo own")
    assert repo.kata("check", "--json").data["command"] == "echo own"


def test_it_tells_a_person_the_base_and_the_command(repo):
    said = repo.kata("check", "--test-command", "true").err
    assert git(repo.root, "rev-parse", "HEAD")[:12] in said and "`true`" in said


def test_it_leaves_the_tree_and_the_repository_as_they_were(repo):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in repo.root.rglob("*")}

    repo.write({"fees.py": CAPPED, "new.py": "X = 1\n", FILE: TESTS + "def test_mess():\n    open('mess', 'w')\n"})
    before = contents()
    assert repo.check()["proof"] == "unproven"
    assert contents() == before


def test_results_are_kept_by_tree_and_command_for_a_day(repo):
    def runs(files=None):
        repo.check(files)
        return repo.runs()

    repo.command = "true"
    assert [runs({"fees.py": CAPPED}), runs(), runs({"fees.py": BROKEN})] == [2, 0, 1]
    repo.command = "exit 0"
    assert runs() == 2
    for file in Path(os.environ["XDG_CACHE_HOME"]).glob("kata/proof/*/results/*"):
        os.utime(file, (0, time.time() - 25 * 3600))
    assert runs() == 2
    repo.write({".venv/lib/python3/site-packages/new-1.dist-info/METADATA": ""})
    assert runs() == 2


def test_the_stores_of_repositories_that_are_no_longer_checked_are_deleted(repo):
    unused = Path(os.environ["XDG_CACHE_HOME"], "kata/proof/other")
    unused.mkdir(parents=True)
    (unused / "used").touch()
    os.utime(unused / "used", (0, 0))
    repo.check()
    assert not unused.exists()


def test_a_kept_result_is_not_reused_once_a_variable_or_an_env_file_changes(repo, monkeypatch):
    repo.commit({".gitignore": ".env\n"}).command = "! grep 500 fees.py || ! (printenv SLOW_TESTS || cat .env)"
    assert repo.check({"fees.py": CAPPED})["proof"] == "unproven"
    with monkeypatch.context() as patch:
        patch.setenv("SLOW_TESTS", "1")
        assert repo.check({})["proof"] == "broken"
    assert repo.check({".env": "SLOW_TESTS=1\n"})["proof"] == "broken"


def test_it_works_where_the_cache_cannot_be_written(repo, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(repo.root / "fees.py"))
    assert repo.check({"fees.py": CAPPED})["proof"] == "unproven"


def test_a_base_that_takes_too_long_stops_at_once_and_is_not_kept(repo):
    repo.command = "sleep 60"
    repo.write({"fees.py": CAPPED})
    for _ in range(2):
        error = repo.run("--json", "--timeout", "0.5").data["error"]
        assert (error["code"], repo.runs()) == ("tests-timed-out", 1) and "gates.commandTimeout" in error["hint"]


def test_new_code_that_hangs_is_broken(repo):
    repo.command = "! grep 500 fees.py || sleep 60"
    reply = repo.check({"fees.py": CAPPED}, "--timeout", "1")
    assert reply["proof"] == "broken" and "within 1 s" in reply["details"]["(the test command)"]


@pytest.mark.parametrize("files", [{"fees.py": CAPPED}, {"README.md": "Fees\n"}, {"tests/test_new.py": TESTS}])
def test_a_command_that_cannot_start_is_an_error(repo, files):
    repo.write(files)
    error = repo.kata.error("check", "--test-command", "no-such-program")
    assert error["code"] == "tests-not-run" and "not found" in error["message"]


def test_git_refusing_the_folder_stops_with_its_own_cause(repo, monkeypatch):
    repo.write({FILE: None})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "dubious ownership" in repo.kata.error("check", "--test-command", "true")["message"]


def test_an_unknown_base_is_named(repo):
    assert "'--nowhere'" in repo.kata.error("check", "--test-command", "true", "--base=--nowhere")["message"]


def test_the_text_leads_with_the_proof_and_its_tests(repo):
    repo.write(FIX)
    lines = repo.run().out.splitlines()
    assert lines[:4] == ["proven: 1 test passes only with the change.", "", "Proving:", f"  {CAP}"]


def test_a_failure_is_shown_once_without_colours_or_other_output(repo):
    noisy = TESTS.replace("== 10", "== 10, '```\\x1b[31m<b>'") + "def test_table():\n    print('BENCHMARK')\n"
    repo.commit({FILE: noisy}).write({"fees.py": BROKEN})
    repo.command += " -s --color=yes"
    message = worker_message(Prover(repo.root, repo.command, timeout=100).prove("HEAD"))
    assert message.count(TENTH) == message.count("20 == 10") == 1
    assert "\x1b" not in message and "BENCHMARK" not in message
    result = repo.run("--format", "markdown")
    assert result.code == 3 and result.out.startswith("### kata check: broken")
    assert f"````text\n{TENTH}\n" in result.out and result.out.endswith("\n````\n")


def test_a_copy_has_ignored_files_and_its_workspace_links_lead_into_it(repo):
    repo.commit({".gitignore": "made.py\nnode_modules\n", "packages/own/rate": "10"})
    repo.write({"made.py": "", "node_modules/other/index.js": ""})
    repo.sh("ln -s ../packages/own node_modules/own")
    repo.command = "test -f made.py && test -f node_modules/other/index.js && grep 10 node_modules/own/rate"
    assert repo.check({"packages/own/rate": "5"})["proof"] == "broken"


def test_an_editable_install_does_not_lend_the_new_code_to_the_base(repo):
    repo.commit({"fees.py": None, "lib/fees.py": FEES})
    repo.sh(f"{PYTHON} -m venv --without-pip .venv")
    site = next(repo.root.glob(".venv/lib/*/site-packages"))
    (site / "own.pth").write_text(f"{repo.root}/lib\n{Path(pytest.__file__).parents[1]}\n")
    repo.command = PYTEST.replace(PYTHON, ".venv/bin/python")
    assert groups(repo.check({"lib/fees.py": BROKEN})) == {"broken": [TENTH]}


def test_in_place_only_the_working_trees_own_files_are_run_there(repo):
    prover = Prover(repo.root, "pwd", timeout=100, in_place=True)
    repo.write({"fees.py": CAPPED})
    assert prover.result(prover.snapshot()).output.strip() == str(repo.root)
    assert prover.result("HEAD").output.strip() != str(repo.root)


def test_a_project_has_test_files_also_if_they_are_inside_rust_sources(repo):
    prover = Prover(repo.root, "true", timeout=100)
    assert prover.has_test_files()
    repo.write({FILE: None})
    assert not prover.has_test_files()
    repo.write({"src/lib.rs": "#[test]\nfn works() {}\n"})
    assert prover.has_test_files()


RUST = """pub fn fee(amount: u32) -> u32 {
    amount / 10
}

#[cfg(test)]
mod tests {
    use super::*;
    const SAMPLE: &str = "{
}
";

    #[test]
    fn tenth() {
        assert_eq!(fee(100), 10, "{}", SAMPLE);
    }
}
"""
RUST_CAP = "    #[test]\n    fn cap() {\n        assert_eq!(fee(9000), 500);\n    }\n\n    #[test]"
GO = "package fees\n\nfunc Fee(amount int) int { return amount / 10 }\n"
GO_TEST = "\nfunc TestTenth(t *testing.T) {\n\tif Fee(100) != 10 {\n\t\tt.Fail()\n\t}\n}\n"
GO_TESTS = f'package fees\n\nimport "testing"\n{GO_TEST}'
NODE_TEST = "test('tenth', () => {\n  assert.equal(fee(100), 10);\n});\n"
NODE_TESTS = f"const test = require('node:test'), assert = require('assert'), fee = require('../fees');\n{NODE_TEST}"


def last_words(reply):
    return {group: [name.split("::")[-1] for name in names] for group, names in groups(reply).items()}


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_tests_inside_a_rust_source_file_are_tests(repo):
    manifest = '[package]\nname = "fees"\nversion = "0.1.0"\nedition = "2021"\n'
    repo.commit({"Cargo.toml": manifest, "src/lib.rs": RUST}).command = "cargo test --offline --lib"
    capped = RUST.replace("amount / 10", "(amount / 10).min(500)").replace("    #[test]", RUST_CAP)
    assert last_words(repo.check({"src/lib.rs": capped})) == {"proving": ["cap"]}
    assert last_words(repo.check({"src/lib.rs": RUST.replace("    #[test]\n", "")})) == {"changed": ["tenth"]}
    assert repo.check({"src/lib.rs": RUST.replace("tenth", "a_tenth")})["proof"] == "no-code"
    assert repo.check({"src/lib.rs": RUST.replace("/ 10", "/ 10 // A tenth.")})["proof"] == "empty"
    doubled = RUST.replace("/ 10", "/ 5").replace("), 10", "), 20")
    assert last_words(repo.check({"src/lib.rs": doubled})) == {"changed": ["tenth"]}


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_a_go_test_that_does_not_build_on_the_old_code_proves_a_new_name(repo, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go-cache"))
    monkeypatch.setenv("CGO_ENABLED", "0")
    repo.commit({"go.mod": "module fees\n", "fees.go": GO, "fees_test.go": GO_TESTS}).command = "go test ./..."
    added = GO_TEST.replace("TestTenth", "TestCap").replace("Fee(100) != 10", "Cap != 500")
    reply = repo.check({"fees.go": f"{GO}\nconst Cap = 500\n", "fees_test.go": GO_TESTS + added})
    assert last_words(reply) == {"proving": ["TestCap"]}


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_a_renamed_node_test_is_no_loss_beside_a_proving_one(repo):
    files = {"fees.js": "module.exports = (n) => n / 10;\n", "test/fees.test.js": NODE_TESTS}
    repo.commit(files).command = "node --test"
    tests = NODE_TESTS.replace("tenth", "is a tenth") + "test('cap', () => assert.equal(fee(9000), 500));\n"
    reply = repo.check({"fees.js": "module.exports = (n) => Math.min(n / 10, 500);\n", "test/fees.test.js": tests})
    assert last_words(reply) == {"proving": ["cap"]}
