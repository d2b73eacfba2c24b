"""Proposals with their changes to the method, and the results of trials."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kata import KataError, Project, Proposal, Section, read_record
from kata_plugins.report.api import evidence_text
from kata_plugins.trials.api import result_files
from kata_plugins.ui.patch import Line, plain_lines
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit


@dataclass(frozen=True)
class ShownProposal:
    proposal: Proposal
    diff: list[Line]
    #: Why its change can't be shown.
    problem: str | None
    stamp: str


def proposals_page(visit: Visit) -> dict[str, object]:
    project = visit.project
    proposals = visit.portion("proposals", project.proposals.all(visit.query.get("cycle")), 20)
    trials = visit.portion("trials", result_files(project), 5)
    still_open = [cycle for cycle in reversed(project.cycles.all()) if cycle.state in ("planning", "active")]
    return {
        "proposals": proposals,
        "shown_proposals": [read_proposal(project, proposal) for proposal in proposals.items],
        "evidence_text": partial(evidence_text, project),
        "open_cycles": [cycle for cycle in still_open if not cycle.is_unplanned],
        "trials": trials,
        "shown_trials": {file.name: _read_trial(file) for file in trials.items},
    }


def read_proposal(project: Project, proposal: Proposal) -> ShownProposal:
    try:
        diff, problem = _diff(project, proposal), None
    except KataError as error:
        diff, problem = "", error.message
    return ShownProposal(proposal, plain_lines(diff) if diff else [], problem, stamp(proposal, diff))


def _diff(project: Project, proposal: Proposal) -> str:
    """What it did if it is applied, and otherwise what it would do."""
    log = project.method.log() if proposal.change_id else []
    change = next((entry for entry in log if entry.id == proposal.change_id), proposal.change)
    return project.method.diff(change) if change else ""


def _read_trial(file: Path) -> Section:
    try:
        return read_record(file, Section)
    except KataError as error:
        return Section(title="A trial that can't be read", summary=error.message)
