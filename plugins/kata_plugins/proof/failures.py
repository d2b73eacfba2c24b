"""Decide whether each test that fails on the new code is broken, was already failing, or is flaky."""

from kata_plugins.proof.changes import Changes
from kata_plugins.proof.pairing import Pairing
from kata_plugins.proof.reruns import RERUNS_TO_BLAME, RERUNS_TO_CONFIRM, Reruns
from kata_plugins.proof.results import Case, Finding
from kata_plugins.proof.suites import COMMAND, Suites, cases_of, has_failed, load_error

_FLAKY_BEFORE = Finding("flaky", "It passes and fails on the old code too.")
_HOW_BROKEN = {
    "fails": "",
    "flaky": "It was steady, and now fails some of the time.\n",
    "passes": "It passes alone, and fails in the whole suite.\n",
}


def judge_failures(suites: Suites, reruns: Reruns, changes: Changes, pairing: Pairing) -> dict[str, Finding]:
    """Return a finding for each failed test, except those that never failed again."""
    failing = [case for case in pairing.new.values() if has_failed(case)]
    findings = _failing_before(failing, reruns, changes, pairing)
    suspects = [case for case in failing if case.id not in findings]
    now = reruns.repeat("new", changes.tree, suspects, RERUNS_TO_BLAME)
    if "passes" in now.values():
        # Another run may have disturbed the test, or it may fail whenever it follows the other tests.
        again = cases_of(suites.whole("new", changes.tree, again=True))
        suspects = [case for case in suspects if now[case.id] != "passes" or has_failed(again.get(case.id))]

    # A test that is unsteady now has shown less, so the old code has to show more.
    runs = RERUNS_TO_BLAME * (1 if all(now[case.id] == "fails" for case in suspects) else 2)
    then = reruns.repeat("old", changes.base, filter(None, map(pairing.former, suspects)), runs)
    # The base's kept result may be out of date, or the test may need the others before it.
    base_again = cases_of(suites.whole("old", changes.base, again=True)) if "fails" in then.values() else {}
    for case in suspects:
        old = pairing.former(case)
        if old is None:
            findings[case.id] = Finding("flaky" if now[case.id] == "flaky" else "broken", case.message)
        elif then[old.id] == "flaky":
            findings[case.id] = _FLAKY_BEFORE
        elif then[old.id] == "fails" and _fails_alike(base_again.get(old.id), case, suites):
            findings[case.id] = Finding("already_failing", case.message)
        else:
            findings[case.id] = Finding("broken", f"{_HOW_BROKEN[now[case.id]]}{case.message}")
    return findings


def _failing_before(failing: list[Case], reruns: Reruns, changes: Changes, pairing: Pairing) -> dict[str, Finding]:
    """Return findings for the tests that failed on the base too. That excuses a test only if it happens again."""
    formers = filter(None, map(pairing.former, failing))
    repeated = reruns.repeat("old", changes.base, filter(has_failed, formers), RERUNS_TO_CONFIRM)
    findings = {}
    for case in failing:
        old = pairing.former(case)
        on_base = repeated.get(old.id) if old else None
        unloadable = None if old or pairing.is_new_or_edited(case) else load_error(pairing.before, case)
        if on_base == "fails" or (unloadable and unloadable.id != COMMAND):
            findings[case.id] = Finding("already_failing", case.message)
        elif on_base == "flaky":
            findings[case.id] = _FLAKY_BEFORE
    return findings


def _fails_alike(old: Case | None, new: Case, suites: Suites) -> bool:
    """Return whether it fails on both sides. In place the messages must agree, as it may fail in any copy."""
    return old is not None and has_failed(old) and (old.message == new.message or not suites.settings.in_place)
