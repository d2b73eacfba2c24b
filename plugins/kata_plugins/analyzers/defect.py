"""Propose a fix for each defect that a run found, in every cooldown until it is resolved."""

from collections import defaultdict
from collections.abc import Iterator

from kata import CooldownContext, Evidence, KataChoice, Proposal, hookimpl

_KATA = "bug-fix"


@hookimpl
def kata_analyze(context: CooldownContext) -> Iterator[Proposal]:
    found = [(context.cycle.id, {run.bet_id: run.defects for run in context.summaries})]
    found += [(earlier.cycle_id, earlier.defects) for earlier in context.earlier_cycles()]
    by_problem = defaultdict[str, list[Evidence]](list)
    for cycle_id, defects_by_bet in found:
        for bet_id, defects in defects_by_bet.items():
            for gap in defects:
                by_problem[context.gap_key(gap.description)].append(Evidence.of_gap(gap, bet_id, cycle_id))
    return (_fix(key, evidence, context) for key, evidence in by_problem.items())


def _fix(key: str, evidence: list[Evidence], context: CooldownContext) -> Proposal:
    severities = {item.severity for item in evidence}
    own_bets = [item.bet_id for item in evidence if item.bet_id and item.cycle_id == context.cycle.id]
    has_kata = (context.kata_dir / "katas" / f"{_KATA}.json").is_file()
    return Proposal(
        description=f"Fix: {evidence[0].text}",
        rationale=f"This defect was found in {'recent' if own_bets else 'earlier'} work, and is still open.",
        priority="high" if "high" in severities else "medium" if "medium" in severities else "low",
        source="defect",
        suggested_kata=KataChoice(type="named", pattern=_KATA) if has_kata else None,
        related_bet_ids=list(dict.fromkeys(own_bets)),
        subject=key,
        evidence=evidence,
    )
