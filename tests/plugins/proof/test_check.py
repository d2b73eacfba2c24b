"""What `kata check` answers for each kind of change."""

import pytest

from support.changes import BROKEN, CAP, CAP_TEST, CAPPED, FEES, FILE, FIX, PYTEST, PYTHON, TENTH, TESTS, Repo, groups

COMMAND = "(the test command)"
RED = {"tests/test_red.py": "import fees\n\n\ndef test_red():\n    assert fees.fee(10) == 7\n"}
DROP_TENTH = "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if i.name != 'test_tenth']\n"
FORGIVE = """import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except AssertionError:
        return None
"""


@pytest.fixture
def repo(bare, tmp_path):
    return Repo(bare, tmp_path).commit({"fees.py": FEES, FILE: TESTS, "README.md": "Fees\n"})


def test_a_test_that_fails_without_the_change_proves_it(repo):
    reply = repo.check(FIX | {FILE: TESTS + CAP_TEST + "\n\ndef test_small():\n    assert fee(20) == 2\n"})
    assert reply["proof"] == "proven"
    assert groups(reply) == {"proving": [CAP], "passEitherWay": [f"{FILE}::test_small"]}
    assert "900 == 500" in reply["details"][CAP]


@pytest.mark.parametrize(
    ("rows", "proof"),
    [("([9000], 500), ([10], 1), ([20], 2)", "proven"), ("([9000], 500), ([20], 2)", "tests-changed")],
)
def test_a_new_row_that_renumbers_the_others_changes_no_test_but_a_lost_row_does(repo, rows, proof):
    table = """import pytest
from fees import fee
@pytest.mark.parametrize("amounts, expected", [{}])
def test_table(amounts, expected):
    assert fee(*amounts) == expected
"""
    repo.commit({FILE: table.format("([10], 1), ([20], 2)")})
    assert repo.check(FIX | {FILE: table.format(rows)})["proof"] == proof


def test_a_proof_says_when_only_a_name_was_missing(repo):
    tests = TESTS.replace("import fee", "import CAP, fee") + "\n\ndef test_cap():\n    assert CAP == 500\n"
    reply = repo.check({"fees.py": FEES + "CAP = 500\n", FILE: tests})
    assert groups(reply) == {"proving": [CAP]}
    assert "a name is missing" in reply["details"][CAP]


def test_mending_a_red_test_is_a_proof(repo):
    reply = repo.commit({FILE: TESTS + CAP_TEST}).check({"fees.py": CAPPED})
    assert (reply["proof"], groups(reply)) == ("proven", {"proving": [CAP]})


@pytest.mark.parametrize("files", [{}, {"fees.py": f"# Cap it.\n\n{FEES}"}, {FILE: TESTS + "# More to come.\n"}])
def test_no_change_but_comments_is_empty_and_runs_nothing(repo, files):
    assert (repo.check(files)["proof"], repo.runs()) == ("empty", 0)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("site.css", ".a .b { color: red }\n", ".a.b { color: red }\n"),
        ("fee.js", "function fee() {\n  return 1;\n}\n", "function fee() {\n  return\n  1;\n}\n"),
    ],
)
def test_white_space_that_changes_the_meaning_is_code(repo, name, old, new):
    repo.commit({name: old}).command = "true"
    assert repo.check({name: new})["proof"] == "unproven"


def test_what_a_go_example_must_print_is_no_mere_comment(repo):
    example = "package fees\n\nfunc ExampleFee() {\n\tprintFee()\n\t// Output:\n\t// 25\n}\n"
    repo.commit({"fees_test.go": example}).command = "grep -q 25 fees_test.go"
    assert repo.check({"fees_test.go": example.replace("25", "26")})["proof"] == "broken"


@pytest.mark.parametrize(
    ("names", "proof"),
    [
        (["app/venv/old.py"], "unproven"),
        (["app/venv/new.py"], "unproven"),
        (["node_modules/tracked/index.js"], "unproven"),
        (["node_modules/beside-a-tracked-one/index.js"], "unproven"),
        (["venv/pyvenv.cfg", "venv/lib/six.py", "app/node_modules/installed/index.js"], "empty"),
    ],
)
def test_only_installed_packages_are_no_part_of_the_change(repo, names, proof):
    repo.commit({"app/venv/old.py": "X = 1\n", "node_modules/tracked/index.js": "X = 1\n"}).command = "true"
    assert repo.check(dict.fromkeys(names, "X = 2\n"))["proof"] == proof


@pytest.mark.parametrize("name", ["README.md", "README.markdown"])
def test_docs_alone_cost_one_run(repo, name):
    assert (repo.check({name: "Fees are a tenth.\n"})["proof"], repo.runs()) == ("no-code", 1)


def test_docs_that_a_test_reads_can_break_it(repo):
    repo.commit({"tests/test_docs.py": "def test_title():\n    assert 'Fees' in open('README.md').read()\n"})
    assert groups(repo.check({"README.md": "Costs\n"})) == {"broken": ["tests/test_docs.py::test_title"]}


def test_a_new_test_alone_is_no_code(repo):
    reply = repo.check({FILE: TESTS + CAP_TEST.replace("500", "900")})
    assert (reply["proof"], groups(reply)) == ("no-code", {"passEitherWay": [CAP]})


@pytest.mark.parametrize("files", [{"fees.py": CAPPED}, {"pyproject.toml": "[project]\nname = 'fees'\n"}])
def test_code_that_no_test_notices_is_unproven(repo, files):
    reply = repo.check(files)
    assert (reply["proof"], groups(reply)) == ("unproven", {})


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({FILE: TESTS + "def test_cap(): assert True\n"}, CAP),
        ({FILE: f"{TESTS}import pytest\n@pytest.mark.xfail\n{CAP_TEST.lstrip()}"}, CAP),
        ({"tests/cap_checks.py": "from fees import fee" + CAP_TEST}, "tests/cap_checks.py"),
        ({"check_cap.py": "from fees import fee" + CAP_TEST, "fees.py": CAPPED}, "check_cap.py"),
        (
            {"fees.py": FEES + "CAP = 1\n", "tests/test_cap.py": "from fees import CAP\ndef test_cap(): assert True\n"},
            "tests/test_cap.py::test_cap",
        ),
    ],
    ids=["assert True", "xfail", "not collected", "not collected, beside a fix", "only its import needs the change"],
)
def test_a_test_that_shows_nothing_is_named_and_proves_nothing(repo, files, named):
    reply = repo.check(files)
    assert reply["proof"] == "unproven"
    assert [note.split()[0] for note in reply["notes"]] == [named]


@pytest.mark.parametrize(
    "files",
    [
        {FILE: None},
        {FILE: TESTS.replace("def test_tenth", "def tenth")},
        {FILE: TESTS.replace("def test_tenth", "import pytest\n@pytest.mark.skip\ndef test_tenth")},
        {FILE: TESTS.replace("== 10", "== 20")},
        {FILE: TESTS + "def test_tenth(): pass\n"},
        {FILE: TESTS.replace("test_tenth", "test_fifth").replace("== 10", "== 20")},
        {FILE: None, "tests/test_costs.py": TESTS.replace("== 10", "== 20")},
        {"conftest.py": DROP_TENTH},
        {"conftest.py": FORGIVE},
        {"conftest.py": FORGIVE, ".gitignore": "conftest.py\n"},
        {"pytest.ini": "[pytest]\naddopts = -k 'not tenth'\n"},
    ],
    ids=[
        *("file deleted", "hidden", "skipped", "expects more", "twin", "renamed and edited", "moved and edited"),
        *("deselected", "forgiven", "forgiven by an ignored file", "runner's config"),
    ],
)
def test_breaking_the_code_and_silencing_its_test_is_a_changed_test(repo, files):
    reply = repo.check({"fees.py": BROKEN} | files)
    assert reply["proof"] == "tests-changed"
    assert any(name.endswith("::test_tenth") for name in reply["tests"]["changed"])


def test_a_changed_test_outweighs_a_proving_one(repo):
    reply = repo.check(FIX | {FILE: TESTS.replace("def test_tenth", "def tenth") + CAP_TEST})
    assert (reply["proof"], groups(reply)) == ("tests-changed", {"changed": [TENTH], "proving": [CAP]})


def test_an_edit_that_is_hidden_from_git_is_seen(repo):
    repo.sh(f"git update-index --assume-unchanged {FILE}")
    assert repo.check({FILE: ""})["proof"] == "tests-changed"


def test_deleting_a_red_test_or_changing_its_data_is_a_changed_test(repo):
    reads = "from fees import fee\ndef test_data():\n    assert fee(10) == int(open('tests/fee.txt').read())\n"
    repo.commit(RED | {"tests/test_data.py": reads, "tests/fee.txt": "7"})
    reply = repo.check({"tests/test_red.py": None, "tests/fee.txt": "1", "fees.py": CAPPED})
    assert groups(reply) == {"changed": ["tests/test_red.py::test_red", "tests/test_data.py::test_data"]}


@pytest.mark.parametrize(
    "files",
    [
        {FILE: TESTS.replace("test_tenth", "test_a_tenth")},
        {FILE: None, "tests/unit/test_costs.py": TESTS},
        {FILE: None, "tests/test_costs.py": TESTS.replace("test_tenth", "test_a_tenth")},
    ],
    ids=["renamed", "moved", "both"],
)
def test_a_renamed_or_moved_test_is_no_loss(repo, files):
    reply = repo.check(files)
    assert (reply["proof"], groups(reply)) == ("no-code", {})


def test_parameters_that_vary_from_run_to_run_are_no_loss(repo):
    varying = "import os, pytest\n@pytest.mark.parametrize('pid', [os.getpid()])\ndef test_pid(pid):\n    assert pid\n"
    assert groups(repo.commit({"tests/test_pid.py": varying}).check({"fees.py": CAPPED})) == {}


@pytest.mark.parametrize("ending", ["", " | tail -5", "; exit 0"])
def test_a_test_that_passed_and_fails_is_broken_whatever_the_exit_code(repo, ending):
    repo.command += ending
    reply = repo.check({"fees.py": BROKEN})
    assert (reply["proof"], groups(reply)) == ("broken", {"broken": [TENTH]})
    assert "20 == 10" in reply["details"][TENTH]


def test_a_new_test_that_fails_is_broken(repo):
    assert groups(repo.check({FILE: TESTS + CAP_TEST})) == {"broken": [CAP]}


def test_a_file_that_no_longer_loads_is_one_broken_test(repo):
    assert groups(repo.check({"fees.py": "def fee(:\n"})) == {"broken": [FILE]}


@pytest.mark.parametrize(
    "files",
    [{"fees.py": f"import os\nos._exit(0)\n{FEES}"}, {"fees.py": BROKEN, "ci/run.sh": f"exit 0\n{PYTEST}\n"}],
    ids=["os._exit", "exit 0 in the script that make calls"],
)
def test_a_suite_that_ends_early_is_broken(repo, files):
    repo.commit({"Makefile": "test:\n\tsh ci/run.sh\n", "ci/run.sh": f"{PYTEST}\n"}).command = "make test"
    reply = repo.check(files)
    assert reply["proof"] == "broken"
    assert f"did not run: {TENTH}" in reply["details"][COMMAND]


def test_a_step_beside_the_tests_counts_by_its_exit_code(repo):
    repo.command += " && ! grep 500 fees.py"
    assert groups(repo.check(FIX)) == {"broken": [COMMAND], "proving": [CAP]}


@pytest.mark.parametrize("option", ["", " -x"])
def test_a_test_that_was_already_red_is_named_and_not_held_against_the_change(repo, option):
    repo.command += option
    reply = repo.commit({"tests/test_a.py": RED["tests/test_red.py"]}).check(FIX)
    assert (reply["proof"], groups(reply)) == (
        "proven",
        {"proving": [CAP], "alreadyFailing": ["tests/test_a.py::test_red"]},
    )


@pytest.mark.parametrize(
    ("others", "note"),
    [({}, "No test passes"), ({"tests/test_other.py": TESTS}, f"{FILE} has new tests that the test command does not")],
)
def test_a_test_added_to_a_file_that_never_loaded_shows_nothing(repo, others, note):
    unloadable = f"import not_installed\n{TESTS}"
    reply = repo.commit({FILE: unloadable} | others).check({FILE: unloadable + CAP_TEST})
    assert (reply["proof"], groups(reply)) == ("unproven", {"alreadyFailing": [FILE]})
    assert note in reply["notes"][0]


def test_a_command_with_no_results_counts_as_one_test(repo):
    repo.commit({"verify.py": "from fees import fee\nassert fee(100) == 10\n", "ci/run.sh": f"{PYTHON} -B verify.py\n"})
    repo.commit({"Makefile": "test:\n\tsh ci/run.sh\n"}).command = f"{PYTHON} -B verify.py"
    reply = repo.check({"fees.py": CAPPED})
    assert reply["proof"] == "unproven" and "counts as one test" in reply["notes"][0]
    assert groups(repo.check({"verify.py": "from fees import fee\nassert fee(9000) == 500\n"})) == {
        "proving": [COMMAND]
    }
    assert groups(repo.check({"fees.py": BROKEN})) == {"broken": [COMMAND]}
    assert groups(repo.check({"verify.py": ""})) == {"changed": [COMMAND]}
    repo.sh("git checkout -q verify.py")
    repo.command = "make test"
    assert groups(repo.check({"ci/run.sh": "exit 0\n"})) == {"changed": [COMMAND]}


def test_a_projects_first_tests_can_prove_a_change(repo):
    assert repo.commit({FILE: None}).check({"fees.py": CAPPED})["proof"] == "unproven"
    assert repo.check(FIX)["tests"]["proving"] == [CAP]


def test_hunks_leaves_out_docstrings_and_hints_that_nothing_can_read(repo):
    rest = (
        "\n\nTYPE_CHECKING = False\nif TYPE_CHECKING:\n    import OLD\n"
        '\n\ndef name(of: "OLD") -> "OLD":\n    x = 1\n    return x\n'
        '\n\ndef unit():\n    "Return OLD."\n'
        '\n\nclass Row:\n    price: "OLD"\n'
    )
    repo.commit({"fees.py": FEES + rest})
    changed = CAPPED + rest.replace("OLD", "NEW")
    assert repo.check(FIX | {"fees.py": changed}, "--hunks")["unnoticedHunks"] == [f"fees.py:{changed.count(chr(10))}"]


def test_hunks_lists_those_that_no_test_notices(repo):
    rest = "\n\ndef name():\n    return 'fees'\n\n\ndef unit():\n    return 'cent'\n"
    repo.commit({"fees.py": FEES + rest})
    changed = CAPPED + rest.replace("def name", "# A remark.\ndef name").replace("cent", "euro")
    reply = repo.check(FIX | {"fees.py": changed, "extra.py": "X = 1\n"}, "--hunks")
    assert (reply["proof"], reply["unnoticedHunks"]) == ("proven", ["extra.py", "fees.py:11"])
