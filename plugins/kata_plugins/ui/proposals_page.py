"""Proposals with their changes to the method, and the results of trials."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kata import KataError, Project, Proposal, Section, read_record
from kata_plugins.executors.api import usual_choice
from kata_plugins.plan.api import REVIEW_KATA
from kata_plugins.report.api import evidence_text
from kata_plugins.single_bet.api import PLAN_KATA, is_goal
from kata_plugins.trials.api import result_files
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
    changes = visit.portion("changes", [one for one in reversed(project.method.log()) if not one.reverted_at], 5)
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
    proposals = visit.portion("proposals", project.proposals.all(cycle), 20)
    still_open = [one for one in reversed(project.cycles.all()) if one.state in ("planning", "active")]
    return {
        "proposals": proposals,
        "shown_proposals": [read_proposal(project, proposal) for proposal in proposals.items],
        "can_draft": any(one.needs_draft for one in proposals.items) and usual_choice(project) is not None,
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
    """Return the diff that a proposal made if it is applied, and otherwise the one that it would make."""
    log = project.method.log() if proposal.change_id else []
    change = next((entry for entry in log if entry.id == proposal.change_id), proposal.change)
    return project.method.diff(change) if change else ""


def _read_trial(file: Path) -> Section:
    try:
        return read_record(file, Section)
    except KataError as error:
        return Section(title="A trial that can't be read", summary=error.message)
