"""Ask for a change to the method where people keep correcting the runs' work, or have reverted it."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel, Field

from kata import CooldownContext, Evidence, KataError, Proposal, RunFolder, all_cycles, hookimpl
from kata_plugins.analyzers.edits.history import Edit, History
from kata_plugins.analyzers.edits.often_edited import often_edited
from kata_plugins.delivery.api import recent_deliveries
from kata_plugins.git.api import Git

_MOST_RUNS = 100
_MOST_CITED = 10


class Settings(BaseModel):
    #: After how many bets people must have edited one file.
    min_bets: int = Field(default=3, ge=1)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    cycles = recent_deliveries(context)
    runs = {run.bet_id: run for cycle in cycles for run in cycle.summaries if run.delivery}
    reverted = [bet_id for bet_id, run in runs.items() if run.delivery and "reverted" in run.delivery.setbacks]
    if len(runs) < settings.min_bets and not reverted:
        return
    cycle_of = {run.bet_id: cycle.cycle_id for cycle in cycles for run in cycle.summaries}
    history = History(Git(context.kata_dir.parent), list(_on_branches(context, cycles[0].cycle_id)))
    edits = [edit for edit in history.edits() if edit.bet_id in runs]

    def cite(bet_id: str, text: str) -> Evidence:
        return Evidence(kind="edit", text=f"{runs[bet_id].bet_label}: {text}", bet_id=bet_id, cycle_id=cycle_of[bet_id])

    def proposal(bets: list[str], own: list[Edit], **fields: str) -> Proposal:
        return Proposal.build(
            priority="medium",
            source="edits",
            needs_draft=True,
            related_bet_ids=[bet_id for bet_id in bets if cycle_of[bet_id] == context.cycle.id],
            evidence=[cite(edit.bet_id, _described(edit, history)) for edit in own[:_MOST_CITED]]
            or [cite(bets[0], "its work is gone from the target")],
            **fields,
        )

    for bet_id in reverted:
        yield proposal(
            [bet_id],
            [edit for edit in edits if edit.bet_id == bet_id],
            description=f"Learn from the revert of: {runs[bet_id].bet_label}",
            rationale="Its work passed every step, was merged, and was then undone. A step or a check may be missing.",
            subject=f"reverted:{bet_id}",
        )
    corrections = [edit for edit in edits if edit.bet_id not in reverted]
    for path, own in often_edited(corrections, history.writers(), history.commits_by_people(), settings.min_bets):
        bets = list(dict.fromkeys(edit.bet_id for edit in own))
        yield proposal(
            bets,
            own,
            description=f"Learn from what people keep changing in {path}",
            rationale=f"People edited it after the agent on {len(bets)} bets. The edits show what it missed.",
            subject=f"edited:{path}",
        )


def _on_branches(context: CooldownContext, first_cycle_id: str) -> Iterator[RunFolder]:
    """Yield the runs that have a branch, oldest first. Those of later cycles are needed too: they are not people."""
    cycles = all_cycles(context.store)
    first = next((cycle.created_at for cycle in cycles if cycle.id == first_cycle_id), context.cycle.created_at)
    recent = [cycle for cycle in cycles if cycle.created_at >= first or cycle.state == "active"]
    for run_id in [bet.run_id for cycle in recent for bet in cycle.bets if bet.run_id][-_MOST_RUNS:]:
        with suppress(KataError, OSError):  # The cooldown reports a damaged run.
            folder = context.store.run(run_id)
            run = folder.run()
            if run.branch and run.base_commit and run.work_dir not in (None, "."):
                yield folder


def _described(edit: Edit, history: History) -> str:
    commit = edit.commit
    return f'{commit.author} changed {edit.path} in {commit.id[:8]}, "{commit.subject}"\n{history.excerpt(edit)}'
