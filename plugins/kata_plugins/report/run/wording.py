"""Put a run's facts into plain text, which each format lays out and escapes."""

from dataclasses import dataclass, field

from kata import Bypass, WaitingGate
from kata_plugins.overview.api import PROOF
from kata_plugins.report.charts import spend_text
from kata_plugins.report.run.answers import QUESTION, Answer, Approved
from kata_plugins.report.run.checks import Check
from kata_plugins.report.run.facts import RunFacts
from kata_plugins.wording.api import count_of, cut

_LONGEST_TITLE = 120
_LONGEST_REASONING = 300
#: When met, these say nothing about the code, so they are only counted.
_ROUTINE = ("artifact-exists", "predecessor-complete", "failing-tests")
_BYPASS_KINDS = {
    "force": "Forced",
    "yolo": "Approval waived",
    "flavor-skip": "Part skipped",
    "stage-skip": "Skipped",
    "gate-changed": "Check changed",
}


@dataclass(frozen=True)
class CommandOutput:
    title: str
    text: str


@dataclass(frozen=True)
class Part:
    title: str
    summary: str = ""
    columns: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    outputs: list[CommandOutput] = field(default_factory=list)


@dataclass(frozen=True)
class Waiting:
    text: str
    command: str


@dataclass(frozen=True)
class Page:
    title: str
    #: The bet's text, without a first line that the title repeats.
    details: str
    work_done: str | None
    headline: str
    proof: list[str]
    warnings: list[str]
    summary: str
    waiting: list[Waiting]
    sections: list[Part]
    origin: str


def describe_run(facts: RunFacts) -> Page:
    writers = (_files, _checks, _rounds, _approvals, _rejections, _questions, _bypasses, _notices, _gaps, _decisions)
    parts = [write(facts) for write in (*writers, _spend)]
    title = cut(facts.title, _LONGEST_TITLE)
    return Page(
        title=title,
        details=_details(facts.bet_prompt, title),
        work_done=facts.summary,
        headline=_headline(facts),
        proof=facts.proof.lines() if facts.proof else [],
        warnings=_warnings(facts),
        summary=_summary(facts),
        waiting=[_waiting(gate) for gate in facts.waiting_for_human],
        sections=[part for part in parts if part.summary or part.rows],
        origin=_origin(facts),
    )


def _details(text: str, title: str) -> str:
    first_line, _, rest = text.strip().partition("\n")
    return (rest if first_line == title else text).strip()


def _headline(facts: RunFacts) -> str:
    if facts.status == "completed":
        bypasses = count_of(len(facts.bypasses), "bypass", "bypasses")
        return f"Complete, with {bypasses}." if facts.bypasses else "Complete."
    if facts.status == "failed":
        return f"Not complete: the run failed. {facts.failure_reason or ''}".strip()
    if facts.waiting_for_human:
        return "Not complete: it waits for a person."
    if facts.status == "pending":
        return "Not complete: it has not begun."
    return f"Not complete: the work has got as far as {facts.current_stage}."


def _warnings(facts: RunFacts) -> list[str]:
    warnings = [f"Not passed ({_place(check)}): {_subject(check)}" for check in facts.checks if check.blocks]
    if facts.code_changed_since_completion:
        warnings.append("The code has changed since the run completed. The files below include those changes.")
    if any(given.code_changed_since and not given.superseded for given in facts.approvals):
        warnings.append("The code has changed since an approval was given.")
    # A landing removes the folder itself.
    if facts.is_tree_gone and not (facts.landing and facts.landing.state in ("landed", "reverted")):
        warnings.append("The run's folder is gone, so nothing can be compared with its present code.")
    return warnings


def _summary(facts: RunFacts) -> str:
    files = "unknown" if facts.total_files is None else f"{facts.total_files:,}"
    sentences = [f"Files changed: {files}."]
    if facts.round > 1:
        sentences.append(f"The work was sent back {count_of(facts.round - 1, 'time')}.")
    if not facts.bypasses:
        sentences.append("Nothing was forced or skipped.")
    if facts.verdict:
        sentences.append(f"Review: {facts.verdict}.")
    if facts.landing and facts.landing.state in ("landed", "reverted"):
        sentences.append(str(facts.landing))
    if facts.pull_request:
        sentences.append(str(facts.pull_request))
    if not any(check.command for check in facts.checks):
        sentences.append("No command has checked this work.")
    return " ".join(sentences)


def _origin(facts: RunFacts) -> str:
    branch = f" on branch {facts.branch}" if facts.branch else ""
    base = f", from commit {facts.base_commit[:8]}" if facts.base_commit else ""
    return f"Run {facts.run_id[:8]}{branch}{base}."


def _waiting(gate: WaitingGate) -> Waiting:
    if gate.gate_type == QUESTION:
        return Waiting(f"A question: {gate.reason}", gate.command_to_show)
    return Waiting(gate.reason or f"An approval ({gate.gate_id})", gate.command)


def _files(facts: RunFacts) -> Part:
    notes = []
    if facts.files and facts.is_tree_gone:
        notes.append(f"As committed on branch {facts.branch}.")
    if len(facts.files) < (facts.total_files or 0):
        notes.append(f"The first {len(facts.files)} of {facts.total_files:,}.")
    rows = [[file.path, file.change] for file in facts.files]
    return Part("Files changed", " ".join(notes), ["File", "Change"], rows)


def _checks(facts: RunFacts) -> Part:
    shown = [check for check in facts.checks if is_worth_listing(check)]
    routine = len(facts.checks) - len(shown)
    summary = f"Passed and not listed: {count_of(routine, 'routine check')}, such as that the notes were written."
    rows = [check_row(check) for check in shown]
    outputs = [
        CommandOutput(
            f"The last output of {check.name or check.command or check.type} ({_place(check)}):", check.output
        )
        for check in shown
        if check.output
    ]
    outputs += [CommandOutput(f"The change to judge ({_place(check)}):", check.diff) for check in shown if check.diff]
    return Part("Checks", summary if routine else "", ["Check", "When", "Result", "Time", "Ran on"], rows, outputs)


def is_worth_listing(check: Check) -> bool:
    return check.type not in _ROUTINE or check.result != "passed"


def check_row(check: Check) -> list[str]:
    """Return what was checked, when, the result, the time that it took and the code that it ran on."""
    return [_subject(check), _place(check), _result(check), _duration(check), _tree(check)]


def _subject(check: Check) -> str:
    if check.type == PROOF:
        return check.detail.partition("\n")[0]
    if check.command is None:
        return check.detail or check.type
    name = f"{check.name}: " if check.name else ""
    return f"{name}{check.command}{' (has to fail)' if check.type == 'command-fails' else ''}"


def _place(check: Check) -> str:
    if check.step is None:
        return "last check"
    return f"before {check.step}" if check.side == "entry" else check.step


def _result(check: Check) -> str:
    result: str = check.result
    if check.type == "command-fails":
        result = "fails, as it has to" if check.result == "passed" else "did not fail as it has to"
    if check.advisory:
        return f"{result} (advisory)"
    return f"{result}, and was forced" if check.forced else result


def _duration(check: Check) -> str:
    return "" if check.duration_ms is None else f"{check.duration_ms / 1000:,.1f} s"


def _tree(check: Check) -> str:
    if check.tree is None:
        return "unknown"
    states = {True: "the present code", False: "not the present code", None: "present code unknown"}
    return f"{check.tree[:8]}, {states[check.is_present_tree]}"


def _rounds(facts: RunFacts) -> Part:
    rows = []
    if len(facts.rounds) > 1:
        for one in facts.rounds:
            why = f"Back to {one.back_to}: {one.reason}" if one.back_to else "The first try"
            rows.append([str(one.round), why, one.verdict or "not reviewed"])
    summary = f"The review's verdict: {facts.verdict}." if facts.verdict else ""
    return Part("Verdict and rounds", summary, ["Round", "Why", "Verdict"], rows)


def _approvals(facts: RunFacts) -> Part:
    rows = [[*_answer(given), _since(given)] for given in facts.approvals]
    return Part("Approvals", "", ["Approved", "By", "Note", "Round", "Code since"], rows)


def _since(given: Approved) -> str:
    since = {True: "changed", False: "unchanged", None: "unknown"}[given.code_changed_since]
    return f"{since}; the work was sent back, so this no longer counts" if given.superseded else since


def _rejections(facts: RunFacts) -> Part:
    return Part("Rejections", "", ["Rejected", "By", "Reason", "Round"], [_answer(one) for one in facts.rejections])


def _questions(facts: RunFacts) -> Part:
    rows = [[*_answer(one), one.answer] for one in facts.questions]
    return Part("Questions", "", ["Question", "By", "Answer", "Round", "Outcome"], rows)


def _answer(answer: Answer) -> list[str]:
    who = (answer.by or "a person") if answer.actor == "human" else "an agent"
    return [answer.asked or answer.gate_id, who, answer.note or "", str(answer.round)]


def _bypasses(facts: RunFacts) -> Part:
    rows = [[_BYPASS_KINDS[one.kind], one.place, one.reason, _obstacles(one)] for one in facts.bypasses]
    return Part("Bypasses", "", ["Bypass", "Where", "Reason", "What stood in the way"], rows)


def _obstacles(bypass: Bypass) -> str:
    if bypass.kind != "gate-changed":
        return "; ".join(bypass.unmet)
    before, after = "; ".join(bypass.before or ["nothing"]), "; ".join(bypass.after or ["nothing"])
    return f"Before: {before}. After: {after}."


def _notices(facts: RunFacts) -> Part:
    return Part("Notices", "", ["Did not block"], [[notice] for notice in facts.notices])


def _gaps(facts: RunFacts) -> Part:
    rows = [
        [("Defect: " if gap.kind == "defect" else "") + gap.description, gap.severity, gap.stage] for gap in facts.gaps
    ]
    return Part("Gaps", "", ["Gap", "Severity", "Found in"], rows)


def _decisions(facts: RunFacts) -> Part:
    rows = []
    for one in facts.decisions:
        rating = f"{one.outcome}: {one.notes}" if one.notes else one.outcome or "not rated"
        cells = [f"{one.decision_type}: {one.selection}", one.reasoning, f"{one.confidence:.0%}", rating]
        rows.append([cut(cell, _LONGEST_REASONING) for cell in cells])
    is_cut = len(rows) < facts.total_decisions
    summary = f"{len(rows)} of {facts.total_decisions:,}: the worst rated, then the least sure." if is_cut else ""
    return Part("Decisions", summary, ["Decision", "Why", "Confidence", "Rating"], rows)


def _spend(facts: RunFacts) -> Part:
    spend = facts.spend
    if spend is None:
        return Part("Spend")
    amounts = [spend_text(spend.tokens, spend.token_budget, unit="tokens", decimals=0)]
    if spend.cost is not None:
        amounts.append(spend_text(spend.cost, spend.cost_budget, unit=spend.currency or "in cost", decimals=2))
    return Part("Spend", f"{'; '.join(amounts)}.")
