"""The one screen of a cooldown: how the work went, and the few things to act on."""

from itertools import chain

from kata import Cooldown, Cycle, Project, Proposal
from kata_plugins.commands.api import command_for
from kata_plugins.wording.api import cut

_LEADING_SECTION = "Merged as delivered"
_MOST_PROPOSALS = 5
#: With the line about another active cycle that may follow it, the screen stays under 2,000 characters.
_LONGEST_SCREEN = 1900
_LONGEST_LEAD = 400
_LONGEST_SUMMARY = 160
_LONGEST_TITLE = 100
_LONGEST_REASON = 100


def screen(project: Project, cycle: Cycle, result: Cooldown, *, dry_run: bool) -> str:
    """Return the screen, with as many of the best proposals as fit."""
    leads = [section.summary for section in result.sections if section.title == _LEADING_SECTION and section.summary]
    lines = [cut(line, _LONGEST_LEAD) for lead in leads[:1] for line in lead.splitlines()[:2]]
    lines += [cut(_summary(cycle, result), _LONGEST_SUMMARY), ""]
    proposals = [one for one in project.proposals.standing(result) if one.status == "open"]
    lines.append("To act on:" if proposals else "Nothing to act on.")
    entries = [_entry(project, rank, one, dry_run=dry_run) for rank, one in enumerate(proposals[:_MOST_PROPOSALS], 1)]
    everything = f"Everything: kata cooldown {cycle.id[:8]} --all" + (" --dry-run" if dry_run else "")
    while True:
        commands = [] if dry_run else _next_commands(cycle, proposals, shown=len(entries))
        text = "\n".join([*lines, *chain.from_iterable(entries), "", *commands, everything])
        if len(text) <= _LONGEST_SCREEN or not entries:
            return text
        entries.pop()


def _entry(project: Project, rank: int, proposal: Proposal, *, dry_run: bool) -> list[str]:
    title, reason = cut(proposal.label, _LONGEST_TITLE), cut(proposal.rationale, _LONGEST_REASON)
    lines = [f"{rank}. {title}", f"   {reason}"]
    if proposal.change and proposal.change.config and title != proposal.label:
        lines = [f"{rank}. {proposal.label}"]  # The setting matters more than the reason for it.
    # A dry run stores no proposal for a command to find.
    return lines if dry_run else [*lines, f"   {command_for(project, proposal)}"]


def _summary(cycle: Cycle, result: Cooldown) -> str:
    """Count the bets. Where nobody planned a cycle, none is named, and an unfinished run is still open."""
    facts = result.report.summary.removeprefix(f"Cycle {cycle.label}: ")
    if not cycle.is_unplanned:
        return f"Cycle {cut(cycle.label, 30)}: {facts}"
    open_runs = sum(run.status in ("pending", "running") for run in result.run_summaries)
    return f"Bets: {facts}" + (f" Still open, and counted later: {open_runs}." if open_runs else "")


def _next_commands(cycle: Cycle, proposals: list[Proposal], *, shown: int) -> list[str]:
    lines = []
    if len(proposals) > shown:
        lines.append(f"{len(proposals) - shown} more: kata proposal list")
    if proposals:
        lines.append(f"To read one first: kata proposal show {proposals[0].id[:8]}")
    if not cycle.is_unplanned and any(not proposal.is_about_method for proposal in proposals):
        lines.append(f"To plan the next cycle: kata cycle new --from {cycle.id[:8]}")
    return lines
