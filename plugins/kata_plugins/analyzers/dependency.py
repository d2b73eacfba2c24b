"""Propose building what a completed bet only researched or planned."""

from collections.abc import Iterator
from math import floor

from kata import CooldownContext, Evidence, KataChoice, Proposal, hookimpl


@hookimpl
def kata_analyze(context: CooldownContext) -> Iterator[Proposal]:
    for run in context.summaries:
        bet = context.bet(run.bet_id)
        stages = [stage.category for stage in run.stage_details]
        kinds = {stage.kind for stage in run.stage_details}
        if bet.outcome == "complete" and stages and "build" not in kinds:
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
