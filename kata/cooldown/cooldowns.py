"""`project.cooldowns`: close a cycle, and turn its record into proposals."""

from collections.abc import Iterator, Mapping

from kata.cooldown.learnings import learn, store_learnings
from kata.cooldown.ranking import propose
from kata.cooldown.summarise import Progress, history_before, summarise_cycle
from kata.cycle.editor import edit_cycles
from kata.errors import InvalidInput, KataError
from kata.host.calls import Host
from kata.host.results import record_of
from kata.lookup import all_cycles, find_bet, find_cycle
from kata.models.cooldown import Cooldown, Section
from kata.models.cycle import Bet, Cycle
from kata.models.proposal import MethodChange, Proposal
from kata.store.state import Store
from kata.workspace import ProjectAPI

_STATED = ("complete", "partial", "abandoned")
_ATTEMPTS = 20
#: What a person decided about a proposal. Its id is kept too, because a bet refers to it by that.
_RULING = ("id", "subject", "status", "bet_id", "accepted_into", "dismissal_reason", "change_id")


class Cooldowns(ProjectAPI):
    """Close a cycle, and turn its record into proposals."""

    def get(self, cycle: str) -> Cooldown | None:
        """The cycle's stored cooldown, if it has had one."""
        return self._store.cooldown(find_cycle(self._store, cycle).id)

    def before(self, cycle: str) -> Iterator[Cooldown]:
        """The cooldowns of the finished cycles before this one, newest first, as hooks are shown them."""
        cycles = all_cycles(self._store)
        found = find_cycle(self._store, cycle, cycles)
        return history_before(self._workspace, self._workspace.host, cycles, found).cooldowns()

    def with_basis(self, proposal: Proposal) -> Proposal:
        """Return the proposal with its change's `based_on` filled in, as a cooldown stores it."""
        return _with_basis(self._workspace.host, self._store, proposal)

    def run(
        self,
        cycle: str,
        *,
        outcomes: Mapping[str, str] | None = None,
        dry_run: bool = False,
        strict: bool = False,
        explain: bool = False,
        progress: Progress | None = None,
    ) -> Cooldown:
        """Close a cycle and store the result. A repeat keeps accepts and dismissals, and duplicates nothing.

        `outcomes` maps a bet to `complete`, `partial` or `abandoned`, with an optional `:note`.
        With `strict`, a plugin's problem is an error. With `dry_run`, nothing is written.
        """
        cycles = all_cycles(self._store)
        cycle_id = find_cycle(self._store, cycle, cycles).id
        for _ in range(_ATTEMPTS):
            before = self._store.cycle(cycle_id)
            host = self._workspace.new_host("raise" if strict else "warn")
            host.registry.load_all(built_ins=False)
            stated = _stated(before, outcomes or {})
            context, so_far = summarise_cycle(self._workspace, host, cycles, before, stated, progress)
            learnings, context = learn(host, context)
            proposals, explanations = propose(host, context)
            sections = host.call("kata_report_sections", record_of(Section), context=context)
            result = so_far.replace(
                proposals=[_with_basis(host, self._store, proposal) for proposal in proposals],
                learnings_captured=len(learnings),
                sections=[section.replace(plugin=plugin) for plugin, section in sections],
                diagnostics=host.diagnostics,
            )
            asked_for = explanations if explain else None
            if dry_run:
                return _with_rulings(result, self._store.cooldown(cycle_id)).replace(explanations=asked_for)
            with edit_cycles(self._workspace) as editor:
                # The analysis ran without the lock. If the cycle changed meanwhile, it is done again.
                if self._store.cycle(cycle_id) == before:
                    result = _with_rulings(result, self._store.cooldown(cycle_id))
                    store_learnings(self._store, editor.transaction, host, cycle_id, learnings)
                    editor.transaction.write(self._store.cooldown_file(cycle_id), result)
                    editor.save(context.cycle)
                    return result.replace(explanations=asked_for)
        raise KataError("The cycle kept changing during its cooldown.", "Try again when it is quiet.", code="busy")


def _with_basis(host: Host, store: Store, proposal: Proposal) -> Proposal:
    if proposal.change is None:
        return proposal
    check = record_of(MethodChange)
    bases = host.call("kata_change_basis", lambda found: check({"basedOn": found}), change=proposal.change, store=store)
    return proposal.replace(change=proposal.change.replace(based_on=bases[0].value.based_on if bases else {}))


def _stated(cycle: Cycle, outcomes: Mapping[str, str]) -> dict[str, Bet]:
    stated = {}
    for ref, text in outcomes.items():
        _, bet = find_bet([cycle], ref)
        outcome, _, note = (part.strip() for part in text.partition(":"))
        if outcome.lower() not in _STATED:
            raise InvalidInput(f"'{outcome}' is not an outcome.", f"Choose from: {', '.join(_STATED)}.")
        if bet.id in stated:
            raise InvalidInput(f"The bet '{bet.label}' was given two outcomes.")
        kept_note = bet.outcome_notes if outcome.lower() == bet.outcome else None
        stated[bet.id] = bet.replace(outcome=outcome, outcome_notes=note or kept_note, derived_outcome=None)
    return stated


def _with_rulings(result: Cooldown, stored: Cooldown | None) -> Cooldown:
    """Carry over what people decided. A proposal that they ruled on stays, even if no analyzer makes it now."""
    if stored is None:
        return result
    decided = {proposal.id: proposal for proposal in stored.proposals if proposal.status != "open"}
    kept_changes = {proposal.id: proposal.change for proposal in stored.proposals if _keeps_its_change(proposal)}
    made = {proposal.id for proposal in result.proposals}
    proposals = []
    for proposal in result.proposals:
        absorbed = (one for one in decided.values() if one.id not in made and _is_same_proposal(proposal, one))
        old = decided.get(proposal.id) or next(absorbed, None)
        if old is not None:
            del decided[old.id]
            ruling = {name: getattr(old, name) for name in _RULING}
            proposal = proposal.replace(**ruling).model_copy(update=old.model_extra)
        proposals.append(proposal.replace(change=kept_changes.get(proposal.id, proposal.change)))
    return result.replace(proposals=[*proposals, *decided.values()]).model_copy(update=stored.model_extra)


def _keeps_its_change(proposal: Proposal) -> bool:
    return bool(proposal.change_id or (proposal.change and proposal.change.attached))


def _is_same_proposal(new: Proposal, old: Proposal) -> bool:
    """Compare without the ids: a repeated cooldown may keep the other of two duplicates, which has another id."""
    return (
        new.source == old.source
        and new.description.strip().casefold() == old.description.strip().casefold()
        and not set(new.related_bet_ids).isdisjoint(old.related_bet_ids)
    )
