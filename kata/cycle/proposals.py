"""`project.proposals`: rule on what the cooldowns proposed."""

from kata.cycle.bets import choose_kata
from kata.cycle.editor import edit_cycles
from kata.cycle.proposed_bets import bet_from
from kata.errors import DamagedFile, InvalidInput, KataError, NotFound, warn
from kata.lookup import all_cycles, by_prefix, find_cycle
from kata.method.edits import with_basis
from kata.models.base import Model, stable_id
from kata.models.cooldown import Cooldown
from kata.models.cycle import Bet
from kata.models.proposal import Proposal
from kata.store.paths import checked_name
from kata.store.state import Store
from kata.store.transaction import Transaction
from kata.workspace import ProjectAPI

_OF_NO_CYCLE = "proposals"


class Acceptance(Model):
    """A proposal, and the bet that was made of it."""

    proposal: Proposal
    bet: Bet
    cycle_id: str


class Proposals(ProjectAPI):
    """A proposal is named by its id, or the start of it."""

    def all(self, cycle: str | None = None) -> list[Proposal]:
        """A cycle's proposals in rank order; by default those of the newest cooldown, after any of no cycle."""
        if cycle is not None:
            return stored_cooldown(self._store, cycle).proposals
        stored = (self._store.cooldown(known.id) for known in reversed(all_cycles(self._store)))
        return [*_of_no_cycle(self._store), *next((cooldown.proposals for cooldown in stored if cooldown), [])]

    def add(self, proposal: Proposal) -> Proposal:
        """Store a proposal that comes from no cooldown, and carries a change. One of the same subject stands."""
        if proposal.change is None:
            raise InvalidInput("A proposal of no cycle needs a change to the method.")
        subject = proposal.subject or proposal.description
        proposal = proposal.replace(id=stable_id(proposal.source, subject), subject=subject)
        with self._store.change() as change:
            for stored in _of_no_cycle(self._store):
                if stored.id == proposal.id:
                    return stored
            proposal = with_basis(self._store, proposal)
            save_proposals(self._store, change, None, [proposal])
        return proposal

    def get(self, proposal: str) -> Proposal:
        """One proposal, of any cycle."""
        return find_proposal(self._store, proposal)[1]

    def accept(
        self, proposal: str, *, cycle: str, kata: str | None = None, appetite: float | None = None
    ) -> Acceptance:
        """Make a bet of a proposal; in an active cycle it gets its run. Accepting it again returns the same bet."""
        store = self._store
        choice = choose_kata(store, kata, None)
        with edit_cycles(self._workspace) as editor:
            cooldown, found = find_proposal(self._store, proposal)
            if cooldown is None:
                raise InvalidInput(
                    "That proposal is a change, and no bet.", f"See `kata proposal show {found.id[:8]}`."
                )
            target = find_cycle(store, cycle)
            if found.status == "accepted":
                if made := [bet for bet in target.bets if bet.id == found.bet_id]:
                    return Acceptance(proposal=found, bet=made[0], cycle_id=target.id)
                raise _already_a_bet(found)
            bet = bet_from(self._workspace, cooldown, found)
            bet = bet.replace(kata=choice or bet.kata, appetite=bet.appetite if appetite is None else appetite)
            target = editor.add_bets(target, [bet])
            found = accepted(found, bet, target.id)
            save_proposals(store, editor.transaction, cooldown, [found])
        return Acceptance(proposal=found, bet=target.bets[-1], cycle_id=target.id)

    def dismiss(self, proposal: str, *, reason: str | None = None) -> Proposal:
        """Set a proposal aside."""
        with self._store.change() as change:
            cooldown, found = find_proposal(self._store, proposal)
            if found.status == "accepted":
                raise _already_a_bet(found)
            if found.change_id:
                raise KataError(
                    "That proposal is applied.", f"Undo it with `kata method revert {found.change_id[:8]}`."
                )
            found = found.replace(status="dismissed", dismissal_reason=reason or found.dismissal_reason)
            save_proposals(self._store, change, cooldown, [found])
        return found


def find_proposal(store: Store, ref: str) -> tuple[Cooldown | None, Proposal]:
    known: dict[str, tuple[Cooldown | None, Proposal]] = {one.id: (None, one) for one in _of_no_cycle(store)}
    for cycle_id in store.cycle_ids():
        try:
            if cooldown := store.cooldown(cycle_id):
                known |= {proposal.id: (cooldown, proposal) for proposal in cooldown.proposals}
        except DamagedFile as error:
            warn(error.message)
    return known[by_prefix("proposal", ref, known, "kata proposal list")]


def _of_no_cycle(store: Store) -> list[Proposal]:
    return list(store.files.readable_records(store.path / _OF_NO_CYCLE, Proposal))


def stored_cooldown(store: Store, ref: str) -> Cooldown:
    cycle = find_cycle(store, ref)
    if (cooldown := store.cooldown(cycle.id)) is None:
        raise NotFound(f"Cycle {cycle.label} has had no cooldown.", f"Run `kata cooldown {cycle.id}` first.")
    return cooldown


def accepted(proposal: Proposal, bet: Bet, cycle_id: str) -> Proposal:
    return proposal.replace(status="accepted", bet_id=bet.id, accepted_into=cycle_id, dismissal_reason=None)


def reopen(store: Store, change: Transaction, removed: Bet) -> None:
    """Open the proposal that a removed bet was made from."""
    if removed.proposal and (cooldown := store.cooldown(removed.proposal.cycle_id)):
        made_it = [proposal for proposal in cooldown.proposals if proposal.bet_id == removed.id]
        freed = [
            p.replace(status="applied" if p.change_id else "open", bet_id=None, accepted_into=None) for p in made_it
        ]
        save_proposals(store, change, cooldown, freed)


def save_proposals(store: Store, change: Transaction, cooldown: Cooldown | None, changed: list[Proposal]) -> None:
    if cooldown is None:
        for proposal in changed:
            change.write(store.path / _OF_NO_CYCLE / f"{checked_name(proposal.id, 'id')}.json", proposal)
        return
    by_id = {proposal.id: proposal for proposal in changed}
    proposals = [by_id.get(proposal.id, proposal) for proposal in cooldown.proposals]
    change.write(store.cooldown_file(cooldown.report.cycle_id), cooldown.replace(proposals=proposals))


def _already_a_bet(proposal: Proposal) -> KataError:
    return KataError(
        f"That proposal is already bet {proposal.bet_id} of cycle {proposal.accepted_into}.",
        "`kata cycle remove-bet` opens it again.",
        code="already-accepted",
    )
