"""Put a trial into words, and into a page."""

from collections.abc import Iterator
from pathlib import Path

from kata import Project, Section, replace_file
from kata_plugins.report.api import fill_html
from kata_plugins.trials.cache import digest
from kata_plugins.trials.method_files import json_bytes
from kata_plugins.trials.replay import Replayed
from kata_plugins.trials.trial import Spending, Trial
from kata_plugins.wording.api import count_of

COLUMNS = ["Task", "Present", "Candidate", "Statement"]


def rows(trial: Trial) -> list[list[str]]:
    return [[pair.id, _cell(pair.present), _cell(pair.candidate), pair.title] for pair in trial.tasks]


def _cell(replayed: Replayed) -> str:
    if replayed.passed:
        return "passed"
    return "failed" if replayed.run_status == "completed" else f"failed ({replayed.run_status})"


def sentences(trial: Trial) -> Iterator[str]:
    count = len(trial.tasks)
    tasks = count_of(count, "task")
    counts = f"passed {trial.candidate_passed} of {tasks}, and the present method {trial.present_passed}"
    yield f"Verdict: {trial.verdict}. The candidate {counts} (p = {trial.p_value:.2g})."
    yield what_can_be_found(count, trial.detectable_gain)
    for name, spending in (("Tokens", trial.tokens), ("Cost", trial.cost), ("Seconds", trial.seconds)):
        yield f"{name} for a task: {_compared(spending)}." if spending else f"{name}: not recorded."
    gates = [sum(getattr(pair, side).human_gates for pair in trial.tasks) for side in ("candidate", "present")]
    if any(gates):
        yield f"Approvals given automatically: {gates[0]} for the candidate, and {gates[1]} for the present method."
    if trial.left_out:
        yield f"Left out on both sides, as the environment failed: {', '.join(trial.left_out)}."
    if not trial.sandboxed:
        yield "There was no sandbox, so a worker that left its folder could have read the answers."


def what_can_be_found(tasks: int, gain: int | None) -> str:
    if gain is None:
        return f"At this pass rate, {count_of(tasks, 'task')} can't reliably show a gain of any size."
    return f"{tasks} tasks find a true gain of {gain} points four times in five, and a smaller one less often."


def _compared(spending: Spending) -> str:
    text = f"{_amount(spending.candidate)} against {_amount(spending.present)}"
    if spending.interval is None or not spending.present:
        return text
    low, high = map(_amount, spending.interval)
    return f"{text}, {spending.candidate / spending.present - 1:+.0%} (95% interval of the difference: {low} to {high})"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def write_page(project: Project, trial: Trial) -> Path:
    """Write the trial's page and return its path. The result is stored beside it, for `result_files` to find."""
    lines = list(sentences(trial))
    result = Section.build(
        title=f"Trial of {trial.candidate}", summary="\n".join(lines), columns=COLUMNS, rows=rows(trial)
    )
    bars = {"Present method": trial.present_passed, "Candidate": trial.candidate_passed}
    page = fill_html("kata_plugins.trials", "trial", {"result": result, "sentences": lines, "bars": bars})
    file = project.private_folder("trials") / f"{digest(trial)[:12]}.html"
    replace_file(file, page.encode())
    replace_file(file.with_suffix(".result.json"), json_bytes(result))
    return file
