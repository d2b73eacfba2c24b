"""Proposals with their changes to the method, and the results of trials."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kata import KataError, Project, Proposal, Section, read_record
from kata_plugins.executors.api import usual_choice
from kata_plugins.improve.api import AppliedChange
from kata_plugins.plan.api import REVIEW_KATA
from kata_plugins.report.api import evidence_text
from kata_plugins.single_bet.api import PLAN_KATA, is_goal
from kata_plugins.trials.api import result_files
from kata_plugins.ui.history import remembered
from kata_plugins.ui.patch import Line, plain_lines
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit

_MOST_CYCLES_OFFERED = 10


@dataclass(frozen=True)
class ShownProposal:
    proposal: Proposal
    diff: list[Line]
    #: Why its change can't be shown.
    problem: str | None
    stamp: str


def proposals_page(visit: Visit) -> dict[str, object]:
    project = visit.project
    trials = visit.portion("trials", result_files(project), 5)
    changes = visit.portion("changes", [one for one in reversed(_method_log(project)) if not one.reverted_at], 5)
    return {
        **proposal_cards(visit, visit.query.get("cycle")),
        "changes": changes,
        "change_diffs": {change.id: plain_lines(project.method.diff(change)) for change in changes.items},
        "trials": trials,
        "shown_trials": {file.name: _read_trial(file) for file in trials.items},
    }


def proposal_cards(visit: Visit, cycle: str | None) -> dict[str, object]:
    """Return what `proposal_cards.html.j2` needs to show a cycle's proposals, or by default those that stand."""
    project = visit.project
    found = remembered(project, f"proposals of {cycle}", lambda: project.proposals.all(cycle))
    proposals = visit.portion("proposals", found, 20)
    cycles = remembered(project, "cycles", project.cycles.all)
    still_open = [one for one in reversed(cycles) if one.state in ("planning", "active")]
    return {
        "proposals": proposals,
        "shown_proposals": [read_proposal(project, proposal) for proposal in proposals.items],
        "can_draft": remembered(project, "usual worker", partial(usual_choice, project)) is not None,
        "evidence_text": partial(evidence_text, project),
        "open_cycles": [one for one in still_open if not is_goal(one)][:_MOST_CYCLES_OFFERED],
        "katas": kata_choices(project) if proposals.items else [],
    }


def kata_choices(project: Project) -> list[str]:
    """Return the katas that a person may give a bet. A goal's own are left out."""
    return [name for name in project.store.definitions.kata_names() if name not in (PLAN_KATA, REVIEW_KATA)]


def read_proposal(project: Project, proposal: Proposal) -> ShownProposal:
    try:
        diff, problem = _diff(project, proposal), None
    except KataError as error:
        diff, problem = "", error.message
    return ShownProposal(proposal, plain_lines(diff) if diff else [], problem, stamp(proposal, diff))


def _diff(project: Project, proposal: Proposal) -> str:
    """What it did if it is applied, and otherwise what it would do."""
    log = _method_log(project) if proposal.change_id else []
    change = next((entry for entry in log if entry.id == proposal.change_id), proposal.change)
    return project.method.diff(change) if change else ""


def _method_log(project: Project) -> list[AppliedChange]:
    return remembered(project, "method log", project.method.log)


def _read_trial(file: Path) -> Section:
    try:
        return read_record(file, Section)
    except KataError as error:
        return Section(title="A trial that can't be read", summary=error.message)
