import pytest

from kata_plugins.checks.verdict import check_verdict
from support.cli import gate
from support.trial import Trial, work

READY = [
    "Verdict: ready",
    "VERDICT: READY.",
    "**Verdict:** _Ready_",
    "__Verdict__: `ready`",
    "# Review\n\n## Verdict: Ready to ship",
    "- Verdict \u2014 ready",
    "> 1. Verdict - ready",
    "| Verdict | ready |\n|---|---|\n| Tests | pass |",
    "| Tests | Verdict |\n|---|---|\n| pass | **Ready** |",
    "\u2705 Verdict: \u2705 ready",
    "Verdict: :white_check_mark: ready",
    "<b>Verdict:</b> ready",
    "## Verdict\n\n**Ready**",
    "Verdict\n-------\nThe change is ready.",
    "Final verdict: ready",
    "Verdict (ready or needs work): ready",
    "Verdict: ready, though the docs need work",
    "Verdict: ready (previous verdict: needs work)",
    "Verdict: ~~needs work~~ ready",
    "Previous verdict: needs work\nVerdict: ready",
    "Last round: Verdict: needs work\nVerdict: ready",
    "Verdict (previous round): needs work\nVerdict (round 2): ready",
    "Verdict: ready or needs work\nVerdict: ready",
    "Verdict: ready\n\nThe parser takes `Verdict: needs work` as it should.",
]
NEEDS_WORK = [
    "Verdict: FAIL",
    "Verdict: reject",
    "**Verdict:** do not ship",
    "Verdict: request changes",
    "Verdict: needs work",
    "verdict: NEEDS_WORK",
    "**Verdict: Needs-Work**",
    "Verdict: \u274c needs\u00a0work",
    "Verdict: not ready",
    "Verdict: **not** yet ready",
    "Verdict: needs more work",
    "Verdict: needs changes",
    "Verdict: changes requested",
    "Verdict: needs work before it is ready",
    "Verdict (needs work)",
    "The verdict is: needs work",
    "# Review findings \u2014 Verdict: needs work",
    "The earlier defects remain. Verdict: needs work",
    "### Verdict:\n```\nneeds work\n```",
    "## Verdict\n- [ ] ready\n- [x] needs work",
    "Verdict: ready\nFinal verdict: needs work",
    "Verdict: needs work\nVerdict: ready",
]
NO_VERDICT = [
    "",
    "The change is ready, but the docs need work.",
    "Verdict: ready or needs work",
    "Verdict: <ready | needs-work>",
    "Verdict: needs work / ready",
    "`Verdict: ready` or `Verdict: needs work`",
    "## Verdict\n(ready or needs work)",
    "Previous verdict: needs work",
    "Verdict: already given",
    "## Verdict\n## Findings\nready() is never called",
    pytest.param("A finding.\n" * 40 + "Verdict: needs work", id="below the top"),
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
def test_prose_and_an_echo_of_the_template_are_no_verdict(tmp_path, text):
    assert read(tmp_path, text.encode()) == "no verdict"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_long_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = "## Verdict\r\n\r\n\u2014 needs work\r\n" + "\u00e9" * 50_001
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


def test_no_verdict_passes_with_a_notice(kata):
    run = review(kata)
    run.record("findings.md", "Looks fine.\n")
    run.do("step complete")
    [met] = run.steps[0]["exitCheck"]["conditions"]
    assert "no verdict" in met["notice"]
    assert "no verdict" in met["detail"]


def test_missing_findings_block_without_sending_the_work_back(kata):
    [unmet] = review(kata).refused("step complete")["unmet"]
    assert unmet["facts"] == {"artifact": "findings"}
    assert "sendBack" not in unmet


@pytest.mark.parametrize(("kind", "key"), [("verdict", "artifactName"), ("command-fails", "command")])
def test_a_condition_without_its_key_is_invalid_and_unmet(kata, kind, key):
    run = Trial(kata, work(exit=gate({"type": kind})))
    assert f"`{key}`" in run.refused("step complete")["unmet"][0]["detail"]
    assert f"{kind} needs `{key}`" in kata("flavor", "validate", "main").out
