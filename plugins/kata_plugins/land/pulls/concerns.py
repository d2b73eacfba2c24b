"""Gather what the reviewer of a pull request has to know besides the diff."""

from collections.abc import Iterator
from pathlib import Path

from kata import Project
from kata_plugins.git.api import Git, without_commands
from kata_plugins.overview.api import PROOF, RunProof, RunStatus
from kata_plugins.proof.api import unnoticed_in_run
from kata_plugins.report.api import RunFacts, check_row


def whole_proof(checked: RunProof | None, recorded: RunProof | None) -> RunProof | None:
    """Add to the proof of the pushed commit what only the run's own steps saw.

    That is the reason for adding no test, and any test that was changed after it had been seen to fail.
    """
    if checked is None or recorded is None:
        return checked or recorded
    changed = list(dict.fromkeys([*recorded.tests.get("changed", ()), *checked.tests.get("changed", ())]))
    if changed and checked.proof != "tests-changed":
        checked = checked.replace(proof="tests-changed", summary=recorded.summary)
    proving = [name for name in checked.tests.get("proving", ()) if name not in changed]
    no_test = recorded.no_test if checked.proof == "unproven" else None
    return checked.replace(tests=checked.tests | {"changed": changed, "proving": proving}, no_test=no_test)


def concerns_about(
    project: Project, status: RunStatus, facts: RunFacts, proof: RunProof | None, *, base: str, tip: str
) -> Iterator[str]:
    """Yield what a reviewer should look at in the change from `base` to `tip`, the gravest first."""
    for gate in facts.waiting_for_human:
        reason = (gate.reason or gate.gate_id).partition("\n")[0]
        yield f"Nobody has approved this yet: {reason}"
    for bypass in status.bypasses:
        yield f"A check was bypassed in {bypass.step or bypass.stage_category} ({bypass.kind}): {bypass.reason}"
    for check in facts.checks:
        if check.type == PROOF:
            continue
        if check.result == "flagged":
            yield f"A person has to judge this: {check.detail}"
        elif check.result != "passed":
            subject, _, result, *_ = check_row(check)
            yield f"A check has not passed: {subject}. Its result: {result}."
    yield from _commanding_commits(Git(project.kata_dir.parent), base, tip)
    has_proving_test = proof and proof.tests.get("proving")
    hunks = unnoticed_in_run(project, status.run, Path(status.work_dir or ""), base, tip) if has_proving_test else []
    if hunks:
        yield f"No test notices the change at {', '.join(hunks)}."
    yield from proof.notes if proof else ()
    for gap in sorted(facts.gaps, key=lambda gap: ("high", "medium", "low").index(gap.severity)):
        yield f"An unresolved problem ({gap.severity}): {gap.description}"
    for decision in sorted(status.decisions, key=lambda decision: decision["confidence"]):
        if decision.get("lowConfidence"):
            yield "Chosen with {confidence:.0%} confidence: {selection}. {reasoning}".format_map(decision)


def _commanding_commits(git: Git, base: str, tip: str) -> Iterator[str]:
    """Name the commits whose message a forge acts on. Only those that were made by hand can have one."""
    log = git.ask("log", "-z", "--no-show-signature", "--format=%h %B", f"{base}..{tip}", "--") or ""
    for commit in log.split("\0"):
        if without_commands(commit) != commit:
            yield f"The message of commit {commit.split()[0]} closes an issue or mentions someone."
