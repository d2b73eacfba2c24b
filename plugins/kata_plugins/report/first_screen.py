"""The report's first screen: five answers, in words that a newcomer knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kata import Cycle, Delivery, Project
from kata_plugins.commands.api import command_for
from kata_plugins.delivery.api import CycleRuns, Figures
from kata_plugins.improve.api import AppliedChange, Effect
from kata_plugins.overview.api import Standing
from kata_plugins.wording.api import count_of

_MOST_PROPOSALS = 3
_SETBACKS = {
    "rejected": "a person sent it back",
    "changes-requested": "a reviewer asked for changes",
    "edited": "a person edited it",
    "reverted": "it was reverted later",
}
_VERDICTS = {
    "better": "It helped.",
    "worse": "It did harm.",
    "no difference": "It made no difference.",
    "no difference beyond chance": "Any difference may be chance.",
    "too few runs to tell": "There are too few earlier tasks to compare with.",
}
_WENT_WELL = {"first-try": "passed at the first try", "delivered": "were merged as delivered", "ci": "passed CI"}


@dataclass(frozen=True)
class Line:
    title: str
    text: str = ""
    #: Its page in `kata ui`.
    address: str | None = None
    #: What acts on it at a terminal. It runs as printed.
    command: str | None = None


@dataclass(frozen=True)
class Answer:
    heading: str
    note: str = ""
    lines: list[Line] = field(default_factory=list)


def what_was_merged(cycle: Cycle, own: CycleRuns) -> Answer:
    """List the merged tasks. If there are none, list those that finished with no branch to merge."""
    finished = [run for run in own.summaries if run.status == "completed" and run.delivery is None]
    merged = [
        Line(run.bet_label, _setbacks(run.delivery), f"/runs/{run.run_id}")
        for run in own.summaries
        if run.delivery and run.delivery.merged
    ]
    tasks = count_of(len(cycle.bets), "task")
    if merged:
        note = f"{len(finished)} more finished with nothing to merge." if finished else ""
        return Answer(f"Merged: {len(merged)} of {tasks}", note, merged)
    if finished:
        lines = [Line(run.bet_label, address=f"/runs/{run.run_id}") for run in finished]
        return Answer(f"Finished: {len(finished)} of {tasks}", "They left no branch to merge.", lines)
    return Answer("Nothing has been merged", f"This report covers {tasks}.")


def _setbacks(delivery: Delivery) -> str:
    said = " and ".join(_SETBACKS[setback] for setback in delivery.setbacks)
    return f"{said.capitalize()}." if said else ""


def share_as_delivered(cycles: Sequence[CycleRuns]) -> Answer:
    """`cycles` are oldest first, and end with the one that is reported on."""
    own, earlier = _share(cycles[-1:]), _share(cycles[:-1])
    meaning = "“As delivered” means that nobody sent the work back, asked for changes, edited it or reverted it."
    before = f"In the work before this it was {earlier}. " if earlier else ""
    return Answer(f"Merged as delivered: {own or 'not known yet'}", before + meaning)


def _share(cycles: Sequence[CycleRuns]) -> str | None:
    share = Figures.of("", [run for cycle in cycles for run in cycle.summaries]).as_delivered
    return f"{share.share:.0%} ({share.count} of {share.total})" if share else None


def what_waits(standings: Sequence[Standing]) -> Answer:
    yours, others, working = (
        [one for one in standings if one.state == state] for state in ("needs-you", "waiting", "working")
    )
    counts = {"waiting for something else": len(others), "being worked on": len(working)}
    rest = " and ".join(f"{count_of(count, 'task')} {words}" for words, count in counts.items() if count)
    return Answer(
        f"Waiting for you: {count_of(len(yours), 'task')}" if yours else "Nothing waits for you",
        f"Still open besides: {rest}." if rest else "",
        [Line(one.title, one.text, f"/runs/{one.run_id}", one.command) for one in (*yours, *others)],
    )


def which_change_helped(effects: Sequence[tuple[AppliedChange, Effect]]) -> Answer:
    if not effects:
        return Answer("No change to the way of working was measured")
    helped = [pair for pair in effects if pair[1].verdict == "better"]
    heading = "No change to the way of working is known to have helped"
    if helped:
        heading = f"{count_of(len(helped), 'change')} to the way of working helped"
    elif not any(effect.judged or change.reverted_at for change, effect in effects):
        heading = "It is too early to say which change to the way of working helped"
    ordered = [*helped, *(pair for pair in effects if pair not in helped)]
    return Answer(heading, lines=[_change_line(*pair) for pair in ordered])


def _change_line(change: AppliedChange, effect: Effect) -> Line:
    sentences = [_VERDICTS[effect.verdict]] if effect.judged else []
    if effect.after.runs:
        passed, runs = effect.before.passed + effect.prompting.passed, effect.before.runs + effect.prompting.runs
        before = f", against {passed} of {runs} before" if runs else ""
        sentences.append(f"After it, {effect.after} tasks {_WENT_WELL[effect.measure]}{before}.")
    if change.reverted_at:
        sentences.append("It was undone.")
    elif not effect.judged:
        sentences.append(f"It is judged after {count_of(change.sample_size - effect.after.runs, 'more task')}.")
    return Line(change.reason.splitlines()[0], " ".join(sentences))


def what_to_do_next(project: Project, cycle: Cycle, standings: Sequence[Standing]) -> Answer:
    """Only stored proposals are named, since no command can find those of a provisional report."""
    lines = []
    if yours := [one for one in standings if one.state == "needs-you"]:
        lines.append(Line("See to what waits for you", f"“{yours[0].title}” is first in line.", "/"))
    open_runs = {standing.run_id for standing in standings}
    if cycle.state == "active" and open_runs.isdisjoint(bet.run_id for bet in cycle.bets):
        text = "None of it is still open. Kata will propose what to improve."
        lines.append(Line("Look back on this work", text, f"/cycles/{cycle.id}", f"kata cooldown {cycle.id[:8]}"))
    proposals = [proposal for proposal in project.proposals.standing() if proposal.status == "open"]
    for proposal in proposals[:_MOST_PROPOSALS]:
        lines.append(Line(proposal.label, address="/proposals", command=command_for(project, proposal)))
    if not lines:
        title = "Let the open work go on" if standings else "Start the next task"
        lines.append(Line(title, "Nothing needs your answer, and no proposal is open.", "/"))
    return Answer("What to do next", lines=lines)
