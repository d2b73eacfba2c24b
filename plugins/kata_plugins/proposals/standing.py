"""Which proposals still stand, when several cooldowns have spoken of one cause."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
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
    covered: set[str] = set()
    listed = []
    for age, cooldown in enumerate(cooldowns):
        for proposal in cooldown.proposals:
            cause = cause_of(proposal)
            if age and cause in by_cause:
                by_cause[cause] = with_draft_of(proposal, by_cause[cause])
                continue
            by_cause[cause] = proposal
            problems = set(_gap_keys(gaps, proposal))
            if proposal.status != "open":
                is_listed = age == 0
            else:
                is_covered = _rests_on_gaps(proposal) and problems <= covered
                is_listed = not (is_covered or is_overtaken(project, gaps, cooldown, proposal))
            if is_listed:
                listed.append(proposal)
        covered.update(key for proposal in cooldown.proposals for key in _gap_keys(gaps, proposal))
    current = {proposal.id: proposal for proposal in by_cause.values()}
    return by_urgency([*of_no_cycle(project.store), *(current.get(proposal.id, proposal) for proposal in listed)])


def by_urgency(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Put a proposal that comes with its change first in the next higher priority. Only a serious defect leads it."""

    def place(proposal: Proposal) -> tuple[int, bool, bool]:
        is_ready = proposal.change is not None
        is_serious_defect = proposal.source == "defect" and proposal.priority == "high"
        return max(0, _PRIORITIES.index(proposal.priority) - is_ready), not is_serious_defect, not is_ready

    return sorted(proposals, key=place)


def is_overtaken(project: Project, gaps: GapIndex, cooldown: Cooldown, proposal: Proposal) -> bool:
    """Return whether, since its cooldown, all its gaps were resolved or the run that it would continue has ended."""
    for run in cooldown.run_summaries:
        if run.bet_id == proposal.continues and run.status in ("pending", "running"):
            with suppress(KataError):
                return project.store.run(run.run_id).run().is_over
    if not _rests_on_gaps(proposal):
        return False
    return all(item.id in gaps.by_id and gaps.resolved_at(gaps.by_id[item.id]) for item in proposal.evidence)


def _rests_on_gaps(proposal: Proposal) -> bool:
    """Return whether its whole evidence is stored, and is all gaps."""
    return 0 < sum(item.kind == "gap" for item in proposal.evidence) == proposal.evidence_total


def _gap_keys(gaps: GapIndex, proposal: Proposal) -> Iterator[str]:
    """Yield what identifies each problem that it cites. A defect and a gap in the method are never one problem."""
    kind = "defect" if proposal.source == "defect" else "method"
    return (f"{kind} {gaps.key(item.text)}" for item in proposal.evidence if item.kind == "gap")
