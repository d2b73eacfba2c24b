"""Turn what the analyzers say into one ranked list: analyze, validate, adjust, sort, dedup."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Literal

from kata.contexts.cooldown import CooldownContext
from kata.host.calls import Host
from kata.host.results import bad_result, record_of
from kata.models.base import stable_id
from kata.models.cooldown import Explanation
from kata.models.frozen import frozen
from kata.models.proposal import DROP, EVIDENCE_LIMIT, Drop, Proposal

_PRIORITIES = ("high", "medium", "low")
#: Kata's to fill in, whatever a plugin put there.
_STAMPED = ("id", "plugin", "subject", "status", "bet_id", "accepted_into", "dismissal_reason")


@dataclass
class _Case:
    """A proposal on its way through, with what has happened to it."""

    proposal: Proposal
    history: list[str] = field(default_factory=list)
    fate: Literal["kept", "dropped", "merged"] = "kept"
    rank: float = math.inf


def propose(host: Host, context: CooldownContext) -> tuple[list[Proposal], list[Explanation]]:
    cases = [
        _Case(_stamped(proposal, plugin, context.cycle.id), [f"Made by {plugin}, at {proposal.priority} priority."])
        for plugin, proposal in host.collect("kata_analyze", record_of(Proposal), context=context)
    ]
    for case in cases:
        _adjust(host, context, case)
        if case.fate == "kept":
            _rank(host, context, case)
    # Sorting comes first, so that of two duplicates the higher priority survives.
    cases.sort(key=lambda case: (_PRIORITIES.index(case.proposal.priority), case.rank, case.proposal.source))
    _dedupe(host, context, [case for case in cases if case.fate == "kept"])
    cases.sort(key=lambda case: case.fate != "kept")
    explanations = [
        Explanation(
            id=p.id, description=p.description, source=p.source, plugin=p.plugin, fate=c.fate, history=c.history
        )
        for c in cases
        for p in [c.proposal]
    ]
    return [_capped(case.proposal) for case in cases if case.fate == "kept"], explanations


def _stamped(proposal: Proposal, plugin: str, cycle_id: str) -> Proposal:
    subject = proposal.subject or " ".join([proposal.description, *sorted(proposal.related_bet_ids)])
    stamp = {"id": stable_id(cycle_id, proposal.source, subject), "plugin": plugin, "subject": subject}
    return frozen(proposal.replace(**dict.fromkeys(_STAMPED) | stamp))


def _adjust(host: Host, context: CooldownContext, case: _Case) -> None:
    for implementation in host.implementations("kata_adjust_proposal"):
        before, plugin = case.proposal, implementation.plugin.name
        after = host.ask(implementation, _adjustment, {"proposal": before, "context": context})
        if isinstance(after, Drop):
            case.fate = "dropped"
            case.history.append(f"Dropped by {plugin}.")
            return
        if after is not None:
            case.proposal = after = frozen(after.replace(**{name: getattr(before, name) for name in _STAMPED}))
            if changes := [
                _change(name, old, getattr(after, name)) for name, old in before if old != getattr(after, name)
            ]:
                case.history.append(f"Changed by {plugin}: {'; '.join(changes)}.")


def _adjustment(result: object) -> Proposal | Drop:
    return DROP if result is DROP else record_of(Proposal)(result)


def _change(name: str, old: object, new: object) -> str:
    return f"{name} from {old!r} to {new!r}" if isinstance(new, str | float) else name


def _rank(host: Host, context: CooldownContext, case: _Case) -> None:
    among = f"among {case.proposal.priority}-priority proposals"
    if answer := host.first("kata_proposal_rank", _number, proposal=case.proposal, context=context):
        case.rank = answer.value
        case.history.append(f"Ranked {answer.value:g} by {answer.plugin}; lower comes first {among}.")
    else:
        case.history.append(f"No rule ranks source '{case.proposal.source}', so it comes last {among}, by name.")


def _number(result: object) -> float:
    if isinstance(result, bool) or not isinstance(result, int | float) or math.isnan(result):
        raise bad_result(result, "a number")
    return float(result)


def _dedupe(host: Host, context: CooldownContext, cases: list[_Case]) -> None:
    kept: dict[Hashable, Proposal] = {}
    by_id: dict[str, _Case] = {}
    for case in cases:
        proposal = case.proposal
        answer = host.first("kata_proposal_key", _key, proposal=proposal, kept=MappingProxyType(kept), context=context)
        key = answer.value if answer else proposal.id
        if proposal.id in by_id:
            _merge(by_id[proposal.id], case, "they have the same source and subject")
        elif key in kept:
            _merge(by_id[kept[key].id], case, f"{answer.plugin if answer else 'kata'} gave them the same key")
            by_id[proposal.id] = by_id[kept[key].id]
        else:
            kept[key], by_id[proposal.id] = proposal, case


def _key(result: object) -> Hashable:
    if not isinstance(result, str | int | float | tuple | frozenset):
        raise bad_result(result, "a string, or a tuple of strings")
    hash(result)
    return result


def _merge(survivor: _Case, duplicate: _Case, why: str) -> None:
    one, other = survivor.proposal, duplicate.proposal
    added = [evidence for evidence in other.evidence if evidence not in one.evidence]
    survivor.proposal = one.replace(
        related_bet_ids=list(dict.fromkeys([*one.related_bet_ids, *other.related_bet_ids])),
        related_learning_ids=list(dict.fromkeys([*one.related_learning_ids, *other.related_learning_ids])),
        evidence=[*one.evidence, *added],
        evidence_total=_evidence_total(one) + _evidence_total(other) - (len(other.evidence) - len(added)),
    )
    survivor.history.append(f"Took over '{other.description}' ({other.id[:8]}, from {other.plugin}): {why}.")
    duplicate.history.append(f"Merged into '{one.description}' ({one.id[:8]}): {why}.")
    duplicate.fate = "merged"


def _evidence_total(proposal: Proposal) -> int:
    return max(proposal.evidence_total, len(proposal.evidence))


def _capped(proposal: Proposal) -> Proposal:
    return proposal.replace(evidence=proposal.evidence[:EVIDENCE_LIMIT], evidence_total=_evidence_total(proposal))
