"""Propose a fix to the method when one gap keeps turning up in different bets."""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel, Field

from kata import CooldownContext, Evidence, Gap, Proposal, Section, hookimpl

#: Where each gap was recorded: by the gap's key, then by the bet's id.
_Sightings = dict[str, dict[str, Evidence]]
_MOST_COMPARED = 100
_MOST_PAIRS = 10
_MOST_NAMED = 5


class Settings(BaseModel):
    min_bets: int = Field(default=2, ge=2)
    #: How many earlier cycles to look at; by default all.
    lookback: int | None = Field(default=None, ge=0)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    # Only a gap that this cycle recorded is proposed, however often the others came before.
    sightings: _Sightings = {context.gap_key(gap.description): {} for run in context.summaries for gap in run.gaps}
    if not sightings:
        return
    _add_sightings(context, sightings, {run.bet_id: run.gaps for run in context.summaries}, context.cycle.id)
    for earlier in islice(context.earlier_cycles(), settings.lookback):
        _add_sightings(context, sightings, earlier.gaps, earlier.cycle_id)
    most_seen_first = sorted(sightings, key=lambda key: -len(sightings[key]))
    for key in most_seen_first:
        by_bet = sightings[key]
        if len(by_bet) >= settings.min_bets:
            yield _proposal(key, list(by_bet.values()), context)


@hookimpl
def kata_report_sections(context: CooldownContext) -> Iterator[Section]:
    pairs = list(islice(_likely_pairs(context), _MOST_PAIRS))
    if pairs:
        yield Section(
            title="Gaps that may be the same",
            summary="These are worded alike. Link each pair that is one problem, then repeat the cooldown.",
            columns=["Gap", "Like", "To confirm"],
            rows=[[one.description[:200], other.description[:200], _command(one, other)] for one, other in pairs],
            data={
                "pairs": [{"id": one.id, "otherId": other.id, "command": _command(one, other)} for one, other in pairs]
            },
        )


def _likely_pairs(context: CooldownContext) -> Iterator[tuple[Gap, Gap]]:
    """Pair each gap of this cycle with the one most like it that does not yet count as the same."""
    wordings = {gap.description: gap for run in context.summaries for gap in (*run.gaps, *run.defects)}
    gaps = list(wordings.values())[:_MOST_COMPARED]
    listed = set()
    for gap, similar in zip(gaps, context.similar_gaps(gaps), strict=False):
        for other in similar:
            keys = frozenset(context.gap_key(one.description) for one in (gap, other))
            if len(keys) == 2 and other.kind == gap.kind:
                if keys not in listed:
                    listed.add(keys)
                    yield gap, other
                break


def _command(one: Gap, other: Gap) -> str:
    return f"kata gap link {(one.id or '')[:8]} {(other.id or '')[:8]}"


def _add_sightings(
    context: CooldownContext, sightings: _Sightings, gaps_by_bet: dict[str, list[Gap]], cycle_id: str
) -> None:
    for bet_id, gaps in gaps_by_bet.items():
        for gap in gaps:
            by_bet = sightings.get(context.gap_key(gap.description))
            if by_bet is not None and bet_id not in by_bet and gap.resolved_at is None:
                by_bet[bet_id] = Evidence.of_gap(gap, bet_id, cycle_id)


def _proposal(key: str, evidence: list[Evidence], context: CooldownContext) -> Proposal:
    cycles = len({item.cycle_id for item in evidence})
    span = "" if cycles == 1 or context.cycle.is_unplanned else f" across {cycles} cycles"
    own_bets = [item.bet_id for item in evidence if item.bet_id and item.cycle_id == context.cycle.id]
    # The bets are named in the rationale, because a gap is found again by the exact text of its evidence.
    titles = [context.bet(bet_id).label for bet_id in own_bets[:_MOST_NAMED]]
    if others := len(evidence) - len(titles):
        titles.append(f"and {others} more")
    return Proposal(
        description=f"Close a recurring gap: {evidence[0].text}",
        rationale=f"It was recorded in {len(evidence)} bets{span}, so it belongs to the method, not to one bet. "
        f"The bets: {'; '.join(titles)}.",
        priority="high",
        source="cross-gap",
        needs_draft=True,
        suggested_appetite=15,
        related_bet_ids=own_bets,
        subject=key,
        evidence=evidence,
    )
