import pytest

from kata_plugins.checks.verdict import check_verdict
from support.cli import gate
from support.trial import Trial, work

READY = [
    "Verdict: ready",
    "VERDICT: READY.",
    "**Verdict:** _Ready_",
    "__Verdict__: `ready`",
    "# Review\n\n## Verdict\n\nVerdict: Ready",
    "- Verdict \u2014 ready",
    "| Verdict | ready |\n|---|---|\n| Tests | pass |",
    "\u2705 Verdict: \u2705 ready",
    "Final verdict: ready",
    "Verdict: ready\n\nThe wording needs work, which does not change the verdict.",
    pytest.param("A finding.\n" * 5000 + "Verdict: ready", id="at the end"),
]
NEEDS_WORK = [
    "Verdict: needs work",
    "verdict: NEEDS_WORK",
    "**Verdict: Needs-Work**",
    "Verdict: \u274c needs\u00a0work",
    "Verdict: needs work before it is ready",
    "Verdict: ready\nFinal verdict: needs work",
    "Verdict: needs work\nVerdict: ready",
    pytest.param("Verdict: ready\n" + "A finding.\n" * 5000 + "Verdict: needs work", id="at the end"),
]
NO_VERDICT = [
    "",
    "The change is ready.",
    "Verdict: LGTM",
    "Verdict: FAIL",
    "Verdict: not ready",
    "Verdict: ready once the injection is fixed",
    "Verdict: ready, if the injection is fixed",
    "Verdict: ready?",
    "Verdict: ~~ready~~",
    "Verdict: [ ] ready",
    "Verdict: ready\nOverall verdict: reject",
    "Verdict: ready\nThe defects remain, so my verdict is: needs work",
    "Verdict: ready\n## Verdict\n\nNeeds work",
    "`Verdict: ready` or `Verdict: needs work`",
    "Previous verdict: needs work",
    "Previous verdict: ready",
]


def read(tmp_path, content):
    file = tmp_path / "findings.md"
    file.write_bytes(content)
    return check_verdict("findings", file).facts["verdict"]


def review(kata):
    return Trial(kata, work(exit=gate({"type": "verdict", "artifactName": "findings"})))


@pytest.mark.parametrize("text", READY)
def test_ready_is_read_however_it_is_written(tmp_path, text):
    assert read(tmp_path, text.encode()) == "ready"


@pytest.mark.parametrize("text", NEEDS_WORK)
def test_needs_work_is_read_however_it_is_written(tmp_path, text):
    assert read(tmp_path, text.encode()) == "needs work"


@pytest.mark.parametrize("text", NO_VERDICT)
def test_other_words_a_condition_and_a_contradiction_are_no_verdict(tmp_path, text):
    assert read(tmp_path, text.encode()) == "no verdict"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_long_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = "## Verdict \u2014 needs work\r\n" + "\u00e9" * 50_001
    assert read(tmp_path, text.encode(encoding)) == "needs work"


def test_needs_work_sends_the_work_back_until_a_newer_review_says_ready(kata):
    run = review(kata)
    run.record("findings.md", "Verdict: needs work\n")
    [unmet] = run.refused("step complete")["unmet"]
    assert (unmet["sendBack"], unmet["facts"]) == (True, {"verdict": "needs work", "artifact": "findings"})
    run.record("findings.md", "Verdict: ready\n")
    run.do("step complete")
    [met] = run.steps[0]["exitCheck"]["conditions"]
    assert met["facts"] == {"verdict": "ready", "artifact": "findings"}
    assert "notice" not in met


@pytest.mark.parametrize("text", ["Looks fine.", "Verdict: LGTM", "Verdict: ready once the injection is fixed"])
def test_no_verdict_is_unmet_names_the_words_and_does_not_send_the_work_back(kata, text):
    run = review(kata)
    run.record("findings.md", text)
    [unmet] = run.refused("step complete")["unmet"]
    assert "`Verdict: ready` or `Verdict: needs work`" in unmet["detail"]
    assert "sendBack" not in unmet


def test_missing_findings_block_without_sending_the_work_back(kata):
    [unmet] = review(kata).refused("step complete")["unmet"]
    assert unmet["facts"] == {"artifact": "findings"}
    assert "sendBack" not in unmet


@pytest.mark.parametrize(("kind", "key"), [("verdict", "artifactName"), ("command-fails", "command")])
def test_a_condition_without_its_key_is_invalid_and_unmet(kata, kind, key):
    run = Trial(kata, work(exit=gate({"type": kind})))
    assert f"`{key}`" in run.refused("step complete")["unmet"][0]["detail"]
    assert f"{kind} needs `{key}`" in kata("flavor", "validate", "main").out
