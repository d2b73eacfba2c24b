"""Propose a second look wherever a run bypassed a gate. An approval is not a bypass."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, get_args

from pydantic import BaseModel, Field

from kata import Bypass, CooldownContext, Evidence, Proposal, RunSummary, Section, hookimpl
from kata_plugins.wording.api import count_of

Kind = Literal["force", "yolo", "flavor-skip", "stage-skip", "gate-changed"]
_WORDS = {
    "force": "forced gate",
    "yolo": "--yolo decision",
    "flavor-skip": "skipped flavor",
    "stage-skip": "skipped stage",
    "gate-changed": "changed gate",
}


class Settings(BaseModel):
    min_count: int = Field(default=1, ge=1)
    kinds: list[Kind] = list(get_args(Kind))


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    for run in context.summaries:
        counted = [bypass for bypass in run.bypasses if bypass.kind in settings.kinds]
        if len(counted) >= settings.min_count:
            yield _revisit(run, counted)


def _revisit(run: RunSummary, bypasses: list[Bypass]) -> Proposal:
    tally = ", ".join(f"{count} {_WORDS[kind]}(s)" for kind, count in Counter(b.kind for b in bypasses).items())
    reasons = "; ".join(list(dict.fromkeys(bypass.reason for bypass in bypasses))[:3])
    return Proposal(
        description=f"Review bypassed gates: {run.bet_label}",
        rationale=f"{tally}. Either the work needs checking or the gate needs changing. Reasons given: {reasons}",
        priority="medium",
        source="bypass",
        needs_draft=True,
        related_bet_ids=[run.bet_id],
        subject=run.bet_id,
        evidence=[
            Evidence(
                kind="bypass",
                text=f"{_WORDS[b.kind]} at {b.place}: {b.reason}"
                + (f" (past {'; '.join(b.unmet)})" if b.unmet else ""),
                id=b.decision_id or b.id,
                bet_id=run.bet_id,
            )
            for b in bypasses
        ],
    )


@hookimpl
def kata_report_sections(context: CooldownContext) -> Iterator[Section]:
    if found := [(run, bypass) for run in context.summaries for bypass in run.bypasses]:
        yield Section(
            title="Bypasses",
            summary=f"A gate was bypassed {count_of(len(found), 'time')}.",
            columns=["Bet", "What", "Where", "Reason"],
            rows=[[run.bet_label, _WORDS[b.kind], b.place, b.reason] for run, b in found],
        )
