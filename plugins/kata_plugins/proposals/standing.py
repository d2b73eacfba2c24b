"""List the current proposals, without repeats where several cooldowns have proposed the same thing."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice

from kata import Cooldown, GapIndex, KataError, Project, Proposal
from kata_plugins.proposals.stored import cause_of, cooldowns_newest_first, of_no_cycle, with_draft_of

#: An open proposal lapses when this many cooldowns in a row have not made it.
_COOLDOWNS_READ = 10
_PRIORITIES = ("high", "medium", "low")


def standing_proposals(project: Project, newest: Cooldown | None = None) -> list[Proposal]:
    """Return the newest cooldown's proposals and the earlier ones that are open, each cause once, in order of urgency.

    `newest` takes the place of the stored cooldown of its cycle, if there is one.
    """
    cooldowns = list(islice(cooldowns_newest_first(project.store), _COOLDOWNS_READ))
    if newest is not None:
        cycle_ids = [cooldown.report.cycle_id for cooldown in cooldowns]
        if newest.report.cycle_id in cycle_ids:
            cooldowns[cycle_ids.index(newest.report.cycle_id)] = newest
        else:
            cooldowns.insert(0, newest)
    gaps = project.gaps.index()
    by_cause: dict[tuple[str, str], Proposal] = {}
    listed = []
    for age, cooldown in enumerate(cooldowns):
        later = [one for other in cooldowns[:age] for one in other.proposals]
        # A proposal about a recurring gap hides those of the single runs that met the gap.
        recurring = [one for one in cooldown.proposals if one.source == "cross-gap"]
        cited_later, cited_again = _CitedGaps(gaps, later), _CitedGaps(gaps, later + recurring)
        for proposal in cooldown.proposals:
            cause = cause_of(proposal)
            if age and cause in by_cause:
                by_cause[cause] = with_draft_of(proposal, by_cause[cause])
                continue
            by_cause[cause] = proposal
            if proposal.status != "open":
                is_listed = age == 0
            else:
                elsewhere = cited_again if proposal.source == "run-gap" else cited_later
                is_covered = _cites_only_gaps(proposal) and elsewhere.covers(proposal)
                is_listed = not (is_covered or is_out_of_date(project, gaps, cooldown, proposal))
            if is_listed:
                listed.append(proposal)
    current = {proposal.id: proposal for proposal in by_cause.values()}
    return by_urgency([*of_no_cycle(project.store), *(current.get(proposal.id, proposal) for proposal in listed)])


def by_urgency(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Sort by priority. One that carries its change moves to the top of the next priority, behind serious defects."""

    def place(proposal: Proposal) -> tuple[int, bool, bool]:
        is_ready = proposal.change is not None
        is_serious_defect = proposal.source == "defect" and proposal.priority == "high"
        return max(0, _PRIORITIES.index(proposal.priority) - is_ready), not is_serious_defect, not is_ready

    return sorted(proposals, key=place)


def is_out_of_date(project: Project, gaps: GapIndex, cooldown: Cooldown, proposal: Proposal) -> bool:
    """Return whether, since its cooldown, all its gaps were resolved or the run that it would continue has ended."""
    for run in cooldown.run_summaries:
        if run.bet_id == proposal.continues and run.status in ("pending", "running"):
            with suppress(KataError):
                return project.store.run(run.run_id).run().is_over
    if not _cites_only_gaps(proposal):
        return False
    return all(item.id in gaps.by_id and gaps.resolved_at(gaps.by_id[item.id]) for item in proposal.evidence)


def _cites_only_gaps(proposal: Proposal) -> bool:
    """Return whether its whole evidence is stored, and is all gaps."""
    return 0 < sum(item.kind == "gap" for item in proposal.evidence) == proposal.evidence_total


class _CitedGaps:
    """The gaps that some proposals cite. A defect and a gap in the method are never one problem."""

    def __init__(self, gaps: GapIndex, proposals: list[Proposal]) -> None:
        self._gaps = gaps
        self._wordings = {
            (proposal.source == "defect", item.text)
            for proposal in proposals
            for item in proposal.evidence
            if item.kind == "gap"
        }

    def covers(self, proposal: Proposal) -> bool:
        """Return whether each gap that the proposal cites is one of these problems."""
        own = _CitedGaps(self._gaps, [proposal])
        # The wordings are compared first, since finding the links between them reads every run of the project.
        return own._wordings <= self._wordings or own._problems <= self._problems

    @cached_property
    def _problems(self) -> set[tuple[bool, str]]:
        return {(is_defect, self._gaps.key(text)) for is_defect, text in self._wordings}
