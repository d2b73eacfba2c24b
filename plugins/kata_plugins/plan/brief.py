"""Tell a bet's worker of its goal, and of what the bets before it really did."""

import re
from collections.abc import Iterator
from contextlib import suppress

from kata import Bet, KataError, Project, PromptSection, Run, read_text
from kata_plugins.git.api import Git, run_diff
from kata_plugins.overview.api import proof_of
from kata_plugins.plan.goal import Goal
from kata_plugins.wording.api import cut

#: Every part is cut to a number of characters. Together they stay under the 12,000 that docs/planning.md states.
_PART = 1000
_DETAIL = 400
_EARLIER_BETS = 4500
#: The driver gives its workers' artifacts a summary that says nothing of the work.
_NO_SUMMARY = re.compile(r"(Left by the \S+ executor)?")
#: A case of a parametrised test, such as `test_fee[500]`.
_CASE = re.compile(r"(::\w+)\[.*\]$")


def goal_sections(goal: Goal, run: Run) -> Iterator[PromptSection]:
    bet = next((one for one in (*goal.bets, *goal.reviews) if one.id == run.bet_id), None)
    if bet is None or goal.plan is None:
        return
    plan, part = goal.plan, goal.planned(bet)
    served = [f"- {line.id}: {line.text}" for line in plan.acceptance if part and line.id in part.serves]
    parts = {
        "This bet is part of a goal": goal.planning_bet.prompt,
        "In": plan.scope_in,
        "Out": plan.scope_out,
        "The plan's notes": plan.notes,
        "The acceptance lines that this bet serves, which a last review will look for tests of": "\n".join(served),
        "The files that it is expected to touch": ", ".join(part.files) if part else "",
    }
    texts = [f"{label}:\n{_cut(text, _PART)}" for label, text in parts.items() if text.strip()]
    texts.append(f"The whole plan: {goal.plan_file}")
    if bet in goal.bets:
        ask = f"kata ask {run.id[:8]} --replan 'TEXT'"
        texts.append(f"Do only this bet. If it is too large, or the plan is wrong, say why and stop: `{ask}`")
    yield PromptSection(title="The Goal", text="\n\n".join(texts))
    yield PromptSection(title="What Earlier Bets Did", text=_earlier_work(goal, bet))


def _earlier_work(goal: Goal, bet: Bet) -> str:
    earlier, text = _bets_before(goal, bet), ""
    for number, other in enumerate(earlier):
        account = _account(goal.project, other, goal.runs[other.id])
        if len(text) + len(account) > _EARLIER_BETS:
            return f"{text}Left out: {len(earlier) - number} more. The whole plan lists them."
        text += f"{account}\n"
    return text.strip()


def _bets_before(goal: Goal, bet: Bet) -> list[Bet]:
    """Return the completed bets that this one waits for, directly or through others, the nearest first."""
    by_id = {one.id: one for one in goal.cycle.bets}
    ids = [bet.id]
    for known in ids:  # The list grows as it is walked.
        ids += [other for other in reversed(by_id[known].after or ()) if other in by_id and other not in ids]
    return [by_id[one] for one in ids[1:] if one in goal.runs and goal.runs[one].status == "completed"]


def _account(project: Project, bet: Bet, run: Run) -> str:
    folder = project.runs.folder(run.id)
    summaries = [one.summary for one in folder.current_artifacts() if not _NO_SUMMARY.fullmatch(one.summary)]
    last_files = [folder.file(one.file_path) for one in folder.current_artifacts() if one.type == "artifact"][-1:]
    with suppress(KataError):  # An artifact need not be text.
        summaries += [read_text(file) for file in last_files]
    proof = proof_of(folder)
    # One test with many cases would otherwise fill the room for all of them.
    proving = dict.fromkeys(_CASE.sub(r"\1", name) for name in proof.tests.get("proving", ())) if proof else {}
    details = {
        "Its worker says": " ".join(dict.fromkeys(summaries)),
        **_from_git(project, run),
        "Proving tests": ", ".join(proving),
    }
    lines = [f"  {label}: {cut(text, _DETAIL)}" for label, text in details.items() if text.strip()]
    return "\n".join([f"- {bet.label}", *lines])


def _from_git(project: Project, run: Run) -> dict[str, str]:
    """Git can't tell one bet's work from another's if both were done in place."""
    landing = project.runs.landings([run]).get(run.id)
    if landing is None or landing.tip is None:
        return {}
    with suppress(KataError):
        git, base = Git(project.kata_dir.parent), run_diff(project, run.id).base
        log = ("log", "--no-merges", "--first-parent", "--no-show-signature", "--reverse", "--format=%s")
        subjects = git.run(*log, f"{base}..{landing.tip}").splitlines()
        return {"Commits": "; ".join(subjects), "Files changed": ", ".join(git.changed_files(base, landing.tip) or ())}
    return {}


def _cut(text: str, limit: int) -> str:
    text = text.strip()
    return text if len(text) <= limit else f"{text[:limit]} [cut short]"
