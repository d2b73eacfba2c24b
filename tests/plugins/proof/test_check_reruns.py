"""Flaky, hanging and disturbed tests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from kata_plugins.proof.api import Prover
from support.changes import BROKEN, CAP, CAP_TEST, CAPPED, FEES, FILE, FIX, PYTEST, TENTH, TESTS, Repo, groups
from support.cli import git

LUCK = "tests/test_luck.py::test_luck"


@pytest.fixture
def repo(bare, tmp_path):
    return Repo(bare, tmp_path).commit({"fees.py": FEES, FILE: TESTS})


def lucky(repo, old, new):
    """Return a test file whose results on the old code and on the new follow these scripts."""
    result = f"({repo.scripted('old', old)}) if fee(9000) == 900 else ({repo.scripted('new', new)})"
    return {"tests/test_luck.py": f"from fees import fee\ndef test_luck():\n    assert {result}\n"}


@pytest.mark.parametrize(
    ("old", "new", "group"),
    [
        ("PF", "FP", "flaky"),
        ("FP", "FP", "flaky"),
        ("FFFFP", "P", "flaky"),
        ("F", "PPPPF", "flaky"),
        ("PPPPF", "F", "flaky"),
        ("PPPPPPPF", "FP", "flaky"),
        ("P", "FPPPPPPPPPPP", "flaky"),
        ("P", "FP", "broken"),
        ("FPPPPPPPPPPP", "F", "broken"),
        ("PFFFFFFFFFFF", "F", "alreadyFailing"),
    ],
)
def test_a_result_counts_only_if_it_is_steady_on_both_sides(repo, old, new, group):
    reply = repo.commit(lucky(repo, old, new)).check({"fees.py": CAPPED})
    assert (reply["proof"], groups(reply)) == ("broken" if group == "broken" else "unproven", {group: [LUCK]})


def test_a_good_fix_beside_a_flaky_test_is_proven(repo):
    reply = repo.commit(lucky(repo, "PF", "FP")).check(FIX)
    assert (reply["proof"], groups(reply)) == ("proven", {"proving": [CAP], "flaky": [LUCK]})


def test_a_new_flaky_test_proves_nothing(repo):
    reply = repo.check(lucky(repo, "F", "PPF") | {"fees.py": CAPPED})
    assert (reply["proof"], groups(reply)) == ("unproven", {"flaky": [LUCK]})


def test_confirming_a_proof_does_not_run_the_other_tests_of_its_file(repo, tmp_path):
    log = tmp_path / "neighbour.log"
    neighbour = f"def test_neighbour():\n    print(fee(10), file=open({str(log)!r}, 'a'))\n"
    reply = repo.commit({FILE: TESTS + neighbour}).check(FIX | {FILE: TESTS + neighbour + CAP_TEST})
    assert groups(reply) == {"proving": [CAP]}
    # The old and the new version of its file each run once on the old code and once on the new.
    assert len(log.read_text().splitlines()) == 4


def test_a_test_that_needs_the_one_before_it_can_prove(repo):
    tests = "seen = []\ndef test_first():\n    seen.append(9000)\ndef test_second():\n    assert fee(seen[0]) < 900\n"
    assert groups(repo.check(FIX | {FILE: TESTS + tests}))["proving"] == [f"{FILE}::test_second"]


def test_a_test_that_fails_only_after_another_is_broken(repo):
    repo.commit({"tests/test_a.py": "import fees\ndef test_big():\n    assert fees.fee(9000)\n"})
    sticky = "seen = []\ndef fee(n):\n    seen.append(n)\n    return n // 10 + (9000 in seen[:-1] and n)\n"
    reply = repo.check({"fees.py": sticky})
    assert groups(reply) == {"broken": [TENTH]} and "passes alone" in reply["details"][TENTH]


def test_a_test_that_hangs_on_the_old_code_fails_there(repo):
    repo.commit(
        {"fees.py": "import time\ndef fee(amount):\n    time.sleep(amount // 9000 * 999)\n    return amount // 10\n"}
    )
    reply = repo.check(FIX | {FILE: TESTS + CAP_TEST + "def test_small():\n    assert fee(20) == 2\n"})
    assert groups(reply) == {"proving": [CAP], "passEitherWay": [f"{FILE}::test_small"]}
    assert reply["details"][CAP] == "It hangs without the change."


def test_two_checks_whose_tests_need_one_resource_do_not_fail_each_other(repo, tmp_path):
    # The first two runs on the new code wait for each other, so that one of them is sure to find the resource taken.
    exclusive = f"""import os, time, fees
def test_port():
    if fees.fee(9000) == 900:
        return
    open({str(tmp_path)!r} + f"/came-{{os.getpid()}}", "w")
    os.mkdir({str(tmp_path / "port")!r})
    while sum(name.startswith("came-") for name in os.listdir({str(tmp_path)!r})) < 2:
        time.sleep(0.05)
    time.sleep(0.3)
    os.rmdir({str(tmp_path / "port")!r})
"""
    repo.commit({"tests/test_port.py": exclusive})
    git(repo.root, "worktree", "add", "-q", str(tmp_path / "other"))
    folders = [repo.root, tmp_path / "other"]
    for number, folder in enumerate(folders):
        (folder / "fees.py").write_text(CAPPED.replace("500", f"50{number}"))
    with ThreadPoolExecutor() as pool:
        proofs = list(pool.map(lambda folder: Prover(folder, PYTEST, timeout=100).prove("HEAD"), folders))
    assert [proof.proof for proof in proofs] == ["unproven", "unproven"]
    assert [name for proof in proofs for name in proof.tests.flaky] == ["tests/test_port.py::test_port"]


def test_only_a_new_test_that_steadily_fails_is_newly_failing(repo):
    repo.commit({"fees.py": BROKEN})
    prover = Prover(repo.root, PYTEST, timeout=100)
    assert prover.newly_failing("HEAD") == []
    repo.write({FILE: TESTS + CAP_TEST} | lucky(repo, "F", "FP"))
    assert [case.id for case in prover.newly_failing("HEAD")] == [CAP]
