"""Turn what the analyzers say into one ranked list: analyze, validate, adjust, sort, dedup."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Literal, TypeVar

from kata.contexts.cooldown import CooldownContext
from kata.host.calls import Host
from kata.host.results import bad_result, record_of
from kata.models.base import stable_id
from kata.models.cooldown import Explanation
from kata.models.frozen import frozen
from kata.models.proposal import DROP, EVIDENCE_LIMIT, STAMPED, Drop, Proposal, with_identity_of

T = TypeVar("T")
_PRIORITIES = ("high", "medium", "low")


@dataclass
class _Candidate:
    """A proposal that is being ranked, and the history that `--explain` shows for it."""

    proposal: Proposal
    history: list[str] = field(default_factory=list)
    fate: Literal["kept", "dropped", "merged"] = "kept"
    rank: float = math.inf

    def explanation(self) -> Explanation:
        about = self.proposal.model_dump(include={"id", "description", "source", "plugin"})
        return Explanation(**about, fate=self.fate, history=self.history)


def propose(host: Host, context: CooldownContext) -> tuple[list[Proposal], list[Explanation]]:
    cases = [
        _Candidate(
            _stamped(proposal, plugin, context.cycle.id), [f"Made by {plugin}, at {proposal.priority} priority."]
        )
        for plugin, proposal in host.call("kata_analyze", record_of(Proposal), context=context)
    ]
    for case in cases:
        _adjust(host, context, case)
        if case.fate == "kept":
            _rank(host, context, case)
    # Sorting comes first, so that of two duplicates the higher priority survives.
    cases.sort(key=lambda case: (_PRIORITIES.index(case.proposal.priority), case.rank, case.proposal.source))
    _dedupe(host, context, [case for case in cases if case.fate == "kept"])
    cases.sort(key=lambda case: case.fate != "kept")
    kept = [_capped(case.proposal) for case in cases if case.fate == "kept"]
    return kept, [case.explanation() for case in cases]


def _stamped(proposal: Proposal, plugin: str, cycle_id: str) -> Proposal:
    subject = proposal.subject or " ".join([proposal.description, *sorted(proposal.related_bet_ids)])
    stamp = {"id": stable_id(cycle_id, proposal.source, subject), "plugin": plugin, "subject": subject}
    return frozen(proposal.replace(**dict.fromkeys(STAMPED) | stamp))


def _adjust(host: Host, context: CooldownContext, case: _Candidate) -> None:
    """Give each implementation what the one before it returned. The proposal keeps its identity."""
    for implementation in host.implementations("kata_adjust_proposal"):
        arguments = {"proposal": case.proposal, "context": context}
        for plugin, result in host.ask("kata_adjust_proposal", *implementation, _as_adjustment, arguments):
            if isinstance(result, Drop):
                case.fate = "dropped"
                case.history.append(f"Dropped by {plugin}.")
                return
            adjusted = frozen(with_identity_of(case.proposal, result))
            _note_changes(case, plugin, adjusted)
            case.proposal = adjusted


def _note_changes(case: _Candidate, plugin: str, changed: Proposal) -> None:
    changes = []
    for name, old in case.proposal:
        new = getattr(changed, name, None)
        if new != old:
            changes.append(f"{name} from {old!r} to {new!r}" if isinstance(new, str | float) else name)
    if changes:
        case.history.append(f"Changed by {plugin}: {'; '.join(changes)}.")


def _rank(host: Host, context: CooldownContext, case: _Candidate) -> None:
    among = f"among {case.proposal.priority}-priority proposals"
    if answers := host.call("kata_proposal_rank", _as_number, proposal=case.proposal, context=context):
        plugin, case.rank = answers[0]
        case.history.append(f"Ranked {case.rank:g} by {plugin}; lower comes first {among}.")
    else:
        case.history.append(f"No rule ranks source '{case.proposal.source}', so it comes last {among}, by name.")


def _dedupe(host: Host, context: CooldownContext, cases: list[_Candidate]) -> None:
    kept: dict[Hashable, Proposal] = {}
    #: For each id seen, the proposals that are kept for it and its duplicates. They continue different bets.
    groups: dict[str, list[_Candidate]] = {}
    for case in cases:
        proposal = case.proposal
        keys = host.call("kata_proposal_key", _as_key, proposal=proposal, kept=MappingProxyType(kept), context=context)
        key = keys[0].value if keys else proposal.id
        if proposal.id in groups:
            group, why = groups[proposal.id], "they have the same source and subject"
        elif keys and key in kept:
            group, why = groups[kept[key].id], f"{keys[0].plugin} gave them the same key"
        else:
            kept[key], groups[proposal.id] = proposal, [case]
            continue
        groups[proposal.id] = group
        # A new bet continues one earlier bet at most, so any other merge would lose unfinished work.
        mergeable = [other for other in group if proposal.continues in (None, other.proposal.continues)]
        if mergeable:
            _merge(host, context, mergeable[0], case, why)
        else:
            _keep_apart(case, group)


def _keep_apart(case: _Candidate, group: list[_Candidate]) -> None:
    proposal = case.proposal
    case.history.append(f"Not merged into '{group[0].proposal.label}', which does not continue the same bet.")
    if any(other.proposal.id == proposal.id for other in group):
        case.proposal = proposal.replace(id=stable_id(proposal.id, proposal.continues or ""))
    group.append(case)


def _merge(host: Host, context: CooldownContext, survivor: _Candidate, duplicate: _Candidate, why: str) -> None:
    one, other = survivor.proposal, duplicate.proposal
    survivor.history.append(f"Took over '{other.label}' ({other.id[:8]}, from {other.plugin}): {why}.")
    duplicate.history.append(f"Merged into '{one.label}' ({one.id[:8]}): {why}.")
    duplicate.fate = "merged"

    shaped = one
    for answer in host.call("kata_merge_proposals", record_of(Proposal), kept=one, duplicate=other, context=context):
        shaped = with_identity_of(one, answer.value).replace(continues=one.continues)
        _note_changes(survivor, answer.plugin, shaped)
    added = [evidence for evidence in other.evidence if evidence not in one.evidence]
    rationale = shaped.rationale
    if rationale == one.rationale and (added or other.rationale not in rationale):
        # The survivor's rationale does not cover the duplicate's evidence.
        rationale = f"{rationale} Also, for '{other.label}': {other.rationale}"
    merged = shaped.replace(
        rationale=rationale,
        change=shaped.change or other.change,
        related_bet_ids=_joined(one.related_bet_ids, other.related_bet_ids, shaped.related_bet_ids),
        related_learning_ids=_joined(one.related_learning_ids, other.related_learning_ids, shaped.related_learning_ids),
        evidence=_joined(one.evidence, other.evidence, shaped.evidence),
        evidence_total=_evidence_total(one) + _evidence_total(other) - (len(other.evidence) - len(added)),
    )
    survivor.proposal = frozen(merged)


def _joined(first: list[T], *others: list[T]) -> list[T]:
    """Return `first`, followed by what each other list adds to those before it."""
    joined = list(first)
    for other in others:
        joined += [item for item in other if item not in joined]
    return joined


def _evidence_total(proposal: Proposal) -> int:
    return max(proposal.evidence_total, len(proposal.evidence))


def _capped(proposal: Proposal) -> Proposal:
    return proposal.replace(evidence=proposal.evidence[:EVIDENCE_LIMIT], evidence_total=_evidence_total(proposal))


def _as_adjustment(result: object) -> Proposal | Drop:
    return DROP if result is DROP else record_of(Proposal)(result)


def _as_number(result: object) -> float:
    if isinstance(result, bool) or not isinstance(result, int | float) or math.isnan(result):
        raise bad_result(result, "a number")
    return float(result)


def _as_key(result: object) -> Hashable:
    if not isinstance(result, str | int | float | tuple | frozenset):
        raise bad_result(result, "a string, or a tuple of strings")
    hash(result)
    return result
