"""`project.proposals`: list, accept and dismiss what the cooldowns proposed."""

from kata import (
    Bet,
    Cooldown,
    Cycle,
    InvalidInput,
    KataError,
    Model,
    Project,
    Proposal,
    blank_cycle,
    replayable,
    stable_id,
)
from kata_plugins.proposals.bets import bet_from
from kata_plugins.proposals.drafts import Draft, draft
from kata_plugins.proposals.standing import standing_proposals
from kata_plugins.proposals.stored import (
    accepted,
    as_they_stand,
    cooldowns_newest_first,
    find_proposal,
    of_no_cycle,
    save_proposals,
    stored_cooldown,
)
from kata_plugins.single_bet.api import is_goal, unplanned_cycle

__all__ = [
    "Acceptance",
    "Draft",
    "Proposals",
    "cooldowns_newest_first",
    "find_proposal",
    "of_no_cycle",
    "save_proposals",
]


class Acceptance(Model):
    """A proposal, and the bet that was made of it."""

    proposal: Proposal
    bet: Bet
    cycle_id: str


class Proposals:
    """The work that cooldowns suggest. A proposal is named by its id, or the start of it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._store = project.store

    def all(self, cycle: str | None = None) -> list[Proposal]:
        """Return a cycle's proposals in rank order or, with no cycle, those that `standing` gives."""
        if cycle is None:
            return self.standing()
        return as_they_stand(self._store, stored_cooldown(self._store, self._project.cycles.get(cycle)))

    def standing(self, newest: Cooldown | None = None) -> list[Proposal]:
        """Return the newest cooldown's proposals and all earlier open ones, without repeats, the most urgent first.

        `newest` may be the result of a dry run.
        """
        return standing_proposals(self._project, newest)

    def add(self, proposal: Proposal) -> Proposal:
        """Store a proposal that carries a change and has no cooldown. If one has its subject, return that."""
        if proposal.change is None:
            raise InvalidInput("A proposal that no cooldown made must carry a change to the method.")
        subject = proposal.subject or proposal.description
        proposal = proposal.replace(id=stable_id(proposal.source, subject), subject=subject)
        with self._store.change() as change:
            for stored in of_no_cycle(self._store):
                if stored.id == proposal.id:
                    return stored
            proposal = self._project.cooldowns.with_basis(proposal)
            save_proposals(self._store, change, None, [proposal])
        return proposal

    def get(self, proposal: str) -> Proposal:
        """Return one proposal, of any cycle."""
        return find_proposal(self._store, proposal)[1]

    def accept(
        self, proposal: str, *, cycle: str | None = None, kata: str | None = None, appetite: float | None = None
    ) -> Acceptance:
        """Make a bet of a proposal; in an active cycle it gets its run. Accepting it again returns the same bet.

        By default it goes to the newest open cycle that is not a goal's, or else is begun as `kata begin` would.
        """
        store = self._store
        choice = None if kata is None else self._project.cycles.choose_kata(kata)
        with self._project.cycles.edit() as editor:
            cooldown, found = find_proposal(self._store, proposal)
            if found.status == "accepted":
                target = self._project.cycles.get(cycle or found.accepted_into or "")
                if made := [bet for bet in target.bets if bet.id == found.bet_id]:
                    return Acceptance(proposal=found, bet=made[0], cycle_id=target.id)
                raise _already_a_bet(found)
            if cooldown is None or found.is_about_method:
                raise _no_bet(found)
            target = self._project.cycles.get(cycle) if cycle else self._usual_cycle()
            bet = bet_from(self._project, cooldown, found)
            if appetite is None:
                appetite = min(bet.appetite, max(target.free_appetite, 0)) if target.is_unplanned else bet.appetite
            bet = bet.replace(kata=choice or bet.kata, appetite=appetite)
            target = editor.add_bets(target, [bet])
            found = accepted(found, bet, target.id)
            save_proposals(store, editor.transaction, cooldown, [found])
        return Acceptance(proposal=found, bet=target.bets[-1], cycle_id=target.id)

    def _usual_cycle(self) -> Cycle:
        cycles = self._project.cycles.all()
        still_open = [cycle for cycle in cycles if cycle.state in ("planning", "active") and not is_goal(cycle)]
        return still_open[-1] if still_open else unplanned_cycle(cycles)

    def dismiss(self, proposal: str, *, reason: str | None = None) -> Proposal:
        """Dismiss a proposal. It is not made again until there is new evidence."""
        with self._store.change() as change:
            cooldown, found = find_proposal(self._store, proposal)
            if found.status == "accepted":
                raise _already_a_bet(found)
            if found.change_id:
                raise KataError(
                    "That proposal is already applied.", f"Undo it with `kata method revert {found.change_id[:8]}`."
                )
            found = found.replace(status="dismissed", dismissal_reason=reason or found.dismissal_reason)
            save_proposals(self._store, change, cooldown, [found])
        return found


@replayable(Draft)
def draft_cycle(
    project: Project,
    source: str,
    name: str | None = None,
    *,
    token_budget: int | None = None,
    cost_budget: float | None = None,
    time_budget: str | None = None,
    reserve: float | None = None,
) -> Draft:
    """Make a cycle of as many of `source`'s open proposals as fit, in rank order, by default on its budgets."""
    limits = {"token_budget": token_budget, "cost_budget": cost_budget, "time_budget": time_budget}
    given = {key: value for key, value in limits.items() if value is not None}
    cycles = project.cycles
    with cycles.edit(request=("draft", source, name, given, reserve)) as editor:
        last = cycles.get(source)
        kept_back = last.cooldown_reserve if reserve is None else reserve
        cycle = blank_cycle(cycles.all(), name, last.budget.replace(**given), kept_back)
        return editor.transaction.reply(draft(project, editor, cycle, stored_cooldown(project.store, last)))


def _no_bet(proposal: Proposal) -> KataError:
    short_id = proposal.id[:8]
    hint = f"Have an agent write the change: kata proposal draft {short_id}"
    if proposal.change:
        hint = f"Make its change: kata proposal apply {short_id}"
    return InvalidInput("That proposal is about the method, so it can't be a bet.", hint, code="about-the-method")


def _already_a_bet(proposal: Proposal) -> KataError:
    return KataError(
        f"That proposal is already bet {proposal.bet_id} of cycle {proposal.accepted_into}.",
        "`kata cycle remove-bet` opens it again.",
        code="already-accepted",
    )
