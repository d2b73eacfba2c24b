"""Propose building what a completed bet only researched or planned."""

import re
from collections.abc import Iterator
from math import floor

from kata import Bet, CooldownContext, Evidence, KataChoice, Proposal, hookimpl

_HEAD_CHARACTERS = 16_000
#: A whole clause, so that "don't build a mobile app" among a pitch's limits is no verdict on the bet.
_AGAINST = re.compile(
    r"(?:^[#> \t]*|[.:;,][*_]* +|\b(?:we|i) (?:should|recommend) )[*_`]*"
    r"(?:(?:do not|don.?t|not to|not|shouldn.?t)[ -]build(?:ing)?|not worth building)"
    r"(?: it| this)?[*_`]* *(?:$|[.!;:,]|because\b|for now\b)",
    re.IGNORECASE | re.MULTILINE,
)


@hookimpl
def kata_analyze(context: CooldownContext) -> Iterator[Proposal]:
    for run in context.summaries:
        bet = context.bet(run.bet_id)
        stages = [stage.category for stage in run.stage_details]
        kinds = {stage.kind for stage in run.stage_details}
        if bet.outcome == "complete" and stages and "build" not in kinds and not _advises_against(bet, context):
            yield Proposal(
                description=f"Build: {bet.prompt}",
                rationale=f"The bet completed {' and '.join(stages)} but had no build stage.",
                priority="medium",
                source="dependency",
                suggested_appetite=min(100, floor(bet.appetite * 1.5 + 0.5)),
                # The bet's own kata is the one thing that is known not to build it.
                suggested_kata=KataChoice(
                    type="ad-hoc", stages=["build", "review"] if "plan" in kinds else ["plan", "build", "review"]
                ),
                related_bet_ids=[bet.id],
                subject=bet.id,
                evidence=[
                    Evidence(
                        kind="bet", text=f"Complete, with the stages {', '.join(stages)}.", id=bet.id, bet_id=bet.id
                    ),
                    *(Evidence(kind="artifact", text=path, bet_id=bet.id) for path in run.artifact_paths),
                ],
            )


def _advises_against(bet: Bet, context: CooldownContext) -> bool:
    """Return whether the bet's note, a decision or the result of its last stage says not to build it."""
    folder = context.store.run(bet.run_id or "")
    texts = [bet.outcome_notes or "", *(decision.selection for decision in folder.decisions())]
    for file in folder.summing_up(folder.run().stage_sequence[-1]):
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            texts.append(text.read(_HEAD_CHARACTERS))
    return any(_AGAINST.search(text) for text in texts)
