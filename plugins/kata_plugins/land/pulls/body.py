"""Write a pull request's title and body, and the comment that says what a rework did."""

import re
from collections.abc import Sequence
from contextlib import suppress

from kata import KataError, Project, Run, read_text
from kata_plugins.forge.api import Hosting, issue_number
from kata_plugins.git.api import Git, change_subject, without_commands
from kata_plugins.land.pulls.concerns import concerns_about, whole_proof
from kata_plugins.land.pulls.quoting import LONGEST_LINE, Quoter
from kata_plugins.overview.api import NO_TEST, Feedback, RunProof, RunPull, RunStatus
from kata_plugins.report.api import check_row, gather_run, is_worth_listing

_BEGIN, _END = "<!-- kata:begin -->", "<!-- kata:end -->"
#: GitHub takes 65,536 characters, and people may add their own.
_LONGEST_BODY = 45_000
_LONGEST_PARAGRAPH = 400
_TESTS_SHOWN = 4
_CONCERNS_SHOWN = 5
_ANSWERS_SHOWN = 10
_TEST_GROUPS = {
    "changed": "Removed, skipped or made to expect something else",
    "broken": "Broken",
    "proving": "Fail without the change, and pass with it",
    "passEitherWay": "Pass without the change too",
    "alreadyFailing": "Were failing already",
    "flaky": "Flaky",
}


def request_title(project: Project, run: Run) -> str:
    """Return a title in the convention of the repository's commits, since a squash makes it a commit's subject."""
    subject = change_subject(project.kata_dir.parent, run, run.branch or "HEAD")
    return without_commands(project.store.masked(subject))


def request_body(
    project: Project,
    status: RunStatus,
    proof: RunProof | None,
    hosting: Hosting,
    *,
    tip: str,
    base: str,
    stacked_on: RunPull | None,
) -> str:
    """Return the body of a request for the change from the commit `base` to `tip`. Its open part fits one screen."""
    run, quoter, git = status.run, Quoter(project), Git(project.kata_dir.parent)
    facts, proof = gather_run(project, run.id), whole_proof(proof, status.proof)
    # A rework's summary tells only of the rework, so the first one still describes the change.
    summary, newest = worker_summaries(project, run)
    rework = "" if newest == summary else newest
    issues = dict.fromkeys(filter(None, (issue_number(ref, hosting.remote) for ref in facts.issue_refs)))
    concerns = list(concerns_about(project, status, facts, proof, base=base, tip=tip))
    is_proven = proof is not None and proof.proof in ("proven", "no-code")
    proof_part = _proof(quoter, proof)
    blocks = [
        _BEGIN,
        "" if is_proven else proof_part,
        _paragraph(quoter, "What changed", _opening(summary)),
        _paragraph(quoter, "In the last rework", _opening(rework)),
        # An issue gives the reason better than a piece of it would.
        _paragraph(quoter, "Why", run.title if issues else _reason(run)),
        " ".join(f"Closes #{number}." for number in issues),
        f"This is stacked on #{stacked_on.number}, which has to be merged first." if stacked_on else "",
        proof_part if is_proven else "",
        _listing("**Look at:**", [quoter.line(one) for one in concerns[:_CONCERNS_SHOWN]], len(concerns)),
    ]
    files = [f"{how} {path}" for path, how in (git.changed_files(base, tip) or {}).items()]
    commits = _subjects(git, base, tip)
    rows = [check_row(check) for check in facts.checks if is_worth_listing(check)]
    is_one_step = project.runs.state(run.id).is_one_step
    checks = [f"{row[0]}{'' if is_one_step else f' ({row[1]})'}: {row[2]}" for row in rows]
    are_concerns_shown = len(concerns) <= _CONCERNS_SHOWN and all(len(one) <= LONGEST_LINE for one in concerns)
    folds = {
        f"Everything to look at ({len(concerns):,})": [] if are_concerns_shown else concerns,
        "Tests": _all_tests(proof),
        "The worker's summary": _beyond_opening(summary),
        "Its summary of the last rework": _beyond_opening(rework),
        "The task": _beyond_opening(_task(run)),
        f"Files ({len(files):,})": files,
        f"Commits ({len(commits):,})": commits,
        "Checks": checks,
    }
    for title, lines in folds.items():
        fold = quoter.folded(title, lines)
        if sum(map(len, blocks)) + len(fold) <= _LONGEST_BODY:
            blocks.append(fold)
    blocks += [f"<sub>Kata run {run.id[:8]}, at {tip[:8]}. Kata rewrites this text at each push.</sub>", _END]
    return "\n\n".join(filter(None, blocks))


def with_body(old: str, new: str) -> str:
    """Put `new` in the place of kata's part of a body. If someone has removed its markers, add `new` after theirs."""
    # A browser saves the body with Windows' line ends.
    own = re.search(rf"(?ms)^{_BEGIN}(?:(?!^{_BEGIN}).)*?^{_END}", old)
    if own is None:
        return f"{old.rstrip()}\n\n{new}".lstrip()
    return old[: own.start()] + new + old[own.end() :]


def answer_text(
    project: Project,
    status: RunStatus,
    proof: RunProof | None,
    feedback: Sequence[Feedback],
    since: str | None,
    tip: str,
) -> str:
    """Return the comment on a rework, which took the branch from the commit `since` to `tip`."""
    run, quoter, git = status.run, Quoter(project), Git(project.kata_dir.parent)
    since = since or run.base_commit or tip
    answered = [_feedback_line(quoter, one) for one in feedback[:_ANSWERS_SHOWN]]
    blocks = [_listing("**Reworked for:**", answered, len(feedback))]
    commits = _subjects(git, since, tip)
    _, summary = worker_summaries(project, run)
    said = _paragraph(quoter, "The worker says", _opening(summary))
    if git.changed_files(since, tip) == {}:
        blocks += ["**The rework changed no file.**", said]
    else:
        shown = [quoter.line(commit) for commit in commits[-_ANSWERS_SHOWN:]]
        blocks += [_listing("**New commits:**", shown, len(commits)), said]
        blocks.append(_proof(quoter, whole_proof(proof, status.proof)))
    blocks.append(quoter.folded("The worker's summary", _beyond_opening(summary)))
    return "\n\n".join(filter(None, blocks))


def _proof(quoter: Quoter, proof: RunProof | None) -> str:
    """Return the verdict with the tests that decided it. Any verdict that needs a reviewer's care is a warning."""
    if proof is None:
        return "> [!WARNING]\n> **Unproven.** No tests were run on this change."
    names = proof.tests.get("changed") or proof.tests.get("broken") or proof.tests.get("proving") or []
    verdict = f"**Proof: {proof.proof}.** {quoter.line(proof.summary)}"
    if proof.no_test:
        verdict += f" The reason given for adding no test: {quoter.line(proof.no_test, _LONGEST_PARAGRAPH)}"
    text = _listing(verdict, [quoter.code(name) for name in names[:_TESTS_SHOWN]], len(names)) or verdict
    if proof.proof in ("proven", "no-code"):
        return text
    return "\n".join(f"> {line}" for line in ["[!WARNING]", *text.split("\n")])


def _all_tests(proof: RunProof | None) -> list[str]:
    lines = []
    for key, title in _TEST_GROUPS.items():
        if names := proof and proof.tests.get(key):
            lines += [f"{title}:", *(f"  {name}" for name in names)]
    return lines


def _feedback_line(quoter: Quoter, feedback: Feedback) -> str:
    source = quoter.line(feedback.source, 80)
    if feedback.kind == "check":
        return f"The failing check {quoter.link(source, feedback.url)}"
    if feedback.kind == "conflict":
        return f"The conflict with {source}, in {quoter.line(', '.join(feedback.text.splitlines()))}"
    place = f" on {quoter.code(feedback.place)}" if feedback.place else ""
    words = f": {quoter.line(_opening(feedback.text), 80)}" if feedback.text.strip() else ""
    return f"{quoter.link(f'A comment by {source}', feedback.url)}{place}{words}"


def _subjects(git: Git, since: str, tip: str) -> list[str]:
    """Return the id and the subject of each of the branch's own commits, oldest first."""
    options = ("--no-show-signature", "--encoding=UTF-8", "--first-parent", "--reverse", "--format=%h %s")
    text = git.ask("log", *options, f"{since}..{tip}", "--")
    return text.split("\n") if text else []


def worker_summaries(project: Project, run: Run) -> tuple[str, str]:
    """Return what the worker wrote about its change in the first round, and in the newest.

    That is the artifact `summary`, or else the last one of a build.
    """
    state = project.runs.state(run.id)
    artifacts = [one for one in state.folder.current_artifacts() if one.logical_name != NO_TEST]
    built = [one for one in artifacts if state.kind(one.stage_category) == "build"]
    found = [one for one in artifacts if one.logical_name == "summary"] or built
    with suppress(KataError):  # A file that is gone, or is no text, has nothing to show.
        if found:
            newest = found[-1]
            versions = (one for one in state.folder.artifacts() if one.logical_name == newest.logical_name)
            oldest = next(versions) if run.round > 1 else newest
            first, last = (read_text(state.folder.file(one.file_path)).strip() for one in (oldest, newest))
            return first, last
    return "", ""


def _task(run: Run) -> str:
    """Return the bet's text without the line that lists its issues for the worker."""
    return re.sub(r"\n\nIssues: .*$", "", run.bet_prompt.strip())


def _reason(run: Run) -> str:
    """Return the bet's first paragraph, which is often only a title, and its second."""
    title, _, rest = _task(run).partition("\n\n")
    return f"{title.lstrip('# ').rstrip('.')}. {_opening(rest)}" if rest else title


def _opening(text: str) -> str:
    """Return the first paragraph that is not only a heading."""
    paragraphs = re.split(r"\n\s*\n", re.sub(r"(?m)^#+ .*", "", text).strip())
    return paragraphs[0] or text.lstrip("# ")


def _beyond_opening(text: str) -> list[str]:
    """Return the text's lines, or none if one paragraph has shown them all."""
    return text.split("\n") if len(text) > _LONGEST_PARAGRAPH or text != _opening(text) else []


def _paragraph(quoter: Quoter, label: str, text: str) -> str:
    return f"**{label}:** {quoter.line(text, _LONGEST_PARAGRAPH)}" if text else ""


def _listing(heading: str, items: list[str], total: int) -> str:
    """Return a list of the first `items` of `total`, or nothing if there are none."""
    more = ["and more"] if total > len(items) else []
    return "\n".join([heading, *(f"- {item}" for item in [*items, *more])]) if items else ""
