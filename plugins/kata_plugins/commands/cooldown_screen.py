"""The one screen of a cooldown: how the work went, and the few things to act on."""

from kata import Cooldown, Cycle, Project, Proposal
from kata_plugins.commands.api import command_for

_LEADING_SECTION = "Merged as delivered"
_MOST_PROPOSALS = 5
# With the commands and the last lines, these limits keep the screen under 2,000 characters.
_LONGEST_LEAD = 400
_LONGEST_SUMMARY = 160
_LONGEST_TITLE = 100
_LONGEST_REASON = 100


def screen(project: Project, cycle: Cycle, result: Cooldown, *, dry_run: bool) -> str:
    leads = [section.summary for section in result.sections if section.title == _LEADING_SECTION and section.summary]
    lines = [_cut(lead, _LONGEST_LEAD) for lead in leads[:1]]
    lines += [_cut(_summary(cycle, result), _LONGEST_SUMMARY), ""]
    proposals = [one for one in project.proposals.standing(result) if one.status == "open"]
    lines.append("To act on:" if proposals else "Nothing to act on.")
    for rank, proposal in enumerate(proposals[:_MOST_PROPOSALS], 1):
        lines += _entry(project, rank, proposal, dry_run=dry_run)
    lines.append("")
    if not dry_run:
        lines += _ways_on(cycle, proposals)
    lines.append(f"Everything: kata cooldown {cycle.id[:8]} --all" + (" --dry-run" if dry_run else ""))
    return "\n".join(lines)


def _entry(project: Project, rank: int, proposal: Proposal, *, dry_run: bool) -> list[str]:
    title, reason = _cut(proposal.label, _LONGEST_TITLE), _cut(" ".join(proposal.rationale.split()), _LONGEST_REASON)
    lines, command = [f"{rank}. {title}", f"   {reason}"], command_for(project, proposal)
    # A setting may be a command that kata will run, so nobody is told to apply one that the screen has cut.
    if proposal.change and proposal.change.config and title != proposal.description:
        if len(proposal.description) <= _LONGEST_TITLE + _LONGEST_REASON and proposal.description.isprintable():
            lines = [f"{rank}. {proposal.description}"]
        else:
            command = f"kata proposal show {proposal.id[:8]}"
    return lines if dry_run else [*lines, f"   {command}"]  # A dry run stores no proposal for a command to find.


def _summary(cycle: Cycle, result: Cooldown) -> str:
    """Count the bets. Where nobody planned a cycle, none is named, and an unfinished run is still open."""
    facts = result.report.summary.removeprefix(f"Cycle {cycle.label}: ")
    if not cycle.is_unplanned:
        return f"Cycle {_cut(cycle.label, 30)}: {facts}"
    open_runs = sum(run.status in ("pending", "running") for run in result.run_summaries)
    return f"Bets: {facts}" + (f" Still open, and counted later: {open_runs}." if open_runs else "")


def _ways_on(cycle: Cycle, proposals: list[Proposal]) -> list[str]:
    lines = []
    if len(proposals) > _MOST_PROPOSALS:
        lines.append(f"{len(proposals) - _MOST_PROPOSALS} more: kata proposal list")
    if proposals:
        lines.append(f"To read one first: kata proposal show {proposals[0].id[:8]}")
    if not cycle.is_unplanned and any(not proposal.is_about_method for proposal in proposals):
        lines.append(f"To plan the next cycle: kata cycle new --from {cycle.id[:8]}")
    return lines


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3].rstrip()}..."
