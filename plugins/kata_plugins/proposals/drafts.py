"""Draft the next cycle from a cooldown's open proposals."""

from kata import Cooldown, Cycle, CycleEditor, KataError, Model, Project, Proposal, warn
from kata_plugins.proposals.bets import bet_from
from kata_plugins.proposals.hookspecs import kata_draft_cycle
from kata_plugins.proposals.standing import is_out_of_date
from kata_plugins.proposals.stored import accepted, as_they_stand, save_proposals


class Draft(Model):
    """A cycle made of an earlier one's proposals."""

    cycle: Cycle
    #: The open proposals that had no room, or that wait for one that had none. They stay open.
    did_not_fit: list[Proposal]


def draft(project: Project, editor: CycleEditor, cycle: Cycle, cooldown: Cooldown) -> Draft:
    """Make bets of the open proposals that a plugin chooses."""
    store = project.store
    finished = store.cycle(cooldown.report.cycle_id)
    gaps = project.gaps.index()
    # If a later cooldown has made a proposal again, only a draft from that cooldown takes it.
    own = [one for one in as_they_stand(store, cooldown) if one in cooldown.proposals and one.status == "open"]
    still_open = [one for one in own if not is_out_of_date(project, gaps, cooldown, one)]
    candidates = [one for one in still_open if not one.is_about_method]
    if about_method := len(still_open) - len(candidates):
        warn(f"{about_method} proposal(s) are about the method, and become no bets. See `kata proposal list`.")
    if not candidates:
        warn(f"Cycle {finished.label} has no open proposal for a bet, so the new cycle is empty.")
    chosen = _chosen(project, candidates, cycle.free_appetite, finished)
    taken = [(proposal, bet_from(project, cooldown, proposal)) for proposal in chosen]

    waited_for = {bet.id: bet.after or [] for bet in finished.bets}
    # Bets that are carried over together keep their order.
    successors = {proposal.continues: bet.id for proposal, bet in taken if proposal.continues}
    bets = []
    for proposal, bet in taken:
        after = [successors[old] for old in waited_for.get(proposal.continues or "", ()) if old in successors]
        bets.append(bet.replace(after=after or None))

    cycle = editor.save(cycle.replace(bets=bets))
    save_proposals(store, editor.transaction, cooldown, [accepted(proposal, bet, cycle.id) for proposal, bet in taken])
    return Draft(cycle=cycle, did_not_fit=[proposal for proposal in candidates if proposal not in chosen])


def _chosen(project: Project, candidates: list[Proposal], room: float, finished: Cycle) -> list[Proposal]:
    by_id = {proposal.id: proposal for proposal in candidates}

    def check(result: object) -> list[Proposal]:
        if not isinstance(result, list | tuple) or any(getattr(item, "id", None) not in by_id for item in result):
            raise KataError(f"it returned {result!r:.60}.", "Return a list of some of the proposals given.")
        return [by_id[proposal_id] for proposal_id in dict.fromkeys(item.id for item in result)]

    answers = project.plugins.call(kata_draft_cycle, check, proposals=candidates, room=room, cycle=finished)
    if not answers:
        raise KataError("No active plugin chooses proposals for a cycle.", "See `kata plugins hooks`.")
    return answers[0].value
