"""Make a bet of a proposal."""

from kata import Bet, Cooldown, KataChoice, Project, Proposal, ProposalRef, new_id

_LONGEST_ITEM = 2000
_MOST_RUNS = 3


def bet_from(project: Project, cooldown: Cooldown, proposal: Proposal) -> Bet:
    cycle_id = cooldown.report.cycle_id
    earlier = {bet.id: bet for bet in project.store.cycle(cycle_id).bets}
    old = earlier.get(proposal.continues or "")
    katas = {bet.id: bet.kata for bet in earlier.values()}
    inherited = next((kata for bet_id in proposal.related_bet_ids if (kata := katas.get(bet_id))), None)
    bet = Bet(
        id=new_id(),
        description=proposal.description,
        title=proposal.label or None,
        appetite=proposal.suggested_appetite,
        kata=proposal.suggested_kata or inherited or _default_stages(project),
        proposal=ProposalRef(
            id=proposal.id,
            cycle_id=cycle_id,
            source=proposal.source,
            subject=proposal.subject,
            topic=old.topic if old else proposal.label.split(": ", 1)[-1],
            grounds=_grounds(proposal, old),
            runs=_runs([earlier[bet_id] for bet_id in proposal.related_bet_ids if bet_id in earlier], old),
        ),
    )
    return _continuing(bet, old) if old else bet


def _grounds(proposal: Proposal, continued: Bet | None) -> str:
    """Return the rationale and evidence. A bet that is carried over keeps those that it was first made for."""
    lines = [proposal.rationale[:_LONGEST_ITEM], ""]
    for item in proposal.evidence:
        kind = f"{item.kind}, {item.severity}" if item.severity else item.kind
        lines.append(f"- ({kind}) {item.text[:_LONGEST_ITEM]}")
    if more := proposal.evidence_total - len(proposal.evidence):
        lines.append(f"- and {more} more like these")
    first_grounds = continued.proposal.grounds if continued and continued.proposal else None
    return first_grounds or "\n".join(lines).strip()


def _runs(related: list[Bet], continued: Bet | None) -> list[str]:
    before = continued.proposal.runs if continued and continued.proposal else None
    return [*(before or ()), *(bet.run_id for bet in related if bet.run_id)][-_MOST_RUNS:]


def _continuing(bet: Bet, old: Bet) -> Bet:
    """Give the new bet the old one's whole text, issues and checks, since a proposal has only its title."""
    # Only the word before the colon differs between "Start: Search" and "Continue: Search".
    is_restated = old.description == old.label and bet.description.endswith(old.label.split(": ", 1)[-1])
    description = bet.description
    if not is_restated and old.description not in description:
        description = "\n".join([old.description, *description.splitlines()[1:]])
    kept = {"description": description, "body": old.body, "issue_refs": old.issue_refs, "checks": old.checks}
    return bet.model_copy(update=kept)


def _default_stages(project: Project) -> KataChoice:
    return KataChoice(type="ad-hoc", stages=project.cycles.stages_of(project.cycles.choose_kata()))
